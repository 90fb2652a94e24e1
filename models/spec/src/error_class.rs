//! The classes of MPI errors.

use std::fmt;

use serde::Serialize;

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
    /// An assertion that the call does not take.
    pub const ASSERT: Self = Self("MPI_ERR_ASSERT");
    /// An access beyond the end of a window.
    pub const RMA_RANGE: Self = Self("MPI_ERR_RMA_RANGE");
    /// A call that does not fit the epochs that are open.
    pub const RMA_SYNC: Self = Self("MPI_ERR_RMA_SYNC");
    /// A window that was freed, or cannot be made.
    pub const WIN: Self = Self("MPI_ERR_WIN");
    /// The ranks have given a barrier different names.
    pub const BARRIER_MISMATCH: Self = Self("GASNET_ERR_BARRIER_MISMATCH");
    /// Calls of a named barrier that are out of turn. It always ends the job.
    pub const BARRIER_MISUSE: Self = Self("GASNET_FATAL_ERROR");
    /// An error in a Lua script that is none of MPI's.
    pub const SCRIPT: Self = Self("SCRIPT_ERROR");
    /// A communicator that has been freed.
    pub const COMM: Self = Self("MPI_ERR_COMM");
    /// A tag outside the range.
    pub const TAG: Self = Self("MPI_ERR_TAG");
}

impl fmt::Display for ErrorClass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.0)
    }
}
