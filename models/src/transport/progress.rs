//! The part of a protocol that needs a rank's CPU. As in a real library it gets done one piece at a time, and
//! only while the rank is inside MPI.

use collsim_sim_core::Time;

use super::{
    RequestId, TaskId, World,
    event::{Event, Message},
};
use crate::Rank;

#[derive(Clone, Copy, Debug)]
pub(super) enum Work {
    /// Take in a matched message whose bytes are there.
    Receive(u32),
    /// Answer the request of a matched rendezvous.
    ClearToSend(u32),
    /// Write the bytes of a rendezvous to a socket.
    SendBody(RequestId),
    /// Run the handler of an active message.
    Handle(u32),
    /// Go on with a nonblocking collective.
    Resume(TaskId),
}

impl World {
    /// Has the receiver take in the matched message `id`, whose bytes are there: at once, if it can.
    #[inline(always)]
    pub(super) fn offer(&mut self, id: u32, message: Message) {
        let state = &self.ranks[message.receiver];
        if state.is_free() && !(state.shares_node && self.timing.receive_uses_memory(message)) {
            self.take_in(id, message);
        } else {
            self.enqueue(message.receiver, Work::Receive(id));
        }
    }

    #[inline(never)]
    pub(super) fn enqueue(&mut self, rank: Rank, work: Work) {
        if self.ranks[rank].is_free() && !self.must_catch_up(rank, work) {
            self.perform(rank, work);
        } else {
            self.work.push(&mut self.ranks[rank].work, work);
            self.progress(rank);
        }
    }

    #[inline(always)]
    pub(crate) fn progress(&mut self, rank: Rank) {
        if !self.ranks[rank].work.is_empty() {
            self.work_off(rank);
        }
    }

    #[inline(never)]
    fn work_off(&mut self, rank: Rank) {
        while let Some(work) = self.work.front(self.ranks[rank].work) {
            let state = &mut self.ranks[rank];
            if state.away || state.halted || state.progress_due {
                return;
            }
            if self.must_catch_up(rank, work) {
                self.ranks[rank].progress_due = true;
                return self.schedule(rank, self.ranks[rank].clock, Event::Progress);
            }
            self.work.pop(&mut self.ranks[rank].work);
            self.perform(rank, work);
        }
    }

    /// Whether the work draws on the node's memory while the rank's clock is ahead of the others.
    #[inline(always)]
    fn must_catch_up(&mut self, rank: Rank, work: Work) -> bool {
        let Work::Receive(id) = work else { return false };
        self.ranks[rank].shares_node
            && self.timing.receive_uses_memory(self.messages[id])
            && self.waits_for_memory(rank, id)
    }

    #[inline(always)]
    fn take_in(&mut self, id: u32, message: Message) {
        let Message { receiver, answer_to, route, .. } = message;
        let awaited = self.ranks[receiver].clock <= message.ready;
        self.charge_receive(id, message);
        self.record.received(message, || self.ranks[receiver].clock, awaited);
        // The sender of a rendezvous between nodes hears from the network instead.
        if answer_to != RequestId::NONE && (route.eager || route.within_node) {
            self.send_control(receiver, message.envelope.source, Event::Complete(answer_to));
        }
        self.complete(message.matched);
    }

    fn perform(&mut self, rank: Rank, work: Work) {
        match work {
            Work::Receive(id) => self.take_in(id, self.messages[id]),
            Work::ClearToSend(id) => {
                self.answer(rank);
                self.open_stream(rank);
                self.ask_for_body(id);
            }
            Work::SendBody(id) => {
                let start = self.answer(rank);
                self.open_stream(rank);
                self.spend_on_stream(rank, self.timing.body_cost(self.requests[id.0].span.len()));
                self.send_body(id, start);
            }
            Work::Handle(id) => {
                let awaited = self.ranks[rank].clock <= self.messages[id].ready;
                self.charge_receive(id, self.messages[id]);
                self.handle_active(id, awaited);
            }
            Work::Resume(task) => self.wake(rank, task),
        }
    }

    /// Charges for taking a control message and answering it, and returns when that is done.
    #[inline(always)]
    fn answer(&mut self, rank: Rank) -> Time {
        self.idle_until(rank, self.now);
        self.spend(rank, self.timing.control_cost);
        self.ranks[rank].clock
    }
}
