//! Feeds a network model in time order.
//!
//! Nodes hand bodies in while a window runs, out of order and with starts that may lie ahead. The backbone runs
//! after them, up to the end of the same window. What it delivers reaches a node a whole latency later, so that
//! it needs no window of its own.

use std::{cmp::Reverse, collections::BinaryHeap, sync::Arc};

use collsim_sim_core::{Bytes, RangeSet, Rate, Slab, Time};
use collsim_topologies::{Cluster, HostId, LinkId, Routing};

use super::{
    NetworkModel, PacketCounts, Wires,
    budget::PacketBudget,
    flow::BATCHING_ERROR,
    model::{Delivery, Network, Transfer},
};
use crate::{Finding, Job, Outcome, Rank};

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
}

pub(crate) struct Backbone {
    model: Box<dyn Network>,
    budget: Option<PacketBudget>,
    bodies: Slab<Body>,
    starting: BinaryHeap<Reverse<(Time, Rank, u32, u32)>>,
    deliveries: Vec<Delivery>,
}

impl Backbone {
    pub(crate) fn new(job: &Job, cluster: Arc<Cluster>) -> Self {
        Self {
            model: job.model.build(Wires { cluster, link: job.fabric.link, seed: job.seed }),
            budget: PacketBudget::of(job),
            bodies: Slab::default(),
            starting: BinaryHeap::new(),
            deliveries: Vec::new(),
        }
    }

    pub(crate) fn bypass_limit(&self) -> Option<Bytes> {
        self.model.bypass_limit()
    }

    /// Takes a body, unless it needs more packets than the run has left.
    pub(crate) fn submit(&mut self, body: Body) -> Result<(), Box<Finding>> {
        if let Some(budget) = &mut self.budget {
            budget.spend(body.sender.0, body.bytes)?;
        }
        self.starting.push(Reverse((body.start, body.sender, body.counter, self.bodies.insert(body))));
        Ok(())
    }

    pub(crate) fn next_event(&mut self) -> Option<Time> {
        self.starting.peek().map(|next| next.0.0).into_iter().chain(self.model.next_event()).min()
    }

    /// Runs up to `until`, and tells of each body when its last byte is through.
    pub(crate) fn run(&mut self, until: Time, mut deliver: impl FnMut(Body, Time)) {
        if self.bodies.is_empty() && self.model.next_event().is_none() {
            return;
        }
        while let Some(&Reverse((start, .., id))) = self.starting.peek().filter(|next| next.0.0 < until) {
            self.starting.pop();
            let Body { sender, receiver, from, to, bytes, rate_limit, .. } = self.bodies[id];
            self.model.advance(start, &mut self.deliveries);
            self.model.begin(
                start,
                Transfer { id, from, to, connection: (sender.0, receiver.0), bytes, rate_limit },
            );
        }
        self.model.advance(until, &mut self.deliveries);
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
