//! Finds a match in a long queue without a search, which keeps matching from going quadratic.

use std::collections::hash_map;

use collsim_sim_core::{Lookup, Slab};
use collsim_spec::Rank;

use crate::message::Envelope;

const END: u32 = u32::MAX;

/// The entry that a search found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Found {
    pub id: u32,
    /// The older entries.
    pub passed: usize,
    /// Those of them that have its source. In a short queue they are not counted.
    pub passed_of_source: usize,
}

struct Entry {
    envelope: Envelope,
    id: u32,
    /// Counts the entries as they came. It wraps.
    age: u32,
    older: u32,
    newer: u32,
    /// The next newer one with the same envelope. The newest has the oldest here.
    next_alike: u32,
}

/// The entries of one queue, in a list by age and in a ring for each envelope.
pub(super) struct Index {
    entries: Slab<Entry>,
    oldest: u32,
    newest: u32,
    pushed: u32,
    newest_alike: Lookup<Envelope, u32>,
    /// The number of entries from each source.
    of_source: Lookup<Rank, u32>,
    has_wildcards: bool,
}

impl Default for Index {
    fn default() -> Self {
        let (entries, newest_alike, of_source) = Default::default();
        Self { entries, oldest: END, newest: END, pushed: 0, newest_alike, of_source, has_wildcards: false }
    }
}

impl Index {
    pub(super) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub(super) fn push(&mut self, envelope: Envelope, id: u32) {
        self.pushed = self.pushed.wrapping_add(1);
        let age = self.pushed;
        let place =
            self.entries.insert(Entry { envelope, id, age, older: self.newest, newer: END, next_alike: END });
        *self.entries.get_mut(self.newest).map_or(&mut self.oldest, |older| &mut older.newer) = place;
        self.newest = place;
        self.entries[place].next_alike = match self.newest_alike.insert(envelope, place) {
            Some(alike) => std::mem::replace(&mut self.entries[alike].next_alike, place),
            None => place,
        };
        *self.of_source.entry(envelope.source).or_default() += 1;
        self.has_wildcards |= envelope.has_wildcard();
    }

    /// Oldest first.
    pub(super) fn iter(&self) -> impl Iterator<Item = (Envelope, u32)> {
        std::iter::successors(self.entries.get(self.oldest), |entry| self.entries.get(entry.newer))
            .map(|entry| (entry.envelope, entry.id))
    }

    /// Removes the oldest entry that fits.
    pub(super) fn take(&mut self, wanted: Envelope) -> Option<Found> {
        let (envelope, passed) = if wanted.has_wildcard() {
            self.iter()
                .zip(0..)
                .find(|(entry, _)| entry.0.fits(wanted))
                .map(|(entry, passed)| (entry.0, passed))?
        } else {
            let any_source = Envelope { source: Envelope::ANY_SOURCE, ..wanted };
            let any_tag = |envelope| Envelope { tag: Envelope::ANY_TAG, ..envelope };
            let forms = [wanted, any_source, any_tag(wanted), any_tag(any_source)];
            let oldest = |form| Some(&self.entries[self.entries[*self.newest_alike.get(form)?].next_alike]);
            let fitting = forms[..if self.has_wildcards { 4 } else { 1 }].iter().filter_map(oldest);
            fitting
                .min_by_key(|entry| self.younger_by(entry))
                .map(|entry| (entry.envelope, self.place_of(entry)))?
        };
        let id = self.remove_oldest(envelope);
        let of_source = self.of_source.entry(envelope.source).or_default();
        *of_source -= 1;
        Some(Found { id, passed, passed_of_source: passed * *of_source as usize / self.entries.len().max(1) })
    }

    /// How many came between the oldest entry and this one.
    fn younger_by(&self, entry: &Entry) -> usize {
        entry.age.wrapping_sub(self.entries[self.oldest].age) as usize
    }

    /// How many entries are older, if those that have gone were spread evenly. To count them would be the very search
    /// that the index saves.
    fn place_of(&self, entry: &Entry) -> usize {
        self.younger_by(entry) * (self.entries.len() - 1) / self.younger_by(&self.entries[self.newest]).max(1)
    }

    /// Takes out the oldest entry with `envelope`, and gives its id.
    fn remove_oldest(&mut self, envelope: Envelope) -> u32 {
        let hash_map::Entry::Occupied(alike) = self.newest_alike.entry(envelope) else {
            unreachable!("the entry was just found")
        };
        let place = self.entries[*alike.get()].next_alike;
        let Entry { id, older, newer, next_alike, .. } = self.entries.remove(place);
        if next_alike == place {
            alike.remove();
        } else {
            self.entries[*alike.get()].next_alike = next_alike;
        }
        *self.entries.get_mut(older).map_or(&mut self.oldest, |older| &mut older.newer) = newer;
        *self.entries.get_mut(newer).map_or(&mut self.newest, |newer| &mut newer.older) = older;
        id
    }
}
