//! Holds all faults of a run, and reports which of them have struck.

use std::{rc::Rc, sync::Arc};

use collsim_network::NetworkModel;
use collsim_payloads::Payload;
use collsim_sim_core::{Bytes, InputError, Lookup, RangeSet, Time, random::Stream};
use collsim_spec::{Finding, Node, Rank, fabric::FabricKind};
use collsim_topologies::Cluster;

use super::{Cores, Spec, check::check, conditions::Conditions, noise::Delays, rule::Rule};
use crate::check::links_of;

/// The faults of one run, and what they remember.
pub struct Injector {
    pub(super) rules: Vec<Rc<Rule>>,
    pub(super) cluster: Arc<Cluster>,
    pub(super) fabric: FabricKind,
    pub(super) delays: Delays,
    /// Decides how late each retry timer expires.
    pub(super) timers: Stream,
    /// Whether any fault concerns a single cable.
    pub(super) follows_routes: bool,
    /// Whether the network model knows the rates of links.
    pub(super) links_limit: bool,
    /// Whether any message may leave late.
    pub reorders: bool,
    /// The time to set up a connection, if the job starts without any.
    pub connection_setup: Time,
    pub(super) lookahead: Time,
    /// For pairs with a late message under way: when it leaves.
    pub(super) departures: Lookup<(Rank, Rank), Time>,
    pub(super) departures_kept: usize,
    pub(super) mailboxes: Lookup<(Rank, Rank), Mailbox>,
    pub(super) queue_pairs: Lookup<Node, u64>,
    pub losses: Vec<Loss>,
    /// Ranks that a fault has stopped for good, and why.
    pub stoppages: Lookup<Rank, Finding>,
}

impl Injector {
    /// What disturbs the job's messages and calls, and what disturbs its cores. Each is `None` if nothing does.
    pub fn build(job: &Conditions) -> Result<(Option<Self>, Option<Cores>), InputError> {
        let cluster = job.cluster;
        let mut rules: Vec<Rc<Rule>> = Vec::new();
        for fault in job.faults {
            let name = fault.0.name();
            let links = check(&fault.0, cluster).and_then(|()| links_of(&fault.0, &cluster.topology));
            let earlier = rules.iter().filter(|rule| rule.spec().name() == name).count();
            let links = links.map_err(|error| error.at(name))?;
            rules.push(Rc::new(Rule::new(fault.clone(), earlier, job.seed, links)));
        }
        let cores = Cores::build(job, &rules)?;
        let delays =
            Delays::new(job.noise, job.shuffle, Stream::new(job.seed, "delays"), cluster.ranks.ranks());
        let follows_routes =
            cluster.topology.has_broken_routes() || rules.iter().any(|rule| !rule.links.is_empty());
        if rules.is_empty() && delays.is_empty() && !follows_routes && !job.cold {
            return Ok((None, cores));
        }
        let delays_messages = |rule: &Rc<Rule>| {
            matches!(
                rule.spec(),
                Spec::DelayMessage { .. }
                    | Spec::CrashRank { .. }
                    | Spec::CrashNode { .. }
                    | Spec::DuplicateMessage { .. }
                    | Spec::DropRoute { .. }
                    | Spec::DropNodeRoute { .. }
            )
        };
        let injector = Self {
            reorders: follows_routes || job.cold || !delays.is_empty() || rules.iter().any(delays_messages),
            rules,
            cluster: cluster.clone(),
            fabric: job.fabric.link.kind,
            delays,
            timers: Stream::new(job.seed, "retry timers"),
            follows_routes,
            links_limit: job.model != NetworkModel::LogGp,
            connection_setup: if job.cold { job.fabric.connections.setup } else { Time::ZERO },
            lookahead: job.fabric.link.latency,
            departures: Lookup::default(),
            departures_kept: 0,
            mailboxes: Lookup::default(),
            queue_pairs: Lookup::default(),
            losses: Vec::new(),
            stoppages: Lookup::default(),
        };
        Ok((Some(injector), cores))
    }

    pub(super) fn rules(&self) -> impl Iterator<Item = (&Rule, &Spec)> {
        self.rules.iter().map(|rule| (&**rule, rule.spec()))
    }

    pub(super) fn node_of(&self, rank: Rank) -> u32 {
        self.cluster.ranks.node_of(rank.0)
    }

    /// How much later than the others `rank` comes to the call of that number.
    pub fn lateness(&self, rank: Rank, call: u32) -> Time {
        self.delays.lateness(rank, call)
    }

    /// The faults that have struck, as they were written.
    pub fn fired(&self) -> Vec<String> {
        self.rules.iter().filter(|rule| rule.has_fired()).map(|rule| rule.fault.to_string()).collect()
    }

    /// A warning for each fault that never struck.
    pub fn idle_faults(&self) -> impl Iterator<Item = Finding> {
        self.rules.iter().filter(|rule| !rule.has_fired()).map(|rule| {
            let text = format!("{} never fired", rule.fault);
            Finding::new("fault_never_fired", RangeSet::default(), text).fix(self.advice_for_idle(rule))
        })
    }

    fn advice_for_idle(&self, rule: &Rule) -> String {
        if let Some(advice) = rule.spec().wanted_name().and_then(|name| rule.seen_names.advice(name)) {
            return advice;
        }
        let advice = if !self.links_limit && matches!(rule.spec(), Spec::SlowLink { .. }) {
            "links never limit under loggp: use --model flow"
        } else if rule.when.probability.is_some() {
            "try other seeds, or a higher probability"
        } else {
            "check that the run has what it names, at the time that it names; `--detail traffic,links` shows \
             who talks"
        };
        advice.to_owned()
    }
}

/// What the last message has left in a mailbox.
pub(super) struct Mailbox {
    pub(crate) uses: u64,
    pub(crate) length: Bytes,
    pub(crate) payload: Payload,
    pub(crate) full_until: Time,
}

/// A message that a fault has kept from its receiver.
#[derive(Clone, Debug)]
pub struct Loss {
    pub from: Rank,
    pub to: Rank,
    /// Its context and tag, unless it was an answer or the payload of a message.
    pub envelope: Option<(u32, i32)>,
    pub bytes: Bytes,
    pub time: Time,
    /// Such as "the link leaf0 -> spine1 is down".
    pub reason: String,
}
