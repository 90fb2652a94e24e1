//! Takes the place of the C library's clocks and sleeps. Each needs its own wrapper, since glibc's inner calls bypass them.
//!
//! Only the rank's main thread spends simulated time. Other threads sleep for real. The clock of such a thread shows the rank's
//! time, unless its own sleeps and readings have taken it further.

use std::{
    cell::Cell,
    ffi::{c_int, c_uint, c_void},
};

use super::{
    channel, clock, company, life,
    next::call_next,
    sys::{self, TimeSpec, with_errno},
    turn::Turn,
};

const SECOND: u64 = 1_000_000_000_000;
const MICROSECOND: u64 = 1_000_000;
const NANOSECOND: u64 = 1000;
/// Every job starts on 1 January 2025.
pub(super) const START_OF_JOB: i64 = 1_735_689_600;

thread_local! {
    /// How far a thread other than the main one has got.
    static OWN_TIME: Cell<u64> = const { Cell::new(0) };
    /// When those of its sleeps end during which the rank did nothing else.
    static AWAKE_AT: Cell<u64> = const { Cell::new(0) };
}

/// What the thread's clock shows, in picoseconds.
pub(super) fn now() -> u64 {
    channel::now().max(OWN_TIME.get())
}

/// Moves the clock of any thread but the main one on to `time`, and gives what it shows.
fn run_ahead(time: u64) -> u64 {
    if !life::is_main_thread() {
        OWN_TIME.set(time);
    }
    now()
}

/// A thread that calls MPI cannot do so before its sleeps are over, if the main thread has waited for it meanwhile. The
/// caller has the turn.
pub fn bring_rank_to_thread() {
    let lead = AWAKE_AT.take().saturating_sub(channel::now());
    if lead > 0 && life::phase() == life::Phase::Running {
        clock::sleep(lead);
    }
}

/// Runs `action` if this thread may spend the rank's time now.
#[inline(never)]
fn in_turn<R>(function: &'static str, action: impl FnOnce() -> R) -> Option<R> {
    let anchor = 0;
    let _turn = life::is_main_thread().then(|| Turn::try_take(function, &anchor))??;
    Some(clock::unmeasured(action))
}

fn start_of(clock: c_int) -> i64 {
    const COARSE: c_int = 5;
    const ALARM: c_int = 8;
    const TAI: c_int = 11;
    if matches!(clock, sys::CLOCK_REALTIME | COARSE | ALARM | TAI) { START_OF_JOB } else { 0 }
}

/// The time since `start`, with its fraction in units of `unit`.
fn read(start: i64, unit: u64) -> TimeSpec {
    let now =
        in_turn(clock::READING, clock::read).unwrap_or_else(|| run_ahead(now().saturating_add(clock::TICK)));
    TimeSpec { seconds: start + (now / SECOND) as i64, fraction: (now % SECOND / unit) as i64 }
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clock_gettime(clock: c_int, time: &mut TimeSpec) -> c_int {
    if life::is_forked() {
        return sys::read_host_clock(clock, time);
    }
    *time = read(start_of(clock), NANOSECOND);
    0
}

#[unsafe(no_mangle)]
extern "C" fn timespec_get(time: &mut TimeSpec, base: c_int) -> c_int {
    clock_gettime(sys::CLOCK_REALTIME, time);
    base
}

#[unsafe(no_mangle)]
extern "C" fn gettimeofday(time: Option<&mut TimeSpec>, zone: Option<&mut [c_int; 2]>) -> c_int {
    if let Some(time) = time {
        clock_gettime(sys::CLOCK_REALTIME, time);
        time.fraction /= 1000;
    }
    zone.into_iter().for_each(|zone| *zone = [0; 2]);
    0
}

#[unsafe(no_mangle)]
extern "C" fn time(copy: Option<&mut i64>) -> i64 {
    let mut time = TimeSpec::default();
    clock_gettime(sys::CLOCK_REALTIME, &mut time);
    copy.into_iter().for_each(|copy| *copy = time.seconds);
    time.seconds
}

/// A rank spins while it waits, so its CPU time is all of its time.
#[unsafe(no_mangle)]
extern "C" fn clock() -> i64 {
    let time = read(0, MICROSECOND);
    time.seconds * 1_000_000 + time.fraction
}

#[unsafe(no_mangle)]
extern "C" fn times(times: Option<&mut [i64; 4]>) -> i64 {
    let hundredths = clock() / 10_000;
    times.into_iter().for_each(|times| *times = [hundredths, 0, 0, 0]);
    hundredths
}

#[unsafe(no_mangle)]
unsafe extern "C" fn getrusage(who: c_int, usage: *mut c_void) -> c_int {
    // SAFETY: The caller passes a `struct rusage`, which begins with the user's and the system's time.
    unsafe {
        let result = sys::system_call(sys::SYS_GETRUSAGE, [who as usize, usage.expose_provenance()]);
        if result == 0 && who >= 0 {
            usage.cast::<[TimeSpec; 2]>().write([read(0, MICROSECOND), TimeSpec::default()]);
        }
        result as c_int
    }
}

/// In picoseconds.
fn duration(time: TimeSpec) -> u64 {
    (time.nanoseconds() * i128::from(NANOSECOND)).clamp(0, u64::MAX.into()) as u64
}

/// Brings the thread's clock to `time` after it showed `began`. Another thread's calls may have moved it meanwhile.
pub(super) fn catch_up(function: &'static str, began: u64, time: TimeSpec) {
    let end = began.saturating_add(duration(time));
    if in_turn(function, || clock::sleep(end.saturating_sub(now()))).is_none() {
        run_ahead(end);
    }
}

/// Gives 0 or the number of an error.
pub(super) fn sleep_for(function: &'static str, time: TimeSpec, rest: Option<&mut TimeSpec>) -> c_int {
    if time.seconds < 0 || !time.has_valid_fraction() {
        return sys::EINVAL;
    }
    let began = now();
    if life::is_main_thread() {
        company::give_time(time);
    } else {
        // Unlike the bare system call, this lets the thread be cancelled.
        let (clock, flags, time) = (sys::CLOCK_REALTIME, 0, &time);
        let error = call_next!(c"clock_nanosleep"(clock: c_int, flags: c_int, time: &TimeSpec, rest: Option<&mut TimeSpec>) -> c_int);
        if error != 0 {
            return error;
        }
        if company::is_main_thread_waiting() {
            AWAKE_AT.set(AWAKE_AT.get().max(channel::now()).saturating_add(duration(*time)));
        }
    }
    catch_up(function, began, time);
    0
}

/// How long it is until `clock` shows `deadline`. To ask takes no time.
pub(super) fn time_until(clock: c_int, deadline: TimeSpec) -> TimeSpec {
    let mut shown = TimeSpec::from_nanoseconds((now() / NANOSECOND).into());
    shown.seconds += start_of(clock);
    if life::is_forked() {
        sys::read_host_clock(clock, &mut shown);
    }
    TimeSpec::from_nanoseconds((deadline.nanoseconds() - shown.nanoseconds()).max(0))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clock_nanosleep(
    clock: c_int,
    flags: c_int,
    time: *const TimeSpec,
    rest: *mut TimeSpec,
) -> c_int {
    // SAFETY: The caller passes a `timespec` and perhaps room for one, which may be the same.
    let (time, rest) = unsafe { (time.read(), rest.as_mut()) };
    let time = if flags & sys::TIMER_ABSTIME == 0 { time } else { time_until(clock, time) };
    sleep_for("clock_nanosleep", time, rest)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn nanosleep(time: *const TimeSpec, rest: *mut TimeSpec) -> c_int {
    // SAFETY: As for `clock_nanosleep`.
    let (time, rest) = unsafe { (time.read(), rest.as_mut()) };
    with_errno(sleep_for("nanosleep", time, rest))
}

#[unsafe(no_mangle)]
extern "C" fn usleep(microseconds: c_uint) -> c_int {
    let time = i64::from(microseconds);
    with_errno(sleep_for(
        "usleep",
        TimeSpec { seconds: time / 1_000_000, fraction: time % 1_000_000 * 1000 },
        None,
    ))
}

#[unsafe(no_mangle)]
extern "C" fn sleep(seconds: c_uint) -> c_uint {
    let mut rest = TimeSpec::default();
    sleep_for("sleep", TimeSpec { seconds: seconds.into(), fraction: 0 }, Some(&mut rest));
    rest.seconds as c_uint
}
