use collsim_sim_core::{Bytes, Time, cache::Address};

use super::{fifo::Fifo, matching::Queue, parking::Parked};
use crate::{
    MemoryCause,
    ids::Node,
    memory::{Account, Peers},
};

/// What the transport keeps for each rank. A million of these must stay small.
pub(crate) struct RankState {
    /// When its CPU is next free.
    pub clock: Time,
    /// When its program ended, or `NEVER`.
    pub finished: Time,
    pub node: Node,
    /// Numbers the events that it causes.
    pub(super) counter: u32,
    pub(super) parked: Parked,
    pub(super) posted: Queue,
    pub(super) unexpected: Queue,
    /// What waits for its CPU.
    pub(super) work: Fifo,
    pub(super) peers: Peers,
    pub(super) account: Account,
    /// Where the state of the algorithm that it runs lies, for prefetching.
    pub algorithm_state: Address,
    pub activity: Activity,
    /// The receives that have ended in its current call.
    pub received: u32,
    pub(super) socket: u8,
    /// Whether other ranks use its adapter and its memory.
    pub(super) shares_node: bool,
    pub has_begun: bool,
    /// Outside MPI, where it makes no progress.
    pub away: bool,
    /// It has failed, and never runs again.
    pub halted: bool,
    /// Its program sleeps until anything happens to it.
    pub(super) watching: bool,
    pub(super) progress_due: bool,
    /// Whether its sends count in the result.
    pub counted: bool,
    /// `MPI_ERRORS_RETURN`.
    pub errors_return: bool,
}

impl Default for RankState {
    fn default() -> Self {
        Self::new(Node(0), 0, false)
    }
}

impl RankState {
    #[inline(always)]
    pub(super) fn new(node: Node, socket: u8, shares_node: bool) -> Self {
        Self {
            clock: Time::ZERO,
            finished: Time::NEVER,
            node,
            counter: 0,
            parked: Parked::VACANT,
            posted: Queue::EMPTY,
            unexpected: Queue::EMPTY,
            work: Fifo::EMPTY,
            peers: Peers::default(),
            account: Account::default(),
            algorithm_state: Address::default(),
            activity: Activity::default(),
            received: 0,
            socket,
            shares_node,
            has_begun: false,
            away: false,
            halted: false,
            watching: false,
            progress_due: false,
            counted: true,
            errors_return: false,
        }
    }

    /// Stands in for the ranks that have retired, whose tasks must not run again.
    pub(super) fn retired() -> Self {
        Self { halted: true, ..Self::default() }
    }

    #[inline]
    pub(super) fn next_counter(&mut self) -> u32 {
        self.counter = self.counter.wrapping_add(1);
        self.counter
    }

    /// Whether its CPU can turn to a piece of work at once.
    #[inline(always)]
    pub(crate) fn is_free(&self) -> bool {
        self.work.is_empty() && !self.away && !self.halted
    }

    /// Whether it has no request, message or work left.
    #[inline]
    pub(super) fn is_at_rest(&self) -> bool {
        let holds_nothing =
            self.account.by_cause[MemoryCause::Requests] == Bytes::ZERO && self.unexpected.is_empty();
        holds_nothing && self.is_free() && !self.progress_due
    }

    #[inline]
    pub(crate) fn has_finished(&self) -> bool {
        self.finished != Time::NEVER
    }
}

/// The call that a rank's program is in, or made last.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Activity {
    /// Such as `MPI_Barrier`; empty if the program has named none.
    pub call: &'static str,
    /// The line of the rank program, or 0.
    pub line: u32,
    /// For a collective, the algorithm's place in the registry.
    pub algorithm: Option<u16>,
}
