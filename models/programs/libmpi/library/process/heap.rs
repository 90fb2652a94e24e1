//! Stands between the program and its allocator, to know how large a buffer is and when it is freed.
//!
//! Blocks are noted in a small table, where a new one may push out an old one. That takes no lock and no memory.

use std::{
    ffi::c_int,
    ops::Range,
    sync::{
        OnceLock,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
};

use super::{
    next::{IS_LOOKING_UP, call_next},
    turn,
};

const ALIGNMENT: usize = 16;
const SLOT_BITS: u32 = 10;
/// An entry holds the size in these bits, and above them what its slot does not say of the address.
const SIZE_BITS: u32 = 31;

static BLOCKS: [AtomicU64; 1 << SLOT_BITS] = [const { AtomicU64::new(0) }; _];
/// Is told of each known block that the program frees.
pub static ON_FREE: OnceLock<fn(Range<usize>)> = OnceLock::new();

fn slot_and_tag(address: usize) -> (&'static AtomicU64, u64) {
    let (key, tag) = (address / ALIGNMENT, (address / ALIGNMENT) >> SLOT_BITS);
    (&BLOCKS[(key ^ tag ^ (tag >> SLOT_BITS)) % BLOCKS.len()], tag as u64)
}

/// Notes a block that the program has got.
pub fn note(address: usize, size: usize) {
    let (slot, tag) = slot_and_tag(address);
    if address.is_multiple_of(ALIGNMENT) && size >> SIZE_BITS == 0 {
        slot.store(tag << SIZE_BITS | size as u64, Relaxed);
    }
}

/// The size of the block that begins at `address`, if that is known.
pub fn size_of_block(address: usize) -> Option<usize> {
    let (slot, tag) = slot_and_tag(address);
    let entry = slot.load(Relaxed);
    let is_known = tag != 0 && entry >> SIZE_BITS == tag && address.is_multiple_of(ALIGNMENT);
    is_known.then_some((entry % (1 << SIZE_BITS)) as usize)
}

/// The blocks that are known.
pub fn blocks() -> impl Iterator<Item = Range<usize>> {
    BLOCKS.iter().map(|slot| slot.load(Relaxed) as usize).enumerate().filter(|&(_, entry)| entry != 0).map(
        |(slot, entry)| {
            let tag = entry >> SIZE_BITS;
            let start = (tag << SLOT_BITS | ((slot ^ tag ^ (tag >> SLOT_BITS)) % BLOCKS.len())) * ALIGNMENT;
            start..start + entry % (1 << SIZE_BITS)
        },
    )
}

fn forget(address: usize) -> Option<usize> {
    size_of_block(address).inspect(|_| slot_and_tag(address).0.store(0, Relaxed))
}

fn freed(address: usize, size: Option<usize>) {
    if let Some((size, tell)) = size.zip(ON_FREE.get()) {
        tell(address..address + size);
    }
}

/// The library's own blocks would only push out those of the program.
fn allocated(address: usize, size: usize) -> usize {
    if address != 0 && !turn::is_mine() {
        note(address, size);
    }
    address
}

#[unsafe(no_mangle)]
extern "C" fn malloc(size: usize) -> usize {
    allocated(call_next!(c"malloc"(size: usize) -> usize), size)
}

#[unsafe(no_mangle)]
extern "C" fn calloc(count: usize, size: usize) -> usize {
    static IS_FOUND: AtomicBool = AtomicBool::new(false);
    // Before glibc 2.34 `dlsym` calls this, and does without if it fails.
    if !IS_FOUND.load(Relaxed) && IS_LOOKING_UP.load(Relaxed) {
        return 0;
    }
    let address = call_next!(c"calloc"(count: usize, size: usize) -> usize);
    IS_FOUND.store(true, Relaxed);
    allocated(address, count.saturating_mul(size))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn realloc(address: usize, size: usize) -> usize {
    let old_size = forget(address);
    let new = call_next!(c"realloc"(address: usize, size: usize) -> usize);
    if new != address && new != 0 {
        freed(address, old_size);
    }
    allocated(new, size)
}

#[unsafe(no_mangle)]
pub extern "C" fn posix_memalign(result: &mut usize, alignment: usize, size: usize) -> c_int {
    let place = std::ptr::from_mut(result);
    let error = call_next!(c"posix_memalign"(place: *mut usize, alignment: usize, size: usize) -> c_int);
    if error == 0 {
        allocated(*result, size);
    }
    error
}

/// # Safety
/// `address` is null, or a block that is not used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn free(address: usize) {
    freed(address, forget(address));
    call_next!(c"free"(address: usize) -> ());
}
