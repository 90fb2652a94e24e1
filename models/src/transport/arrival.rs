//! From the wire to a matched receive.

use collsim_sim_core::{Bytes, EventKey, Time};

use super::{
    Deed, Envelope, RequestId, RequestKind, Status, World, active,
    event::{Event, Message, Packet, Route},
    progress::Work,
    timing::Quote,
};
use crate::{MemoryCause, Rank, Span, ids::Node};

impl World {
    /// A packet has reached the node of its receiver.
    #[inline(always)]
    pub(super) fn arrive(&mut self, key: EventKey, packet: Packet) {
        let Packet { to: receiver, context, tag, answer_to, bytes, cargo } = packet;
        let (source, is_active) = (Rank(key.source), context == active::CONTEXT);
        let envelope = Envelope { source, context, tag };
        self.unpark(receiver);
        let state = &mut self.ranks[receiver];
        let found = if is_active { None } else { self.posted.take(receiver, &mut state.posted, envelope) };
        let within_node = state.shares_node && self.node_of(source).0 == key.owner || source == receiver;
        let (fits_limit, ready, lands) = if within_node {
            (bytes <= self.timing.eager_limit(true), self.now, None)
        } else {
            self.connect(receiver, source);
            self.pass_adapter(Node(key.owner), bytes, is_active)
        };
        let route = Route { within_node, eager: fits_limit || is_active };
        let (matched, counter) = (found.map_or(RequestId::NONE, |found| RequestId(found.id)), key.counter);
        let message = Message { envelope, receiver, bytes, cargo, answer_to, matched, ready, counter, route };
        let id = self.messages.insert(message);
        if ready == Time::NEVER {
            self.expect_bytes(key, id, route, lands);
        } else if is_active {
            self.active_landed(id);
        }
        if matched != RequestId::NONE {
            self.pair(id, message);
        } else if !is_active {
            self.keep_unexpected(id);
        }
    }

    /// For a packet from another node: whether its size lets it go eagerly, when its bytes are in, and when an
    /// event must say so.
    #[inline(always)]
    fn pass_adapter(&mut self, node: Node, bytes: Bytes, is_active: bool) -> (bool, Time, Option<Time>) {
        let &Quote { fits_limit, body_apart, occupancy, transit, .. } = self.timing.quote(bytes);
        let ready = self.nodes[node].receive(self.now, occupancy, &mut self.adapter_use) + transit;
        // A short wait for the last byte is charged to the rank's clock. A long one would keep the rank from
        // other work, and an adapter that acts alone has no clock to charge.
        let patience = if is_active { Time::ZERO } else { self.timing.short_wait };
        if body_apart {
            (fits_limit, Time::NEVER, None)
        } else if ready > self.now + patience {
            (fits_limit, Time::NEVER, Some(ready))
        } else {
            (fits_limit, ready, None)
        }
    }

    /// Sees to it that message `id` hears when its bytes are in.
    #[inline(never)]
    fn expect_bytes(&mut self, key: EventKey, id: u32, route: Route, lands: Option<Time>) {
        match lands {
            Some(time) => self.queue.push(EventKey { time, ..key }, Event::Landed(id)),
            // The receiver will fetch these bytes itself.
            None if !route.eager && self.timing.has_rdma => {}
            None => drop(self.awaiting_body.insert((Rank(key.source), key.counter), id)),
        }
    }

    #[inline(never)]
    fn keep_unexpected(&mut self, id: u32) {
        let Message { receiver, envelope, .. } = self.messages[id];
        self.unexpected.push(&mut self.ranks[receiver].unexpected, envelope, id);
        self.hold_memory(receiver, MemoryCause::Unexpected, self.unexpected_size(id));
        self.notice(receiver);
    }

    pub(super) fn body_arrived(&mut self, key: EventKey) {
        let id =
            self.awaiting_body.remove(&(Rank(key.source), key.counter)).expect("a body follows its envelope");
        self.landed(id);
    }

    pub(super) fn landed(&mut self, id: u32) {
        let message = &mut self.messages[id];
        message.ready = self.now;
        let message = *message;
        if message.envelope.context == active::CONTEXT {
            self.active_landed(id);
        } else if message.matched != RequestId::NONE {
            self.offer(id, message);
        }
    }

    /// `MPI_Irecv`.
    #[inline(always)]
    pub(crate) fn receive(&mut self, rank: Rank, envelope: Envelope, span: Span) -> RequestId {
        if self.requests.len() > self.most_open {
            self.exceed_budget(rank);
        }
        if self.ranks[rank].halted {
            return RequestId::NONE;
        }
        let id = self.open_request(rank, RequestKind::Receive, envelope, span, None);
        self.record.note(rank, || Deed::Receive(envelope, span.len(), id));
        let state = &mut self.ranks[rank];
        match self.unexpected.take(rank, &mut state.unexpected, envelope) {
            Some(found) => self.claim(id, found.id, if envelope.has_wildcard() { found.passed } else { 0 }),
            None => self.posted.push(&mut state.posted, envelope, id.0),
        }
        id
    }

    /// A receive has matched the unexpected message `id`, and pays for having passed over `passed` others.
    #[inline(never)]
    fn claim(&mut self, request: RequestId, id: u32, passed: usize) {
        self.messages[id].matched = request;
        let message = self.messages[id];
        self.spend(message.receiver, self.habits.search_step * passed as u64);
        self.release_memory(message.receiver, MemoryCause::Unexpected, self.unexpected_size(id));
        self.record.claimed(message, self.ranks[message.receiver].clock);
        self.pair(id, message);
    }

    /// Goes on with message `id`, which has just been matched.
    #[inline(always)]
    fn pair(&mut self, id: u32, message: Message) {
        self.requests[message.matched.0].message = Some(id);
        if message.ready != Time::NEVER {
            self.offer(id, message);
        } else if !message.route.eager {
            self.enqueue(message.receiver, Work::ClearToSend(id));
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
