//! Lets a rank's further threads and its children get on while its main thread sleeps, which otherwise takes no real time.

use std::{
    fs,
    sync::{
        LazyLock,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use super::sys::{self, TimeSpec};

/// In nanoseconds. A program that waits for its threads or children sleeps in shorter steps than this.
const LONGEST_SLEEP: i128 = 1_000_000_000;
/// The same for all sleeps in a row, since a thread may never end. It is a third of the default `--max-compute`.
const LONGEST_WAIT: u64 = 10_000_000_000;
/// To look at the threads takes a while. After so many sleeps in a row that owed nothing, only every 64th looks.
const EAGER_LOOKS: u64 = 1000;

static FREE_SLEEPS: AtomicU64 = AtomicU64::new(0);
static WAITED: AtomicU64 = AtomicU64::new(0);
/// The host's time at the end of the last sleep.
static WOKE_AT: AtomicU64 = AtomicU64::new(0);

/// Passes the real time that a sleep of `time` owes them. The turns of other ranks since the last sleep have paid a part.
pub(super) fn give_time(time: TimeSpec) {
    let free = FREE_SLEEPS.fetch_add(1, Relaxed);
    if free > EAGER_LOOKS && !free.is_multiple_of(64) {
        return;
    }
    let (errno, time) = (sys::errno(), time.nanoseconds().min(LONGEST_SLEEP) as u64);
    if !has_child() && !has_busy_thread() {
        WAITED.store(0, Relaxed);
    } else if WAITED.fetch_add(time, Relaxed) < LONGEST_WAIT {
        FREE_SLEEPS.store(0, Relaxed);
        let end = TimeSpec::from_nanoseconds((WOKE_AT.load(Relaxed) + time).into());
        let [clock, flags] = [sys::CLOCK_MONOTONIC, sys::TIMER_ABSTIME].map(|word| word as usize);
        // SAFETY: The call reads one `timespec`. A signal cuts only the real time short.
        unsafe {
            sys::system_call(sys::SYS_CLOCK_NANOSLEEP, [clock, flags, (&raw const end).expose_provenance()])
        };
        let mut now = TimeSpec::default();
        sys::read_host_clock(sys::CLOCK_MONOTONIC, &mut now);
        WOKE_AT.store(now.nanoseconds() as u64, Relaxed);
    }
    sys::set_errno(errno);
}

/// Whether it waits for another thread, which it does in `futex`. It is then neither computing nor inside MPI.
pub(super) fn is_main_thread_waiting() -> bool {
    let errno = sys::errno();
    let waits = fs::read_to_string("/proc/self/syscall").is_ok_and(|call| call.starts_with("202 "));
    sys::set_errno(errno);
    waits
}

fn has_child() -> bool {
    const ENDED_WITHOUT_WAITING: usize = 0x0100_0005;
    let mut child = [0_u64; 16];
    let arguments = [0, 0, child.as_mut_ptr().expose_provenance(), ENDED_WITHOUT_WAITING];
    // SAFETY: The call writes one `siginfo_t`, and leaves the child to the program.
    unsafe { sys::system_call(sys::SYS_WAITID, arguments) == 0 }
}

/// Whether a further thread could get on by itself. One of an idle pool cannot.
fn has_busy_thread() -> bool {
    static SINGLE_THREADED: LazyLock<Option<usize>> = LazyLock::new(|| {
        sys::symbol(c"__libc_single_threaded").map(|flag| flag.as_ptr().expose_provenance())
    });
    // SAFETY: The flag is a byte of glibc's.
    let is_set = |flag| unsafe { std::ptr::with_exposed_provenance::<u8>(flag).read_volatile() != 0 };
    let is_busy = |thread: &fs::DirEntry| {
        let call = fs::read_to_string(thread.path().join("syscall")).unwrap_or_default();
        // These are `pause`, and `futex` without a timeout.
        !matches!(Vec::from_iter(call.split(' '))[..], ["34", ..] | ["202", _, _, _, "0x0", ..])
    };
    !SINGLE_THREADED.is_some_and(is_set)
        && fs::read_dir("/proc/self/task").is_ok_and(|threads| threads.flatten().filter(is_busy).count() > 1)
}
