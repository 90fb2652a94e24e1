//! Events for nodes that another thread runs.

use std::ops::Range;

use collsim_sim_core::{EventKey, Time};

use super::{
    World,
    event::{Event, Packet},
};
use crate::{Rank, data::Payload};

/// Events on their way to one part of a job.
#[derive(Default)]
pub(crate) struct Mail {
    events: Vec<(EventKey, Event)>,
    /// The payloads of the packets whose cargo is a parcel, in their order.
    parcels: Vec<Payload>,
}

/// One of the equal stretches of nodes that a job is cut into, a thread each.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Part {
    pub index: u32,
    pub count: u32,
    /// The rank whose node alone begins at once, if the others [sleep](super::sleepers).
    pub initiator: Option<Rank>,
}

impl Part {
    pub(crate) const WHOLE: Self = Self { index: 0, count: 1, initiator: None };

    /// Its own of `nodes` in all.
    pub(super) fn nodes(self, nodes: u32) -> Range<u32> {
        let each = nodes.div_ceil(self.count);
        (self.index * each).min(nodes)..((self.index + 1) * each).min(nodes)
    }
}

pub(crate) struct Outbox {
    nodes_a_part: u32,
    mail: Vec<Mail>,
    earliest: Time,
}

impl Outbox {
    pub(super) fn new(part: Part, nodes: u32) -> Self {
        let mail = (0..part.count).map(|_| Mail::default()).collect();
        Self { nodes_a_part: nodes.div_ceil(part.count), mail, earliest: Time::NEVER }
    }

    #[inline(always)]
    fn mail_for(&mut self, key: EventKey) -> &mut Mail {
        self.earliest = self.earliest.min(key.time);
        &mut self.mail[(key.owner / self.nodes_a_part) as usize]
    }

    /// The mail for each part, and the time of its earliest event.
    pub(crate) fn take(&mut self) -> (Vec<Mail>, Option<Time>) {
        let earliest =
            Some(std::mem::replace(&mut self.earliest, Time::NEVER)).filter(|&time| time != Time::NEVER);
        (self.mail.iter_mut().map(std::mem::take).collect(), earliest)
    }
}

impl World {
    /// An event for any node, other than a packet.
    #[inline(always)]
    pub(super) fn post(&mut self, key: EventKey, event: Event) {
        debug_assert!(!matches!(event, Event::Packet(_)), "a packet may have a parcel to take along");
        if self.own_nodes.contains(&key.owner) {
            return self.queue.push(key, event);
        }
        self.outbox.mail_for(key).events.push((key, event));
    }

    /// A packet for any node.
    #[inline(always)]
    pub(super) fn post_packet(&mut self, key: EventKey, packet: Packet) {
        if self.own_nodes.contains(&key.owner) {
            return self.queue.push(key, Event::Packet(packet));
        }
        let mail = self.outbox.mail_for(key);
        if packet.cargo.is_parcel() {
            mail.parcels.push(self.buffers.parcels.unpack(packet.cargo));
        }
        mail.events.push((key, Event::Packet(packet)));
    }

    /// Takes in what another part has sent away.
    pub(crate) fn deliver(&mut self, mail: Mail) {
        let mut parcels = mail.parcels.into_iter();
        for (key, mut event) in mail.events {
            if let Event::Packet(packet) = &mut event
                && packet.cargo.is_parcel()
            {
                packet.cargo =
                    self.buffers.parcels.pack(parcels.next().expect("a parcel travels with its packet"));
            }
            self.queue.push(key, event);
        }
    }
}
