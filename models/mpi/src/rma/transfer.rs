//! Describes a one-sided operation on its way to its target.
//!
//! Unless a front end keeps its memory, a window holds no bytes, only integers: each lies at the offset that it was written to, and an operation
//! carries the one at its start.

use collsim_kernel::protocol::Agent;
use collsim_sim_core::{Bytes, Time};

use super::{Op, conflicts::Use};

/// The size of an integer, and the most that a NIC changes atomically.
pub(super) const INTEGER: Bytes = Bytes(8);

#[derive(Clone, Copy, Debug)]
pub(super) enum Action {
    Put(i64),
    Get,
    Accumulate(Op, i64),
    FetchAndOp(Op, i64),
    CompareAndSwap { expected: i64, new: i64 },
}

impl Action {
    pub(super) fn call(self) -> &'static str {
        match self {
            Self::Put(_) => "MPI_Put",
            Self::Get => "MPI_Get",
            Self::Accumulate(..) => "MPI_Accumulate",
            Self::FetchAndOp(..) => "MPI_Fetch_and_op",
            Self::CompareAndSwap { .. } => "MPI_Compare_and_swap",
        }
    }

    pub(super) fn usage(self) -> Use {
        match self {
            Self::Put(_) => Use::Write,
            Self::Get => Use::Read,
            Self::FetchAndOp(Op::Keep, _) => Use::AtomicRead,
            _ => Use::AtomicWrite,
        }
    }

    pub(super) fn fetches(self) -> bool {
        !matches!(self, Self::Put(_) | Self::Accumulate(..))
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Transfer {
    pub id: u64,
    pub offset: Bytes,
    pub bytes: Bytes,
    pub action: Action,
    /// The line of the rank program, or 0.
    pub line: u32,
    /// When its call was made.
    pub time: Time,
    /// Whether a fault has changed its operand.
    pub is_corrupted: bool,
    /// Whether the origin has the old data already, and only writes the result back.
    pub has_fetched: bool,
}

impl Transfer {
    pub(super) fn outbound(self) -> Bytes {
        match self.action {
            Action::Get => Bytes::ZERO,
            Action::FetchAndOp(Op::Keep, _) => self.bytes.min(INTEGER),
            Action::CompareAndSwap { .. } => self.bytes * 2,
            _ => self.bytes,
        }
    }

    pub(super) fn inbound(self) -> Bytes {
        if self.action.fetches() && !self.has_fetched { self.bytes } else { Bytes::ZERO }
    }

    pub(super) fn is_atomic(self) -> bool {
        matches!(self.action.usage(), Use::AtomicRead | Use::AtomicWrite)
    }

    /// A NIC acknowledges everything. A CPU takes writes in silence, and confirms them when it is asked.
    pub(super) fn is_answered(self, agent: Agent) -> bool {
        agent == Agent::Hardware || self.action.fetches()
    }

    pub(super) fn corrupted(mut self) -> Self {
        use Action::*;
        if let Put(value) | Accumulate(_, value) | FetchAndOp(_, value) | CompareAndSwap { new: value, .. } =
            &mut self.action
        {
            *value ^= 1;
        }
        Self { is_corrupted: true, ..self }
    }
}
