use collsim_sim_core::Time;

/// The longest that the start or end of a flow waits for a solve, as a share of that flow's duration.
pub(in crate::network) const QUANTUM: f64 = 0.01;
/// The solver's work, in visits to claims, that each start or end pays for.
const WAGE: i64 = 24;
/// The work that can be saved up. A run starts with this much, so small runs are exact.
const SAVINGS: i64 = 200_000;

/// Decides when to solve: at once while solves are cheap, and within a quantum while they are not.
pub(super) struct Batching {
    quantum: f64,
    /// Work that was paid for and not done. Below zero, changes wait.
    credit: i64,
    /// When the oldest change that waits was made, and when the next solve is due.
    waiting: Option<(Time, Time)>,
    longest_wait: Time,
}

impl Default for Batching {
    fn default() -> Self {
        Self { quantum: QUANTUM, credit: SAVINGS, waiting: None, longest_wait: Time::ZERO }
    }
}

impl Batching {
    /// Every change waits as long as `quantum` lets it.
    #[cfg(test)]
    pub(super) fn always(quantum: f64) -> Self {
        Self { quantum, credit: i64::MIN / 2, ..Self::default() }
    }

    pub(super) fn due(&self) -> Option<Time> {
        self.waiting.map(|(_, due)| due)
    }

    pub(super) fn longest_wait(&self) -> Time {
        self.longest_wait
    }

    /// Notes the start or end of a flow that lasts `duration` picoseconds.
    pub(super) fn changed(&mut self, now: Time, duration: impl FnOnce() -> f64) {
        self.credit = SAVINGS.min(self.credit + WAGE);
        let wait = if self.credit >= 0 { 0.0 } else { duration() * self.quantum };
        let due = (now + Time::from_ps(wait as u64)).min(crate::network::LAST_MOMENT);
        self.waiting = Some(self.waiting.map_or((now, due), |(since, earlier)| (since, earlier.min(due))));
    }

    pub(super) fn solved(&mut self, now: Time, work: u64) {
        self.credit = self.credit.saturating_sub_unsigned(work);
        if let Some((since, _)) = self.waiting.take() {
            self.longest_wait = self.longest_wait.max(now - since);
        }
    }
}
