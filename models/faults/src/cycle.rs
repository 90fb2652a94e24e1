//! Holds a pattern of interruptions that repeats with a fixed period.

use collsim_sim_core::Time;

/// Detours that come round again after `period`. Times are picoseconds.
pub(super) struct Cycle {
    pub period: u64,
    /// The start of each, ascending, with the free time before it in the period.
    starts: Vec<(u64, u64)>,
    /// The free time in a period; never zero.
    free: u64,
    lost_before: Vec<u64>,
}

impl Cycle {
    /// From (start, length), ascending and apart.
    pub(super) fn new(period: Time, detours: impl IntoIterator<Item = (Time, Time)>) -> Self {
        let (mut starts, mut lost_before, mut lost) = (Vec::new(), vec![0], 0);
        for (start, length) in detours {
            starts.push((start.as_ps(), start.as_ps() - lost));
            lost += length.as_ps();
            lost_before.push(lost);
        }
        Self { period: period.as_ps(), starts, free: period.as_ps() - lost, lost_before }
    }

    /// How long it is from `phase` to the next detour. Zero within one.
    pub(super) fn quiet_time(&self, phase: u64) -> Time {
        let place = phase % self.period;
        let begun = self.starts.partition_point(|&(start, _)| start <= place);
        if begun > 0 && place < self.starts[begun - 1].1 + self.lost_before[begun] {
            return Time::ZERO;
        }
        Time::from_ps(self.starts.get(begun).map_or(self.period, |&(start, _)| start) - place)
    }

    /// How long `work` takes if it starts `phase` into the cycle.
    #[inline]
    pub(super) fn stretch(&self, phase: u64, work: Time) -> Time {
        let place = phase % self.period;
        let begun = self.starts.partition_point(|&(start, _)| start <= place);
        let free_before_last = if begun == 0 { 0 } else { self.starts[begun - 1].1 };
        let free_so_far = place.saturating_sub(self.lost_before[begun]).max(free_before_last);
        // The place of the work's last picosecond, in free time.
        let last = free_so_far.saturating_add(work.as_ps() - 1);
        let (periods, last) = if last < self.free { (0, last) } else { (last / self.free, last % self.free) };
        let lost = self.lost_before[self.starts.partition_point(|&(_, free_before)| free_before <= last)];
        Time::from_ps(self.period) * periods + Time::from_ps(last + 1 + lost) - Time::from_ps(place)
    }
}
