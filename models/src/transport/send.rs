//! From the call that sends to the wire.

use collsim_sim_core::{EventKey, Time};

use super::{
    Deed, Envelope, FailureKind, RequestId, RequestKind, World, active,
    event::{Event, Packet},
    footprint::Seat,
    local_work::finish,
    timing::Quote,
};
use crate::{Rank, Span, ids::Node};

/// The arguments of a send.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Outgoing {
    pub from: Rank,
    pub to: Rank,
    pub context: u32,
    pub tag: i32,
    pub span: Span,
    pub synchronous: bool,
    /// Whether the program makes it, and no collective.
    pub by_program: bool,
}

impl World {
    #[inline(always)]
    pub(crate) fn send(
        &mut self,
        Outgoing { from, to, context, tag, span, synchronous, by_program }: Outgoing,
    ) -> RequestId {
        let cargo = match self.buffers.load(span) {
            Ok(cargo) => cargo,
            Err(access) => {
                self.abort_access(from, "a send to", to, access);
                return RequestId::NONE;
            }
        };
        self.count_send(from);
        let (bytes, peer_node) = (span.len(), self.node_of(to));
        let mut sender = &mut self.ranks[from];
        if sender.halted {
            return RequestId::NONE;
        }
        self.program_sends |= by_program;
        let (counter, envelope) = (sender.next_counter(), Envelope { source: to, context, tag });
        let (eager, cost) = self.timing.sending(peer_node == sender.node, bytes);
        let mut answer_to = RequestId::NONE;
        if !eager || synchronous || by_program && self.unbuffered {
            let kind = if eager { RequestKind::SynchronousSend } else { RequestKind::RendezvousSend };
            answer_to = self.open_request(from, kind, envelope, span, Some(counter));
            sender = &mut self.ranks[from];
        }
        let packet = Packet { to, context, tag, answer_to, bytes, cargo };
        self.record.note(from, || Deed::Send(envelope, bytes, answer_to));
        self.record.sent(from, sender, (counter, sender.clock), packet);
        sender.clock = finish(&mut self.cores, from, sender.clock, cost);
        let key = EventKey { time: sender.clock, owner: sender.node.0, source: from.0, counter };
        self.dispatch(key, peer_node, packet);
        answer_to
    }

    /// Halts `rank` if this send is one too many.
    #[inline(always)]
    pub(super) fn count_send(&mut self, rank: Rank) {
        let may_send = self.may_send();
        self.sends += 1;
        if !may_send {
            self.exceed_budget(rank);
        }
    }

    /// Whether one more send fits the run's budgets.
    #[inline(always)]
    pub(super) fn may_send(&self) -> bool {
        self.sends < self.most_sends && self.queue.len() + self.messages.len() <= self.most_open
    }

    #[cold]
    pub(super) fn exceed_budget(&mut self, rank: Rank) {
        let text = match self.sends > self.most_sends {
            true => {
                format!("the run has used up its {} messages; --max-messages raises that", self.most_sends)
            }
            false => format!("more than {} messages and requests are open at once", self.most_open),
        };
        self.fail(rank, FailureKind::BudgetExceeded, text, None);
    }

    /// Hands a packet to shared memory or to the adapter. The key says who does so, where and when.
    #[inline(always)]
    pub(super) fn dispatch(&mut self, key: EventKey, peer_node: Node, packet: Packet) {
        if self.faults.is_some() {
            return self.dispatch_faulty(key, peer_node, packet);
        }
        if peer_node.0 != key.owner {
            self.connect(Rank(key.source), packet.to);
        }
        self.hand_on(key, peer_node, packet, false);
    }

    /// The last step of that. With `in_disorder` the sender's packets may come late, and the queue sorts them.
    #[inline(always)]
    pub(super) fn hand_on(&mut self, key: EventKey, peer_node: Node, packet: Packet, in_disorder: bool) {
        let from = Rank(key.source);
        let key = if peer_node.0 == key.owner {
            EventKey { time: key.time + self.shared_memory_latency(from, packet.to), ..key }
        } else if in_disorder || self.ranks[from].shares_node {
            // A shared adapter must see the node's packets in time order, and this rank may have run ahead.
            key
        } else {
            self.transmit(key, peer_node, packet)
        };
        self.post_packet(key, packet);
    }

    /// Passes a packet through the adapter of the key's owner, and gives the key of its arrival.
    #[inline(always)]
    pub(super) fn transmit(&mut self, key: EventKey, peer_node: Node, packet: Packet) -> EventKey {
        let node = Node(key.owner);
        let &Quote { occupancy, body_apart, fits_limit, .. } = self.timing.quote(packet.bytes);
        let start = self.nodes[node].transmit(key.time, occupancy, &mut self.adapter_use);
        if body_apart && (fits_limit || packet.context == active::CONTEXT) {
            self.bodies.push(self.body(start, Rank(key.source), packet.to, key.counter, packet.bytes));
        }
        EventKey { time: start + self.latency(node, peer_node), owner: peer_node.0, ..key }
    }

    /// Sends an answer of the protocol itself, which is too small to queue.
    pub(super) fn send_control(&mut self, from: Rank, to: Rank, event: Event) {
        if let Some(time) = self.control_arrival(from, to) {
            let counter = self.ranks[from].next_counter();
            self.post(EventKey { time, owner: self.node_of(to).0, source: from.0, counter }, event);
        }
    }

    /// When an answer that `from` gives now reaches `to`, if it ever does.
    #[inline(always)]
    pub(super) fn control_arrival(&mut self, from: Rank, to: Rank) -> Option<Time> {
        let (node, peer_node, mut leaves) = (self.ranks[from].node, self.node_of(to), self.ranks[from].clock);
        if self.faults.is_some() {
            leaves = self.pass_control(from, to, leaves)?;
        }
        Some(
            leaves
                + if node == peer_node {
                    self.shared_memory_latency(from, to)
                } else {
                    self.latency(node, peer_node)
                },
        )
    }

    /// Accounts for the connection to a peer on another node. True on its first use.
    #[inline(always)]
    pub(super) fn connect(&mut self, rank: Rank, peer: Rank) -> bool {
        let mut seat = Seat::of(rank, &mut self.ranks, &mut self.nodes);
        if !seat.connect(peer, self.size, &self.connection_memory, &mut self.memory) {
            return false;
        }
        if self.memory.is_observed {
            self.observe_memory(rank);
        }
        if self.faults.is_some() {
            self.check_queue_pair_cap(rank);
        }
        true
    }
}
