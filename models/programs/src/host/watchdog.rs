//! Notices a rank that keeps the host for too long without communicating.
#![allow(clippy::disallowed_types, reason = "the clock only says when to give up on a process")]

use std::time::{Duration, Instant};

/// How often the system is asked about a process that takes long.
pub(super) const LOOK_EVERY: Duration = Duration::from_millis(100);

/// It counts CPU time, so that a busy host does not make a rank look endless, and the time for which the process sleeps.
pub(super) struct Watchdog {
    process: u32,
    since: Instant,
    /// The time for which it has been the turn of the process, since the last look.
    unseen: Duration,
    cpu_at_last_look: Option<Duration>,
    spent: Duration,
}

impl Watchdog {
    pub(super) fn new(process: u32) -> Self {
        let (unseen, cpu_at_last_look, spent) = Default::default();
        Self { process, since: Instant::now(), unseen, cpu_at_last_look, spent }
    }

    pub(super) fn reset(&mut self) {
        (self.unseen, self.cpu_at_last_look, self.spent) = Default::default();
    }

    /// Takes `time` off what the process has taken so far. None of it is saved for later.
    pub(super) fn excuse(&mut self, time: Duration) {
        self.spent = self.spent.saturating_sub(time);
    }

    /// The turn of the process begins.
    pub(super) fn resume(&mut self) {
        self.since = Instant::now();
    }

    /// What the process has taken since the last reset.
    pub(super) fn spent(&mut self) -> Duration {
        let now = Instant::now();
        self.unseen += now - std::mem::replace(&mut self.since, now);
        if self.unseen >= LOOK_EVERY {
            let (cpu, is_running) = self.look().unwrap_or_default();
            let used = cpu.saturating_sub(self.cpu_at_last_look.replace(cpu).unwrap_or(cpu));
            // One look must not count a time for which all of collsim was suspended.
            let unseen = std::mem::take(&mut self.unseen).min(2 * LOOK_EVERY);
            self.spent += if used.is_zero() && !is_running { unseen } else { used };
        }
        self.spent
    }

    /// The CPU time of the process, and whether it wants more or waits for a disk.
    fn look(&self) -> Option<(Duration, bool)> {
        const TICK: Duration = Duration::from_millis(10);
        let text = std::fs::read_to_string(format!("/proc/{}/stat", self.process)).ok()?;
        let fields: Vec<_> = text.rsplit_once(") ")?.1.split(' ').collect();
        let ticks: Option<u32> = fields.get(11..13)?.iter().map(|field| field.parse::<u32>().ok()).sum();
        Some((TICK * ticks?, matches!(fields[0], "R" | "D")))
    }
}
