//! Active messages: they match nothing, and run a handler where they arrive. One-sided operations and named
//! barriers are made of them.

use std::rc::Rc;

use collsim_sim_core::{Bytes, EventKey, Time};

use super::{
    RequestId, World,
    event::{Event, Message, Packet, Route},
    progress::Work,
    timing::SHARED_COPY,
};
use crate::{Rank, data::Cargo};

/// The context of no communicator.
pub(crate) const CONTEXT: u32 = u32::MAX;

/// Runs at a rank's node, and may touch only what belongs to that node.
pub(super) type Handler = Box<dyn FnOnce(&mut World)>;

/// The handler of an active message, which runs once for each copy that arrives.
pub(super) type SharedHandler = Rc<dyn Fn(&mut World, Arrival)>;

/// The state in which an active message reaches its handler.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Arrival {
    pub corrupted: bool,
}

/// Set beside the handler's key in a packet that the receiver's CPU must handle.
const FOR_CPU: u32 = 1 << 31;
/// Set there in a packet that counts as a message.
const COUNTED: u32 = 1 << 30;
const FLAGS: u32 = FOR_CPU | COUNTED;

pub(super) fn is_counted(packet: &Packet) -> bool {
    packet.answer_to.0 & COUNTED != 0
}

pub(super) fn is_for_hardware(message: Message) -> bool {
    message.envelope.context == CONTEXT && message.answer_to.0 & FOR_CPU == 0
}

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
    /// What timelines show and faults select.
    pub tag: i32,
    pub bytes: Bytes,
    pub sent_by: Agent,
    pub handled_by: Agent,
    /// Whether it counts among the messages of the result, as an acknowledgement does not.
    pub counted: bool,
}

impl World {
    pub(crate) fn send_active(&mut self, active: Active, handler: impl Fn(&mut World, Arrival) + 'static) {
        let Active { from, to, tag, bytes, .. } = active;
        self.count_send(from);
        if self.ranks[from].halted {
            return;
        }
        let (counter, peer_node) = (self.ranks[from].next_counter(), self.node_of(to));
        let flags =
            (FOR_CPU * u32::from(active.handled_by == Agent::Cpu)) | (COUNTED * u32::from(active.counted));
        let answer_to = RequestId(self.active_handlers.insert(Rc::new(handler)) | flags);
        let packet = Packet { to, context: CONTEXT, tag, answer_to, bytes, cargo: Cargo::EMPTY };
        let mut at = self.now;
        if active.sent_by == Agent::Cpu {
            self.idle_until(from, self.now);
            at = self.ranks[from].clock;
        }
        if active.counted {
            self.record.sent(from, &self.ranks[from], (counter, at), packet);
        }
        if active.sent_by == Agent::Cpu {
            self.charge_active_send(from, peer_node == self.ranks[from].node, bytes);
            at = self.ranks[from].clock;
        }
        self.dispatch(
            EventKey { time: at, owner: self.ranks[from].node.0, source: from.0, counter },
            peer_node,
            packet,
        );
    }

    /// The `answer_to` for another copy of an active message.
    pub(super) fn share_handler(&mut self, RequestId(handler): RequestId) -> RequestId {
        RequestId(
            self.active_handlers.insert(self.active_handlers[handler & !FLAGS].clone()) | handler & FLAGS,
        )
    }

    fn charge_active_send(&mut self, rank: Rank, within_node: bool, bytes: Bytes) {
        let cost = self.timing.send_cost(Route { within_node, eager: true }, bytes);
        // The node's memory serves in time order, so a rank that has run ahead must not book it.
        if within_node && bytes >= SHARED_COPY && self.ranks[rank].clock <= self.now {
            self.spend_on_memory(rank, cost, bytes);
        } else {
            self.spend(rank, cost);
        }
    }

    /// Charges `rank` for a handler that combines `bytes` with its own memory.
    pub(crate) fn spend_reducing(&mut self, rank: Rank, bytes: Bytes) {
        self.spend(rank, self.timing.reduce.time_for(bytes));
    }

    /// Runs `handler` at the node of `rank` at `time`, which is not in the past.
    pub(crate) fn set_timer(&mut self, rank: Rank, time: Time, handler: impl FnOnce(&mut World) + 'static) {
        let id = self.handlers.insert(Box::new(handler));
        self.schedule(rank, time, Event::Timer(id));
    }

    pub(super) fn active_landed(&mut self, id: u32) {
        let message = &self.messages[id];
        match message.answer_to.0 & FOR_CPU {
            0 => {
                let receiver = &self.ranks[message.receiver];
                self.handle_active(id, receiver.clock <= self.now && !receiver.away);
            }
            _ => self.enqueue(message.receiver, Work::Handle(id)),
        }
    }

    pub(super) fn handle_active(&mut self, id: u32, awaited: bool) {
        let message = self.messages.remove(id);
        let time = if is_for_hardware(message) { self.now } else { self.ranks[message.receiver].clock };
        self.record.received(message, || time, awaited);
        self.active_handlers.remove(message.answer_to.0 & !FLAGS)(
            self,
            Arrival { corrupted: message.cargo.is_corrupted() },
        );
        self.notice(message.receiver);
    }
}
