//! Active messages: they match nothing, and run a handler where they arrive. One-sided operations and named
//! barriers are made of them.

use collsim_sim_core::{Bytes, Time};

use super::{
    RequestId, World,
    event::{Event, Packet, Route},
    progress::Work,
};
use crate::{
    Rank,
    data::{Content, Payload},
};

/// The context of no communicator.
pub(super) const CONTEXT: u32 = u32::MAX;

/// Runs at the receiver's node, and may touch only what belongs to that node.
pub(super) type Handler = Box<dyn FnOnce(&mut World)>;

/// Who acts at one end of an active message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Agent {
    /// The rank, which pays for it, and receives only while it is inside MPI.
    Cpu,
    /// The adapter or shared memory, whatever the rank is doing.
    Hardware,
}

/// An active message. It is eager at any size, and a small one may overtake a large one.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Active {
    pub from: Rank,
    pub to: Rank,
    pub bytes: Bytes,
    pub sent_by: Agent,
    pub handled_by: Agent,
    /// Whether it counts among the messages of the result, as an acknowledgement does not.
    pub counted: bool,
}

impl World {
    pub(crate) fn send_active(&mut self, active: Active, handler: impl FnOnce(&mut World) + 'static) {
        let Active { from, to, bytes, .. } = active;
        if !self.may_send(from) {
            return;
        }
        let (counter, peer_node) = (self.ranks[from].next_counter(), self.node_of(to));
        let answer_to = RequestId(self.handlers.insert(Box::new(handler)));
        let tag = i32::from(active.handled_by == Agent::Cpu);
        let packet = Packet {
            to,
            context: CONTEXT,
            tag,
            answer_to,
            bytes,
            payload: Payload::Uniform(Content::UNWRITTEN),
        };
        let mut at = self.now;
        if active.sent_by == Agent::Cpu {
            self.idle_until(from, self.now);
        }
        if active.counted {
            self.record.sent(from, &self.ranks[from], counter, &packet);
        }
        if active.sent_by == Agent::Cpu {
            let route = Route { within_node: peer_node == self.ranks[from].node, eager: true };
            self.spend(from, self.timing.send_cost(route, bytes));
            at = self.ranks[from].clock;
        }
        self.dispatch(from, counter, at, peer_node, packet);
    }

    /// Runs `handler` at the node of `rank` at `time`, which is not in the past.
    pub(crate) fn set_timer(&mut self, rank: Rank, time: Time, handler: impl FnOnce(&mut World) + 'static) {
        let id = self.handlers.insert(Box::new(handler));
        self.schedule(rank, time, Event::Timer(id));
    }

    pub(super) fn active_landed(&mut self, id: u32) {
        let message = &self.messages[id];
        match message.envelope.tag {
            0 => self.handle_active(id),
            _ => self.enqueue(message.receiver, Work::Handle(id)),
        }
    }

    pub(super) fn handle_active(&mut self, id: u32) {
        let message = self.messages.remove(id);
        self.record.received(&message, self.now);
        self.handlers.remove(message.answer_to.0)(self);
        self.notice(message.receiver);
    }
}
