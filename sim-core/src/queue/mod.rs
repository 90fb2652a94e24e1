//! Orders the events of a run, and hands them out one lookahead round at a time.

use std::collections::{BTreeMap, BinaryHeap};

use self::{
    entry::Entry,
    epochs::{EPOCH, Epochs},
};
use crate::Time;

mod entry;
mod epochs;
mod sorting;
#[cfg(test)]
mod tests;

/// The place of an event in the order of a run. No global counter takes part, so the order is the same
/// however the owners are spread over threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct EventKey {
    /// When it happens.
    pub time: Time,
    /// Whose state it touches.
    pub owner: u32,
    /// Who caused it.
    pub source: u32,
    /// The source's own count of what it has caused.
    pub counter: u32,
}

/// The rounds of this epoch and the next are near, and kept in an array.
const NEAR: u64 = 2 * EPOCH;
const WORDS: usize = NEAR as usize / 64;

/// A near round is filled in lists of this many events. Were they of any length, a small round could hold the list
/// that a large one has left, and the next large one would need another.
const LIST: usize = 4096;
/// A round begins with a list for this many, and keeps that, since most rounds of a job with long messages have no more.
const SHORT: usize = 16;

/// No more empty long lists are kept, so that a burst of events does not hold its memory for the rest of the run.
const MOST_SPARE: usize = 256;

/// An event queue that runs time in lookahead rounds, no longer than the least delay between two owners.
///
/// Owners cannot affect each other within a round, so it is run owner by owner, which walks their memory in
/// order. Each owner meets its events exactly as a plain heap of [`EventKey`]s would give them; the times of
/// different owners interleave within a round.
pub struct EventQueue<E> {
    /// A round is `2^shift` picoseconds long.
    shift: u32,
    has_lookahead: bool,
    /// The list that each near round is filling, and those that it has filled.
    near: Box<[Vec<Entry<E>>; NEAR as usize]>,
    full: BTreeMap<u64, Vec<Vec<Entry<E>>>>,
    /// A bit for each of those rounds that has events, and one for each word of those that has any.
    near_filled: [u64; WORDS],
    words_filled: u32,
    /// How many rounds are near, from `upcoming` on.
    near_rounds: u64,
    far: Epochs<E>,
    spare_short: Vec<Vec<Entry<E>>>,
    spare_long: Vec<Vec<Entry<E>>>,
    /// The first round that has not been opened.
    upcoming: u64,
    /// The start of the open round.
    start: u64,
    /// The events that it had when it was opened, in order.
    open: Vec<Entry<E>>,
    taken: usize,
    /// How many of them have been previewed, or `usize::MAX` if no more are to be.
    previewed: usize,
    /// Room for sorting them.
    buckets: Vec<u32>,
    /// Those that it has got since.
    added: BinaryHeap<Entry<E>>,
    /// The owner whose turn it is.
    owner: u32,
}

impl<E: Copy> EventQueue<E> {
    /// A queue for owners that reach each other no sooner than `lookahead`. With zero it runs in time order.
    pub fn new(lookahead: Time) -> Self {
        Self {
            shift: lookahead.as_ps().checked_ilog2().unwrap_or(0).min(u32::BITS),
            has_lookahead: lookahead > Time::ZERO,
            near: Box::new(std::array::from_fn(|_| Vec::new())),
            full: BTreeMap::new(),
            near_filled: [0; WORDS],
            words_filled: 0,
            near_rounds: NEAR,
            far: Epochs::new(),
            spare_short: Vec::new(),
            spare_long: Vec::new(),
            upcoming: 0,
            start: 0,
            open: Vec::new(),
            taken: 0,
            previewed: usize::MAX,
            buckets: Vec::new(),
            added: BinaryHeap::new(),
            owner: 0,
        }
    }

    /// Adds an event. Panics if it falls into the open round of another owner.
    #[inline(always)]
    pub fn push(&mut self, key: EventKey, event: E) {
        let round = key.time.as_ps().wrapping_shr(self.shift);
        let place = key.time.as_ps() ^ (round ^ u64::from(key.owner)).wrapping_shl(self.shift);
        let cause = u64::from(key.source) << 32 | u64::from(key.counter);
        let list = &mut self.near[(round % NEAR) as usize];
        if round.wrapping_sub(self.upcoming) < self.near_rounds && list.len() < list.capacity() {
            let is_first = list.is_empty();
            list.push(Entry { place, cause, event });
            if is_first {
                self.mark_filled(round);
            }
        } else {
            self.file(round, place, cause, event);
        }
    }

    #[inline(always)]
    fn mark_filled(&mut self, round: u64) {
        let word = (round / 64) as usize % WORDS;
        self.near_filled[word] |= 1 << (round % 64);
        self.words_filled |= 1 << word;
    }

    /// Adds an event for which no list has room.
    #[inline(never)]
    fn file(&mut self, round: u64, place: u64, cause: u64, event: E) {
        let entry = Entry { place, cause, event };
        if round < self.upcoming {
            assert!(round + 1 == self.upcoming, "an event lies in the past");
            assert!(
                place.wrapping_shr(self.shift) as u32 == self.owner || !self.has_lookahead,
                "an event came sooner than the lookahead"
            );
            self.added.push(entry);
        } else if round - self.upcoming < self.near_rounds {
            self.file_near(round, entry);
        } else {
            self.far.push(round, entry);
        }
    }

    #[inline(always)]
    fn file_near(&mut self, round: u64, entry: Entry<E>) {
        let list = &mut self.near[(round % NEAR) as usize];
        if list.len() >= LIST {
            self.full.entry(round).or_default().push(std::mem::take(list));
        }
        if list.capacity() == 0 {
            *list = self.spare_short.pop().unwrap_or_else(|| Vec::with_capacity(SHORT));
        } else if list.capacity() == SHORT && list.len() == SHORT {
            let mut long = self.spare_long.pop().unwrap_or_else(|| Vec::with_capacity(4 * SHORT));
            long.append(list);
            self.spare_short.push(std::mem::replace(list, long));
        }
        list.push(entry);
        self.mark_filled(round);
    }

    /// The start of the next round that holds an event.
    #[inline]
    pub fn next_round(&self) -> Option<Time> {
        let (word, bit) = ((self.upcoming / 64) as usize % WORDS, self.upcoming % 64);
        let round = if let later @ 1.. = self.near_filled[word] >> bit {
            self.upcoming + u64::from(later.trailing_zeros())
        } else if self.words_filled != 0 {
            // The near rounds end with a word, so this one has no events from the next turn of the array.
            let ahead = ((self.words_filled | self.words_filled << WORDS) >> word).trailing_zeros();
            let within = self.near_filled[(word + ahead as usize) % WORDS].trailing_zeros();
            self.upcoming - bit + u64::from(64 * ahead + within)
        } else {
            self.far.first_round()?
        };
        Some(Time::from_ps(round.wrapping_shl(self.shift)))
    }

    /// Opens the round that holds `time`, or the next unopened one if that is later, and returns its end.
    /// No earlier round may hold an event.
    #[inline]
    pub fn open(&mut self, time: Time) -> Time {
        assert!(self.added.is_empty() && self.taken == self.open.len(), "the open round is not done");
        let round = time.as_ps().wrapping_shr(self.shift).max(self.upcoming);
        self.near_rounds = self.near_rounds.saturating_sub(round - self.upcoming);
        if self.near_rounds <= EPOCH {
            self.begin_epoch(round);
        }
        let (word, bit) = ((round / 64) as usize % WORDS, 1 << (round % 64));
        if self.near_filled[word] & bit != 0 {
            self.near_filled[word] ^= bit;
            self.words_filled ^= u32::from(self.near_filled[word] == 0) << word;
            self.take_in(round);
            (self.taken, self.previewed) = (0, 0);
        }
        (self.start, self.upcoming) = (round.wrapping_shl(self.shift), round.saturating_add(1));
        self.near_rounds -= 1;
        self.open_until()
    }

    /// Makes the rounds near from `round` to the end of the next epoch.
    #[cold]
    fn begin_epoch(&mut self, round: u64) {
        self.near_rounds = NEAR - round % EPOCH;
        while let Some(events) = self.far.pop_before(round / EPOCH + 2) {
            events.into_iter().for_each(|(round, entry)| self.file_near(round, entry));
        }
    }

    /// Makes the events of a near round the open ones.
    #[inline]
    fn take_in(&mut self, round: u64) {
        let list = &mut self.near[(round % NEAR) as usize];
        if list.capacity() <= SHORT && self.full.is_empty() {
            self.open.clear();
            self.open.append(list);
            return self.open.sort_unstable_by_key(Entry::turn);
        }
        let last = std::mem::take(list);
        match self.full.remove(&round) {
            None => self.sort_in([last]),
            Some(mut lists) => {
                lists.push(last);
                self.sort_in(lists);
            }
        }
    }

    /// The same for any number of `lists`.
    #[inline(never)]
    fn sort_in(&mut self, lists: impl AsRef<[Vec<Entry<E>>]> + IntoIterator<Item = Vec<Entry<E>>>) {
        sorting::sort(lists.as_ref(), &mut self.buckets, &mut self.open);
        for mut list in lists {
            list.clear();
            if list.capacity() <= SHORT {
                self.spare_short.push(list);
            } else if self.spare_long.len() < MOST_SPARE {
                self.spare_long.push(list);
            }
        }
    }

    /// The end of the round that was opened last.
    #[inline]
    pub fn open_until(&self) -> Time {
        Time::from_ps(self.upcoming.saturating_mul(1_u64.wrapping_shl(self.shift)))
    }

    /// The number of events that the open round began with.
    #[inline]
    pub fn opened_with(&self) -> usize {
        self.open.len()
    }

    /// Whether all the events that [`Self::preview`] has shown are taken, and the round has more.
    #[inline(always)]
    pub fn needs_preview(&self) -> bool {
        self.taken >= self.previewed
    }

    /// Marks the next `count` events that the open round began with as those that [`Self::preview`] shows.
    #[inline]
    pub fn advance_preview(&mut self, count: usize) {
        let end = self.taken.saturating_add(count);
        self.previewed = if end < self.open.len() { end } else { usize::MAX };
    }

    /// Those events, each with its source. They stay in the queue.
    #[inline(always)]
    pub fn preview(&self) -> impl Iterator<Item = (u32, E)> {
        self.open[self.taken..self.previewed.min(self.open.len())]
            .iter()
            .map(|entry| ((entry.cause >> 32) as u32, entry.event))
    }

    /// Some of the events that the next round has so far, in no order.
    #[inline(always)]
    pub fn preview_next_round(&self) -> impl Iterator<Item = E> {
        let round = self.next_round().map_or(0, |time| time.as_ps().wrapping_shr(self.shift));
        self.near[(round % NEAR) as usize].iter().map(|entry| entry.event)
    }

    /// The next event of the open round.
    #[inline(always)]
    pub fn pop(&mut self) -> Option<(EventKey, E)> {
        let next = self.open.get(self.taken);
        let Entry { place, cause, event } = match self.added.peek() {
            Some(added) if next.is_none_or(|next| next <= added) => {
                let added = *added;
                self.drop_added();
                added
            }
            _ => {
                let next = *next?;
                self.taken = self.taken.wrapping_add(1);
                next
            }
        };
        let owner = place.wrapping_shr(self.shift);
        let time = Time::from_ps(self.start | place ^ owner.wrapping_shl(self.shift));
        self.owner = owner as u32;
        Some((
            EventKey { time, owner: self.owner, source: (cause >> 32) as u32, counter: cause as u32 },
            event,
        ))
    }

    #[inline(never)]
    fn drop_added(&mut self) {
        self.added.pop();
    }
}
