//! The rank's clock, which follows simulated time, and the measuring of the time that it computes.

use std::cell::Cell;

use super::{
    Global, channel,
    life::{self, Phase},
    sys,
};

/// What one reading of the clock takes, in picoseconds. Programs loop on the clock, and divide by intervals.
pub const TICK: u64 = 10_000;
/// The function that the C library's clocks count as.
pub(super) const READING: &str = "clock_gettime";
/// After so many readings without a call, the other ranks get to run.
const READINGS_IN_A_TURN: u64 = 1000;
/// A loop that only reads the clock takes ever longer steps: this part of its time so far, up to a microsecond.
const STEP_SHARE: u64 = 1000;
const LONGEST_STEP: u64 = 1_000_000;
const LONGEST_STEP_BEFORE_INIT: u64 = 100 * LONGEST_STEP;

struct Clock {
    /// The rank's count of calls at the last reading, and the readings since that has changed.
    calls: u64,
    readings: u64,
    /// The one site that the last readings came from, and when they began.
    spin: Option<(u32, u64)>,
    /// Whether compute time is measured.
    measures: bool,
}

static CLOCK: Global<Clock> = Global::new(Clock { calls: 0, readings: 0, spin: None, measures: false });

thread_local! {
    /// The thread's CPU time when it last left the library.
    static LEFT_AT: Cell<u64> = const { Cell::new(0) };
}

/// Starts the clock at the end of `MPI_Init`. The job does not pay for the time before, which is mostly that of libraries
/// which wait as they are loaded.
pub fn start(measures: bool) {
    CLOCK.with(|clock| clock.measures = measures);
    channel::begin_simulated_time();
}

/// The time in picoseconds. The caller has the turn.
pub fn read() -> u64 {
    if life::phase() == Phase::Starting {
        channel::advance((channel::now() / STEP_SHARE).clamp(TICK, LONGEST_STEP_BEFORE_INIT));
        return channel::now();
    }
    if !channel::spend_in_leave(TICK, true) {
        let (is_behind, calls) = channel::backlog();
        let (readings, measures) = CLOCK.with(|clock| {
            if std::mem::replace(&mut clock.calls, calls) != calls {
                (clock.readings, clock.spin) = (0, None);
            }
            clock.readings += 1;
            (clock.readings, clock.measures)
        });
        channel::tick(if readings < READINGS_IN_A_TURN { TICK } else { step() });
        if is_behind || measures || readings % READINGS_IN_A_TURN == 0 {
            channel::synchronize();
        }
    }
    channel::now()
}

/// A timer is started and stopped at two sites, and so keeps the plain tick.
fn step() -> u64 {
    let (site, now) = (channel::site(), channel::now());
    let since = CLOCK.with(|clock| {
        clock.spin.take_if(|spin| spin.0 != site);
        clock.spin.get_or_insert((site, now)).1
    });
    ((now - since) / STEP_SHARE).clamp(TICK, LONGEST_STEP)
}

/// The caller has the turn.
pub(super) fn sleep(time: u64) {
    if life::phase() == Phase::Starting {
        channel::advance(time);
    } else if !channel::spend_in_leave(time, false) {
        channel::sleep(time.max(TICK));
    }
}

/// Runs the library's part of a call, which is not the program's compute time.
pub fn unmeasured<R>(action: impl FnOnce() -> R) -> R {
    let measures = || CLOCK.with(|clock| clock.measures);
    if measures() {
        channel::add_computed(cpu_time().saturating_sub(LEFT_AT.get()).saturating_mul(1000));
    }
    let result = action();
    if measures() {
        LEFT_AT.set(cpu_time());
    }
    result
}

/// In nanoseconds.
fn cpu_time() -> u64 {
    let mut time = sys::TimeSpec::default();
    sys::read_host_clock(sys::CLOCK_THREAD_CPUTIME_ID, &mut time);
    time.nanoseconds() as u64
}
