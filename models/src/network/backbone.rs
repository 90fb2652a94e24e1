//! Feeds a network model in time order.
//!
//! Nodes hand bodies in while a window runs, out of order and with starts that may lie ahead. The backbone runs
//! after them, up to the end of the same window. What it delivers reaches a node a whole latency later, so that
//! it needs no window of its own.

use std::{cmp::Reverse, collections::BinaryHeap};

use collsim_sim_core::{Bytes, Rate, Slab, Time};
use collsim_topologies::{HostId, LinkId};

use super::model::{Delivery, Network, Transfer};
use crate::Rank;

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
    bodies: Slab<Body>,
    starting: BinaryHeap<Reverse<(Time, Rank, u32, u32)>>,
    deliveries: Vec<Delivery>,
}

impl Backbone {
    pub(crate) fn new(model: Box<dyn Network>) -> Self {
        Self { model, bodies: Slab::default(), starting: BinaryHeap::new(), deliveries: Vec::new() }
    }

    pub(crate) fn bypass_limit(&self) -> Option<Bytes> {
        self.model.bypass_limit()
    }

    pub(crate) fn submit(&mut self, body: Body) {
        self.starting.push(Reverse((body.start, body.sender, body.counter, self.bodies.insert(body))));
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
}
