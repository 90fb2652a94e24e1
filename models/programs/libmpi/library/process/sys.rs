//! Declares what the library uses of glibc and libgcc on x86-64 Linux.

use std::ffi::{c_char, c_int, c_long, c_void};

pub const SYS_CLOCK_GETTIME: c_long = 228;
pub const SYS_CLOCK_NANOSLEEP: c_long = 230;
pub const SYS_GETRUSAGE: c_long = 98;
pub const SYS_WAITID: c_long = 247;
pub const SYS_FUTEX: c_long = 202;
pub const CLOCK_REALTIME: c_int = 0;
pub const CLOCK_MONOTONIC: c_int = 1;
pub const CLOCK_THREAD_CPUTIME_ID: c_int = 3;
pub const TIMER_ABSTIME: c_int = 1;
pub const EINVAL: c_int = 22;
pub const ETIMEDOUT: c_int = 110;
pub const F_SETFD: c_int = 2;
pub const FD_CLOEXEC: c_int = 1;
pub const PR_SET_PDEATHSIG: c_int = 1;
const PT_LOAD: u32 = 1;
pub const SIGKILL: c_int = 9;
pub const SIG_DFL: usize = 0;
pub const SA_SIGINFO: c_int = 4;
pub const SI_KERNEL: c_int = 0x80;
pub const SA_ONSTACK: c_int = 0x0800_0000;
pub const SA_NODEFER: c_int = 0x4000_0000;
pub const MFD_CLOEXEC: c_int = 1;
pub const PROT_READ_WRITE: c_int = 3;
pub const MAP_SHARED: c_int = 1;
pub const IOLBF: c_int = 1;
pub const RTLD_NEXT: *mut c_void = std::ptr::without_provenance_mut(usize::MAX);

/// `struct timespec`, or with microseconds `struct timeval`.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct TimeSpec {
    pub seconds: i64,
    pub fraction: i64,
}

impl TimeSpec {
    const SECOND: i128 = 1_000_000_000;

    pub fn has_valid_fraction(self) -> bool {
        (0..Self::SECOND).contains(&self.fraction.into())
    }

    pub fn from_nanoseconds(count: i128) -> Self {
        let seconds = (count / Self::SECOND).try_into().unwrap_or(i64::MAX);
        Self { seconds, fraction: (count % Self::SECOND) as i64 }
    }

    pub fn nanoseconds(self) -> i128 {
        i128::from(self.seconds) * Self::SECOND + i128::from(self.fraction)
    }
}

#[repr(C)]
#[derive(Default)]
pub struct SignalAction {
    pub handler: usize,
    pub mask: [u64; 16],
    pub flags: c_int,
    pub restorer: usize,
}

/// The start of `siginfo_t`.
#[repr(C)]
pub struct SignalInfo {
    pub number: c_int,
    pub error: c_int,
    /// Positive if the kernel raised the signal for a fault.
    pub code: c_int,
    pub address: usize,
}

#[repr(C)]
pub struct SignalStack {
    pub base: *mut c_void,
    pub flags: c_int,
    pub size: usize,
}

/// The start of `struct dl_phdr_info`.
#[repr(C)]
pub struct LoadedFile {
    pub base: usize,
    pub name: *const c_char,
    segments: *const Segment,
    segment_count: u16,
}

impl LoadedFile {
    /// Where its segments lie in memory.
    pub fn loaded(&self) -> impl Iterator<Item = std::ops::Range<usize>> {
        // SAFETY: Only the loader makes one of these.
        let segments = unsafe { std::slice::from_raw_parts(self.segments, self.segment_count.into()) };
        let places = segments
            .iter()
            .filter(|part| part.kind == PT_LOAD)
            .map(|part| (self.base.wrapping_add(part.address), part.size));
        places.map(|(start, size)| start..start.saturating_add(size))
    }
}

/// `Elf64_Phdr`.
#[repr(C)]
pub struct Segment {
    pub kind: u32,
    pub flags: u32,
    pub offset: usize,
    pub address: usize,
    pub physical_address: usize,
    pub file_size: usize,
    pub size: usize,
    pub alignment: usize,
}

unsafe extern "C" {
    pub static stdout: *mut c_void;
    pub safe static __libc_stack_end: usize;

    pub safe fn _exit(status: c_int) -> !;
    pub safe fn pthread_self() -> usize;
    pub safe fn raise(signal: c_int) -> c_int;
    safe fn __errno_location() -> *mut c_int;
    pub safe fn pthread_atfork(
        before: Option<extern "C" fn()>,
        parent: Option<extern "C" fn()>,
        child: extern "C" fn(),
    ) -> c_int;
    pub safe fn on_exit(function: extern "C" fn(c_int, usize), argument: usize) -> c_int;
    pub fn prctl(option: c_int, ...) -> c_int;
    pub fn fcntl(descriptor: c_int, command: c_int, ...) -> c_int;
    pub fn sigaction(signal: c_int, new: Option<&SignalAction>, old: Option<&mut SignalAction>) -> c_int;
    pub fn sigaltstack(new: &SignalStack, old: Option<&mut SignalStack>) -> c_int;
    pub fn setvbuf(stream: *mut c_void, buffer: *mut c_char, mode: c_int, size: usize) -> c_int;
    pub fn fflush_unlocked(stream: *mut c_void) -> c_int;
    pub fn fflush(stream: *mut c_void) -> c_int;
    pub fn memfd_create(name: *const c_char, flags: c_int) -> c_int;
    pub fn mmap(
        address: usize,
        size: usize,
        protection: c_int,
        flags: c_int,
        descriptor: c_int,
        offset: i64,
    ) -> usize;
    pub fn munmap(address: usize, size: usize) -> c_int;
    fn process_vm_readv(
        process: u32,
        into: &[usize; 2],
        intos: usize,
        from: &[usize; 2],
        froms: usize,
        flags: usize,
    ) -> isize;
    pub fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void;
    pub fn dlvsym(library: *mut c_void, name: *const c_char, version: *const c_char) -> *mut c_void;
    pub fn dl_iterate_phdr(
        visit: extern "C" fn(&LoadedFile, usize, *mut c_void) -> c_int,
        data: *mut c_void,
    ) -> c_int;
    pub fn _Unwind_Backtrace(
        visit: extern "C" fn(*mut c_void, *mut c_void) -> c_int,
        data: *mut c_void,
    ) -> c_int;
    pub fn _Unwind_GetIPInfo(context: *mut c_void, is_exact: &mut c_int) -> usize;
    pub fn _Unwind_GetGR(context: *mut c_void, register: c_int) -> usize;
    pub fn _Unwind_GetCFA(context: *mut c_void) -> usize;
}

/// Makes a call of the kernel as `syscall` does, whose name this library has taken.
///
/// # Safety
/// The `arguments` must be right for the call of that `number`.
pub unsafe fn system_call<const N: usize>(number: c_long, arguments: [usize; N]) -> c_long {
    let [a, b, c, d, e, f] = std::array::from_fn(|index| arguments.get(index).copied().unwrap_or(0));
    let result: c_long;
    // SAFETY: The caller says so, and these are the kernel's registers.
    unsafe {
        std::arch::asm!(
            "syscall", inlateout("rax") number => result, in("rdi") a, in("rsi") b, in("rdx") c, in("r10") d,
            in("r8") e, in("r9") f, lateout("rcx") _, lateout("r11") _, options(nostack),
        );
    }
    if (-4095..0).contains(&result) { with_errno(-result as c_int).into() } else { result }
}

pub fn errno() -> c_int {
    // SAFETY: Each thread has its `errno`.
    unsafe { *__errno_location() }
}

pub fn set_errno(error: c_int) {
    // SAFETY: Each thread has its `errno`.
    unsafe { *__errno_location() = error };
}

/// Turns the number of an error into -1 and `errno`.
pub fn with_errno(error: c_int) -> c_int {
    if error != 0 {
        set_errno(error);
    }
    -c_int::from(error != 0)
}

/// Reads a clock of the host. It gives 0, or -1 and `errno`.
pub fn read_host_clock(clock: c_int, time: &mut TimeSpec) -> c_int {
    let place = std::ptr::from_mut(time).expose_provenance();
    // SAFETY: The call writes one `timespec`.
    unsafe { system_call(SYS_CLOCK_GETTIME, [clock as usize, place]) as c_int }
}

/// The address of a symbol in any loaded file.
pub fn symbol(name: &std::ffi::CStr) -> Option<std::ptr::NonNull<c_void>> {
    // SAFETY: The name is a C string, and a null library means all of them.
    std::ptr::NonNull::new(unsafe { dlsym(std::ptr::null_mut(), name.as_ptr()) })
}

/// Copies from any address, by way of the kernel. False if that memory cannot be read.
pub fn read_own_memory(address: usize, into: &mut [u8]) -> bool {
    static PROCESS: std::sync::LazyLock<u32> = std::sync::LazyLock::new(std::process::id);
    let (length, place) = (into.len(), into.as_mut_ptr().expose_provenance());
    // SAFETY: The kernel writes only `into`, and checks the address.
    unsafe { process_vm_readv(*PROCESS, &[place, length], 1, &[address, length], 1, 0) == length as isize }
}
