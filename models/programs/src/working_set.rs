//! Follows the buffers of a rank's messages by their addresses, to tell how much of them its cache still holds.

use std::{
    cell::RefCell,
    collections::{BTreeMap, VecDeque},
    rc::Rc,
};

use collsim_mpi::{Comm, MessageBuffer, Span, front_end::Reuse};
use collsim_sim_core::Bytes;

/// So many earlier buffers are remembered. Together they outgrow a rank's share of any cache, unless they are tiny.
const MOST_BUFFERS: usize = 1024;
/// Smaller buffers take no room in the cache that is worth a search.
const SMALLEST: Bytes = Bytes::kib(1);

/// Memory of the program, as if its bytes lay end to end.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Region {
    pub address: u64,
    pub len: Bytes,
}

impl Region {
    fn end(self) -> u64 {
        self.address.saturating_add(self.len.0)
    }

    fn overlaps(self, other: Self) -> bool {
        self.address < other.end() && other.address < self.end()
    }

    fn covers(self, other: Self) -> bool {
        self.address <= other.address && other.end() <= self.end()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    Write,
}

/// The buffers in the order of their last use, the latest first, each with whether a call has written to it.
#[derive(Default)]
struct History(VecDeque<(Region, bool)>);

impl History {
    /// Notes a use. A buffer that is not remembered lies further back than all that are.
    fn touch(&mut self, region: Region, access: Access) -> Reuse {
        if region.len < SMALLEST {
            return Reuse::default();
        }
        let last = self.0.iter().position(|(earlier, _)| earlier.overlaps(region));
        let since: Bytes = self.0.iter().take(last.unwrap_or(usize::MAX)).map(|(other, _)| other.len).sum();
        let forwards = access == Access::Read && last.is_some_and(|last| self.0[last].1);
        self.0.retain(|&(earlier, _)| !region.covers(earlier));
        self.0.push_front((region, forwards || access == Access::Write));
        self.0.truncate(MOST_BUFFERS);
        Reuse { distance: since + region.len, forwards }
    }
}

struct Open {
    world: Comm,
    history: History,
    /// Each buffer counts once in the rank's memory, however many messages use it.
    buffers: BTreeMap<Region, (u32, MessageBuffer)>,
    /// How many uses have each distance.
    distances: BTreeMap<Bytes, u32>,
    forwarding: u32,
}

impl Open {
    fn tell(&self) {
        let distance = self.distances.last_key_value().map_or(Bytes::ZERO, |(&distance, _)| distance);
        self.world.set_reuse(Reuse { distance, forwards: self.forwarding > 0 });
    }
}

pub(crate) struct WorkingSet(Rc<RefCell<Open>>);

impl WorkingSet {
    pub(crate) fn new(world: &Comm) -> Self {
        let (history, buffers, distances, forwarding) = Default::default();
        Self(Rc::new(RefCell::new(Open { world: world.clone(), history, buffers, distances, forwarding })))
    }

    pub(crate) fn open(&self, region: Region, access: Access) -> InUse {
        let open = &mut *self.0.borrow_mut();
        let reuse = open.history.touch(region, access);
        open.buffers.entry(region).or_insert_with(|| (0, open.world.message_buffer(region.len))).0 += 1;
        *open.distances.entry(reuse.distance).or_default() += 1;
        open.forwarding += u32::from(reuse.forwards);
        open.tell();
        InUse { open: self.0.clone(), region, reuse }
    }

    /// Takes the time of `MPI_Reduce_local`.
    pub(crate) async fn reduce(&self, from: Region, into: Region) {
        let _operands = (self.open(from, Access::Read), self.open(into, Access::Write));
        let world = self.0.borrow().world.clone();
        world.reduce(Span::untracked(from.len), Span::untracked(into.len)).await;
    }
}

/// The use of a buffer, which lasts until this is dropped.
pub(crate) struct InUse {
    open: Rc<RefCell<Open>>,
    region: Region,
    reuse: Reuse,
}

impl Drop for InUse {
    fn drop(&mut self) {
        let open = &mut *self.open.borrow_mut();
        count_down(&mut open.buffers, self.region, |(uses, _)| uses);
        count_down(&mut open.distances, self.reuse.distance, |uses| uses);
        open.forwarding -= u32::from(self.reuse.forwards);
        open.tell();
    }
}

/// Takes one from the `uses` of an entry, which goes with the last.
fn count_down<K: Ord, V>(entries: &mut BTreeMap<K, V>, key: K, uses: impl Fn(&mut V) -> &mut u32) {
    let uses = uses(entries.get_mut(&key).expect("the use was counted"));
    *uses -= 1;
    if *uses == 0 {
        entries.remove(&key);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_distance_of_a_buffer_is_what_was_used_since() {
        let mut history = History::default();
        let mut touch = |first: u64, blocks: u64, access| {
            let reuse = history.touch(Region { address: first << 12, len: Bytes(blocks << 12) }, access);
            (reuse.distance.0 >> 12, reuse.forwards)
        };
        let round = [0, 1, 2, 0, 1, 2].map(|block| touch(block, 1, Access::Write).0);
        assert_eq!(round, [1, 2, 3, 3, 3, 3]);
        assert_eq!([2, 2, 7].map(|block| touch(block, 1, Access::Read)), [(1, true), (1, true), (4, false)]);
        // A small message in the buffer of a large one stays in the cache.
        assert_eq!([100, 1, 1].map(|blocks| touch(10, blocks, Access::Read).0), [104, 1, 1]);
    }
}
