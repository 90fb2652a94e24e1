//! Provides the compact tables that hold a model's records.

use std::ops::{Deref, DerefMut, Index, IndexMut};

use collsim_sim_core::cache;
use collsim_topologies::LinkId;

/// So many steps of a short loop take about as long as a load from memory.
pub(super) const PREFETCH_DISTANCE: usize = 16;

/// An index or none, in four bytes.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct MaybeIndex(u32);

impl MaybeIndex {
    #[inline]
    pub(super) fn get(self) -> Option<u32> {
        self.0.checked_sub(1)
    }

    /// Gives what it held before.
    #[inline]
    pub(super) fn replace(&mut self, index: Option<u32>) -> Option<u32> {
        std::mem::replace(self, Self(index.map_or(0, |index| index + 1))).get()
    }
}

/// The index of a model's record for each link that it has used. It is in pages, so that the parts of a machine
/// that a job leaves alone take no memory.
#[derive(Default)]
pub(super) struct ByLink(Table<Option<Box<[MaybeIndex; Self::PAGE as usize]>>>);

impl ByLink {
    const PAGE: u32 = 256;

    #[inline]
    pub(super) fn get(&self, link: LinkId) -> Option<u32> {
        self.0.0.get((link.0 / Self::PAGE) as usize)?.as_ref()?[(link.0 % Self::PAGE) as usize].get()
    }

    pub(super) fn insert(&mut self, link: LinkId, index: u32) {
        let page = self.0.reach(link.0 / Self::PAGE).get_or_insert_with(|| Box::new([MaybeIndex(0); _]));
        page[(link.0 % Self::PAGE) as usize].replace(Some(index));
    }
}

/// A vector that is indexed by `u32`, which keeps the references between a model's records small.
pub(super) struct Table<T>(Vec<T>);

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Table<T> {
    /// Appends `record`, and returns its index.
    pub(super) fn add(&mut self, record: T) -> u32 {
        self.0.push(record);
        (self.0.len() - 1) as u32
    }

    /// The record at `index`, for which the table grows if it must.
    #[inline]
    pub(super) fn reach(&mut self, index: u32) -> &mut T
    where
        T: Default,
    {
        if self.0.len() <= index as usize {
            self.0.resize_with(index as usize + 1, T::default);
        }
        &mut self[index]
    }

    /// Makes room for `records` in all. It takes no memory until it is used, and spares copies into fresh pages.
    pub(super) fn reserve(&mut self, records: usize) {
        self.0.reserve(records.saturating_sub(self.0.len()));
    }

    #[inline]
    pub(super) fn get(&self, index: u32) -> Option<&T> {
        self.0.get(index as usize)
    }

    /// Starts to load a record that a loop will come to in [`PREFETCH_DISTANCE`] steps.
    #[inline(always)]
    pub(super) fn prefetch(&self, index: u32) {
        cache::prefetch_in(&self.0, index as usize);
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn indices(&self) -> std::ops::Range<u32> {
        0..self.0.len() as u32
    }

    pub(super) fn iter(&self) -> std::slice::Iter<'_, T> {
        self.0.iter()
    }
}

impl<T> Index<u32> for Table<T> {
    type Output = T;

    #[inline]
    fn index(&self, index: u32) -> &T {
        &self.0[index as usize]
    }
}

impl<T> IndexMut<u32> for Table<T> {
    #[inline]
    fn index_mut(&mut self, index: u32) -> &mut T {
        &mut self.0[index as usize]
    }
}

/// A table whose records are used again as they were left, so that they keep their allocations.
#[derive(Default)]
pub(super) struct Pool<T> {
    records: Table<T>,
    free: Vec<u32>,
}

impl<T: Default> Pool<T> {
    /// The index of a record that nobody uses.
    #[inline]
    pub(super) fn take(&mut self) -> u32 {
        self.free.pop().unwrap_or_else(|| self.records.add(T::default()))
    }

    #[inline]
    pub(super) fn give_back(&mut self, index: u32) {
        self.free.push(index);
    }
}

impl<T> Deref for Pool<T> {
    type Target = Table<T>;

    #[inline]
    fn deref(&self) -> &Table<T> {
        &self.records
    }
}

impl<T> DerefMut for Pool<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Table<T> {
        &mut self.records
    }
}
