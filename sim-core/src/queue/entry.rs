//! Packs an event and its key for the round that it lies in.

use std::cmp::Ordering;

/// An event within its round. The key is packed, so that comparing two takes no branch.
#[derive(Clone, Copy)]
pub(super) struct Entry<E> {
    /// The owner, and then the picoseconds since the start of the round.
    pub place: u64,
    /// The source, and then its counter.
    pub cause: u64,
    pub event: E,
}

impl<E> Entry<E> {
    #[inline(always)]
    pub(super) fn turn(&self) -> u128 {
        u128::from(self.place) << 64 | u128::from(self.cause)
    }
}

/// The greatest comes first, as a heap wants it.
impl<E> Ord for Entry<E> {
    #[inline(always)]
    fn cmp(&self, other: &Self) -> Ordering {
        other.turn().cmp(&self.turn())
    }
}

impl<E> PartialOrd for Entry<E> {
    #[inline(always)]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }

    #[inline(always)]
    fn le(&self, other: &Self) -> bool {
        other.turn() <= self.turn()
    }
}

impl<E> PartialEq for Entry<E> {
    fn eq(&self, other: &Self) -> bool {
        self.turn() == other.turn()
    }
}

impl<E> Eq for Entry<E> {}
