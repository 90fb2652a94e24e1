//! Ranks and their calls under faults: what they pass, what they run out of, and how they start and end.

use collsim_sim_core::{RangeSet, Time};

use super::{ErrorClass, FailureKind, Outgoing, World, event::Event};
use crate::{
    Finding, MemoryCause, Rank, Span,
    data::BufferId,
    faults::{Caller, Injector, Shortage, WhenFull},
};

impl World {
    /// The faults of the run, if it has any, with the call that `rank` is in.
    #[inline]
    pub(crate) fn faults_for(&self, rank: Rank) -> Option<(&Injector, Caller)> {
        let faults = self.faults.as_deref()?;
        Some((faults, Caller::new(rank, self.ranks[rank].clock, self.ranks[rank].activity.call)))
    }

    /// Whether a fault makes `rank` leave out a collective call of that name.
    pub(crate) fn skips_call(&self, rank: Rank, call: &'static str) -> bool {
        self.faults_for(rank)
            .is_some_and(|(faults, caller)| faults.skips(Caller::new(rank, caller.time, call), true))
    }

    /// The id that `rank` gives a named barrier for which its program says `id`.
    pub(crate) fn barrier_id(&self, rank: Rank, id: i64) -> i64 {
        self.faults_for(rank).and_then(|(faults, caller)| faults.barrier_id(caller)).unwrap_or(id)
    }

    /// The group that `rank` passes to the call that it is in, where its program says `group`.
    pub(crate) fn epoch_group(&self, rank: Rank, group: &[u32]) -> Vec<u32> {
        let wrong = self.faults_for(rank).and_then(|(faults, caller)| faults.epoch_group(caller));
        wrong.map_or_else(|| group.to_vec(), |wrong| wrong.iter().collect())
    }

    pub(crate) fn has_stale_post_defect(&self) -> bool {
        self.faults.as_ref().is_some_and(|faults| faults.has_stale_post_defect())
    }

    pub(crate) fn stale_post_result(&self, rank: Rank) -> bool {
        self.faults_for(rank).is_some_and(|(faults, caller)| faults.stale_post_result(caller))
    }

    /// The cap that keeps `rank`, which has made `held` communicators, from making another.
    pub(crate) fn communicator_cap(&self, rank: Rank, held: u32) -> Option<u32> {
        self.faults_for(rank).and_then(|(faults, caller)| faults.communicator_shortage(caller, held))
    }

    /// A send as faults leave it, unless they drop it. `position` is its destination in its communicator.
    #[cold]
    pub(crate) fn tamper_with(
        &mut self,
        mut send: Outgoing,
        position: u32,
        foreign_context: u32,
    ) -> Option<Outgoing> {
        self.peer_names.insert(send.from, (send.to, position));
        let (faults, mut caller) = self.faults_for(send.from)?;
        caller.has_parts |= !send.by_program;
        send.tag = faults.tag(caller).unwrap_or(send.tag);
        if send.by_program {
            if faults.skips(caller, false) {
                return None;
            }
            if let Some(size) = faults.size(caller).filter(|_| send.span.buffer == BufferId::UNTRACKED) {
                send.span = Span::untracked(size);
            }
            if faults.changes_communicator(caller) {
                send.context = foreign_context;
            }
        } else if let Some(count) = faults.wrapped(caller, send.span.len().0) {
            let text = format!("the count of the send to rank {} is {count}", send.to);
            let cause = format!(
                "rank {} passes on {} B in one message, which does not fit the library's 32-bit count",
                send.from,
                send.span.len().0
            );
            let cause = Finding::new("overflow", RangeSet::from_iter([send.from.0]), cause)
                .fix("split the call, or use an algorithm that does not bundle blocks");
            self.fail(send.from, FailureKind::Abort(ErrorClass::COUNT), text, Some(cause));
        }
        Some(send)
    }

    #[cold]
    pub(super) fn check_request_cap(&mut self, rank: Rank) {
        let open = self.held_by(rank)[MemoryCause::Requests].0 / self.habits.request_size.0;
        let shortage =
            self.faults_for(rank).and_then(|(faults, caller)| faults.request_shortage(caller, open));
        self.suffer(rank, shortage);
    }

    #[cold]
    pub(super) fn check_queue_pair_cap(&mut self, rank: Rank) {
        let Some((_, caller)) = self.faults_for(rank).filter(|_| self.connection_memory.is_connected) else {
            return;
        };
        let shortage = self.injector().queue_pair_shortage(caller);
        self.suffer(rank, shortage);
    }

    fn suffer(&mut self, rank: Rank, shortage: Option<Shortage>) {
        let Some(Shortage { when_full, text, fix }) = shortage else { return };
        let cause = |text| Finding::new("resource_cap", RangeSet::from_iter([rank.0]), text).fix(fix);
        match when_full {
            WhenFull::Abort => {
                self.fail(rank, FailureKind::Abort(ErrorClass::INTERN), text.clone(), Some(cause(text)))
            }
            // Only the rank's own next call could free one.
            WhenFull::Wait => {
                self.stop(rank, cause(format!("{text}, and the library waits for ever for one to come free")))
            }
        }
    }

    fn stop(&mut self, rank: Rank, why: Finding) {
        if !std::mem::replace(&mut self.ranks[rank].halted, true) {
            self.injector().stoppages.insert(rank, why);
        }
    }

    /// Why a fault has stopped `rank` for good, if one has.
    pub(crate) fn stoppage(&self, rank: Rank) -> Option<&Finding> {
        self.faults.as_ref()?.stoppages.get(&rank)
    }

    pub(super) fn crash(&mut self, rank: Rank) {
        let Some(time) = self.injector().crash_time(rank).filter(|&time| time < self.ranks[rank].finished)
        else {
            return;
        };
        self.injector().note_crash(rank);
        // Its clock may have run past the crash, and even to the end of its program.
        (self.ranks[rank].clock, self.ranks[rank].finished) = (time, Time::NEVER);
        let why = Finding::new("crash", RangeSet::from_iter([rank.0]), format!("crashed at {time}"));
        self.stop(rank, why.fix(super::faulty::CRASH_FIX));
    }

    /// `MPI_Init`. True if the program can start at once; otherwise it is resumed when it can.
    #[inline]
    pub(crate) fn start_up(&mut self, rank: Rank) -> bool {
        let Some(faults) = &self.faults else { return true };
        let start = faults.lateness(rank, 0) + faults.start_up_time(rank);
        let (crash, shortage) = (faults.crash_time(rank), faults.context_shortage(rank));
        if start > Time::ZERO || shortage.is_some() {
            self.enter_call(rank, "MPI_Init");
        }
        self.suffer(rank, shortage);
        if let Some(time) = crash {
            self.set_timer(rank, time, move |world| world.crash(rank));
        }
        if start > Time::ZERO {
            self.schedule(rank, start, Event::Resume(self.program_of(rank)));
        }
        start == Time::ZERO
    }

    /// `MPI_Finalize`.
    #[cold]
    pub(super) fn check_finalize(&mut self, rank: Rank) {
        let held = self.held_by(rank);
        let leftovers = [
            (MemoryCause::Windows, "a window"),
            (MemoryCause::Requests, "a request"),
            (MemoryCause::Unexpected, "an unreceived message"),
        ];
        let Some((_, leftover)) = leftovers.into_iter().find(|&(cause, _)| held[cause].0 > 0) else { return };
        if self.faults_for(rank).is_some_and(|(faults, caller)| faults.finalize_fails_if_busy(caller)) {
            let cause = Finding::new(
                "busy_domain",
                RangeSet::from_iter([rank.0]),
                format!("rank {rank} still has {leftover} in MPI_Finalize"),
            )
            .fix("free each window, wait for each request and receive each message first");
            let text = "the network domain cannot be closed: device or resource busy".to_owned();
            self.fail(rank, FailureKind::Abort(ErrorClass::OTHER), text, Some(cause));
        }
    }
}
