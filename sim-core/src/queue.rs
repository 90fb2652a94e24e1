//! Orders the events of a run, and hands them out one lookahead round at a time.

use std::{
    cmp::Ordering,
    collections::{BTreeMap, BinaryHeap},
};

use crate::Time;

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

/// The rounds of this epoch and the next are kept in an array, and later ones by their epochs in a tree.
const EPOCH: u64 = NEAR / 2;
const NEAR: u64 = 64 * WORDS as u64;
const WORDS: usize = 16;

/// A near round is filled in lists of this many events. Were they of any length, a small round could hold the list
/// that a large one has left, and the next large one would need another.
const LIST: usize = 4096;
/// A round begins with a list for this many, and keeps that, since most rounds of a job with long messages have no more.
const SHORT: usize = 16;

/// No more empty long lists are kept, so that a burst of events does not hold its memory for the rest of the run.
const MOST_SPARE: usize = 256;

/// An event within its round. The key is packed, so that comparing two takes no branch.
#[derive(Clone, Copy)]
struct Entry<E> {
    /// The owner, and then the picoseconds since the start of the round.
    place: u64,
    /// The source, and then its counter.
    cause: u64,
    event: E,
}

impl<E> Entry<E> {
    #[inline(always)]
    fn turn(&self) -> u128 {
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

/// The events of a later epoch, each with its round, and the first of those rounds.
struct Epoch<E> {
    first: u64,
    events: Vec<(u64, Entry<E>)>,
}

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
    far: BTreeMap<u64, Epoch<E>>,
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
            far: BTreeMap::new(),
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
            let epoch = self.far.entry(round / EPOCH).or_insert(Epoch { first: round, events: Vec::new() });
            epoch.first = epoch.first.min(round);
            epoch.events.push((round, entry));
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
            self.far.first_key_value()?.1.first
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
        while let Some(epoch) = self.far.first_entry().filter(|epoch| epoch.key() - round / EPOCH < 2) {
            epoch.remove().events.into_iter().for_each(|(round, entry)| self.file_near(round, entry));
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

    /// The same for any number of `lists`. A counting sort by owner and time leaves only a few events each to compare.
    #[inline(never)]
    fn sort_in(&mut self, lists: impl AsRef<[Vec<Entry<E>>]> + IntoIterator<Item = Vec<Entry<E>>>) {
        let (entries, count) = (lists.as_ref().iter().flatten(), lists.as_ref().iter().map(Vec::len).sum());
        let widen =
            |(least, most): (u64, u64), entry: &Entry<E>| (least.min(entry.place), most.max(entry.place));
        let (least, most) = entries.fold((u64::MAX, 0), widen);
        let coarseness = ((most - least) / count as u64).checked_ilog2().map_or(0, |bits| bits + 1);
        let bucket =
            move |entry: &Entry<E>| entry.place.wrapping_sub(least).wrapping_shr(coarseness) as usize;
        self.buckets.clear();
        self.buckets.resize((most - least).wrapping_shr(coarseness) as usize + 1, 0);
        self.open.resize(count, lists.as_ref()[0][0]);
        let (open, ends) = (self.open.as_mut_slice(), self.buckets.as_mut_slice());
        lists.as_ref().iter().for_each(|list| tally(list, bucket, ends));
        ends.iter_mut().fold(0, |start: u32, size| start.wrapping_add(std::mem::replace(size, start)));
        lists.as_ref().iter().for_each(|list| deal(list, bucket, ends, open));
        let mut done = 0;
        while let Some(pair) = open[done..].array_windows().position(|[one, next]| one.turn() > next.turn()) {
            let bucket = bucket(&open[done + pair]);
            let start = bucket.checked_sub(1).map_or(0, |before| ends[before] as usize);
            done = ends[bucket] as usize;
            open[start..done].sort_unstable_by_key(Entry::turn);
        }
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

/// Adds each of `entries` to the size of its bucket. Inlined, this loop and the next run out of registers.
#[inline(never)]
fn tally<T>(entries: &[T], bucket: impl Fn(&T) -> usize, sizes: &mut [u32]) {
    entries.iter().for_each(|entry| sizes[bucket(entry)] = sizes[bucket(entry)].wrapping_add(1));
}

/// Puts each of `entries` at the `next` place of its bucket in `sorted`.
#[inline(never)]
fn deal<T: Copy>(entries: &[T], bucket: impl Fn(&T) -> usize, next: &mut [u32], sorted: &mut [T]) {
    for entry in entries {
        let place = &mut next[bucket(entry)];
        sorted[*place as usize] = *entry;
        *place = place.wrapping_add(1);
    }
}

#[cfg(test)]
mod tests {
    use std::cmp::Reverse;

    use proptest::prelude::*;

    use super::*;
    use crate::random::Stream;

    const OWNERS: u32 = 7;

    /// A toy system in which what an event causes depends on all that its owner has met before.
    struct Gossip {
        draws: Stream,
        lookahead: u64,
        met: Vec<Vec<EventKey>>,
    }

    impl Gossip {
        fn new(seed: u64, lookahead: u64) -> Self {
            Self { draws: Stream::new(seed, "gossip"), lookahead, met: vec![Vec::new(); OWNERS as usize] }
        }

        fn handle(&mut self, key: EventKey) -> Vec<EventKey> {
            let met = &mut self.met[key.owner as usize];
            met.push(key);
            let count = met.len() as u32;
            let caused = |counter: u32| {
                let draw =
                    |bound, which| self.draws.below(bound, u64::from(key.source * 4 + which), counter.into());
                let owner = draw(OWNERS.into(), 0) as u32;
                let least = if owner == key.owner { 0 } else { self.lookahead };
                let delay = least + draw([1, 40, 100_000][draw(3, 1) as usize], 2);
                EventKey { time: key.time + Time::from_ps(delay), owner, source: key.owner, counter }
            };
            if count < 200 { vec![caused(2 * count), caused(2 * count + 1)] } else { Vec::new() }
        }
    }

    fn start() -> impl Iterator<Item = EventKey> {
        (0..OWNERS).map(|owner| EventKey { time: Time::ZERO, owner, source: owner, counter: 0 })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn each_owner_meets_its_events_as_from_a_plain_heap(seed: u64, lookahead in 0..50u64) {
            let mut plain = Gossip::new(seed, lookahead);
            let mut heap: BinaryHeap<_> = start().map(Reverse).collect();
            while let Some(Reverse(key)) = heap.pop() {
                heap.extend(plain.handle(key).into_iter().map(Reverse));
            }

            let mut in_rounds = Gossip::new(seed, lookahead);
            let mut queue = EventQueue::new(Time::from_ps(lookahead));
            start().for_each(|key| queue.push(key, ()));
            while let Some(time) = queue.next_round() {
                queue.open(time);
                while let Some((key, ())) = queue.pop() {
                    in_rounds.handle(key).into_iter().for_each(|caused| queue.push(caused, ()));
                }
            }
            prop_assert_eq!(plain.met, in_rounds.met);
        }
    }

    #[test]
    fn a_crowded_round_comes_out_in_the_order_of_its_keys() {
        let draws = Stream::new(1, "crowd");
        for (owners, times) in [(1, 1), (3, 1000), (1 << 24, 2), (40, 1024)] {
            let key = |counter: u32| {
                let [time, owner, source] = [(times, 0), (owners, 1), (9, 2)]
                    .map(|(bound, which)| draws.below(bound, which, counter.into()));
                EventKey { time: Time::from_ps(time), owner: owner as u32, source: source as u32, counter }
            };
            let (mut queue, mut keys) =
                (EventQueue::new(Time::from_ps(1024)), Vec::from_iter((0..500).map(key)));
            keys.iter().for_each(|&key| queue.push(key, ()));
            keys.sort_by_key(|key| (key.owner, *key));
            queue.open(Time::ZERO);
            assert!(std::iter::from_fn(|| queue.pop()).map(|(key, ())| key).eq(keys));
        }
    }

    #[test]
    #[should_panic(expected = "sooner than the lookahead")]
    fn reaching_another_owner_within_the_round_is_a_bug() {
        let mut queue = EventQueue::new(Time::from_ns(1));
        start().for_each(|key| queue.push(key, ()));
        queue.open(Time::ZERO);
        let (key, ()) = queue.pop().unwrap();
        queue.push(EventKey { owner: key.owner + 1, ..key }, ());
    }

    #[test]
    fn a_round_of_many_lists_comes_out_whole_and_in_order() {
        let mut queue = EventQueue::new(Time::from_ps(64));
        let owners = 0..3 * LIST as u32 + 5;
        for time in [Time::ZERO, Time::from_ps(64)] {
            for owner in owners.clone().rev() {
                queue.push(EventKey { time, owner, source: 0, counter: 0 }, owner);
            }
            queue.open(time);
            assert!(std::iter::from_fn(|| queue.pop()).map(|(_, event)| event).eq(owners.clone()));
        }
        assert_eq!((queue.next_round(), queue.spare_long.len()), (None, 3));
    }
}
