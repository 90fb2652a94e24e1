//! Lists the messages that the members of a window send to each other.

use collsim_kernel::Purpose;
use collsim_sim_core::Bytes;

use super::{
    LockKind,
    in_order::Lane,
    lock_queue::Level,
    transfer::{Action, INTEGER, Transfer},
};

/// Between which members a message goes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Leg {
    pub from: u32,
    pub to: u32,
    /// Whether the sends of the rank that began the exchange count in the result.
    pub counted: bool,
}

impl Leg {
    pub(super) fn back(self) -> Self {
        Self { from: self.to, to: self.from, ..self }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Message {
    Transfer(Transfer),
    /// Ends the request of that id. An empty one is a mere acknowledgement.
    Answer {
        id: u64,
        value: i64,
        bytes: Bytes,
    },
    /// Fetch-and-add on the post counter.
    TakeTicket {
        id: u64,
    },
    /// Compare-and-swap on a post slot. The answer is 1 if the slot was free.
    ClaimSlot {
        id: u64,
        slot: u32,
    },
    /// No message of the real protocol: it stands for the retries that fail while a slot is taken.
    SlotFreed,
    /// Nor is this: it stands for the rounds of a spin that would fetch the same integer again.
    IntegerChanged,
    Post,
    Lock(Level, LockKind),
    Granted(Level),
    /// Acts once the target has taken that many unacknowledged writes of the sender.
    After(u64, Signal),
}

/// What may not overtake the writes before it.
#[derive(Clone, Copy, Debug)]
pub(super) enum Signal {
    Flush {
        id: u64,
    },
    Complete,
    /// With an id, it is answered.
    Unlock {
        level: Level,
        id: Option<u64>,
    },
}

impl Message {
    /// The size of the program's data in it.
    pub(super) fn data(self) -> Bytes {
        match self {
            Self::Transfer(transfer) => transfer.outbound(),
            Self::Answer { bytes, .. } => bytes,
            _ => Bytes::ZERO,
        }
    }

    pub(super) fn bytes(self) -> Bytes {
        match self {
            Self::Transfer(_) | Self::Answer { .. } | Self::SlotFreed | Self::IntegerChanged => self.data(),
            _ => INTEGER,
        }
    }

    pub(super) fn lane(self) -> Option<Lane> {
        match self {
            Self::Transfer(transfer) if transfer.is_atomic() => Some(Lane::Atomics),
            Self::Lock(..) | Self::After(_, Signal::Unlock { .. }) => Some(Lane::Locks),
            _ => None,
        }
    }

    pub(super) fn purpose(self) -> Purpose {
        match self {
            Self::Transfer(Transfer { action: Action::Put(_), .. }) => Purpose::Put,
            Self::Transfer(Transfer { action: Action::Get, .. }) => Purpose::Get,
            Self::Transfer(_) => Purpose::Atomic,
            Self::Answer { bytes, .. } if bytes > Bytes::ZERO => Purpose::Fetched,
            _ => Purpose::Synchronisation,
        }
    }

    /// The documentation lists these for users' faults.
    pub(super) fn tag(self) -> i32 {
        match self {
            Self::SlotFreed | Self::IntegerChanged | Self::Answer { bytes: Bytes::ZERO, .. } => 0,
            Self::Transfer(_) | Self::Answer { .. } => 1,
            Self::TakeTicket { .. } | Self::ClaimSlot { .. } | Self::Post => 2,
            Self::After(_, Signal::Complete) => 3,
            Self::Lock(..) | Self::Granted(_) => 4,
            Self::After(_, Signal::Unlock { .. }) => 5,
            Self::After(_, Signal::Flush { .. }) => 6,
        }
    }
}
