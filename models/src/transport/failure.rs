//! What ends a run before its ranks do.

use std::fmt;

use collsim_sim_core::{Bytes, Time};
use serde::Serialize;

use super::{Activity, World};
use crate::{Finding, Rank, data::BadAccess};

/// The class of an error, as MPI names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(transparent)]
pub struct ErrorClass(pub &'static str);

impl ErrorClass {
    /// A wrong argument of no other class.
    pub const ARG: Self = Self("MPI_ERR_ARG");
    /// An invalid buffer.
    pub const BUFFER: Self = Self("MPI_ERR_BUFFER");
    /// An invalid count.
    pub const COUNT: Self = Self("MPI_ERR_COUNT");
    /// A failure within the library.
    pub const INTERN: Self = Self("MPI_ERR_INTERN");
    /// Out of memory.
    pub const NO_MEM: Self = Self("MPI_ERR_NO_MEM");
    /// Any other error.
    pub const OTHER: Self = Self("MPI_ERR_OTHER");
    /// A rank that the communicator does not have.
    pub const RANK: Self = Self("MPI_ERR_RANK");
    /// A root that the communicator does not have.
    pub const ROOT: Self = Self("MPI_ERR_ROOT");
    /// A message longer than its receive.
    pub const TRUNCATE: Self = Self("MPI_ERR_TRUNCATE");
    /// An algorithm that cannot do what it is asked.
    pub const UNSUPPORTED_OPERATION: Self = Self("MPI_ERR_UNSUPPORTED_OPERATION");
}

impl fmt::Display for ErrorClass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FailureKind {
    Abort(ErrorClass),
    BudgetExceeded,
}

#[derive(Clone, Debug)]
pub(crate) struct Failure {
    pub time: Time,
    pub rank: Rank,
    pub activity: Activity,
    pub kind: FailureKind,
    pub text: String,
    /// Why it came to this, where the one who failed can tell.
    pub cause: Option<Finding>,
}

impl World {
    /// A bound on the size of the largest table that grows with what is open. The first entries of each rank are
    /// left out, since room for them is made at the start.
    pub(crate) fn largest_table(&self) -> Bytes {
        let open = self.requests.len().max(self.messages.len()).max(self.queue.len());
        Bytes(128) * open.saturating_sub(2 * self.own_ranks.len()) as u64
    }

    /// Ends the job with an MPI error on `rank`, now.
    #[cold]
    pub(crate) fn abort(&mut self, rank: Rank, class: ErrorClass, text: String) {
        self.fail(rank, FailureKind::Abort(class), text, None);
    }

    /// Ends the job since `rank` has passed a bad span to `call`, such as "a send to".
    #[cold]
    pub(super) fn abort_access(&mut self, rank: Rank, call: &str, peer: Rank, access: BadAccess) {
        self.abort(rank, ErrorClass::BUFFER, format!("in {call} rank {peer}, {access}"));
    }

    /// Ends a run that has parts or sleepers. Whatever fails in such a run, it is made again without them.
    #[cold]
    pub(crate) fn give_up(&mut self) {
        let (kind, activity, text) = (FailureKind::BudgetExceeded, Activity::default(), String::new());
        self.failure = Some(Failure { time: self.now, rank: Rank(0), activity, kind, text, cause: None });
    }

    /// Stops `rank` now, and the job with it.
    #[cold]
    pub(crate) fn fail(&mut self, rank: Rank, kind: FailureKind, text: String, cause: Option<Finding>) {
        if std::mem::replace(&mut self.ranks[rank].halted, true) {
            return;
        }
        let time = self.ranks[rank].clock.max(self.now);
        // Clocks run ahead and windows interleave, so an earlier failure may still come to light.
        if self.failure.as_ref().is_none_or(|first| (time, rank) < (first.time, first.rank)) {
            let mut activity = self.ranks[rank].activity;
            if self.ranks[rank].has_finished() {
                activity = Activity { call: "MPI_Finalize", ..Activity::default() };
            }
            self.failure = Some(Failure { time, rank, activity, kind, text, cause });
        }
    }
}
