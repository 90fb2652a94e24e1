//! The binomial tree whose subtrees hold consecutive places, so that their blocks can travel as one message.

use std::ops::Range;

use super::{behind, doublings};

/// A place's subtree.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Subtree {
    /// The top, counted from the root.
    pub(crate) place: u32,
    /// The number of places, the top included.
    pub(crate) len: u32,
}

impl Subtree {
    pub(crate) fn of(rank: u32, root: u32, size: u32) -> Self {
        let place = behind(rank, root, size);
        let reach = if place == 0 { size } else { 1 << place.trailing_zeros() };
        Self { place, len: reach.min(size - place) }
    }

    /// How far before the top its parent is.
    pub(crate) fn rise(self) -> Option<u32> {
        (self.place > 0).then(|| 1 << self.place.trailing_zeros())
    }

    /// The children's subtrees, smallest first, counted from the top. Each child is at the start of its own.
    pub(crate) fn branches(self) -> impl DoubleEndedIterator<Item = Range<u32>> {
        let len = self.len;
        doublings(len).map(move |step| step..(2 * step).min(len))
    }
}
