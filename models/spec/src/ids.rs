//! Defines the numbers of ranks and nodes, and tables that are indexed by them.

use std::{
    fmt,
    marker::PhantomData,
    ops::{Index, IndexMut, Range},
};

use serde::{Deserialize, Serialize};

/// A rank of `MPI_COMM_WORLD`.
///
/// A position within any other communicator is a plain `u32`, which algorithms calculate with. The two are
/// easily confused, and only a communicator converts between them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Rank(pub u32);

impl fmt::Display for Rank {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A node that holds ranks of the job, counted from 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Node(pub u32);

impl From<Rank> for u32 {
    #[inline(always)]
    fn from(rank: Rank) -> Self {
        rank.0
    }
}

impl From<Node> for u32 {
    #[inline(always)]
    fn from(node: Node) -> Self {
        node.0
    }
}

/// A value for each rank, or each node, of a range.
pub struct Table<Id, T> {
    first: u32,
    values: Vec<T>,
    id: PhantomData<Id>,
}

impl<Id, T> Table<Id, T> {
    /// Has the `value` of each of the `ids`.
    pub fn new(ids: Range<u32>, value: impl FnMut(u32) -> T) -> Self {
        Self { first: ids.start, values: ids.map(value).collect(), id: PhantomData }
    }
}

impl<T> Table<Rank, T> {
    /// The rank whose value has this place, if any, and that value.
    #[inline(always)]
    pub fn at_mut(&mut self, place: u32) -> Option<(Rank, &mut T)> {
        Some((Rank(self.first.wrapping_add(place)), self.values.get_mut(place as usize)?))
    }
}

impl<Id: Into<u32>, T> Table<Id, T> {
    /// The value of `id`, if that lies in the range.
    #[inline(always)]
    pub fn get(&self, id: Id) -> Option<&T> {
        self.values.get(id.into().wrapping_sub(self.first) as usize)
    }

    /// Starts to load the value of `id`, which need not lie in the range.
    #[inline(always)]
    pub fn prefetch(&self, id: Id) {
        collsim_sim_core::cache::prefetch_in(&self.values, id.into().wrapping_sub(self.first) as usize);
    }
}

/// A panic without arguments, which the compiler would else prepare on the usual path.
#[cold]
#[inline(never)]
fn out_of_range() -> ! {
    panic!("an id lies outside its table's range")
}

impl<Id: Into<u32>, T> Index<Id> for Table<Id, T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, id: Id) -> &T {
        self.get(id).unwrap_or_else(|| out_of_range())
    }
}

impl<Id: Into<u32>, T> IndexMut<Id> for Table<Id, T> {
    #[inline(always)]
    fn index_mut(&mut self, id: Id) -> &mut T {
        self.values.get_mut(id.into().wrapping_sub(self.first) as usize).unwrap_or_else(|| out_of_range())
    }
}
