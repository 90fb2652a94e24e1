//! Tells which scratch memory is fresh from the operating system in every call, and what of it has been used so far.
//!
//! A library takes its scratch from `malloc` and frees it at the end of the call. Mostly the next call gets the same
//! pages again, mapped and registered. glibc (malloc.c) breaks that in two cases. It maps a block of 32 MiB or more by
//! itself. And it gives the top of its heap back once twice the largest block is free there, which two blocks of one
//! size are enough for. Each call is taken to be one of a series of like calls.

use std::ops::Range;

use collsim_payloads::{BufferId, Span};
use collsim_sim_core::{Bytes, Lookup, Time};
use collsim_spec::{Rank, fabric::Software};
use smallvec::SmallVec;

/// `DEFAULT_MMAP_THRESHOLD_MAX`.
const ALWAYS_MAPPED: Bytes = Bytes::mib(32);
/// `DEFAULT_TOP_PAD`: what the heap keeps when it shrinks. Blocks up to this size are left out of the account.
const KEPT: Bytes = Bytes::kib(128);

/// Scratch that is large enough to matter.
struct Scratch {
    buffer: BufferId,
    len: Bytes,
    /// The size of each block from `malloc` that it stands for.
    block: Bytes,
    touched: Stretches,
    registered: Stretches,
}

/// The large scratch buffers that each rank holds.
#[derive(Default)]
pub(crate) struct Heaps {
    held: Lookup<Rank, SmallVec<[Scratch; 2]>>,
    /// The number of ranks that hold any which is fresh.
    fresh: usize,
    /// Whether any rank has paid for such memory.
    pub has_cost: bool,
}

impl Heaps {
    /// Whether a buffer that stands for blocks of this size must be added and removed.
    #[inline(always)]
    pub(super) fn follows(block: Bytes) -> bool {
        block > KEPT
    }

    /// Tells whether any rank holds fresh scratch now.
    pub(super) fn add(&mut self, rank: Rank, Span { buffer, len, .. }: Span, block: Bytes) -> bool {
        let (touched, registered) = Default::default();
        self.change(rank, |held| held.push(Scratch { buffer, len, block, touched, registered }))
    }

    /// Likewise.
    pub(super) fn remove(&mut self, rank: Rank, buffer: BufferId) -> bool {
        self.change(rank, |held| held.retain(|scratch| scratch.buffer != buffer))
    }

    fn change(&mut self, rank: Rank, change: impl FnOnce(&mut SmallVec<[Scratch; 2]>)) -> bool {
        let has_fresh = |held: &[Scratch]| {
            is_given_back(held) || held.iter().any(|scratch| scratch.block >= ALWAYS_MAPPED)
        };
        let held = self.held.entry(rank).or_default();
        self.fresh -= usize::from(has_fresh(held));
        change(held);
        self.fresh += usize::from(has_fresh(held));
        if held.is_empty() {
            self.held.remove(&rank);
        }
        self.fresh > 0
    }

    /// The time to get the pages of `span`, and to register them if a NIC is to reach them.
    pub(super) fn prepare(&mut self, software: &Software, rank: Rank, span: Span, for_nic: bool) -> Time {
        let Some(held) = self.held.get_mut(&rank) else { return Time::ZERO };
        let Some(place) = held.iter().position(|scratch| scratch.buffer == span.buffer) else {
            return Time::ZERO;
        };
        if held[place].block < ALWAYS_MAPPED && !is_given_back(held) {
            return Time::ZERO;
        }
        let (scratch, bytes) = (&mut held[place], span.offset.0..span.offset.0.saturating_add(span.len().0));
        let mut time = software.paging_time(scratch.touched.join(bytes.clone()).new);
        if for_nic {
            // UCX's cache (rcache.c) registers a region anew, together with all that share a page with it.
            let Joined { new, whole } = scratch.registered.join(bytes);
            if new > Bytes::ZERO {
                time += software.registration_time(whole);
            }
        }
        self.has_cost |= time > Time::ZERO;
        time
    }
}

/// Whether the heap will shrink when all this is freed.
fn is_given_back(held: &[Scratch]) -> bool {
    let on_heap = || held.iter().filter(|scratch| scratch.block < ALWAYS_MAPPED);
    let total: Bytes = on_heap().map(|scratch| scratch.len).sum();
    let largest = on_heap().map(|scratch| scratch.block).max().unwrap_or_default();
    total > KEPT && total + KEPT >= largest * 2
}

/// Parts of a buffer, none of which touches another.
#[derive(Default)]
struct Stretches(SmallVec<[Range<u64>; 2]>);

struct Joined {
    /// The bytes that were not there before.
    new: Bytes,
    /// The length of the stretch that they are now a part of.
    whole: Bytes,
}

impl Stretches {
    fn join(&mut self, mut stretch: Range<u64>) -> Joined {
        let first = self.0.partition_point(|old| old.end < stretch.start);
        let end = self.0.partition_point(|old| old.start <= stretch.end);
        let mut known = 0;
        for old in self.0.drain(first..end) {
            known += old.end - old.start;
            stretch = stretch.start.min(old.start)..stretch.end.max(old.end);
        }
        let whole = stretch.end - stretch.start;
        self.0.insert(first, stretch);
        Joined { new: Bytes(whole - known), whole: Bytes(whole) }
    }
}
