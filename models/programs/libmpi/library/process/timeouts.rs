//! Takes the place of the C library's waits that have a timeout, since the program reckons that by the simulated clock.
//!
//! What they wait for is a thread or a file of the host, so they wait for real. One that times out has taken that much
//! simulated time, and any other has taken none.

use std::ffi::{c_int, c_long, c_ulong};

use super::{
    libc_time::{self, START_OF_JOB},
    life,
    next::call_next,
    python,
    sys::{self, ETIMEDOUT, TimeSpec, with_errno},
};

/// A deadline of the program as a wait of the host.
struct Deadline {
    began: u64,
    left: TimeSpec,
    on_host: TimeSpec,
}

impl Deadline {
    /// The program goes by `clock`, and the wait by `host_clock`.
    fn new(clock: c_int, deadline: TimeSpec, host_clock: c_int) -> Self {
        let (began, left, mut now) =
            (libc_time::now(), libc_time::time_until(clock, deadline), TimeSpec::default());
        sys::read_host_clock(host_clock, &mut now);
        let end = TimeSpec::from_nanoseconds(now.nanoseconds() + left.nanoseconds());
        // The host refuses a wrong one.
        Self { began, left, on_host: if deadline.has_valid_fraction() { end } else { deadline } }
    }

    /// Passes on the `result` of the wait, which is the number of an error, or -1 with `errno`.
    fn ended(self, function: &'static str, result: c_int) -> c_int {
        let error = if result == -1 { sys::errno() } else { result };
        if error == ETIMEDOUT {
            libc_time::catch_up(function, self.began, self.left);
        }
        if result == -1 { with_errno(error) } else { result }
    }
}

/// Wraps functions whose last argument is a deadline, by the real-time clock or by the one that is named before it. Each
/// passes on to a real-time one, since glibc has the others only from 2.30 on, and a program may look for them.
macro_rules! until_deadline {
    ($($name:ident $text:literal ($($argument:ident),*) $([$clock:ident])?;)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name($($argument: usize,)* $($clock: c_int,)? deadline: Option<&TimeSpec>) -> c_int {
            let clock = None$(.or(Some($clock)))?.unwrap_or(sys::CLOCK_REALTIME);
            let wait = deadline.map(|deadline| Deadline::new(clock, *deadline, sys::CLOCK_REALTIME));
            let on_host = wait.as_ref().map(|wait| &wait.on_host);
            let result = call_next!($text($($argument: usize,)* on_host: Option<&TimeSpec>) -> c_int);
            wait.map_or(result, |wait| wait.ended(stringify!($name), result))
        }
    )*};
}

until_deadline! {
    pthread_mutex_timedlock c"pthread_mutex_timedlock" (mutex);
    pthread_mutex_clocklock c"pthread_mutex_timedlock" (mutex) [clock];
    pthread_timedjoin_np c"pthread_timedjoin_np" (thread, value);
    sem_timedwait c"sem_timedwait" (semaphore);
    sem_clockwait c"sem_timedwait" (semaphore) [clock];
}

#[unsafe(no_mangle)]
extern "C" fn pthread_cond_clockwait(
    condition: usize,
    mutex: usize,
    clock: c_int,
    deadline: &TimeSpec,
) -> c_int {
    let wait = Deadline::new(clock, *deadline, clock);
    let on_host = &wait.on_host;
    let result = call_next!(c"pthread_cond_clockwait"(condition: usize, mutex: usize, clock: c_int, on_host: &TimeSpec) -> c_int);
    wait.ended("pthread_cond_clockwait", result)
}

#[unsafe(no_mangle)]
extern "C" fn pthread_cond_timedwait(condition: usize, mutex: usize, deadline: &TimeSpec) -> c_int {
    // The condition keeps its clock to itself, but only the real-time one shows a date.
    let clock = if deadline.seconds > START_OF_JOB / 2 { sys::CLOCK_REALTIME } else { sys::CLOCK_MONOTONIC };
    let wait = Deadline::new(clock, *deadline, clock);
    let on_host = &wait.on_host;
    let result = call_next!(c"pthread_cond_timedwait" @ c"GLIBC_2.3.2"(condition: usize, mutex: usize, on_host: &TimeSpec) -> c_int);
    // Python waits like this for its global lock, while another thread computes.
    if python::is_loaded() { result } else { wait.ended("pthread_cond_timedwait", result) }
}

/// The libraries of C++ and Rust wait on futexes, and some read the clock, by this way.
///
/// # Safety
/// As for the C library's function. That is variadic, and so has its arguments in the same places.
#[unsafe(no_mangle)]
unsafe extern "C" fn syscall(
    number: c_long,
    a: usize,
    b: usize,
    c: usize,
    d: usize,
    e: usize,
    f: usize,
) -> c_long {
    const WAIT_UNTIL: u32 = 9;
    const PRIVATE: u32 = 128;
    const REAL_TIME: u32 = 256;
    // SAFETY: The caller passes a `timespec` in those places.
    unsafe {
        if number == sys::SYS_CLOCK_GETTIME && b != 0 {
            return libc_time::clock_gettime(a as c_int, &mut *std::ptr::with_exposed_provenance_mut(b))
                .into();
        }
        if number != sys::SYS_FUTEX || b as u32 & !(PRIVATE | REAL_TIME) != WAIT_UNTIL || d == 0 {
            return sys::system_call(number, [a, b, c, d, e, f]);
        }
        let clock = if b as u32 & REAL_TIME == 0 { sys::CLOCK_MONOTONIC } else { sys::CLOCK_REALTIME };
        let wait = Deadline::new(clock, *std::ptr::with_exposed_provenance(d), clock);
        let result = sys::system_call(number, [a, b, c, (&raw const wait.on_host).expose_provenance(), e, f]);
        wait.ended("futex", result as c_int).into()
    }
}

/// Runs a `wait` for files, which gives how many are ready. Without any it is a sleep.
fn for_files(
    function: &'static str,
    has_files: bool,
    timeout: Option<TimeSpec>,
    wait: impl FnOnce() -> c_int,
) -> c_int {
    let Some(timeout) = timeout.filter(|time| time.nanoseconds() > 0 && !life::is_forked()) else {
        return wait();
    };
    if !has_files {
        return with_errno(libc_time::sleep_for(function, timeout, None));
    }
    let (began, ready) = (libc_time::now(), wait());
    if ready == 0 {
        libc_time::catch_up(function, began, timeout);
    }
    ready
}

fn milliseconds(count: c_int) -> Option<TimeSpec> {
    Some(TimeSpec::from_nanoseconds(i128::from(count) * 1_000_000))
}

#[unsafe(no_mangle)]
extern "C" fn select(
    count: c_int,
    reads: usize,
    writes: usize,
    errors: usize,
    mut time: Option<&mut TimeSpec>,
) -> c_int {
    let timeout = time
        .as_ref()
        .map(|time| TimeSpec { fraction: 0, ..**time }.nanoseconds() + i128::from(time.fraction) * 1000);
    let ready = for_files("select", count > 0, timeout.map(TimeSpec::from_nanoseconds), || {
        let time = time.as_deref_mut();
        call_next!(c"select"(count: c_int, reads: usize, writes: usize, errors: usize, time: Option<&mut TimeSpec>) -> c_int)
    });
    // Linux leaves the rest of the time there.
    time.into_iter().filter(|_| ready == 0).for_each(|time| *time = TimeSpec::default());
    ready
}

#[unsafe(no_mangle)]
extern "C" fn poll(files: usize, count: c_ulong, time: c_int) -> c_int {
    for_files(
        "poll",
        count > 0,
        milliseconds(time),
        || call_next!(c"poll"(files: usize, count: c_ulong, time: c_int) -> c_int),
    )
}

#[unsafe(no_mangle)]
extern "C" fn epoll_wait(set: c_int, events: usize, most: c_int, time: c_int) -> c_int {
    for_files(
        "epoll_wait",
        true,
        milliseconds(time),
        || call_next!(c"epoll_wait"(set: c_int, events: usize, most: c_int, time: c_int) -> c_int),
    )
}
