//! A short cut for the usual message: eager, between two nodes, and met by a receive that is being waited for, in
//! a run without faults that nobody records.
//!
//! It is made of the same pieces as the general way, in a straight line, and stores no [`Message`]. Each function
//! first makes sure that its case holds, and otherwise changes nothing. The tests run each algorithm both ways.
//!
//! [`Message`]: super::event::Message

use std::task::Poll;

use collsim_sim_core::{Due, EventKey, Time};

use super::{
    Envelope, Outgoing, RequestId, RequestKind, Status, TaskId, World,
    event::{Event, Packet},
    footprint::books,
    local_work::finish,
    request::RequestState,
    timing::Quote,
};
use crate::{MemoryCause, Rank, Span, ids::Node};

impl World {
    /// Decides whether the run may take the short cut.
    pub(crate) fn choose_way(&mut self) {
        self.is_express = !(self.faults.is_some()
            || self.unbuffered
            || self.memory.is_observed
            || self.record.is_detailed());
    }

    /// [`Self::send`] by the short cut. False if that is closed.
    #[inline(always)]
    pub(crate) fn send_express(
        &mut self,
        Outgoing { from, to, context, tag, span, synchronous, by_program }: Outgoing,
    ) -> bool {
        if !self.is_express || synchronous || !self.may_send() {
            return false;
        }
        let (bytes, peer_node) = (span.len(), self.node_of(to));
        let Some(&Quote { body_apart: false, send, occupancy, .. }) = self.timing.known_quote(bytes) else {
            return false;
        };
        let sender = &mut self.ranks[from];
        if sender.halted || sender.node == peer_node {
            return false;
        }
        let Some(cargo) = self.buffers.load_one_run(span) else { return false };

        self.sends += 1;
        self.program_sends |= by_program;
        self.record.count(sender, bytes);
        sender.clock = finish(&mut self.cores, from, sender.clock, send);
        let (node, counter) = (sender.node, sender.next_counter());
        let mut key = EventKey { time: sender.clock, owner: node.0, source: from.0, counter };
        if !sender.shares_node {
            let start = self.nodes[node].transmit(key.time, occupancy, &mut self.adapter_use);
            (key.time, key.owner) = (start + self.latency(node, peer_node), peer_node.0);
        }
        self.connect(from, to);
        self.post_packet(key, Packet { to, context, tag, answer_to: RequestId::NONE, bytes, cargo });
        true
    }

    /// [`Self::receive`] by the short cut, unless that is closed.
    #[inline(always)]
    pub(crate) fn receive_express(
        &mut self,
        rank: Rank,
        envelope: Envelope,
        span: Span,
    ) -> Option<RequestId> {
        let state = &mut self.ranks[rank];
        let has_budget = self.requests.len() <= self.most_open;
        if !(self.is_express
            && has_budget
            && !state.halted
            && state.unexpected.is_empty()
            && state.posted.is_empty())
        {
            return None;
        }
        let id = self.requests.insert(RequestState::new(rank, RequestKind::Receive, envelope, span, None));
        state.posted.begin_with(envelope, id);
        self.memory.add(books(rank, state, &mut self.nodes), MemoryCause::Requests, self.habits.request_size);
        Some(RequestId(id))
    }

    /// Takes in the packet that is due, if it is one, and gives the task that waits for it. The data goes straight to
    /// its buffer.
    #[inline(always)]
    pub(super) fn arrive_express(&mut self, due: &Due) -> Option<TaskId> {
        if !self.is_express {
            return None;
        }
        let &(EventKey { time, owner, source, .. }, Event::Packet(packet)) = self.queue.look_at(due) else {
            return None;
        };
        let Packet { to, context, tag, answer_to, bytes, cargo } = packet;
        let envelope = Envelope { source: Rank(source), context, tag };
        let is_between_nodes = self.node_of(envelope.source).0 != owner;
        if !(is_between_nodes && answer_to == RequestId::NONE) {
            return None;
        }
        let &Quote { body_apart: false, occupancy, transit, receive, receive_copy, .. } =
            self.timing.known_quote(bytes)?
        else {
            return None;
        };
        let receiver = &mut self.ranks[to];
        let request = &mut self.requests[receiver.posted.first_if_just(envelope)?];
        let task = request.sole_waiter()?;
        let node = &mut self.nodes[Node(owner)];
        let ready = node.receive_start(time) + transit;
        let is_usual =
            receiver.is_free() && bytes <= request.span.len() && ready <= time + self.timing.short_wait;
        if !(is_usual && self.buffers.unload_one_run(request.span.slice(Default::default(), bytes), cargo)) {
            return None;
        }

        (self.now, self.events) = (time, self.events + 1);
        node.receive(time, occupancy, &mut self.adapter_use);
        receiver.posted.drop_first();
        receiver.clock =
            finish(&mut self.cores, to, Time::max(receiver.clock, ready), receive + receive_copy);
        request.settle(envelope, bytes);
        self.connect(to, envelope.source);
        Some(task)
    }

    /// [`Self::poll_request`] for a request that is still open, or that the short cut has ended.
    #[inline(always)]
    pub(crate) fn poll_express(&mut self, rank: Rank, id: RequestId) -> Option<Poll<Status>> {
        let state = &mut self.ranks[rank];
        if !state.is_free() {
            return None;
        }
        if id == RequestId::NONE {
            return Some(Poll::Ready(Status::default()));
        }
        let request = &mut self.requests[id.0];
        if !request.done {
            request.waiter = self.running;
            return Some(Poll::Pending);
        }
        let status = request.settled()?;
        self.requests.remove(id.0);
        state.received = state.received.wrapping_add(1);
        books(rank, state, &mut self.nodes).remove(MemoryCause::Requests, self.habits.request_size);
        Some(Poll::Ready(status))
    }
}
