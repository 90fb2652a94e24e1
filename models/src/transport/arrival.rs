//! From the wire to a matched receive.

use collsim_sim_core::{Bytes, EventKey, Time};

use super::{
    Envelope, RequestId, RequestKind, Status, World, active,
    event::{Event, Message, Packet, Route},
    progress::Work,
};
use crate::{MemoryCause, Rank, Span, ids::Node};

impl World {
    /// A packet has reached the node of its receiver.
    #[inline(always)]
    pub(super) fn arrive(&mut self, key: EventKey, packet: Packet) {
        let (source, receiver) = (Rank(key.source), packet.to);
        let within_node =
            self.ranks[receiver].shares_node && self.node_of(source).0 == key.owner || source == receiver;
        let (route, ready, lands) = if within_node {
            let eager = packet.bytes <= self.timing.eager_limit(true) || packet.context == active::CONTEXT;
            (Route { within_node, eager }, self.now, None)
        } else {
            self.connect(receiver, source);
            self.pass_adapter(key, &packet)
        };
        let Packet { context, tag, answer_to, bytes, payload, .. } = packet;
        let envelope = Envelope { source, context, tag };
        let matched = RequestId::NONE;
        let id = self.messages.insert(Message {
            envelope,
            receiver,
            bytes,
            payload,
            answer_to,
            matched,
            ready,
            counter: key.counter,
            route,
        });
        match lands {
            Some(time) => self.queue.push(EventKey { time, ..key }, Event::Landed(id)),
            // The receiver will fetch these bytes itself.
            None if !route.eager && self.timing.has_rdma => {}
            None if ready == Time::NEVER => drop(self.awaiting_body.insert((source, key.counter), id)),
            None if context == active::CONTEXT => return self.active_landed(id),
            None => {}
        }
        if context == active::CONTEXT {
            return;
        }
        let rank = &mut self.ranks[receiver];
        match self.posted.take(receiver, &mut rank.posted, envelope) {
            Some(found) => self.pair(RequestId(found.id), id),
            None => {
                self.unexpected.push(&mut rank.unexpected, envelope, id);
                self.hold_memory(receiver, MemoryCause::Unexpected, self.unexpected_size(id));
                self.notice(receiver);
            }
        }
    }

    /// The protocol of a packet from another node, when its bytes are in, and when an event must say so.
    #[inline(always)]
    fn pass_adapter(&mut self, key: EventKey, packet: &Packet) -> (Route, Time, Option<Time>) {
        let carriage = self.timing.carriage(packet);
        let route = Route { within_node: false, eager: carriage.eager };
        let start = self.nodes[Node(key.owner)].receive(self.now, carriage.occupancy, &mut self.adapter_use);
        if carriage.body_apart {
            return (route, Time::NEVER, None);
        }
        // A short wait for the last byte is charged to the rank's clock. A long one would keep the rank from
        // other work, and an adapter that acts alone has no clock to charge.
        let ready = start + self.timing.transit(packet.bytes);
        if ready > self.now + self.timing.short_wait || packet.context == active::CONTEXT && ready > self.now
        {
            (route, Time::NEVER, Some(ready))
        } else {
            (route, ready, None)
        }
    }

    pub(super) fn body_arrived(&mut self, key: EventKey) {
        let id =
            self.awaiting_body.remove(&(Rank(key.source), key.counter)).expect("a body follows its envelope");
        self.landed(id);
    }

    pub(super) fn landed(&mut self, id: u32) {
        let message = &mut self.messages[id];
        message.ready = self.now;
        let (receiver, matched) = (message.receiver, message.matched);
        if message.envelope.context == active::CONTEXT {
            self.active_landed(id);
        } else if matched != RequestId::NONE {
            self.enqueue(receiver, Work::Receive(id));
        }
    }

    /// `MPI_Irecv`.
    #[inline]
    pub(crate) fn receive(&mut self, rank: Rank, envelope: Envelope, span: Span) -> RequestId {
        if self.requests.len() > self.most_open {
            self.exceed_budget(rank);
        }
        if self.ranks[rank].halted {
            return RequestId::NONE;
        }
        let id = self.open_request(rank, RequestKind::Receive, envelope, span);
        self.note(rank, |_| super::Deed::Receive(envelope, span.len(), id));
        let state = &mut self.ranks[rank];
        match self.unexpected.take(rank, &mut state.unexpected, envelope) {
            Some(found) => {
                if envelope.has_wildcard() {
                    self.spend(rank, self.habits.search_step * found.passed as u64);
                }
                self.release_memory(rank, MemoryCause::Unexpected, self.unexpected_size(found.id));
                self.record.claimed(&self.messages[found.id], self.ranks[rank].clock);
                self.pair(id, found.id);
            }
            None => self.posted.push(&mut state.posted, envelope, id.0),
        }
        id
    }

    #[inline(always)]
    fn pair(&mut self, request: RequestId, id: u32) {
        self.requests[request.0].message = Some(id);
        let message = &mut self.messages[id];
        message.matched = request;
        let receiver = message.receiver;
        if message.ready != Time::NEVER {
            self.enqueue(receiver, Work::Receive(id));
        } else if !message.route.eager {
            self.enqueue(receiver, Work::ClearToSend(id));
        }
    }

    fn unexpected_size(&self, id: u32) -> Bytes {
        let message = &self.messages[id];
        self.habits.unexpected_overhead + if message.route.eager { message.bytes } else { Bytes::ZERO }
    }

    /// The messages that `rank` has got and not matched, oldest first.
    pub(crate) fn unexpected_of(&self, rank: Rank) -> impl Iterator<Item = &Message> {
        self.unexpected.iter(rank, self.ranks[rank].unexpected).map(|(_, id)| &self.messages[id])
    }

    /// The message that a receive with this envelope would match.
    pub(crate) fn probe(&self, rank: Rank, envelope: Envelope) -> Option<Status> {
        let message = self.unexpected_of(rank).find(|message| message.envelope.fits(envelope))?;
        Some(Status {
            source: message.envelope.source,
            tag: message.envelope.tag,
            bytes: message.bytes,
            truncated: false,
        })
    }
}
