//! What the scheduler knows of one rank.

use collsim_sim_core::{Bytes, EventKey, Time, cache::Lines};
use collsim_spec::{Node, Rank};

/// A million of these must stay small. Each fills one cache line.
#[repr(align(64))]
pub(super) struct Process {
    /// When its CPU is next free.
    pub clock: Time,
    /// When its program ended, or `NEVER`.
    pub finished: Time,
    /// The owner of its events.
    pub node: Node,
    /// Numbers the events and messages that it causes.
    pub counter: u32,
    pub activity: Activity,
    pub received: Received,
    /// Where the algorithm of its last collective keeps its state, which is only prefetched.
    pub algorithm_state: Lines,
    pub has_begun: bool,
    /// Outside MPI, where it makes no progress.
    pub away: bool,
    /// It has failed, and never runs again.
    pub halted: bool,
    /// Its program sleeps until anything happens to it.
    pub watching: bool,
}

impl Process {
    pub(super) fn new(node: Node) -> Self {
        let (clock, counter, activity, received, has_begun, away, halted, watching) = Default::default();
        Self {
            clock,
            finished: Time::NEVER,
            node,
            counter,
            activity,
            received,
            algorithm_state: Lines::default(),
            has_begun,
            away,
            halted,
            watching,
        }
    }

    #[inline(always)]
    pub(super) fn next_key(&mut self, rank: Rank, time: Time) -> EventKey {
        self.counter = self.counter.wrapping_add(1);
        EventKey { time, owner: self.node.0, source: rank.0, counter: self.counter }
    }
}

/// The receives that have ended in a rank's current call. The top bit says whether any has brought data.
#[derive(Clone, Copy, Default)]
pub(crate) struct Received(u32);

impl Received {
    const DATA: u32 = 1 << 31;

    #[inline(always)]
    pub(super) fn add(&mut self, bytes: Bytes) {
        self.0 = self.0.wrapping_add(1);
        if bytes == Bytes::ZERO {
            return std::hint::cold_path();
        }
        self.0 |= Self::DATA;
    }

    /// The same with its count begun anew.
    pub(super) fn only_data(self) -> Self {
        Self(self.0 & Self::DATA)
    }

    pub(crate) fn count(self) -> u32 {
        self.0 & !Self::DATA
    }

    #[inline(always)]
    pub(crate) fn has_data(self) -> bool {
        self.0 & Self::DATA != 0
    }
}

/// The call that a rank's program is in, or made last.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Activity {
    /// Such as `MPI_Barrier`; empty if the program has named none.
    pub call: &'static str,
    /// The line of the rank program, or 0.
    pub line: u32,
    /// For a collective, the algorithm's place in the registry.
    pub algorithm: Option<u16>,
}
