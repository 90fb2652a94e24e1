//! Time on a rank's own CPU.

use std::task::Poll;

use collsim_sim_core::{Bytes, Time};

use super::{World, event::Event, timing::SHARED_COPY};
use crate::{Rank, faults::Cores};

/// Work of an algorithm on its own data, whose time is still to be charged.
#[derive(Clone, Copy, Debug)]
pub(crate) enum LocalWork {
    Copy(Bytes),
    Reduce(Bytes),
}

/// When `rank` is done with `work` that it begins at `start`.
#[inline(always)]
pub(super) fn finish(cores: &mut Option<Box<Cores>>, rank: Rank, start: Time, work: Time) -> Time {
    match cores {
        Some(cores) => {
            std::hint::cold_path();
            cores.finish(rank, start, work)
        }
        None => start + work,
    }
}

impl World {
    /// Keeps the CPU of `rank` busy for `work`.
    #[inline(always)]
    pub(crate) fn spend(&mut self, rank: Rank, work: Time) {
        let clock = &mut self.ranks[rank].clock;
        *clock = finish(&mut self.cores, rank, *clock, work);
    }

    /// When `rank` would be done with `work`.
    #[inline(always)]
    pub(crate) fn busy_until(&mut self, rank: Rank, work: Time) -> Time {
        finish(&mut self.cores, rank, self.ranks[rank].clock, work)
    }

    #[inline(always)]
    pub(crate) fn idle_until(&mut self, rank: Rank, time: Time) {
        let clock = &mut self.ranks[rank].clock;
        *clock = time.max(*clock);
    }

    /// Keeps the CPU busy for `work`, and for longer if the node's memory cannot keep up with all its ranks.
    pub(super) fn spend_on_memory(&mut self, rank: Rank, work: Time, bytes: Bytes) {
        let done = if self.ranks[rank].shares_node { self.book_memory(rank, bytes) } else { Time::ZERO };
        self.spend(rank, work);
        self.idle_until(rank, done);
    }

    /// Begins the rendezvous of a transport in which the CPU moves the bytes.
    pub(super) fn open_stream(&mut self, rank: Rank) {
        if !self.timing.has_rdma {
            self.streams_done[rank] = self.streams_done[rank].max(self.ranks[rank].clock);
        }
    }

    /// Charges for the bytes of a rendezvous. The CPU moves them piece by piece while it waits, so the work
    /// counts from the start of the stream, and follows only that for the rank's other streams.
    pub(super) fn spend_on_stream(&mut self, rank: Rank, work: Time) {
        if self.timing.has_rdma {
            return self.spend(rank, work);
        }
        let done = finish(&mut self.cores, rank, self.streams_done[rank], work);
        self.streams_done[rank] = done;
        self.idle_until(rank, done);
    }

    /// Charges for `work`, once the rank has caught up if it needs the node's memory.
    #[inline]
    pub(crate) fn poll_local_work(&mut self, rank: Rank, work: LocalWork) -> Poll<()> {
        let (bytes, pace) = match work {
            LocalWork::Copy(bytes) => (bytes, self.timing.copy),
            LocalWork::Reduce(bytes) => (bytes, self.timing.reduce),
        };
        let state = &self.ranks[rank];
        if state.halted {
            return Poll::Pending;
        }
        if bytes < SHARED_COPY {
            self.spend(rank, pace.time_for(bytes));
        } else if state.shares_node && state.clock > self.now {
            self.schedule(rank, state.clock, Event::Resume(self.running.expect("a task is running")));
            return Poll::Pending;
        } else {
            self.spend_on_memory(rank, pace.time_for(bytes), bytes);
        }
        self.record.note(rank, || super::Deed::Work(pace.time_for(bytes)));
        Poll::Ready(())
    }
}
