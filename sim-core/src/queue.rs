use std::{
    cmp::Reverse,
    collections::{BTreeMap, BinaryHeap},
};

use crate::{Slab, Time};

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

/// An event whose turn has come, and which still lies in the queue.
#[must_use = "the event must be taken out"]
pub struct Due(u32);

/// Windows this close are kept in an array, the others in a tree.
const NEAR: u64 = u64::BITS as u64;

/// How many events ahead [`WindowQueue::preview`] looks.
const PREVIEW: usize = 16;

/// An event queue that runs time in windows no longer than the least delay between two owners.
///
/// Owners cannot affect each other within a window, so it is run owner by owner, which walks their memory in
/// order. Each owner meets its events exactly as a plain heap of [`EventKey`]s would give them; the times of
/// different owners interleave within a window.
pub struct WindowQueue<E> {
    events: Slab<(EventKey, E)>,
    /// A window is `2^shift` picoseconds long.
    shift: u32,
    has_lookahead: bool,
    /// Future windows, each a list of `owner << 32 | slot`.
    near: [Vec<u64>; NEAR as usize],
    near_filled: u64,
    far: BTreeMap<u64, Vec<u64>>,
    spare: Vec<Vec<u64>>,
    /// The first window that has not been opened.
    upcoming: u64,
    open: Vec<u64>,
    taken: usize,
    previewed: usize,
    /// The events of the owner whose turn it is.
    turn: BinaryHeap<Reverse<(EventKey, u32)>>,
    owner: u32,
}

impl<E> WindowQueue<E> {
    /// A queue for owners that reach each other no sooner than `lookahead`. With zero it runs in time order.
    /// It grows beyond `capacity` events as needed.
    pub fn new(lookahead: Time, capacity: usize) -> Self {
        Self {
            events: Slab::with_capacity(capacity),
            shift: lookahead.as_ps().checked_ilog2().unwrap_or(0),
            has_lookahead: lookahead > Time::ZERO,
            near: std::array::from_fn(|_| Vec::new()),
            near_filled: 0,
            far: BTreeMap::new(),
            spare: Vec::new(),
            upcoming: 0,
            open: Vec::new(),
            taken: 0,
            previewed: 0,
            turn: BinaryHeap::new(),
            owner: 0,
        }
    }

    /// The number of events that wait.
    #[inline]
    pub fn len(&self) -> usize {
        self.events.len()
    }

    /// Whether no event waits.
    pub fn is_empty(&self) -> bool {
        self.events.is_empty()
    }

    /// Adds an event. Panics if it falls into the open window of another owner.
    #[inline(always)]
    pub fn push(&mut self, key: EventKey, event: E) {
        let slot = self.events.insert((key, event));
        let window = key.time.as_ps().wrapping_shr(self.shift);
        let list = &mut self.near[(window % NEAR) as usize];
        if window.wrapping_sub(self.upcoming) < NEAR && !list.is_empty() {
            list.push(entry(key, slot));
        } else {
            self.file(slot, window);
        }
    }

    #[inline(never)]
    fn file(&mut self, slot: u32, window: u64) {
        let key = self.events[slot].0;
        if window < self.upcoming {
            assert!(window + 1 == self.upcoming, "an event lies in the past");
            assert!(
                key.owner == self.owner || !self.has_lookahead,
                "an event came sooner than the lookahead"
            );
            self.turn.push(Reverse((key, slot)));
        } else if window - self.upcoming < NEAR {
            let mut list = self.spare.pop().unwrap_or_default();
            list.push(entry(key, slot));
            self.near[(window % NEAR) as usize] = list;
            self.near_filled |= 1 << (window % NEAR);
        } else {
            self.far.entry(window).or_default().push(entry(key, slot));
        }
    }

    /// The start of the next window that holds an event.
    pub fn next_window(&self) -> Option<Time> {
        let distance = self.near_filled.rotate_right((self.upcoming % NEAR) as u32).trailing_zeros();
        let near = (self.near_filled != 0).then(|| self.upcoming + u64::from(distance));
        let window = near.into_iter().chain(self.far.keys().next().copied()).min()?;
        Some(Time::from_ps(window << self.shift))
    }

    /// Opens the window that holds `time`, or the next unopened one if that is later, and returns its end.
    /// No earlier window may hold an event.
    pub fn open(&mut self, time: Time) -> Time {
        assert!(self.turn.is_empty() && self.taken == self.open.len(), "the open window is not done");
        let window = (time.as_ps() >> self.shift).max(self.upcoming);
        self.open.clear();
        if self.near_filled & (1 << (window % NEAR)) != 0 {
            self.near_filled &= !(1 << (window % NEAR));
            let list = std::mem::take(&mut self.near[(window % NEAR) as usize]);
            self.spare.push(std::mem::replace(&mut self.open, list));
        }
        if let Some(list) = self.far.first_entry().filter(|list| *list.key() == window) {
            self.open.append(&mut list.remove());
        }
        // Collectives fill a window in a few ascending runs, which the stable sort merges in linear time.
        self.open.sort();
        (self.taken, self.previewed) = (0, PREVIEW);
        self.upcoming = window.saturating_add(1);
        if !self.has_lookahead {
            self.start_turn(self.open.len());
        }
        self.open_until()
    }

    /// The end of the window that was opened last.
    pub fn open_until(&self) -> Time {
        Time::from_ps(self.upcoming.saturating_mul(1 << self.shift))
    }

    /// The next event of the open window.
    #[inline(always)]
    pub fn pop(&mut self) -> Option<(EventKey, E)> {
        let due = self.next_due()?;
        Some(self.take(due))
    }

    /// The first half of [`Self::pop`], for a caller that would look at a large event where it lies.
    #[inline(always)]
    pub fn next_due(&mut self) -> Option<Due> {
        if self.turn.is_empty() {
            let first = *self.open.get(self.taken)?;
            self.owner = (first >> 32) as u32;
            if self.open.get(self.taken + 1).is_none_or(|second| second >> 32 != first >> 32) {
                self.taken += 1;
                return Some(Due(first as u32));
            }
        }
        self.next_in_turn()
    }

    #[inline(never)]
    fn next_in_turn(&mut self) -> Option<Due> {
        if self.turn.is_empty() {
            let is_own = |entry: &&u64| (*entry >> 32) as u32 == self.owner;
            self.start_turn(self.open[self.taken..].iter().take_while(is_own).count());
        }
        self.turn.pop().map(|Reverse((_, slot))| Due(slot))
    }

    /// The event that is due.
    #[inline(always)]
    pub fn look_at(&self, due: &Due) -> &(EventKey, E) {
        &self.events[due.0]
    }

    /// The second half of [`Self::pop`].
    #[inline(always)]
    pub fn take(&mut self, due: Due) -> (EventKey, E) {
        self.events.remove(due.0)
    }

    /// The number of events that the open window began with.
    #[inline]
    pub fn open_len(&self) -> usize {
        self.open.len()
    }

    /// Starts to load an event that is further off than [`Self::preview`] looks.
    #[inline(always)]
    pub fn prefetch(&self) {
        if let Some(&later) = self.open.get(self.taken.wrapping_add(2 * PREVIEW)) {
            self.events.prefetch(later as u32);
        }
    }

    /// An event that will soon be popped, so that the caller can start to load what it touches. Called once
    /// for each pop, it gives the events of the window in turn.
    #[inline(always)]
    pub fn preview(&mut self) -> Option<&(EventKey, E)> {
        let place = self.previewed.max(self.taken);
        if place - self.taken > PREVIEW {
            return None;
        }
        self.previewed = place + 1;
        self.events.get(*self.open.get(place)? as u32)
    }

    fn start_turn(&mut self, count: usize) {
        let slots = self.open[self.taken..][..count].iter().map(|&entry| entry as u32);
        self.turn.extend(slots.map(|slot| Reverse((self.events[slot].0, slot))));
        self.taken += count;
    }
}

#[inline(always)]
fn entry(key: EventKey, slot: u32) -> u64 {
    u64::from(key.owner) << 32 | u64::from(slot)
}

#[cfg(test)]
mod tests {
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

            let mut windowed = Gossip::new(seed, lookahead);
            let mut queue = WindowQueue::new(Time::from_ps(lookahead), 0);
            start().for_each(|key| queue.push(key, ()));
            while let Some(time) = queue.next_window() {
                queue.open(time);
                while let Some((key, ())) = queue.pop() {
                    windowed.handle(key).into_iter().for_each(|caused| queue.push(caused, ()));
                }
            }
            prop_assert_eq!(plain.met, windowed.met);
        }
    }

    #[test]
    #[should_panic(expected = "sooner than the lookahead")]
    fn reaching_another_owner_within_the_window_is_a_bug() {
        let mut queue = WindowQueue::new(Time::from_ns(1), 0);
        start().for_each(|key| queue.push(key, ()));
        queue.open(Time::ZERO);
        let (key, ()) = queue.pop().unwrap();
        queue.push(EventKey { owner: key.owner + 1, ..key }, ());
    }
}
