//! Decides when the flow model solves for new rates.

use collsim_sim_core::Time;

use crate::model::LAST_MOMENT;

/// The longest that the start or end of a flow waits for a solve, as a share of that flow's duration.
pub(super) const QUANTUM: f64 = 0.01;
/// How far that may move the end of the last flow: a quantum for a start, one for an end, and one for the
/// slack and the flows that then meet in another order.
pub const BATCHING_ERROR: f64 = 3.0 * QUANTUM;
/// The solver's work, in visits to claims, that each start or end pays for.
pub(super) const WAGE: i64 = 1;
/// The work that can be saved up. A run starts with this much, so small runs are exact.
const SAVINGS: i64 = 200_000;
/// Changes whose waits are within a factor of four wait together.
const CLASSES: usize = 33;

/// The changes of one class that wait for a solve.
#[derive(Default)]
struct Batch {
    bundles: Vec<u32>,
    since: Time,
    due: Time,
}

/// Decides when to solve: at once while solves are cheap, and within a quantum while they are not.
///
/// A solve takes the changes that are due and those less patient. If it took all, a few short flows would have
/// the many long ones solved again and again.
pub(super) struct Batching {
    quantum: f64,
    /// Work that was paid for and not done. Below zero, changes wait.
    credit: i64,
    batches: [Batch; CLASSES],
    /// A bit for each class that has changes.
    waiting: u64,
    /// The earliest time at which a batch is due, or `Time::NEVER`.
    due: Time,
    longest_wait: Time,
}

impl Default for Batching {
    fn default() -> Self {
        let batches = std::array::from_fn(|_| Batch::default());
        Self {
            quantum: QUANTUM,
            credit: SAVINGS,
            batches,
            waiting: 0,
            due: Time::NEVER,
            longest_wait: Time::ZERO,
        }
    }
}

impl Batching {
    /// Every change waits as long as `quantum` lets it.
    #[cfg(test)]
    pub(super) fn always(quantum: f64) -> Self {
        Self { quantum, credit: i64::MIN / 2, ..Self::default() }
    }

    #[cfg(test)]
    pub(super) fn credit(&self) -> i64 {
        self.credit
    }

    pub(super) fn due(&self) -> Time {
        self.due
    }

    pub(super) fn longest_wait(&self) -> Time {
        self.longest_wait
    }

    /// Notes that a flow of `bundle` has started or ended, and that it lasts `duration` picoseconds. True if a solve
    /// will follow at once.
    #[inline]
    pub(super) fn changed(&mut self, now: Time, bundle: u32, duration: impl FnOnce() -> f64) -> bool {
        self.credit = SAVINGS.min(self.credit + WAGE);
        let wait = if self.credit >= 0 { 0 } else { (duration() * self.quantum) as u64 };
        let due = (now + Time::from_ps(wait)).min(LAST_MOMENT);
        let class = (u64::BITS - wait.leading_zeros()).div_ceil(2);
        let batch = &mut self.batches[class as usize];
        if batch.bundles.is_empty() {
            (batch.since, batch.due) = (now, due);
            self.waiting |= 1 << class;
        }
        batch.bundles.push(bundle);
        batch.due = batch.due.min(due);
        self.due = self.due.min(due);
        wait == 0
    }

    /// The share by which a solve may leave rates too low, since to raise them is not worth the work. A run whose
    /// changes have never waited has none.
    pub(super) fn slack(&self) -> f64 {
        if self.credit < 0 && self.longest_wait > Time::ZERO { self.quantum / 2.0 } else { 0.0 }
    }

    /// Has the bundles counted again that a solve at `now` concerns. Some may come twice.
    #[inline]
    pub(super) fn take_due(&mut self, now: Time, mut recount: impl FnMut(u32)) {
        let (mut flushing, mut left) = (false, self.waiting);
        self.due = Time::NEVER;
        while let Some(class) = left.checked_ilog2() {
            let batch = &mut self.batches[class as usize];
            left ^= 1 << class;
            flushing |= batch.due <= now;
            if flushing {
                batch.bundles.iter().copied().for_each(&mut recount);
                batch.bundles.clear();
                self.waiting ^= 1 << class;
                self.longest_wait = self.longest_wait.max(now - batch.since);
            } else {
                self.due = self.due.min(batch.due);
            }
        }
    }

    pub(super) fn spend(&mut self, work: u64) {
        self.credit = self.credit.saturating_sub_unsigned(work);
    }

    /// Drops the changes that wait, whose bundles are gone.
    pub(super) fn forget(&mut self) {
        self.batches.iter_mut().for_each(|batch| batch.bundles.clear());
        (self.waiting, self.due) = (0, Time::NEVER);
    }
}
