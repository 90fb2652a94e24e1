//! Keeps track of when each rank may last have learnt something of the others.
//!
//! An access that began after that time cannot be in order with what the rank does next, however far apart the two are
//! in time. Whatever might carry news counts as doing so. So some conflicts are missed, and none is made up.

use std::cell::{Cell, RefCell};

use collsim_sim_core::Lookup;
use collsim_spec::Rank;

/// After one of these a rank may look at its own memory again and again.
const COMPLETIONS: [&str; 6] = [
    "MPI_Win_unlock",
    "MPI_Win_unlock_all",
    "MPI_Win_flush",
    "MPI_Win_flush_all",
    "MPI_Win_flush_local",
    "MPI_Win_flush_local_all",
];

/// These tell a rank nothing either, but for what is noted where it arrives.
const QUIET_CALLS: [&str; 8] = [
    "MPI_Win_allocate",
    "MPI_Win_create",
    "MPI_Win_lock",
    "MPI_Win_lock_all",
    "MPI_Put",
    "MPI_Get",
    "MPI_Accumulate",
    "store",
];

/// A point in the order in which the simulator does things, where a cause comes before its effect.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct LogicalTime(u64);

#[derive(Clone, Copy, Default)]
struct Knowledge {
    heard: LogicalTime,
    /// When an operation last wrote to one of its windows.
    written: LogicalTime,
    may_watch_memory: bool,
}

#[derive(Default)]
pub(super) struct Order {
    last: Cell<u64>,
    ranks: RefCell<Lookup<Rank, Knowledge>>,
    /// From then on any lock may have had to wait for another.
    pub has_exclusive_locks: Cell<bool>,
}

impl Order {
    /// Later than all that it has given before.
    pub(super) fn now(&self) -> LogicalTime {
        self.last.update(|last| last + 1);
        LogicalTime(self.last.get())
    }

    fn change(&self, rank: Rank, change: impl FnOnce(&mut Knowledge)) {
        change(self.ranks.borrow_mut().entry(rank).or_default());
    }

    /// `rank` may know all that has happened up to `time`.
    pub(super) fn hear_up_to(&self, rank: Rank, time: LogicalTime) {
        self.change(rank, |known| known.heard = known.heard.max(time));
    }

    pub(super) fn hear(&self, rank: Rank) {
        self.hear_up_to(rank, self.now());
    }

    /// `rank` begins a call on a window, and its last call was `before`.
    pub(super) fn go_on(&self, rank: Rank, before: &str) {
        if COMPLETIONS.contains(&before) {
            self.change(rank, |known| known.may_watch_memory = true);
        } else if !QUIET_CALLS.contains(&before) {
            self.hear(rank);
        }
    }

    pub(super) fn note_write_to(&self, rank: Rank) {
        self.change(rank, |known| known.written = self.now());
    }

    /// `rank` knows nothing of what others have begun after this.
    pub(super) fn last_news(&self, rank: Rank) -> LogicalTime {
        let known = self.ranks.borrow().get(&rank).copied().unwrap_or_default();
        if known.may_watch_memory { known.heard.max(known.written) } else { known.heard }
    }
}
