//! Holds the sizes of blocks that lie end to end in a buffer.

use std::{ops::Range, sync::Arc};

use collsim_sim_core::Bytes;

/// The sizes of blocks that lie end to end. It is cheap to clone, so that all ranks share one, and every
/// query but [`Layout::block_at`] takes constant time.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout(Sizes);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Sizes {
    Even { blocks: u32, size: Bytes },
    Uneven(Arc<Table>),
}

#[derive(Debug, PartialEq, Eq)]
struct Table {
    /// The start of each block, and then the total.
    offsets: Vec<Bytes>,
    largest: Bytes,
    filled: u32,
}

impl Layout {
    /// `blocks` blocks of one size.
    pub fn even(blocks: u32, size: Bytes) -> Self {
        Self(Sizes::Even { blocks, size })
    }

    /// A block of each of the `sizes`.
    pub fn from_sizes(sizes: &[Bytes]) -> Self {
        let largest = sizes.iter().copied().max().unwrap_or_default();
        if sizes.iter().all(|&size| size == largest) {
            return Self::even(sizes.len() as u32, largest);
        }
        let ends = sizes.iter().scan(Bytes::ZERO, |end, &size| {
            *end += size;
            Some(*end)
        });
        let offsets = std::iter::once(Bytes::ZERO).chain(ends).collect();
        let filled = sizes.iter().filter(|&&size| size > Bytes::ZERO).count() as u32;
        Self(Sizes::Uneven(Arc::new(Table { offsets, largest, filled })))
    }

    /// The number of blocks.
    #[inline]
    pub fn blocks(&self) -> u32 {
        match &self.0 {
            Sizes::Even { blocks, .. } => *blocks,
            Sizes::Uneven(table) => table.offsets.len() as u32 - 1,
        }
    }

    /// Where `block` starts. Blocks past the last are empty and lie at the end.
    #[inline]
    pub fn offset(&self, block: u32) -> Bytes {
        let block = block.min(self.blocks());
        match &self.0 {
            Sizes::Even { size, .. } => *size * block.into(),
            Sizes::Uneven(table) => table.offsets[block as usize],
        }
    }

    /// The size of `block`.
    #[inline]
    pub fn size(&self, block: u32) -> Bytes {
        self.place_of(block).1
    }

    /// The offset and the size of `block`.
    #[inline]
    pub(super) fn place_of(&self, block: u32) -> (Bytes, Bytes) {
        match &self.0 {
            &Sizes::Even { blocks, size } if block < blocks => (size * block.into(), size),
            Sizes::Uneven(table) if let Some(&[start, end, ..]) = table.offsets.get(block as usize..) => {
                (start, end - start)
            }
            _ => (self.total(), Bytes::ZERO),
        }
    }

    /// The size of consecutive blocks.
    #[inline]
    pub fn size_of(&self, blocks: Range<u32>) -> Bytes {
        self.offset(blocks.end).saturating_sub(self.offset(blocks.start))
    }

    /// The size of all blocks.
    #[inline]
    pub fn total(&self) -> Bytes {
        self.offset(u32::MAX)
    }

    /// The mean size, rounded down.
    #[inline]
    pub fn mean(&self) -> Bytes {
        match &self.0 {
            Sizes::Even { size, .. } => *size,
            Sizes::Uneven(_) => self.total() / self.blocks().into(),
        }
    }

    /// The size of the largest block.
    pub fn largest(&self) -> Bytes {
        match &self.0 {
            Sizes::Even { size, .. } => *size,
            Sizes::Uneven(table) => table.largest,
        }
    }

    /// The number of blocks that are not empty.
    pub fn filled(&self) -> u32 {
        match &self.0 {
            Sizes::Even { blocks, size } => {
                if *size == Bytes::ZERO {
                    0
                } else {
                    *blocks
                }
            }
            Sizes::Uneven(table) => table.filled,
        }
    }

    /// Whether all blocks have one size.
    pub fn is_even(&self) -> bool {
        matches!(self.0, Sizes::Even { .. })
    }

    /// The block that holds the byte at `offset`, or [`Self::blocks`] if that lies past the end.
    pub fn block_at(&self, offset: Bytes) -> u32 {
        match &self.0 {
            Sizes::Even { blocks, size } => {
                offset.0.checked_div(size.0).map_or(*blocks, |block| block.min((*blocks).into()) as u32)
            }
            Sizes::Uneven(table) => table.offsets.partition_point(|&start| start <= offset) as u32 - 1,
        }
    }
}
