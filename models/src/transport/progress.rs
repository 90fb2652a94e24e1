//! The part of a protocol that needs a rank's CPU. As in a real library it gets done one piece at a time, and
//! only while the rank is inside MPI.

use collsim_sim_core::Time;

use super::{RequestId, TaskId, World, event::Event};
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
    #[inline(always)]
    pub(super) fn enqueue(&mut self, rank: Rank, work: Work) {
        let state = &self.ranks[rank];
        let is_next = state.work.is_empty() && !state.away && !state.halted;
        if !(is_next && self.perform(rank, work)) {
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
            && self.timing.receive_uses_memory(&self.messages[id])
            && self.waits_for_memory(rank, id)
    }

    /// Does the work, unless the rank must catch up first.
    #[inline(always)]
    fn perform(&mut self, rank: Rank, work: Work) -> bool {
        if self.must_catch_up(rank, work) {
            return false;
        }
        match work {
            Work::Receive(id) => self.take_in(rank, id),
            rare => self.perform_rare(rank, rare),
        }
        true
    }

    #[inline(always)]
    fn take_in(&mut self, rank: Rank, id: u32) {
        self.record.turned_to(&self.messages[id], self.ranks[rank].clock);
        self.charge_receive(rank, id);
        let message = &self.messages[id];
        let (source, answer_to, matched, route) =
            (message.envelope.source, message.answer_to, message.matched, message.route);
        self.record.received(message, self.ranks[rank].clock);
        // The sender of a rendezvous between nodes hears from the network instead.
        if answer_to != RequestId::NONE && (route.eager || route.within_node) {
            self.send_control(rank, source, Event::Complete(answer_to));
        }
        self.complete(matched);
    }

    fn perform_rare(&mut self, rank: Rank, work: Work) {
        match work {
            Work::Receive(id) => self.take_in(rank, id),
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
                self.charge_receive(rank, id);
                self.handle_active(id);
            }
            Work::Resume(task) => self.wake(rank, task),
        }
    }

    /// Charges for taking a control message and answering it, and returns when that is done.
    fn answer(&mut self, rank: Rank) -> Time {
        self.idle_until(rank, self.now);
        self.spend(rank, self.timing.control_cost);
        self.ranks[rank].clock
    }
}
