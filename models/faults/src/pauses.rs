//! Works out how long work takes on a core that several things take away or slow down at once.

use collsim_sim_core::{Time, random::Stream};
use collsim_spec::Rank;

use super::{cycle::Cycle, detours::Detours};

/// Longer work goes on at the mean pace that the pauses allow.
const MOST_STEPS: u32 = 16_384;

/// One reason why a rank is at times without its core.
#[derive(Clone, Copy)]
pub(super) enum Pauses<'a> {
    Noise(&'a Detours, Stream, Rank),
    /// The turns of the other ranks on the core, with the rank's place in their cycle at time 0.
    Turns(&'a Cycle, u64),
}

impl Pauses<'_> {
    fn stretch(self, start: Time, work: Time) -> Time {
        match self {
            Self::Noise(detours, draws, rank) => detours.stretch(draws, rank, start, work),
            Self::Turns(cycle, shift) => cycle.stretch(start.as_ps().saturating_add(shift), work),
        }
    }

    fn quiet_time(self, start: Time) -> Time {
        match self {
            Self::Noise(detours, draws, rank) => detours.quiet_time(draws, rank, start),
            Self::Turns(cycle, shift) => cycle.quiet_time(start.as_ps().saturating_add(shift)),
        }
    }
}

/// When `work` ends. It goes on only while none of `pauses` holds, so that neither their order matters nor how the work is
/// cut into calls. `slowness` gives the factor on its time from a moment on, and when that may change.
pub(super) fn finish<'a>(
    pauses: impl Iterator<Item = Pauses<'a>> + Clone,
    slowness: impl Fn(Time) -> (f64, Time),
    mut now: Time,
    mut work: Time,
) -> Time {
    const INSTANT: Time = Time::from_ps(1);
    let mut steps_left = if pauses.clone().count() > 1 { MOST_STEPS } else { 0 };
    loop {
        let (factor, change) = slowness(now);
        let needed = work.scaled(factor).max(INSTANT);
        let (done, until) = if steps_left == 0 {
            let lasts = |time| pauses.clone().fold(time, |time, pauses| pauses.stretch(now, time));
            let end = now + lasts(needed);
            if end <= change {
                return end;
            }
            (most_within(needed, |time| now + lasts(time) <= change), change)
        } else {
            steps_left -= 1;
            let quiet = pauses.clone().map(|pauses| pauses.quiet_time(now)).fold(change - now, Time::min);
            if needed <= quiet {
                return now + needed;
            }
            let wait = pauses.clone().map(|pauses| pauses.stretch(now + quiet, INSTANT) - INSTANT).max();
            (quiet, (now + quiet + wait.unwrap_or_default()).min(change))
        };
        (work, now) = (work.saturating_sub(done.scaled(1.0 / factor)), until);
        if now == Time::NEVER {
            return now;
        }
    }
}

/// The longest time below `too_long` that `fits`, by bisection.
fn most_within(mut too_long: Time, fits: impl Fn(Time) -> bool) -> Time {
    let mut longest = Time::ZERO;
    while too_long - longest > Time::from_ps(1) {
        let middle = longest + (too_long - longest) / 2;
        *if fits(middle) { &mut longest } else { &mut too_long } = middle;
    }
    longest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_among_pauses_agrees_with_a_walk_through_time() {
        let ps = Time::from_ps;
        let cycles = [Cycle::new(ps(50), [(ps(0), ps(20))]), Cycle::new(ps(7), [(ps(2), ps(3))])];
        // From 30 to 90 the core is twice as fast, so that no picosecond of work is split.
        let slowness = |now: Time| match now.as_ps() {
            ..30 => (1.0, ps(30)),
            30..90 => (0.5, ps(90)),
            _ => (1.0, Time::NEVER),
        };
        for count in 0..=2 {
            let is_free =
                |&time: &u64| [time % 50 >= 20, !(2..5).contains(&(time % 7))][..count].iter().all(|&is| is);
            for (start, work) in (0..60).flat_map(|start| (1..120).map(move |work| (start, work))) {
                let mut done = 0;
                let last = (start..).filter(is_free).find(|time| {
                    done += 1 + u64::from((30..90).contains(time));
                    done >= work
                });
                let pauses = cycles[..count].iter().map(|cycle| Pauses::Turns(cycle, 0));
                let end = finish(pauses, slowness, ps(start), ps(work)).as_ps();
                // Half a picosecond may round either way, which moves the end to the free one before.
                let rounded = (start..last.unwrap()).rfind(is_free).filter(|_| work % 2 != done % 2);
                assert!([last, rounded].contains(&Some(end - 1)), "{count} {start} {work}: {end}");
            }
        }
    }
}
