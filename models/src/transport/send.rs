//! From the call that sends to the wire.

use collsim_sim_core::{EventKey, Time};

use super::{
    Envelope, ErrorClass, FailureKind, RequestId, RequestKind, World,
    event::{Event, Packet, Route},
};
use crate::{MemoryCause, Rank, Span, ids::Node};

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
    #[inline]
    pub(crate) fn send(
        &mut self,
        Outgoing { from, to, context, tag, span, mut synchronous, by_program }: Outgoing,
    ) -> RequestId {
        let payload = match self.buffers.read(span) {
            Ok(payload) => payload,
            Err(access) => {
                self.abort(from, ErrorClass::BUFFER, format!("in a send to rank {to}, {access}"));
                return RequestId::NONE;
            }
        };
        if !self.may_send(from) {
            return RequestId::NONE;
        }
        if by_program {
            self.program_sends = true;
            synchronous |= self.unbuffered;
        }
        let (bytes, peer_node) = (span.len(), self.node_of(to));
        let within_node = peer_node == self.ranks[from].node;
        let route = Route { within_node, eager: bytes <= self.timing.eager_limit(within_node) };
        let counter = self.ranks[from].next_counter();
        let mut answer_to = RequestId::NONE;
        if synchronous || !route.eager {
            let kind = if route.eager { RequestKind::SynchronousSend } else { RequestKind::RendezvousSend };
            answer_to = self.open_request(from, kind, Envelope { source: to, context, tag }, span);
            self.requests[answer_to.0].message = Some(counter);
        }
        let packet = Packet { to, context, tag, answer_to, bytes, payload };
        self.note(from, |_| super::Deed::Send(Envelope { source: to, context, tag }, bytes, answer_to));
        self.record.sent(from, &self.ranks[from], counter, &packet);
        self.spend(from, self.timing.send_cost(route, bytes));
        self.dispatch(from, counter, self.ranks[from].clock, peer_node, packet);
        answer_to
    }

    #[inline(always)]
    pub(super) fn may_send(&mut self, rank: Rank) -> bool {
        self.sends += 1;
        if self.sends > self.most_sends || self.queue.len() + self.messages.len() > self.most_open {
            self.exceed_budget(rank);
        }
        !self.ranks[rank].halted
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

    /// Hands a packet to shared memory or to the adapter at time `at`.
    #[inline(always)]
    pub(super) fn dispatch(&mut self, from: Rank, counter: u32, at: Time, peer_node: Node, packet: Packet) {
        if self.faults.is_some() {
            return self.dispatch_faulty(from, counter, at, peer_node, packet);
        }
        let node = self.ranks[from].node;
        let key = EventKey { time: at, owner: node.0, source: from.0, counter };
        if peer_node == node {
            let time = at + self.shared_memory_latency(from, packet.to);
            return self.queue.push(EventKey { time, ..key }, Event::Packet(packet));
        }
        self.connect(from, packet.to);
        if self.ranks[from].shares_node {
            // The adapter must see the node's packets in time order, and this rank may have run ahead.
            self.queue.push(key, Event::Packet(packet));
        } else {
            self.transmit(key, peer_node, packet);
        }
    }

    /// Passes a packet through the adapter of the key's owner.
    #[inline(always)]
    pub(super) fn transmit(&mut self, key: EventKey, peer_node: Node, packet: Packet) {
        let node = Node(key.owner);
        let carriage = self.timing.carriage(&packet);
        let start = self.nodes[node].transmit(key.time, carriage.occupancy, &mut self.adapter_use);
        let latency = self.latency(node, peer_node);
        if carriage.eager && carriage.body_apart {
            self.bodies.push(self.body(start, Rank(key.source), packet.to, key.counter, packet.bytes));
        }
        self.post(EventKey { time: start + latency, owner: peer_node.0, ..key }, Event::Packet(packet));
    }

    /// Sends an answer of the protocol itself, which is too small to queue.
    pub(super) fn send_control(&mut self, from: Rank, to: Rank, event: Event) {
        if let Some(time) = self.control_arrival(from, to) {
            let counter = self.ranks[from].next_counter();
            self.post(EventKey { time, owner: self.node_of(to).0, source: from.0, counter }, event);
        }
    }

    /// When an answer that `from` gives now reaches `to`, if it ever does.
    #[inline]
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
        let state = &mut self.ranks[rank];
        if !state.peers.insert(rank, peer, self.size) {
            return false;
        }
        let mut bytes = self.connection_memory.per_peer;
        if !std::mem::replace(&mut state.connected, true) {
            bytes += self.connection_memory.per_rank;
        }
        self.hold_memory(rank, MemoryCause::Connections, bytes);
        if self.faults.is_some() {
            self.check_queue_pair_cap(rank);
        }
        true
    }
}
