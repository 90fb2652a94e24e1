//! Recognises a loop that fetches one integer and flushes, again and again, without anything changing.
//!
//! The simulation does not hold the memory of a window, so it goes by the accesses and what they find.

use collsim_mpi::rma::Place;
use collsim_protocol::{Access, Action, Call, Operator, Stretch, WindowCall};
use collsim_sim_core::Bytes;

/// So many rounds are always sent. Each later one counts as a failed poll.
const SENT_ROUNDS: u32 = 100_000;

/// What an access does to the integer that it fetches.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Operation {
    /// Sets these bits. A mere read sets none.
    Or(i64),
    Replace(i64),
    Swap {
        new: i64,
        expected: i64,
    },
}

/// An access that fetches an integer, and may leave it as it was.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Fetch {
    pub window: u32,
    target: u32,
    offset: Bytes,
    length: usize,
    operation: Operation,
}

/// The signed integer in the first eight of `bytes`.
pub(super) fn integer(bytes: &[u8]) -> i64 {
    let sign = if bytes.last().is_some_and(|&last| last >= 0x80) { 0xff } else { 0 };
    i64::from_le_bytes(std::array::from_fn(|index| bytes.get(index).copied().unwrap_or(sign)))
}

impl Fetch {
    pub(super) fn of(window: u32, target: u32, offset: i64, access: &Access) -> Option<Self> {
        let (Access { stretches, action, data }, offset) = (access, Bytes(offset.try_into().ok()?));
        let [Stretch { offset: 0, length: length @ 1..=8 }] = stretches[..] else { return None };
        let (length, operand) = (length as usize, integer(data));
        let operation = match action {
            Action::Get | Action::Accumulate { operator: Operator::NoOp, .. } => Operation::Or(0),
            Action::Accumulate { operator: Operator::Sum, .. } if operand == 0 => Operation::Or(0),
            Action::Accumulate { operator: Operator::BitOr, .. } => Operation::Or(operand),
            Action::Accumulate { operator: Operator::Replace, .. } => Operation::Replace(operand),
            Action::CompareAndSwap => {
                let (new, expected) = data.split_at_checked(length)?;
                Operation::Swap { new: integer(new), expected: integer(expected) }
            }
            _ => return None,
        };
        Some(Self { window, target, offset, length, operation })
    }

    pub(super) fn place(self) -> Place {
        Place::new(self.target, self.offset)
    }

    /// Whether it changes nothing if it finds `old`.
    pub(super) fn keeps(self, old: i64) -> bool {
        match self.operation {
            Operation::Or(bits) => old | bits == old,
            Operation::Replace(new) => new == old,
            Operation::Swap { new, expected } => old != expected || old == new,
        }
    }

    /// What the process gets if it finds `value`.
    pub(super) fn bytes_of(self, value: i64) -> Vec<u8> {
        value.to_le_bytes()[..self.length].to_vec()
    }
}

/// The rounds that a rank has made in a row, each of the same fetch and the same flush.
pub(super) struct Spin {
    pub fetch: Fetch,
    pub next: Next,
    /// The flush of each round, and the integer that it has brought.
    round: Option<(WindowCall, i64)>,
    rounds: u32,
}

/// The call that goes on with a spin.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Next {
    Fetch,
    Flush,
    /// A flush that has nothing to do, since the fetch was not sent.
    IdleFlush,
}

impl Spin {
    pub(super) fn new(fetch: Fetch) -> Self {
        Self { fetch, next: Next::Flush, round: None, rounds: 0 }
    }

    /// Whether its rounds count as polls.
    pub(super) fn is_long(&self) -> bool {
        self.rounds > SENT_ROUNDS
    }

    /// Whether `call` may go on with it. Of an access, it remains to be seen whether it is the same fetch.
    pub(super) fn admits(&self, call: &Call) -> bool {
        match call {
            Call::Window { call: WindowCall::Access { .. }, .. } => self.next == Next::Fetch,
            Call::Window { window, call: flush @ WindowCall::Flush { target, .. } } => {
                (self.next != Next::Fetch && *window == self.fetch.window)
                    && target.is_none_or(|target| target == self.fetch.target)
                    && self.round.as_ref().is_none_or(|round| round.0 == *flush)
            }
            _ => false,
        }
    }

    /// Counts a round whose `flush` has brought `value`. False if that ends the spin.
    pub(super) fn count(&mut self, flush: WindowCall, value: i64) -> bool {
        (self.next, self.rounds) = (Next::Fetch, self.rounds.saturating_add(1));
        self.round.get_or_insert((flush, value)).1 == value && self.fetch.keeps(value)
    }
}
