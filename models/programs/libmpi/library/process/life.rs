//! Follows the process from its start to its end, and tells the simulator where it crashes or exits.

use std::{
    alloc::{GlobalAlloc, Layout, System},
    env,
    ffi::c_int,
    sync::atomic::{AtomicBool, AtomicU8, AtomicUsize, Ordering::Relaxed},
};

use collsim_protocol::{CHANNEL, Call, Error};

use super::{Global, channel, output, sites, stack, sys, turn};

/// How far the program has come.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    Starting,
    Running,
    Finalized,
}

const FATAL_SIGNALS: [(c_int, &str); 8] = [
    (4, "SIGILL"),
    (5, "SIGTRAP"),
    (6, "SIGABRT"),
    (7, "SIGBUS"),
    (8, "SIGFPE"),
    (11, "SIGSEGV"),
    (24, "SIGXCPU"),
    (31, "SIGSYS"),
];

static PHASE: AtomicU8 = AtomicU8::new(Phase::Starting as u8);
/// The thread that called `MPI_Init`, or until then the first one. It is 0 once the rank has said its last.
static MAIN_THREAD: AtomicUsize = AtomicUsize::new(LOADER);
/// Stands for the thread that runs other libraries' constructors before ours.
const LOADER: usize = usize::MAX;
static IS_FORKED: AtomicBool = AtomicBool::new(false);
/// How often the process has begun to die. The report of a crash may crash too.
static DEATHS: AtomicU8 = AtomicU8::new(0);

#[used]
#[unsafe(link_section = ".init_array")]
static AT_LOAD: extern "C" fn() = at_load;

extern "C" fn at_load() {
    MAIN_THREAD.store(sys::pthread_self(), Relaxed);
    if env::var_os(CHANNEL).is_none() {
        return;
    }
    // SAFETY: The option takes the number of a signal.
    unsafe { sys::prctl(sys::PR_SET_PDEATHSIG, sys::SIGKILL as usize) };
    output::buffer_by_line();
    // Once glibc has freed a block of this size, it keeps twice as much heap, which spares a page fault at each reuse.
    drop(std::hint::black_box(Vec::<u8>::with_capacity(1 << 20)));
    catch_signals();
    sys::on_exit(at_exit, 0);
    sys::pthread_atfork(None, None, after_fork);
    std::panic::set_hook(Box::new(|panic| {
        let text = format!("a bug in collsim's MPI library: {panic}");
        say_last(Call::Fail { error: Error { class: "MPI_ERR_INTERN".into(), text } });
        sys::_exit(1)
    }));
}

/// A child is no rank.
extern "C" fn after_fork() {
    IS_FORKED.store(true, Relaxed);
    MAIN_THREAD.store(0, Relaxed);
}

pub fn phase() -> Phase {
    [Phase::Starting, Phase::Running, Phase::Finalized][usize::from(PHASE.load(Relaxed))]
}

pub fn is_main_thread() -> bool {
    [LOADER, sys::pthread_self()].contains(&MAIN_THREAD.load(Relaxed))
}

pub(super) fn is_forked() -> bool {
    IS_FORKED.load(Relaxed)
}

/// This process is the rank. What it starts from now on runs without the library.
pub fn begin() {
    PHASE.store(Phase::Running as u8, Relaxed);
    IS_FORKED.store(false, Relaxed);
    MAIN_THREAD.store(sys::pthread_self(), Relaxed);
    catch_signals();
    let preloaded = env::var("LD_PRELOAD").unwrap_or_default();
    let others: Vec<_> = preloaded.split(':').filter(|path| !path.ends_with("/libmpich.so.12")).collect();
    // SAFETY: Real libraries change the environment in `MPI_Init` too, so a program cannot read it meanwhile.
    unsafe {
        env::set_var("LD_PRELOAD", others.join(":"));
        env::remove_var(CHANNEL);
    }
}

pub fn finish() {
    PHASE.store(Phase::Finalized as u8, Relaxed);
}

/// Leaves the program's own handlers alone, but not those that Fortran's runtime has set since the load.
fn catch_signals() {
    static STACK: Global<[u8; 1 << 17]> = Global::new([0; _]);
    let stack =
        STACK.with(|stack| sys::SignalStack { base: stack.as_mut_ptr().cast(), flags: 0, size: stack.len() });
    let flags = sys::SA_SIGINFO | sys::SA_ONSTACK | sys::SA_NODEFER;
    let ours = sys::SignalAction { handler: at_signal as *const () as usize, flags, ..Default::default() };
    // SAFETY: The stack is static and has no other use, and the handler has the type that its flags say.
    unsafe {
        sys::sigaltstack(&stack, None);
        for (signal, _) in FATAL_SIGNALS {
            let mut old = sys::SignalAction::default();
            sys::sigaction(signal, Some(&ours), Some(&mut old));
            if stack::file_at(old.handler).is_some_and(|(file, _)| !file.contains("libgfortran")) {
                sys::sigaction(signal, Some(&old), None);
            }
        }
    }
}

extern "C" fn at_signal(signal: c_int, info: &sys::SignalInfo, _: usize) {
    let deaths = DEATHS.fetch_add(1, Relaxed);
    static FIRST: Global<Option<Call>> = Global::new(None);
    // SAFETY: This handler never returns to the code that it has interrupted.
    let first = unsafe { FIRST.seize() }.get_or_insert_with(|| {
        let name = FATAL_SIGNALS.iter().find(|known| known.0 == signal).map_or("", |known| known.1);
        // The kernel gives no address for a pointer that cannot be one.
        let has_address = (1..sys::SI_KERNEL).contains(&info.code) && matches!(name, "SIGSEGV" | "SIGBUS");
        Call::Signal { name: name.into(), address: has_address.then_some(info.address as u64) }
    });
    match deaths {
        0 => say_last(first.clone()),
        // SAFETY: As above.
        1 if !is_forked() => unsafe { channel::send_last("", Vec::new(), first.clone()) },
        _ => {}
    }
    let default = sys::SignalAction { handler: sys::SIG_DFL, ..Default::default() };
    if is_forked() {
        // SAFETY: The default action needs no handler.
        unsafe { sys::sigaction(signal, Some(&default), None) };
        sys::raise(signal);
    }
    // Thousands of ranks must not each dump a core.
    sys::_exit(128 + signal)
}

/// It was registered before the program began, and so runs after the program's own handlers and destructors.
extern "C" fn at_exit(status: c_int, _: usize) {
    if phase() == Phase::Running {
        say_last(Call::Exit { status });
    }
}

fn say_last(call: Call) {
    if is_forked() {
        return;
    }
    MAIN_THREAD.store(0, Relaxed);
    let function = if turn::is_mine() && DEATHS.load(Relaxed) <= 1 { turn::current().function } else { "" };
    output::flush(false);
    let frames = sites::frames();
    // SAFETY: The process is ending, and no call of MPI or of the clock follows.
    unsafe { channel::send_last(function, frames, call) };
}

/// The C library's heap, except after a fatal signal: the program may have damaged that heap, or be inside `malloc`.
struct Heap;

#[global_allocator]
static HEAP: Heap = Heap;

// SAFETY: A block comes from `System`, or is a part of the reserve that is handed out once and never freed.
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        const SIZE: usize = 1 << 22;
        static mut RESERVE: [u128; SIZE / 16] = [0; _];
        static USED: AtomicUsize = AtomicUsize::new(0);
        if DEATHS.load(Relaxed) > 0 && layout.align() <= 16 {
            let start = USED.fetch_add(layout.size().next_multiple_of(16), Relaxed);
            if start + layout.size() <= SIZE {
                return (&raw mut RESERVE).cast::<u8>().wrapping_add(start);
            }
        }
        // SAFETY: The caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if DEATHS.load(Relaxed) == 0 {
            // SAFETY: Until a fatal signal, every block is from `System`.
            unsafe { System.dealloc(block, layout) };
        }
    }
}
