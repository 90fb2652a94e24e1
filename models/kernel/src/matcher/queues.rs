//! The queues of posted receives and of unexpected messages.

use collsim_sim_core::Lookup;
use collsim_spec::Rank;

use super::index::{Found, Index};
use crate::{
    fifo::{Fifo, Pool},
    message::Envelope,
};

/// A search that gets this far moves the queue into an index.
const LONGEST_SEARCH: usize = 12;

/// One rank's queue, oldest first.
#[derive(Clone, Copy, Debug)]
pub struct Queue {
    /// Most queues never hold more than this entry, which is older than all others.
    first: (Envelope, u32),
    has_first: bool,
    /// Its newest entries. The older ones are in an index if `indexed`.
    recent: Fifo,
    indexed: bool,
}

impl Queue {
    pub const EMPTY: Self = Self {
        first: (Envelope { source: Rank(0), context: 0, tag: 0 }, 0),
        has_first: false,
        recent: Fifo::EMPTY,
        indexed: false,
    };

    #[inline(always)]
    fn is_empty(&self) -> bool {
        !(self.has_first | self.indexed) && self.recent.is_empty()
    }

    #[inline(always)]
    fn has_others(&self) -> bool {
        self.indexed || !self.recent.is_empty()
    }
}

/// The storage of one kind of queue for all ranks.
pub struct Queues {
    pool: Pool<(Envelope, u32)>,
    indexes: Lookup<Rank, Index>,
    counts_sources: bool,
}

impl Queues {
    pub fn new(counts_sources: bool) -> Self {
        Self { pool: Pool::default(), indexes: Lookup::default(), counts_sources }
    }

    #[inline(always)]
    pub fn push(&mut self, queue: &mut Queue, envelope: Envelope, id: u32) {
        if queue.is_empty() {
            (queue.first, queue.has_first) = ((envelope, id), true);
        } else {
            self.pool.push(&mut queue.recent, (envelope, id));
        }
    }

    /// Removes the oldest entry of `owner`'s queue that fits.
    #[inline(always)]
    pub fn take(&mut self, owner: Rank, queue: &mut Queue, wanted: Envelope) -> Option<Found> {
        if queue.has_first && queue.first.0.fits(wanted) {
            queue.has_first = false;
            return Some(Found { id: queue.first.1, passed: 0, passed_of_source: 0 });
        }
        if !queue.has_others() {
            return None;
        }
        let found = self.search_others(owner, queue, wanted)?;
        Some(Found { passed: found.passed + usize::from(queue.has_first), ..found })
    }

    #[inline(never)]
    fn search_others(&mut self, owner: Rank, queue: &mut Queue, wanted: Envelope) -> Option<Found> {
        if !queue.indexed {
            let ends_search = |&(passed, (entry, _)): &(usize, (Envelope, u32))| {
                entry.fits(wanted) || passed == LONGEST_SEARCH
            };
            let (passed, _) = self.pool.iter(queue.recent).enumerate().find(ends_search)?;
            if passed < LONGEST_SEARCH {
                return Some(Found {
                    id: self.pool.remove(&mut queue.recent, passed).1,
                    passed,
                    passed_of_source: 0,
                });
            }
        }
        let new = || Index::new(self.pool.iter(queue.recent).count(), self.counts_sources);
        let index = self.indexes.entry(owner).or_insert_with(new);
        while !queue.recent.is_empty() {
            let (envelope, id) = self.pool.pop(&mut queue.recent);
            index.push(envelope, id);
        }
        if !queue.indexed {
            self.pool.shrink_if_unused();
        }
        let found = index.take(wanted);
        queue.indexed = !index.is_empty();
        if !queue.indexed {
            self.indexes.remove(&owner);
        }
        found
    }

    /// The id of an entry that [`Self::take`] may well find.
    #[inline(always)]
    pub(super) fn guess(&self, owner: Rank, queue: &Queue, wanted: Envelope) -> Option<u32> {
        if queue.indexed {
            return self.indexes.get(&owner)?.oldest_with(wanted);
        }
        queue.has_first.then_some(queue.first.1)
    }

    /// The entries of `owner`'s queue, oldest first.
    pub fn iter(&self, owner: Rank, queue: Queue) -> impl Iterator<Item = (Envelope, u32)> {
        let index = queue.indexed.then(|| self.indexes.get(&owner)).flatten();
        let indexed = index.into_iter().flat_map(Index::iter);
        queue.has_first.then_some(queue.first).into_iter().chain(indexed).chain(self.pool.iter(queue.recent))
    }
}

#[cfg(test)]
mod tests {
    use collsim_sim_core::random::Stream;

    use super::*;

    #[test]
    fn a_queue_matches_as_a_linear_search_does() {
        let draws = Stream::new(1, "matching");
        for stores_receives in [true, false] {
            let (mut queues, mut queue, mut plain) = (Queues::new(true), Queue::EMPTY, Vec::new());
            for step in 0..20_000 {
                // The queue swells and drains in turn, so that it enters and leaves the index.
                let pushes = draws.chance(if step / 500 % 2 == 0 { 0.6 } else { 0.05 }, step, 0);
                let wild = |which| pushes == stores_receives && draws.chance(0.2, step, which);
                let source =
                    if wild(1) { Envelope::ANY_SOURCE } else { Rank(draws.below(4, step, 2) as u32) };
                let tag = if wild(3) { Envelope::ANY_TAG } else { draws.below(3, step, 4) as i32 };
                let envelope = Envelope { source, context: draws.below(2, step, 5) as u32, tag };
                if pushes {
                    queues.push(&mut queue, envelope, step as u32);
                    plain.push((envelope, step as u32));
                } else {
                    let expected =
                        plain.iter().position(|entry| entry.0.fits(envelope)).map(|at| plain.remove(at).1);
                    assert_eq!(queues.take(Rank(0), &mut queue, envelope).map(|found| found.id), expected);
                }
            }
            assert!(queues.iter(Rank(0), queue).eq(plain));
        }
    }
}
