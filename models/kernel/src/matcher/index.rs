//! Finds a match in a long queue without a search, which keeps matching from going quadratic.

use std::collections::VecDeque;

use collsim_sim_core::{Lookup, random::mix};
use collsim_spec::Rank;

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
    /// The number of the next newer one in its bucket. The newest has that of the oldest here.
    next: u32,
}

/// The entries of one queue, by age and in a hash table whose buckets are rings.
pub(super) struct Index {
    /// The first and the last have not been taken.
    entries: VecDeque<Entry>,
    /// The number of the first. An entry keeps its number while older ones go.
    first: u32,
    len: usize,
    /// The number of the newest entry in each bucket, or `GONE`. There is a power of two of them.
    newest: Vec<u32>,
    /// How many entries each source has, if that is counted.
    of_source: Option<Lookup<Rank, u32>>,
    has_wildcards: bool,
}

impl Index {
    pub(super) fn new(room: usize, counts_sources: bool) -> Self {
        Self {
            entries: VecDeque::with_capacity(room),
            first: 0,
            len: 0,
            newest: vec![GONE; room.next_power_of_two()],
            of_source: counts_sources.then(Lookup::default),
            has_wildcards: false,
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Neighbouring sources mostly come one after the other, so they get neighbouring buckets.
    #[inline]
    fn bucket(&self, Envelope { source: Rank(source), context, tag }: Envelope) -> usize {
        let rest = u64::from(source / 64) << 32 ^ u64::from(context) << 20 ^ u64::from(tag.cast_unsigned());
        (mix(rest) as usize).wrapping_add(source as usize) & (self.newest.len() - 1)
    }

    #[inline]
    fn entry(&self, number: u32) -> &Entry {
        &self.entries[(number - self.first) as usize]
    }

    #[inline]
    fn entry_mut(&mut self, number: u32) -> &mut Entry {
        &mut self.entries[(number - self.first) as usize]
    }

    pub(super) fn push(&mut self, envelope: Envelope, id: u32) {
        self.close_up_if_sparse();
        if self.len == self.newest.len() || self.first > u32::MAX / 2 {
            self.rehash();
        }
        let number = self.first + self.entries.len() as u32;
        self.entries.push_back(Entry { envelope, id, next: number });
        self.link(number, envelope);
        if let Some(counts) = &mut self.of_source {
            *counts.entry(envelope.source).or_default() += 1;
        }
        self.len += 1;
        self.has_wildcards |= envelope.has_wildcard();
    }

    /// Makes an entry that is a ring of its own the newest of its bucket.
    #[inline]
    fn link(&mut self, number: u32, envelope: Envelope) {
        let bucket = self.bucket(envelope);
        let before = std::mem::replace(&mut self.newest[bucket], number);
        if before != GONE {
            self.entry_mut(number).next = std::mem::replace(&mut self.entry_mut(before).next, number);
        }
    }

    /// Numbers the entries from 0, and makes room for more.
    #[cold]
    fn rehash(&mut self) {
        (self.first, self.newest) = (0, vec![GONE; (2 * self.len).next_power_of_two()]);
        for number in 0..self.entries.len() as u32 {
            let Entry { envelope, id, .. } = *self.entry(number);
            if id != GONE {
                self.entry_mut(number).next = number;
                self.link(number, envelope);
            }
        }
    }

    /// An old entry that stays would else keep the places of all that have come and gone since.
    #[inline]
    fn close_up_if_sparse(&mut self) {
        if self.entries.len() > 4 * self.len {
            self.entries.retain(|entry| entry.id != GONE);
            self.rehash();
        }
    }

    /// Oldest first.
    pub(super) fn iter(&self) -> impl Iterator<Item = (Envelope, u32)> {
        self.entries.iter().filter(|entry| entry.id != GONE).map(|entry| (entry.envelope, entry.id))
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
            (_, envelope) = forms.into_iter().filter_map(|form| Some((self.number_of(form)?, form))).min()?;
        }
        let places = self.entries.len();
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

    /// The numbers of the oldest entry with `envelope`, and of the one before it in the ring of their `bucket`.
    #[inline]
    fn find(&self, bucket: usize, envelope: Envelope) -> Option<(u32, u32)> {
        let newest = Some(self.newest[bucket]).filter(|&newest| newest != GONE)?;
        let (mut number, mut before) = (self.entry(newest).next, newest);
        while self.entry(number).envelope != envelope {
            if number == newest {
                return None;
            }
            (number, before) = (self.entry(number).next, number);
        }
        Some((number, before))
    }

    fn number_of(&self, envelope: Envelope) -> Option<u32> {
        self.find(self.bucket(envelope), envelope).map(|(number, _)| number)
    }

    /// The id of the oldest entry with `envelope`.
    pub(super) fn oldest_with(&self, envelope: Envelope) -> Option<u32> {
        self.number_of(envelope).map(|number| self.entry(number).id)
    }

    /// Takes out the oldest entry with `envelope`, and gives its place and its id.
    fn remove_oldest(&mut self, envelope: Envelope) -> Option<(usize, u32)> {
        let bucket = self.bucket(envelope);
        let (number, before) = self.find(bucket, envelope)?;
        self.entry_mut(before).next = self.entry(number).next;
        if self.newest[bucket] == number {
            self.newest[bucket] = if before == number { GONE } else { before };
        }
        let found = ((number - self.first) as usize, std::mem::replace(&mut self.entry_mut(number).id, GONE));
        while self.entries.pop_front_if(|entry| entry.id == GONE).is_some() {
            self.first += 1;
        }
        while self.entries.pop_back_if(|entry| entry.id == GONE).is_some() {}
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
            assert!(index.entries.len() < 16);
        }
        assert!(index.iter().eq([(from(0), 0), (from(999), 999)]));
    }
}
