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

/// The buffers in the order of their last use, the latest first, each with whether a call has written to it.
#[derive(Default)]
struct History(VecDeque<(Region, bool)>);

impl History {
    /// The bytes that were used since `region` last was, and whether it was written. One that is not remembered lies further
    /// back than all that are.
    fn look_up(&self, region: Region) -> (Bytes, bool) {
        let mut distance = Bytes::ZERO;
        for &(earlier, is_written) in self.0.iter().take_while(|_| region.len >= SMALLEST) {
            if earlier.overlaps(region) {
                return (distance, is_written);
            }
            distance += earlier.len;
        }
        (distance, false)
    }

    fn note(&mut self, region: Region, is_written: bool) {
        if region.len >= SMALLEST {
            self.0.retain(|&(earlier, _)| !region.covers(earlier));
            self.0.push_front((region, is_written));
            self.0.truncate(MOST_BUFFERS);
        }
    }
}

struct State {
    world: Comm,
    history: History,
    /// Each open buffer counts once in the rank's memory, however many uses it has.
    buffers: BTreeMap<Region, (u32, MessageBuffer)>,
    open: Bytes,
    /// The longest distance among the uses that began together. A receive that stays open for long then stops counting.
    distance: Bytes,
    /// Whether a use has ended since the last began.
    has_ended_one: bool,
    forwarding: u32,
}

impl State {
    fn tell(&self) {
        self.world.set_reuse(Reuse {
            open: self.open,
            distance: self.distance,
            forwards: self.forwarding > 0,
            receives: 0,
        });
    }
}

pub(crate) struct WorkingSet(Rc<RefCell<State>>);

impl WorkingSet {
    pub(crate) fn new(world: &Comm) -> Self {
        let (history, buffers, open, distance, has_ended_one, forwarding) = Default::default();
        let state =
            State { world: world.clone(), history, buffers, open, distance, has_ended_one, forwarding };
        Self(Rc::new(RefCell::new(state)))
    }

    /// Begins to send `region`, or to copy from it.
    pub(crate) fn read(&self, region: Region) -> InUse {
        let (distance, is_written) = self.0.borrow().history.look_up(region);
        self.0.borrow_mut().history.note(region, is_written);
        self.open(region, distance, is_written)
    }

    /// Begins to receive into `region`. Only [`InUse::written`] tells how much of it is used.
    pub(crate) fn write(&self, region: Region) -> InUse {
        let (distance, _) = self.0.borrow().history.look_up(region);
        self.open(region, distance, false)
    }

    /// Takes the time of `MPI_Reduce_local`.
    pub(crate) async fn reduce(&self, from: Region, into: Region) {
        let (_operand, result) = (self.read(from), self.write(into));
        let world = self.0.borrow().world.clone();
        world.reduce(Span::untracked(from.len), Span::untracked(into.len)).await;
        result.written(into.len);
    }

    fn open(&self, region: Region, distance: Bytes, forwards: bool) -> InUse {
        let state = &mut *self.0.borrow_mut();
        let hold = || {
            state.open += region.len;
            (0, state.world.message_buffer(region.len))
        };
        state.buffers.entry(region).or_insert_with(hold).0 += 1;
        state.distance =
            if std::mem::take(&mut state.has_ended_one) { distance } else { distance.max(state.distance) };
        state.forwarding += u32::from(forwards);
        state.tell();
        InUse { state: self.0.clone(), region, forwards }
    }
}

/// The use of a buffer, which lasts until this is dropped.
pub(crate) struct InUse {
    state: Rc<RefCell<State>>,
    region: Region,
    forwards: bool,
}

impl InUse {
    /// Notes that the first `bytes` of the buffer have been written.
    pub(crate) fn written(&self, bytes: Bytes) {
        self.state.borrow_mut().history.note(Region { len: bytes.min(self.region.len), ..self.region }, true);
    }
}

impl Drop for InUse {
    fn drop(&mut self) {
        let state = &mut *self.state.borrow_mut();
        let (uses, _) = state.buffers.get_mut(&self.region).expect("the use was counted");
        *uses -= 1;
        if *uses == 0 {
            state.buffers.remove(&self.region);
            state.open = state.open.saturating_sub(self.region.len);
        }
        state.has_ended_one = true;
        state.forwarding -= u32::from(self.forwards);
        state.tell();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_distance_of_a_buffer_is_what_was_used_since() {
        let mut history = History::default();
        let mut touch = |first: u64, pages: u64| {
            let region = Region { address: first << 12, len: Bytes(pages << 12) };
            let (distance, _) = history.look_up(region);
            history.note(region, false);
            distance.0 >> 12
        };
        assert_eq!([0, 1, 2, 0, 1, 2, 2, 7].map(|page| touch(page, 1)), [0, 1, 2, 2, 2, 2, 0, 3]);
        // A small message in the buffer of a large one stays in the cache.
        assert_eq!([100, 1, 1].map(|pages| touch(10, pages)), [4, 0, 0]);
        assert_eq!(touch(7, 1), 101);
    }
}
