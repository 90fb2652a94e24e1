//! Events for nodes that another thread runs.

use std::ops::Range;

use collsim_sim_core::{EventKey, Time};

use super::{World, event::Event};

/// Events on their way to one part of a job.
pub(crate) type Mail = Vec<(EventKey, Event)>;

/// One of the equal stretches of nodes that a job is cut into, a thread each.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Part {
    pub index: u32,
    pub count: u32,
}

impl Part {
    pub(crate) const WHOLE: Self = Self { index: 0, count: 1 };

    /// Its own of `nodes` in all.
    pub(super) fn nodes(self, nodes: u32) -> Range<u32> {
        let each = nodes.div_ceil(self.count);
        (self.index * each).min(nodes)..((self.index + 1) * each).min(nodes)
    }
}

pub(crate) struct Outbox {
    own_nodes: Range<u32>,
    nodes_a_part: u32,
    mail: Vec<Mail>,
    earliest: Time,
}

impl Outbox {
    pub(super) fn new(part: Part, nodes: u32) -> Self {
        let mail = (0..part.count).map(|_| Mail::new()).collect();
        Self {
            own_nodes: part.nodes(nodes),
            nodes_a_part: nodes.div_ceil(part.count),
            mail,
            earliest: Time::NEVER,
        }
    }

    #[inline(never)]
    fn hold(&mut self, key: EventKey, event: Event) {
        self.earliest = self.earliest.min(key.time);
        self.mail[(key.owner / self.nodes_a_part) as usize].push((key, event));
    }

    /// The mail for each part, and the time of its earliest event.
    pub(crate) fn take(&mut self) -> (Vec<Mail>, Option<Time>) {
        let earliest =
            Some(std::mem::replace(&mut self.earliest, Time::NEVER)).filter(|&time| time != Time::NEVER);
        (self.mail.iter_mut().map(std::mem::take).collect(), earliest)
    }
}

impl World {
    /// An event for any node.
    #[inline(always)]
    pub(super) fn post(&mut self, key: EventKey, event: Event) {
        if self.outbox.own_nodes.contains(&key.owner) {
            self.queue.push(key, event)
        } else {
            self.outbox.hold(key, event)
        }
    }
}
