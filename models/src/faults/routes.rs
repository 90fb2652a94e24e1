//! Routes that fail, and what each fabric does about it.

use collsim_sim_core::{Bytes, InputError, Time};
use collsim_topologies::{Device, LinkId, LinkMask, Topology};

use super::{
    Injector, Spec,
    catalogue::Mode,
    rule::{Rule, within},
};
use crate::{Rank, fabric::FabricKind};

/// What becomes of a message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Passage {
    /// It gets through at this time: at once, or on a retry.
    At(Time),
    /// It never does, and nobody is told.
    Lost { reason: String },
    /// The sender gets an error.
    Failed { at: Time, reason: String },
}

/// A message that a fault has kept from its receiver.
#[derive(Clone, Debug)]
pub(crate) struct Loss {
    pub from: Rank,
    pub to: Rank,
    /// Its context and tag, unless it was an answer or the body of a message.
    pub envelope: Option<(u32, i32)>,
    pub bytes: Bytes,
    /// Such as "the link leaf0 -> spine1 is down".
    pub reason: String,
}

/// What the network model must be told.
#[derive(Clone, Debug)]
pub(crate) enum LinkChange {
    Share(LinkId, f64),
    Avoid(LinkMask),
}

/// What stands in a message's way.
struct Obstacle {
    since: Time,
    /// When it may be gone.
    until: Time,
    mode: Mode,
    reason: String,
}

/// The wait after the attempt of that number, counted from 0, and whether the sender then gives up.
fn retry(fabric: FabricKind, attempt: u32) -> (Time, bool) {
    let doubling = |first_ms: u64, most_ms: u64| Time::from_ms((first_ms << attempt.min(16)).min(most_ms));
    match fabric {
        // UCX's timeout of 4.096 us x 2^18, and 7 retries: 8.6 s.
        FabricKind::InfiniBand => (Time::from_ns(4096 << 18), attempt == 7),
        // Linux with `tcp_retries2` = 15: 924.6 s.
        FabricKind::Tcp => (doubling(200, 120_000), attempt == 15),
        // PSM2's probe timer has no limit.
        FabricKind::OmniPath => (doubling(160, 640), false),
    }
}

impl Injector {
    /// The fate of what `from` sends to `to` between `start` and `end`. [`Passage::At`] takes the place of `end`.
    pub(crate) fn passage(&self, from: Rank, to: Rank, start: Time, end: Time) -> Passage {
        const MOST_PROBES: u32 = 1000;
        let Some(mut obstacle) = self.obstacle(from, to, start, end) else { return Passage::At(end) };
        let (stopped, mut time) = (obstacle.since, obstacle.since);
        for attempt in 0..MOST_PROBES {
            let (wait, gives_up) = retry(self.fabric, attempt);
            time += wait;
            match obstacle.mode {
                Mode::Silent => return Passage::Lost { reason: obstacle.reason },
                Mode::Reported => return Passage::Failed { at: stopped, reason: obstacle.reason },
                Mode::Transport if gives_up => {
                    let reason = format!(
                        "{}, and the transport gave up after {attempt} retries in {}",
                        obstacle.reason,
                        time - stopped
                    );
                    return Passage::Failed { at: time, reason };
                }
                Mode::Transport if self.fabric == FabricKind::OmniPath && obstacle.until == Time::NEVER => {
                    break;
                }
                // Probes that would fail anyway are passed over.
                Mode::Transport
                    if self.fabric == FabricKind::OmniPath && wait == retry(self.fabric, attempt + 1).0 =>
                {
                    time += wait * obstacle.until.saturating_sub(time).as_ps().div_ceil(wait.as_ps());
                }
                Mode::Transport => {}
            }
            match self.obstacle(from, to, time, time) {
                None => return Passage::At(end + (time - stopped)),
                Some(next) => obstacle = next,
            }
        }
        Passage::Lost { reason: format!("{}, and PSM2 probes it for ever", obstacle.reason) }
    }

    /// The first obstacle between `start` and `end`.
    fn obstacle(&self, from: Rank, to: Rank, start: Time, end: Time) -> Option<Obstacle> {
        let (node, peer_node) = (self.node_of(from), self.node_of(to));
        let pair = |a: u32, b: u32| u64::from(a) << 32 | u64::from(b);
        let mut path = Vec::new();
        if self.follows_routes && node != peer_node {
            let (host, peer_host) = (self.cluster.ranks.host_of(node), self.cluster.ranks.host_of(peer_node));
            let (topology, avoided) = (&self.cluster.topology, self.avoided(start));
            let fault = topology.route_avoiding(host, peer_host, &avoided, &mut path).err();
            if avoided.is_empty()
                && let Some(fault) = fault
            {
                return Some(Obstacle {
                    since: start,
                    until: Time::NEVER,
                    mode: Mode::Transport,
                    reason: fault.to_string(),
                });
            } else if fault.is_some() {
                // No way leads round, so the old route is tried, and names the dead link.
                topology.route(host, peer_host, &mut path).ok();
            }
        }
        let obstacle_of = |(rule, spec): (&Rule, &Spec)| {
            let (since, until) = outage(rule, start).filter(|&(since, _)| since <= end)?;
            let crossed =
                || path.iter().find(|link| rule.links.binary_search(link).is_ok()).filter(|_| rule.picks(0));
            let link = || crossed().map(|&link| self.cluster.topology.link_name(link));
            let (mode, reason) = match spec {
                Spec::DropRoute { from: senders, to: receivers, mode, .. }
                    if within(senders, from.0)
                        && within(receivers, to.0)
                        && rule.picks(pair(from.0, to.0)) =>
                {
                    (mode, format!("the route from rank {from} to rank {to} is dropped"))
                }
                Spec::DropNodeRoute { from: senders, to: receivers, mode, .. }
                    if node != peer_node
                        && within(senders, node)
                        && within(receivers, peer_node)
                        && rule.picks(pair(node, peer_node)) =>
                {
                    (mode, format!("the route from node {node} to node {peer_node} is dropped"))
                }
                Spec::LinkDown { mode, .. } | Spec::LinkFlap { mode, .. } => {
                    (mode, format!("the link {} is down", link()?))
                }
                Spec::SwitchDown { switch, mode, .. } => {
                    (mode, format!("the link {} is down with switch {switch}", link()?))
                }
                Spec::CrashRank { mode, .. } | Spec::CrashNode { mode, .. } if self.crashes(rule, to) => {
                    // Shared memory takes a message for the dead as for the living.
                    (
                        if node == peer_node { &Some(Mode::Silent) } else { mode },
                        format!("rank {to} has crashed"),
                    )
                }
                Spec::SlowLink { .. }
                    if self.links_limit && start < end && crossed().is_some() && rule.fire() =>
                {
                    return None;
                }
                _ => return None,
            };
            rule.fire();
            let until = until.min(rerouted(rule).filter(|&time| time > start).unwrap_or(Time::NEVER));
            Some(Obstacle { since, until, mode: mode.unwrap_or_default(), reason })
        };
        self.rules().filter_map(obstacle_of).min_by_key(|obstacle| obstacle.since)
    }

    /// The links that the subnet manager routes round at `time`.
    fn avoided(&self, time: Time) -> LinkMask {
        let mut mask = LinkMask::new();
        let is_avoided = |rule: &Rule| {
            rerouted(rule).is_some_and(|from| from <= time) && rule.is_on(time) && rule.picks(0)
        };
        self.rules()
            .filter(|(rule, _)| is_avoided(rule))
            .flat_map(|(rule, _)| &rule.links)
            .for_each(|&link| mask.insert(link));
        mask
    }

    /// What is left of the rate of `link` at `time`.
    pub(crate) fn share_of(&self, link: LinkId, time: Time) -> f64 {
        let slows =
            |rule: &Rule| rule.is_on(time) && rule.picks(0) && rule.links.binary_search(&link).is_ok();
        let share = |(rule, spec): (&Rule, &Spec)| {
            if let Spec::SlowLink { factor, .. } = spec
                && slows(rule)
            {
                1.0 / factor
            } else {
                1.0
            }
        };
        self.rules().map(share).product()
    }

    /// Slow links and new routes, in time order. A dead link is no change: its transfers meet [`Self::passage`].
    pub(crate) fn link_changes(&self) -> Vec<(Time, LinkChange)> {
        let mut changes = Vec::new();
        for (rule, spec) in self.rules() {
            for time in [rerouted(rule).unwrap_or(rule.when.at), rule.when.until]
                .into_iter()
                .filter(|&time| time != Time::NEVER)
            {
                if matches!(spec, Spec::SlowLink { .. }) {
                    changes.extend(
                        rule.links
                            .iter()
                            .map(|&link| (time, LinkChange::Share(link, self.share_of(link, time)))),
                    );
                } else if rerouted(rule).is_some() {
                    changes.push((time, LinkChange::Avoid(self.avoided(time))));
                }
            }
        }
        changes.sort_by_key(|change| change.0);
        changes
    }

    fn crashes(&self, rule: &Rule, rank: Rank) -> bool {
        match rule.spec() {
            Spec::CrashRank { ranks, .. } => ranks.contains(rank.0) && rule.picks(rank.0.into()),
            Spec::CrashNode { nodes, .. } => {
                nodes.contains(self.node_of(rank)) && rule.picks(self.node_of(rank).into())
            }
            _ => false,
        }
    }

    /// When `rank` crashes, if it does.
    pub(crate) fn crash_time(&self, rank: Rank) -> Option<Time> {
        self.rules().filter(|(rule, _)| self.crashes(rule, rank)).map(|(rule, _)| rule.when.at).min()
    }

    /// Notes that `rank` has crashed before its end.
    pub(crate) fn note_crash(&self, rank: Rank) {
        self.rules().filter(|(rule, _)| self.crashes(rule, rank)).for_each(|(rule, _)| _ = rule.fire());
    }
}

/// The first stretch of time from `start` on in which the rule is in force.
fn outage(rule: &Rule, start: Time) -> Option<(Time, Time)> {
    let (mut since, mut until) = (start.max(rule.when.at), rule.when.until);
    if let Spec::LinkFlap { every, down, .. } = *rule.spec() {
        let phase = Time::from_ps((since - rule.when.at).as_ps() % every.as_ps());
        let period = if phase < down { since - phase } else { since - phase + every };
        (since, until) = (since.max(period), until.min(period + down));
    }
    (since < until).then_some((since, until))
}

/// When the subnet manager has found a way round the rule's links, if it looks for one.
fn rerouted(rule: &Rule) -> Option<Time> {
    let (Spec::LinkDown { reroute_after, .. } | Spec::SwitchDown { reroute_after, .. }) = rule.spec() else {
        return None;
    };
    Some(rule.when.at + (*reroute_after)?)
}

/// Both directions of the cables that a fault names, sorted.
pub(super) fn links_of(spec: &Spec, topology: &Topology) -> Result<Vec<LinkId>, InputError> {
    let (from, to, cable) = match spec {
        Spec::LinkDown { from, to, cable, .. }
        | Spec::LinkFlap { from, to, cable, .. }
        | Spec::SlowLink { from, to, cable, .. } => (from, to.as_ref(), *cable),
        Spec::SwitchDown { switch, .. } => (switch, None, None),
        _ => return Ok(Vec::new()),
    };
    let device = topology.find_device(from)?;
    if matches!((spec, device), (Spec::SwitchDown { .. }, Device::Host(_))) {
        return Err(InputError::new(format!("{from} is a host"))
            .at("switch")
            .fix("use LinkDown or CrashNode"));
    }
    let mut cables = match to {
        Some(to) => topology.links_between(device, topology.find_device(to)?),
        None => topology
            .links_of(device)
            .into_iter()
            .filter(|&link| topology.link_ends(link).0 == device)
            .collect(),
    };
    if cables.is_empty() {
        let error =
            InputError::new(format!("no cable joins {from} and {}", to.map_or("anything", String::as_str)));
        return Err(error.fix("`collsim topology route` gives the devices along a path"));
    }
    if let Some(cable) = cable {
        let missing = InputError::new(format!("there is no cable {cable}"))
            .at("cable")
            .fix(format!("give 0 to {}", cables.len() - 1));
        cables = vec![*cables.get(cable as usize).ok_or(missing)?];
    }
    let mut links: Vec<_> = cables.into_iter().flat_map(|link| [link, link.reverse()]).collect();
    links.sort_unstable();
    Ok(links)
}
