//! Holds the state of each window and of its members.

use std::{
    cell::{Cell, RefCell, RefMut},
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use collsim_kernel::{Kernel, RequestId, protocol};
use collsim_sim_core::{Bytes, Lookup, RangeSet, Time};
use collsim_spec::Rank;

use super::{
    Asserts, Error, LockKind, Payload, Result,
    component::Profile,
    conflicts::{AccessLog, Scope},
    in_order::InOrder,
    lock_queue::{Level, LockQueue},
    message::{Leg, Message, Signal},
    order::{LogicalTime, Order},
    transfer::{Action, Transfer},
};
use crate::comm::{CommKey, Communicator, Source};

/// Where the value of an answer goes.
pub(super) type Reply = Rc<Cell<Option<i64>>>;

/// A window, with all its members.
pub(super) struct Shared {
    /// Counts the windows of the run.
    pub number: u32,
    /// The window's own, so that its barriers match no others.
    pub communicator: Rc<Communicator>,
    /// The world ranks of its members.
    pub everyone: RangeSet,
    pub profile: Profile,
    pub members: Vec<RefCell<Member>>,
    /// The fences that some members have entered and others not, by number.
    pub fences: RefCell<BTreeMap<u64, OpenFence>>,
    /// False where a benchmark overlaps its accesses on purpose.
    pub checks_conflicts: Cell<bool>,
    /// That of all windows of the run.
    pub order: Rc<Order>,
    /// When the last member so far began to make it.
    pub joined: Cell<LogicalTime>,
    /// Those of a compiled program, which the lines of its accesses refer to.
    pub sites: Option<Source>,
    /// How many members have freed it with all their epochs closed.
    pub freed: Cell<u32>,
    /// The rounds that its members have spun since its memory last changed.
    pub idle_spins: Cell<u32>,
    /// The real bytes of the operations on their way, by origin and id.
    pub payloads: RefCell<BTreeMap<(u32, u64), Payload>>,
    pub in_order: RefCell<InOrder<(Leg, Message)>>,
}

#[derive(Clone, Copy)]
pub(super) struct OpenFence {
    /// The first member to enter it.
    pub first: u32,
    /// What that one asserted.
    pub asserts: Asserts,
    pub entered: u32,
}

impl Shared {
    pub(super) fn member(&self, position: u32) -> RefMut<'_, Member> {
        self.members[position as usize].borrow_mut()
    }

    pub(super) fn size(&self) -> u32 {
        self.communicator.group.size()
    }

    pub(super) fn rank(&self, position: u32) -> Rank {
        self.communicator.group.member(position).expect("positions are checked where they come in")
    }

    /// The world ranks of these members.
    pub(super) fn ranks(&self, positions: impl IntoIterator<Item = u32>) -> RangeSet {
        positions.into_iter().map(|position| self.rank(position).0).collect()
    }

    pub(super) fn name(&self, positions: impl IntoIterator<Item = u32>) -> String {
        self.ranks(positions).as_ranks()
    }
}

#[derive(Default)]
pub(super) struct Member {
    pub size: Bytes,
    /// Whether memory is attached to it later, which only the front end knows of.
    pub is_dynamic: bool,
    /// The integers that are not zero, by their offsets.
    pub integers: BTreeMap<Bytes, i64>,
    /// Whether it has called `MPI_Win_free`.
    pub freed: bool,
    /// The call that it made on the window last.
    pub call: &'static str,
    /// The wait that its program is blocked in.
    pub waiter: Option<RequestId>,
    /// The fences that it has entered.
    pub fences: u64,
    /// Whether it has stored into its own memory since the last synchronisation.
    pub stored: bool,
    /// The member that has last locked it under `MPI_MODE_NOCHECK`.
    pub unannounced_locker: Option<u32>,
    /// The epoch in which it has promised that nobody writes to it.
    pub forbids_puts: Option<Scope>,
    pub access: AccessEpoch,
    /// How many exclusive locks share its hold on the lock of the whole window.
    pub exclusive_locks: u32,
    pub outstanding: Outstanding,
    pub exposure: Option<Exposure>,
    /// Counts its exposure epochs.
    pub exposures: u64,
    pub posts: Posts,
    /// Who has sent a completion since it posted. The protocol knows only how many.
    pub completions: Vec<u32>,
    lock_queues: [LockQueue; 2],
    pub inflow: BTreeMap<u32, Inflow>,
    /// For the offsets of recent atomics: the time and the origin of the last.
    pub last_atomics: BTreeMap<Bytes, (Time, Rank)>,
    pub log: AccessLog,
    /// For an offset and a member that spins on it: the integer that it has found there, unless a front end keeps the memory.
    pub spinners: BTreeMap<(Bytes, u32), Option<i64>>,
}

impl Member {
    pub(super) fn lock_queue(&mut self, level: Level) -> &mut LockQueue {
        &mut self.lock_queues[level as usize]
    }

    /// Lets its program look again at what it waits for.
    pub(super) fn wake(&mut self, kernel: &mut Kernel) {
        if let Some(request) = self.waiter.take() {
            protocol::complete(kernel, request);
        }
    }

    pub(super) fn starts_on(&self, target: u32) -> bool {
        matches!(&self.access, AccessEpoch::Start { group } if group.contains(target))
    }

    pub(super) fn integer(&self, offset: Bytes) -> i64 {
        self.integers.get(&offset).copied().unwrap_or(0)
    }

    pub(super) fn set_integer(&mut self, offset: Bytes, value: i64) {
        match value {
            0 => self.integers.remove(&offset),
            _ => self.integers.insert(offset, value),
        };
    }
}

/// The epoch in which a member may reach others.
#[derive(Debug, Default)]
pub(super) enum AccessEpoch {
    #[default]
    None,
    /// After a fence. It is an epoch only once it has been used.
    Fence {
        used: bool,
    },
    Start {
        group: RangeSet,
    },
    Locks(BTreeMap<u32, Held>),
    LockAll(Held),
}

impl AccessEpoch {
    /// What is open, and what would close it.
    pub(super) fn open(&self) -> Option<(&'static str, &'static str)> {
        Some(match self {
            Self::None | Self::Fence { used: false } => return None,
            Self::Fence { used: true } => {
                ("MPI_Win_fence", "call MPI_Win_fence after the epoch's last operation")
            }
            Self::Start { .. } => ("MPI_Win_start", "call MPI_Win_complete after the epoch's last operation"),
            Self::Locks(_) => ("MPI_Win_lock", "call MPI_Win_unlock for each lock"),
            Self::LockAll(_) => {
                ("MPI_Win_lock_all", "call MPI_Win_unlock_all after the epoch's last operation")
            }
        })
    }

    /// Access epochs do not overlap.
    pub(super) fn check_closed(&self) -> Result<()> {
        self.open().map_or(Ok(()), |(call, fix)| {
            Err(Error::sync(format!("the epoch of its {call} is still open"), fix))
        })
    }

    pub(super) fn lock_on(&self, target: u32) -> Option<Held> {
        match self {
            Self::Locks(locks) => locks.get(&target).copied(),
            Self::LockAll(held) => Some(*held),
            _ => None,
        }
    }
}

/// A lock that a member holds or has asked for.
#[derive(Clone, Copy, Debug)]
pub(super) struct Held {
    pub kind: LockKind,
    /// False under `MPI_MODE_NOCHECK`, where the target never hears of it.
    pub requested: bool,
}

/// The epoch between a post and its wait.
#[derive(Debug)]
pub(super) struct Exposure {
    pub group: RangeSet,
    /// False under `MPI_MODE_NOCHECK`.
    pub announced: bool,
    /// Whether the post has returned an error before its first message.
    pub failed: bool,
}

/// What an origin has begun and not seen the end of.
#[derive(Default)]
pub(super) struct Outstanding {
    pub last_id: u64,
    /// The targets whose post or lock has yet to come, with the operations that wait for it.
    pub deferred: BTreeMap<u32, Vec<Transfer>>,
    /// How it wants the lock on the whole window, until it has got it.
    pub wants_window: Option<LockKind>,
    /// The requests that will be answered, by target and id.
    pub unanswered: BTreeMap<(u32, u64), Option<Reply>>,
    /// The operations that still need the origin's buffer, each with the request that ends after that, if it has one.
    pub borrowing: BTreeMap<(u32, u64), Option<RequestId>>,
    /// The targets that it has sent operations to since they were last flushed, each with the writes that its CPU takes
    /// without an answer.
    pub unflushed: BTreeMap<u32, u64>,
    /// Those of them that it has read from since the last local flush.
    pub reading: BTreeSet<u32>,
    /// Whether the slot that its post found taken has been emptied since.
    pub slot_freed: bool,
}

/// The unacknowledged writes that a target has taken from one origin, and the signal that waits for the rest.
#[derive(Default)]
pub(super) struct Inflow {
    pub taken: u64,
    pub held_back: Option<(u64, Signal)>,
}

/// The posts that have reached a member.
#[derive(Default)]
pub(super) struct Posts {
    pub counter: u32,
    /// The slots that are taken.
    pub slots: BTreeMap<u32, Slot>,
    /// How many posts of each member wait for a start.
    pub unmatched: BTreeMap<u32, u32>,
}

pub(super) struct Slot {
    pub poster: u32,
    /// Those who have found it taken.
    pub retrying: Vec<u32>,
}

impl Outstanding {
    /// An operation needs the origin's buffer no more.
    pub(super) fn give_back(&mut self, kernel: &mut Kernel, operation: (u32, u64)) {
        if let Some(Some(request)) = self.borrowing.remove(&operation) {
            protocol::complete(kernel, request);
        }
    }
}

impl Transfer {
    /// Acts on the target's memory, and gives the integer that was there.
    pub(super) fn apply(self, target: &mut Member) -> i64 {
        if self.bytes == Bytes::ZERO {
            return 0;
        }
        let old = target.integer(self.offset);
        let new = match self.action {
            Action::Put(value) => {
                target.integers.extract_if(self.offset..self.offset + self.bytes, |_, _| true).for_each(drop);
                value
            }
            Action::Accumulate(op, operand) | Action::FetchAndOp(op, operand) => op.apply(old, operand),
            Action::CompareAndSwap { expected, new } if old == expected => new,
            Action::Get | Action::CompareAndSwap { .. } => return old,
        };
        target.set_integer(self.offset, new);
        old
    }
}

pub(super) const SLOTS: u32 = 32;

/// The windows of a run.
#[derive(Default)]
pub(crate) struct Windows {
    pub(super) made: Cell<u32>,
    pub(super) order: Rc<Order>,
    /// Whether a spin has slept and gone on.
    pub(super) has_skipped_rounds: Cell<bool>,
    /// Those that some member has not freed in good order, by number.
    pub(super) alive: RefCell<BTreeMap<u32, Rc<Shared>>>,
    /// For a communicator: the window that not all have joined, and how many have.
    pub(super) forming: RefCell<Lookup<CommKey, (u32, u32)>>,
}
