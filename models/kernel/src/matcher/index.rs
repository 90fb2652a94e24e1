//! Finds a match in a long queue without a search, which keeps matching from going quadratic.

use std::{collections::VecDeque, hash::BuildHasher};

use collsim_sim_core::Lookup;
use collsim_spec::Rank;
use foldhash::fast::FixedState;
use hashbrown::HashTable;

use crate::message::Envelope;

/// In place of the id of an entry that has been taken.
const GONE: u32 = u32::MAX;

/// The entry that a search found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Found {
    pub id: u32,
    /// The older entries.
    pub passed: usize,
    /// Those of them that have its source, if the queue is long and counts its sources.
    pub passed_of_source: usize,
}

#[derive(Clone, Copy)]
struct Entry {
    envelope: Envelope,
    id: u32,
    /// The number of the next newer one with the same envelope. The newest has that of the oldest here.
    next_alike: u32,
}

/// Entries by age, each under a number that stays while older ones go. The first and the last have not been taken.
struct Entries {
    all: VecDeque<Entry>,
    /// The number of the first. Numbers wrap.
    first: u32,
}

impl Entries {
    fn place(&self, number: u32) -> usize {
        number.wrapping_sub(self.first) as usize
    }

    fn get(&self, number: u32) -> &Entry {
        &self.all[self.place(number)]
    }

    fn get_mut(&mut self, number: u32) -> &mut Entry {
        let place = self.place(number);
        &mut self.all[place]
    }
}

/// The entries of one queue, by age and in a ring for each envelope.
pub(super) struct Index {
    entries: Entries,
    len: usize,
    /// The number of the newest entry with each envelope.
    newest_alike: HashTable<u32>,
    /// How many entries each source has, if that is counted.
    of_source: Option<Lookup<Rank, u32>>,
    has_wildcards: bool,
}

fn hash(envelope: Envelope) -> u64 {
    FixedState::default().hash_one(envelope)
}

impl Index {
    pub(super) fn new(room: usize, counts_sources: bool) -> Self {
        Self {
            entries: Entries { all: VecDeque::with_capacity(room), first: 0 },
            len: 0,
            newest_alike: HashTable::with_capacity(room),
            of_source: counts_sources.then(Lookup::default),
            has_wildcards: false,
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub(super) fn push(&mut self, envelope: Envelope, id: u32) {
        self.close_up_if_sparse();
        let entries = &mut self.entries;
        let number = entries.first.wrapping_add(entries.all.len() as u32);
        let envelope_of = |number: &u32| entries.get(*number).envelope;
        let alike = self.newest_alike.entry(
            hash(envelope),
            |number| envelope_of(number) == envelope,
            |number| hash(envelope_of(number)),
        );
        let before = std::mem::replace(alike.or_insert(number).into_mut(), number);
        entries.all.push_back(Entry { envelope, id, next_alike: number });
        let oldest = std::mem::replace(&mut entries.get_mut(before).next_alike, number);
        entries.get_mut(number).next_alike = oldest;
        if let Some(counts) = &mut self.of_source {
            *counts.entry(envelope.source).or_default() += 1;
        }
        self.len += 1;
        self.has_wildcards |= envelope.has_wildcard();
    }

    /// An old entry that stays would else keep the places of all that have come and gone since.
    fn close_up_if_sparse(&mut self) {
        if self.entries.all.len() > 4 * self.len {
            let mut dense = Self::new(self.len, self.of_source.is_some());
            self.iter().for_each(|(envelope, id)| dense.push(envelope, id));
            *self = dense;
        }
    }

    /// Oldest first.
    pub(super) fn iter(&self) -> impl Iterator<Item = (Envelope, u32)> {
        self.entries.all.iter().filter(|entry| entry.id != GONE).map(|entry| (entry.envelope, entry.id))
    }

    /// Removes the oldest entry that fits.
    pub(super) fn take(&mut self, wanted: Envelope) -> Option<Found> {
        let (mut envelope, mut counted) = (wanted, None);
        if wanted.has_wildcard() {
            self.close_up_if_sparse();
            let (passed, entry) = self.iter().enumerate().find(|(_, entry)| entry.0.fits(wanted))?;
            (envelope, counted) = (entry.0, Some(passed));
        } else if self.has_wildcards {
            let any_source = Envelope { source: Envelope::ANY_SOURCE, ..wanted };
            let any_tag = |envelope| Envelope { tag: Envelope::ANY_TAG, ..envelope };
            let forms = [wanted, any_source, any_tag(wanted), any_tag(any_source)];
            (_, envelope) = forms.into_iter().filter_map(|form| Some((self.place_of(form)?, form))).min()?;
        }
        let places = self.entries.all.len();
        let (place, id) = self.remove_oldest(envelope)?;
        // As if those that have gone were spread evenly. To count would be the very search that the index saves.
        let passed = counted.unwrap_or(place * self.len / (places - 1).max(1));
        let of_source = self.of_source.as_mut().and_then(|counts| counts.get_mut(&envelope.source));
        let passed_of_source = of_source.map_or(0, |count| {
            *count -= 1;
            passed * *count as usize / self.len.max(1)
        });
        Some(Found { id, passed, passed_of_source })
    }

    /// Where the oldest entry with `envelope` is.
    fn place_of(&self, envelope: Envelope) -> Option<usize> {
        let is_alike = |number: &u32| self.entries.get(*number).envelope == envelope;
        let newest = *self.newest_alike.find(hash(envelope), is_alike)?;
        Some(self.entries.place(self.entries.get(newest).next_alike))
    }

    /// Takes out the oldest entry with `envelope`, and gives its place and its id.
    fn remove_oldest(&mut self, envelope: Envelope) -> Option<(usize, u32)> {
        let entries = &mut self.entries;
        let is_alike = |number: &u32| entries.get(*number).envelope == envelope;
        let alike = self.newest_alike.find_entry(hash(envelope), is_alike).ok()?;
        let newest = *alike.get();
        let oldest = entries.get(newest).next_alike;
        if oldest == newest {
            alike.remove();
        } else {
            entries.get_mut(newest).next_alike = entries.get(oldest).next_alike;
        }
        let found = (entries.place(oldest), std::mem::replace(&mut entries.get_mut(oldest).id, GONE));
        while entries.all.pop_front_if(|entry| entry.id == GONE).is_some() {
            entries.first = entries.first.wrapping_add(1);
        }
        while entries.all.pop_back_if(|entry| entry.id == GONE).is_some() {}
        self.len -= 1;
        Some(found)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_that_stays_does_not_keep_the_places_of_those_that_pass_it() {
        let from = |source| Envelope { source: Rank(source), context: 0, tag: 0 };
        let mut index = Index::new(0, false);
        index.push(from(0), 0);
        index.push(from(1), 1);
        for id in 2..1000 {
            index.push(from(id), id);
            assert_eq!(index.take(from(id - 1)).map(|found| found.id), Some(id - 1));
            assert!(index.entries.all.len() < 16);
        }
        assert!(index.iter().eq([(from(0), 0), (from(999), 999)]));
    }
}
