//! Walks the native stack, and finds the file that an address belongs to.

use std::{
    ffi::{CStr, c_int, c_void},
    ops::Range,
    sync::LazyLock,
};

use collsim_protocol::Frame;

use super::sys;

/// Programs and language bindings wrap MPI, so the line that matters may be several frames up.
const DEPTH: usize = 10;

/// The registers that a call leaves alone, as DWARF numbers them.
pub const KEPT_REGISTERS: [u32; 6] = [3, 6, 12, 13, 14, 15];

/// A frame of the stack.
#[derive(Clone, Copy)]
pub struct Return {
    /// An address within its current instruction.
    pub address: usize,
    /// Where its callee keeps the return address.
    slot: usize,
    /// What it has in [`KEPT_REGISTERS`].
    pub registers: [usize; KEPT_REGISTERS.len()],
}

impl Return {
    /// Whether the stack still holds this frame.
    ///
    /// # Safety
    /// The stack pointer must be below the slot, in the stack that it was found in.
    pub unsafe fn is_live(&self) -> bool {
        // SAFETY: The slot is in the used part of the stack.
        unsafe { std::ptr::with_exposed_provenance::<usize>(self.slot).read_volatile() == self.address + 1 }
    }

    /// Its stack pointer, which is the canonical address of the frame that it has called.
    pub fn top(&self) -> usize {
        self.slot + size_of::<usize>()
    }

    pub fn frame(&self) -> Option<Frame> {
        let (module, base) = file_at(self.address)?;
        Some(Frame::Native { module, offset: (self.address - base) as u64 })
    }
}

/// The innermost frames outside this library.
pub fn walk() -> Vec<Return> {
    extern "C" fn visit(context: *mut c_void, data: *mut c_void) -> c_int {
        let mut was_interrupted = 0;
        // SAFETY: The unwinder passes a live context, and the vector that `walk` gave it.
        let (frames, next, top) = unsafe {
            let frames = &mut *data.cast::<Vec<Return>>();
            (frames, sys::_Unwind_GetIPInfo(context, &mut was_interrupted), sys::_Unwind_GetCFA(context))
        };
        if next != 0 && !OWN_CODE.contains(&next) {
            let address = if was_interrupted == 0 { next - 1 } else { next };
            // SAFETY: The unwinder knows where each frame has these registers.
            let registers =
                KEPT_REGISTERS.map(|number| unsafe { sys::_Unwind_GetGR(context, number as c_int) });
            frames.push(Return { address, slot: top - size_of::<usize>(), registers });
        }
        c_int::from(frames.len() == DEPTH)
    }
    let mut frames = Vec::with_capacity(DEPTH);
    LazyLock::force(&OWN_CODE);
    // SAFETY: `visit` takes its data for this vector.
    unsafe { sys::_Unwind_Backtrace(visit, (&raw mut frames).cast()) };
    frames
}

/// The path of the file that is loaded at `address`, and where it begins.
pub fn file_at(address: usize) -> Option<(String, usize)> {
    static EXECUTABLE: LazyLock<String> =
        LazyLock::new(|| std::env::current_exe().unwrap_or_default().to_string_lossy().into_owned());
    let (name, base, _) = find(address)?;
    Some((if name.is_empty() { EXECUTABLE.clone() } else { name.to_string_lossy().into_owned() }, base))
}

/// The last segment of the executable, which holds its variables.
pub fn static_variables() -> Option<Range<usize>> {
    extern "C" fn visit(file: &sys::LoadedFile, _: usize, data: *mut c_void) -> c_int {
        // SAFETY: The loader passes what `static_variables` gave it.
        unsafe { data.cast::<Option<Range<usize>>>().write(file.loaded().last()) };
        // The executable comes first.
        1
    }
    let mut last: Option<Range<usize>> = None;
    // SAFETY: `visit` takes its data for this.
    unsafe { sys::dl_iterate_phdr(visit, (&raw mut last).cast()) };
    last
}

/// What is loaded at an address: the file's name, where the file begins, and the segment.
type Loaded = (&'static CStr, usize, Range<usize>);

static OWN_CODE: LazyLock<Range<usize>> =
    LazyLock::new(|| find(walk as *const () as usize).map_or(0..0, |found| found.2));

fn find(address: usize) -> Option<Loaded> {
    type Search = (usize, Option<Loaded>);
    extern "C" fn visit(file: &sys::LoadedFile, _: usize, data: *mut c_void) -> c_int {
        // SAFETY: The loader passes the search that `find` gave it.
        let (address, found) = unsafe { &mut *data.cast::<Search>() };
        if let Some(segment) = file.loaded().find(|range| range.contains(address)) {
            // SAFETY: The name lives as long as the file is loaded, which is while its code is on the stack.
            *found = Some((unsafe { CStr::from_ptr(file.name) }, file.base, segment));
        }
        found.is_some().into()
    }
    let mut search: Search = (address, None);
    // SAFETY: `visit` takes its data for this search.
    unsafe { sys::dl_iterate_phdr(visit, (&raw mut search).cast()) };
    search.1
}
