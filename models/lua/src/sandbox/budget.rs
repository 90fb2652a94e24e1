//! Limits how much work and memory the ranks of a script may use. A step is one instruction of Lua.

use std::cell::Cell;

use collsim_sim_core::Bytes;

/// The steps of one unit of `Limits::script_budget`: without a call of MPI, and in all.
const STEPS_IN_A_ROW: u64 = 5_000_000;
const STEPS: u64 = 20_000_000;
const STEPS_PER_RANK: u64 = 200_000;
/// The memory of one unit.
const MEMORY: Bytes = Bytes::mib(5);
const MEMORY_PER_RANK: Bytes = Bytes::kib(16);
/// About as much is copied in the time of a step.
const BYTES_PER_STEP: u64 = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Excess {
    StepsInARow,
    Steps,
    Memory,
}

#[derive(Default)]
struct Counter {
    total: Cell<u64>,
    at_last_call: Cell<u64>,
}

pub(crate) struct Budget {
    ranks: u64,
    units: u64,
    factor: Cell<u64>,
    granted: Cell<u64>,
    steps: Counter,
    /// Kept apart, since the collector's pace may vary a little from run to run.
    collected: Counter,
    exceeded: Cell<Option<(Excess, u32)>>,
}

impl Budget {
    pub(crate) const LARGEST_FACTOR: u64 = 1000;

    pub(super) fn new(ranks: u32, units: u64) -> Self {
        let (granted, steps, collected, exceeded) = Default::default();
        Self { ranks: ranks.into(), units, factor: Cell::new(1), granted, steps, collected, exceeded }
    }

    pub(crate) fn raise(&self, factor: u64) {
        self.factor.update(|old| old.max(factor));
    }

    pub(crate) fn grant(&self, steps: u64) {
        self.granted.update(|old| old.saturating_add(steps));
    }

    /// The steps that have been counted.
    pub(crate) fn spent(&self) -> u64 {
        self.steps.total.get()
    }

    pub(super) fn memory(&self) -> Bytes {
        MEMORY * self.units + MEMORY_PER_RANK * self.ranks
    }

    fn steps_in_all(&self) -> u64 {
        (STEPS * self.units + STEPS_PER_RANK * self.ranks)
            .saturating_add(self.granted.get())
            .saturating_mul(self.factor.get())
    }

    fn steps_in_a_row(&self) -> u64 {
        STEPS_IN_A_ROW * self.units * self.factor.get()
    }

    pub(super) fn steps_left(&self) -> u64 {
        self.steps_in_a_row().saturating_sub(self.steps.total.get() - self.steps.at_last_call.get())
    }

    pub(super) fn note_call(&self) {
        for counter in [&self.steps, &self.collected] {
            counter.at_last_call.set(counter.total.get());
        }
    }

    pub(super) fn note_collection(&self, heap: usize) {
        self.collected.total.update(|total| total.saturating_add(heap as u64 / BYTES_PER_STEP));
    }

    /// Counts `steps`, and gives the limit that they break.
    pub(crate) fn spend(&self, steps: u64) -> Option<Excess> {
        self.steps.total.update(|total| total.saturating_add(steps));
        [&self.steps, &self.collected].into_iter().find_map(|Counter { total, at_last_call }| {
            if total.get() - at_last_call.get() > self.steps_in_a_row() {
                Some(Excess::StepsInARow)
            } else {
                (total.get() > self.steps_in_all()).then_some(Excess::Steps)
            }
        })
    }

    /// Ends the script on all ranks, unless that has happened.
    pub(super) fn stop(&self, excess: Excess, line: u32) {
        self.exceeded.update(|first| first.or(Some((excess, line))));
    }

    /// The limit that was broken, and the line where.
    pub(crate) fn exceeded(&self) -> Option<(Excess, u32)> {
        self.exceeded.get()
    }

    /// What the script did, and what would mend it.
    pub(crate) fn explain(&self, excess: Excess) -> (String, String) {
        let factor = self.factor.get();
        let raise = match factor * 10 {
            higher @ ..=Self::LARGEST_FACTOR => {
                format!("; if it does, begin with mpi.raise_budget({higher})")
            }
            _ => String::new(),
        };
        let fix = format!("check that the loop ends{raise}");
        match excess {
            Excess::StepsInARow => (
                format!("ran {} million steps without a call of MPI", self.steps_in_a_row() / 1_000_000),
                fix,
            ),
            Excess::Steps => (
                format!("used up the {} million steps that all ranks share", self.steps_in_all() / 1_000_000),
                fix,
            ),
            Excess::Memory => (
                format!("used up the {} of memory that all ranks' variables share", self.memory()),
                "keep sizes as numbers: a message needs no table or string of its length".to_owned(),
            ),
        }
    }
}
