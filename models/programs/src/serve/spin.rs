//! Recognises a loop that makes the same calls on a window again and again, without anything changing. A round is a fetch of
//! one integer and a flush, or a flush or `MPI_Win_sync` alone, or a lock and an unlock with such calls or none between.
//!
//! The simulation does not hold the memory of a window. So it goes by what the fetch finds or, if the program reads the
//! memory by itself, by the program's variables.

use collsim_mpi::rma::{LockKind, Place};
use collsim_protocol::{Access, Action, Operator, Stretch, WindowCall};
use collsim_sim_core::Bytes;

use super::windows::lock_kind;

/// So many rounds are always sent. Each later one counts as a failed poll.
const SENT_ROUNDS: u32 = 1000;
/// The same for rounds that fetch or lock. Benchmarks make those too, and their counter may be out of sight.
const SENT_BENCHMARK_ROUNDS: u32 = 100_000;
/// To hash a program's variables takes a while. The number is odd, since Python's counters take turns at two addresses.
const ROUNDS_A_STATE: u32 = 251;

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

/// A call on a window, as far as it must be the same in each round.
#[derive(PartialEq, Eq)]
pub(super) enum Move {
    Fetch(Fetch),
    Call(WindowCall),
}

impl Move {
    fn locks(&self) -> bool {
        matches!(self, Self::Call(WindowCall::Lock { .. } | WindowCall::LockAll { .. }))
    }

    /// Whether it is the last of a round that `first` has begun.
    fn closes(&self, first: &Self) -> bool {
        match (first, self) {
            (Self::Fetch(fetch), Self::Call(WindowCall::Flush { target, .. })) => {
                target.is_none_or(|target| target == fetch.target)
            }
            (_, Self::Call(WindowCall::Unlock { .. })) => first.locks(),
            (_, Self::Call(WindowCall::Sync | WindowCall::Flush { .. })) => first == self,
            _ => false,
        }
    }
}

/// The rounds that a rank has made in a row, each of the same calls on one window.
pub(super) struct Spin {
    pub window: u32,
    round: Vec<Move>,
    /// How many calls of the round at hand have begun.
    begun: usize,
    rounds: u32,
    /// What each round has found: the integer that it fetches, or else the hash of the program's variables.
    finding: Option<i64>,
    /// Whether the round at hand is known to change nothing, and is not sent.
    pub is_idle: bool,
}

impl Spin {
    /// `None` if no round begins with `first`.
    pub(super) fn new(window: u32, first: Move) -> Option<Self> {
        let begins = first.locks() || matches!(first, Move::Fetch(_)) || first.closes(&first);
        begins.then(|| Self {
            window,
            round: vec![first],
            begun: 1,
            rounds: 0,
            finding: None,
            is_idle: false,
        })
    }

    pub(super) fn fetch(&self) -> Option<Fetch> {
        self.round.iter().find_map(|one| if let Move::Fetch(fetch) = one { Some(*fetch) } else { None })
    }

    /// Whether its rounds count as polls.
    pub(super) fn is_long(&self) -> bool {
        let may_be_benchmark = self.fetch().is_some() || self.round[0].locks();
        self.rounds > if may_be_benchmark { SENT_BENCHMARK_ROUNDS } else { SENT_ROUNDS }
    }

    /// The target and kind of the lock under which the program reads the memory by itself. No target means all.
    pub(super) fn guard(&self) -> Option<(Option<u32>, LockKind)> {
        match self.round[0] {
            _ if self.fetch().is_some() => None,
            Move::Call(WindowCall::Lock { target, is_exclusive, .. }) => {
                Some((Some(target), lock_kind(is_exclusive)))
            }
            Move::Call(WindowCall::LockAll { .. }) => Some((None, LockKind::Shared)),
            _ => None,
        }
    }

    /// Whether only the program's variables can tell that the round which has just ended got no further.
    pub(super) fn needs_state(&self) -> bool {
        self.fetch().is_none() && self.rounds.is_multiple_of(ROUNDS_A_STATE)
    }

    /// Goes on with `next`, or gives that back if it is no part of the round.
    pub(super) fn advance(&mut self, window: u32, next: Move) -> Result<(), Move> {
        let is_inside_lock = || match next {
            Move::Fetch(_) => self.fetch().is_none(),
            Move::Call(WindowCall::Flush { .. } | WindowCall::Sync) => !self.round.contains(&next),
            Move::Call(_) => false,
        };
        let fits = match self.round.get(self.begun) {
            Some(expected) => *expected == next,
            None => next.closes(&self.round[0]) || self.round[0].locks() && is_inside_lock(),
        };
        if !fits || window != self.window {
            return Err(next);
        }
        self.round.extend((self.begun == self.round.len()).then_some(next));
        self.begun += 1;
        Ok(())
    }

    pub(super) fn is_in_first_call(&self) -> bool {
        self.begun == 1
    }

    /// Counts a round if the call at hand has ended one.
    pub(super) fn ends_round(&mut self) -> bool {
        let ends = self.round[..self.begun].last().is_some_and(|last| last.closes(&self.round[0]));
        if ends {
            (self.begun, self.rounds) = (0, self.rounds.saturating_add(1));
        }
        ends
    }

    /// Notes what a round has found. False if that ends the spin.
    pub(super) fn finds(&mut self, value: i64) -> bool {
        *self.finding.get_or_insert(value) == value && self.fetch().is_none_or(|fetch| fetch.keeps(value))
    }

    /// What a round that is not sent finds.
    pub(super) fn finding(&self) -> i64 {
        self.finding.unwrap_or_default()
    }

    /// The lock that the program holds, and the simulation has not heard of.
    pub(super) fn into_unsent_lock(mut self) -> Option<WindowCall> {
        let first = self.round.swap_remove(0);
        match (self.is_idle && self.begun > 0 && first.locks(), first) {
            (true, Move::Call(lock)) => Some(lock),
            _ => None,
        }
    }
}
