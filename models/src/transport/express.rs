//! A short cut for the usual message: eager, between two nodes, and met by a blocking receive, in a run without
//! faults that nobody records.
//!
//! It is made of the same pieces as the general way, in a straight line, and stores neither a request nor a
//! [`Message`]. Each function first makes sure that its case holds, and otherwise changes nothing. The tests run
//! each algorithm both ways.
//!
//! [`Message`]: super::event::Message

use std::hint::cold_path;

use collsim_sim_core::{Due, EventKey, Time};

use super::{
    Envelope, Outgoing, RequestId, TaskId, World,
    event::{Event, Packet},
    footprint::Seat,
    local_work::finish,
    parking::{Parked, Stage},
    timing::Quote,
};
use crate::{MemoryCause, Rank, Span, data::Cargo};

/// Leaves the short cut unless all the conditions hold.
macro_rules! require {
    ($($condition:expr),+ $(,)?) => {
        if !($($condition)&&+) {
            cold_path();
            return None;
        }
    };
}

impl World {
    /// Decides whether the run may take the short cut.
    pub(crate) fn choose_way(&mut self) {
        self.is_express = !(self.faults.is_some()
            || self.unbuffered
            || self.memory.is_observed
            || self.record.is_detailed());
    }

    /// All further sends and receives take the general way.
    pub(crate) fn close_short_cut(&mut self) {
        self.is_express = false;
    }

    /// [`Self::send`] by the short cut, unless that is closed. Given a `receive` from a rank into a span, with the
    /// send's context and tag, it first does [`Self::receive_express`], or else neither.
    #[inline(always)]
    pub(crate) fn send_express(
        &mut self,
        Outgoing { from, to, context, tag, span, synchronous, by_program }: Outgoing,
        receive: Option<(Rank, &Span)>,
    ) -> Option<()> {
        require!(self.is_express, !synchronous, self.may_send(), self.timing.make_usual(span.len()));
        let mut cargo = Cargo::EMPTY;
        require!(self.buffers.load_one_run(span, &mut cargo));
        let peer_node = self.node_of(to);
        let source_node = receive.map_or(peer_node, |(source, _)| self.node_of(source));
        let mut sender = Seat::of(from, &mut self.ranks, &mut self.nodes);
        require!(!sender.state.halted, sender.state.node != peer_node);
        if let Some((source, span)) = receive {
            require!(sender.state.can_park(source_node));
            sender.state.parked =
                Parked { stage: Stage::Posted, envelope: Envelope { source, context, tag }, span: *span };
            self.memory.add(sender.books(), MemoryCause::Requests, self.habits.request_size);
        }
        self.sends = self.sends.wrapping_add(1);
        self.program_sends |= by_program;
        let &Quote { bytes, send, occupancy, .. } = self.timing.usual();
        self.record.count(sender.state, bytes);
        sender.connect(to, self.size, &self.connection_memory, &mut self.memory);
        sender.state.clock = finish(&mut self.cores, from, sender.state.clock, send);
        let (node, counter) = (sender.state.node, sender.state.next_counter());
        let mut key = EventKey { time: sender.state.clock, owner: node.0, source: from.0, counter };
        if !sender.state.shares_node {
            let start = sender.node.transmit(key.time, occupancy, &mut self.adapter_use);
            (key.time, key.owner) = (start + self.latency(node, peer_node), peer_node.0);
        }
        self.post_packet(key, Packet { to, context, tag, answer_to: RequestId::NONE, bytes, cargo });
        Some(())
    }

    /// [Parks](super::parking) a blocking receive from a named source, unless the short cut is closed.
    #[inline(always)]
    pub(crate) fn receive_express(&mut self, rank: Rank, envelope: Envelope, span: Span) -> Option<()> {
        require!(self.is_express);
        let source_node = self.node_of(envelope.source);
        let mut receiver = Seat::of(rank, &mut self.ranks, &mut self.nodes);
        require!(!receiver.state.halted, receiver.state.can_park(source_node));

        receiver.state.parked = Parked { stage: Stage::Posted, envelope, span };
        self.memory.add(receiver.books(), MemoryCause::Requests, self.habits.request_size);
        Some(())
    }

    /// Takes in the packet that is due, if a parked receive waits for it, and gives the task that now runs. The data
    /// goes straight to its buffer.
    #[inline(always)]
    pub(super) fn arrive_express(&mut self, due: &Due) -> Option<TaskId> {
        let (key, Event::Packet(packet)) = self.queue.look_at(due) else { return None };
        // At the sender's shared adapter a packet may be for a rank of another thread.
        let Some(Stage::Awaited(task)) = self.ranks.get(packet.to).map(|state| state.parked.stage) else {
            cold_path();
            return None;
        };
        let mut receiver = Seat::of(packet.to, &mut self.ranks, &mut self.nodes);
        let Parked { envelope, span, .. } = &receiver.state.parked;
        require!(
            envelope.source.0 == key.source,
            envelope.context == packet.context,
            envelope.tag == packet.tag
        );
        require!(receiver.state.node.0 == key.owner, receiver.state.is_free());
        require!(packet.answer_to == RequestId::NONE, packet.bytes <= span.len());
        require!(self.timing.make_usual(packet.bytes));
        let quote = self.timing.usual();
        let ready = receiver.node.receive_start(key.time) + quote.transit;
        require!(ready <= key.time + self.timing.short_wait);
        require!(self.buffers.unload_one_run(Span { len: packet.bytes, ..*span }, &packet.cargo));

        (self.now, self.events) = (key.time, self.events.wrapping_add(1));
        receiver.node.receive(key.time, quote.occupancy, &mut self.adapter_use);
        let (state, work) = (&mut *receiver.state, quote.receive + quote.receive_copy);
        (state.parked.stage, state.parked.span.len) = (Stage::Received, packet.bytes);
        state.received = state.received.wrapping_add(1);
        state.clock = finish(&mut self.cores, packet.to, Time::max(state.clock, ready), work);
        receiver.connect(Rank(key.source), self.size, &self.connection_memory, &mut self.memory);
        receiver.books().remove(MemoryCause::Requests, self.habits.request_size);
        self.running = Some(task);
        Some(task)
    }
}
