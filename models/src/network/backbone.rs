//! Feeds a network model in time order.
//!
//! Nodes hand bodies in while a window runs, out of order and with starts that may lie ahead. The backbone runs
//! after them, up to the end of the same window. What it delivers reaches a node a whole latency later, so that
//! it needs no window of its own.

use std::sync::Arc;

use collsim_sim_core::{Bytes, RangeSet, Rate, Slab, Time};
use collsim_topologies::{Cluster, HostId, LinkId, Routing, TopologySpec};

use super::{
    NetworkModel, PacketCounts, Wires,
    budget::PacketBudget,
    flow::BATCHING_ERROR,
    model::{Delivery, Network, Transfer},
    starts::Starts,
};
use crate::{Finding, Job, Outcome, Rank, faults::LinkChange};

/// The bytes of a message whose envelope travels apart from them.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Body {
    pub start: Time,
    pub sender: Rank,
    pub receiver: Rank,
    /// The sender's number for the message.
    pub counter: u32,
    pub from: HostId,
    pub to: HostId,
    pub bytes: Bytes,
    pub rate_limit: Rate,
    /// Of the idle path.
    pub latency: Time,
    /// The send that ends with it, if any.
    pub send: Option<u32>,
    /// Its message at the receiver, if that is known when it sets out.
    pub message: Option<u32>,
}

pub(crate) struct Backbone {
    model: Box<dyn Network>,
    budget: Option<PacketBudget>,
    bodies: Slab<Body>,
    starts: Starts,
    deliveries: Vec<Delivery>,
    /// The changes to links that are still to come, the next one last.
    changes: Vec<(Time, LinkChange)>,
}

impl Backbone {
    pub(crate) fn new(job: &Job, cluster: Arc<Cluster>) -> Self {
        Self {
            model: job.model.build(Wires { cluster, link: job.fabric.link, seed: job.seed }),
            budget: PacketBudget::of(job),
            bodies: Slab::default(),
            starts: Starts::default(),
            deliveries: Vec::new(),
            changes: Vec::new(),
        }
    }

    /// `changes` are in time order.
    pub(crate) fn plan(&mut self, changes: Vec<(Time, LinkChange)>) {
        self.changes = changes.into_iter().rev().collect();
    }

    /// Advances the model to `until`, through the changes up to `changes_until`.
    fn advance(&mut self, until: Time, changes_until: impl Fn(Time) -> bool) {
        while let Some((time, change)) = self.changes.pop_if(|change| changes_until(change.0)) {
            self.model.advance(time, &mut self.deliveries);
            match change {
                LinkChange::Share(link, share) => self.model.change_link(time, link, share),
                LinkChange::Avoid(dead) => self.model.reroute(time, &dead),
            }
        }
        self.model.advance(until, &mut self.deliveries);
    }

    pub(crate) fn bypass_limit(&self) -> Option<Bytes> {
        self.model.bypass_limit()
    }

    /// Takes a body, unless it needs more packets than the run has left.
    pub(crate) fn submit(&mut self, body: Body) -> Result<(), Box<Finding>> {
        if let Some(budget) = &mut self.budget {
            budget.spend(body.sender.0, body.bytes)?;
        }
        self.starts.add(&body, self.bodies.insert(body));
        Ok(())
    }

    fn take_in_submitted(&mut self) {
        if self.starts.file() {
            self.model.reserve(self.bodies.len());
        }
    }

    pub(crate) fn next_event(&mut self) -> Option<Time> {
        self.take_in_submitted();
        let change = self.changes.last().filter(|_| !self.bodies.is_empty()).map(|change| change.0);
        [self.starts.first(), self.model.next_event(), change].into_iter().flatten().min()
    }

    /// Runs up to `until`, and tells of each body when its last byte is through.
    pub(crate) fn run(&mut self, until: Time, mut deliver: impl FnMut(Body, Time)) {
        if self.bodies.is_empty() && self.model.next_event().is_none() {
            return;
        }
        self.take_in_submitted();
        while let Some(id) = self.starts.pop_before(until) {
            let Body { start, sender, receiver, from, to, bytes, rate_limit, .. } = self.bodies[id];
            self.advance(start, |time| time <= start);
            self.model.begin(
                start,
                Transfer { id, from, to, connection: (sender.0, receiver.0), bytes, rate_limit },
            );
        }
        self.advance(until, |time| time < until);
        for Delivery { id, at } in self.deliveries.drain(..) {
            deliver(self.bodies.remove(id), at);
        }
    }

    pub(crate) fn link_loads(&self) -> Vec<(LinkId, Bytes)> {
        self.model.link_loads()
    }

    pub(crate) fn credit_loop(&self) -> Vec<LinkId> {
        self.model.credit_loop()
    }

    /// Adds what the model counted, approximated or left without effect.
    pub(crate) fn report(&self, job: &Job, outcome: &mut Outcome) {
        let mut warn = |kind, text: String, fix| {
            outcome.warnings.push(Finding::new(kind, RangeSet::default(), text).fix(fix));
        };
        let packets = self.model.packet_counts();
        if let Some(PacketCounts { packets, drops: drops @ 1.., timeouts: timeouts @ 1.. }) = packets {
            let text = format!(
                "full switch buffers dropped {drops} of {packets} packets; TCP timeouts, each of 200 ms or more: {timeouts}"
            );
            warn("tcp_timeout", text, "let fewer ranks send to one at a time, or use deeper buffers");
        }
        if let (NetworkModel::LogGp, Some(routing @ (Routing::Adaptive | Routing::Ecmp))) =
            (job.model, job.routing)
        {
            warn(
                "no_effect",
                format!("{routing} routing spreads load, and under loggp links have none"),
                "use --model flow",
            );
        }
        let has_own_wiring =
            job.topology != TopologySpec::default() || job.routing.is_some() || job.routes.is_some();
        if job.model == NetworkModel::LogGp && has_own_wiring && outcome.machine.nodes > 1 {
            let text =
                "under loggp no link limits: the topology and its routes give only the length of each path";
            outcome.machine.assumptions.push(text.into());
        }
        let wait = self.model.longest_batching_wait();
        if wait > Time::ZERO {
            outcome.machine.assumptions.push(format!(
                "the flow solver batched changes (longest wait {wait}): the finish time may be off by up to {:.0}%",
                100.0 * BATCHING_ERROR
            ));
        }
        (outcome.network.packets, outcome.network.batching_wait) = (packets, wait);
    }
}
