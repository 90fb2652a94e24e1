//! Names a piece of a buffer, as a pointer and a count do in C.

use std::ops::Range;

use collsim_sim_core::Bytes;

use super::Layout;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BufferId(pub u32);

impl BufferId {
    /// Memory whose contents nobody checks.
    pub const UNTRACKED: Self = Self(u32::MAX);
    /// `MPI_IN_PLACE`, which is a marker and no address.
    pub const IN_PLACE: Self = Self(u32::MAX - 1);
}

/// A piece of a buffer: what a pointer and a count are in C. Reaching outside the buffer with it ends the job
/// with `MPI_ERR_BUFFER`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub buffer: BufferId,
    pub offset: Bytes,
    pub len: Bytes,
}

impl Span {
    /// The payload of a message that only signals.
    pub const EMPTY: Self = Self::untracked(Bytes::ZERO);

    /// `len` bytes whose contents do not matter.
    pub const fn untracked(len: Bytes) -> Self {
        Self { buffer: BufferId::UNTRACKED, offset: Bytes::ZERO, len }
    }

    /// Its size.
    #[inline]
    pub fn len(self) -> Bytes {
        self.len
    }

    /// Whether its size is zero.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.len == Bytes::ZERO
    }

    /// The `len` bytes from `offset` on.
    #[inline]
    pub fn slice(self, offset: Bytes, len: Bytes) -> Self {
        Self { buffer: self.buffer, offset: self.offset + offset, len }
    }

    /// The first `len` bytes, or all if there are fewer.
    #[inline]
    pub fn take(self, len: Bytes) -> Self {
        self.slice(Bytes::ZERO, len.min(self.len))
    }

    /// What follows the first `len` bytes.
    #[inline]
    pub fn skip(self, len: Bytes) -> Self {
        self.slice(len.min(self.len), self.len.saturating_sub(len))
    }

    /// One block, if this span is cut as `layout` says.
    #[inline]
    pub fn block(self, layout: &Layout, block: u32) -> Self {
        let (offset, len) = layout.place_of(block);
        self.slice(offset, len)
    }

    /// Consecutive blocks, if this span is cut as `layout` says.
    #[inline]
    pub fn blocks(self, layout: &Layout, blocks: Range<u32>) -> Self {
        let start = layout.offset(blocks.start);
        self.slice(start, layout.offset(blocks.end).saturating_sub(start))
    }
}
