//! Holds the queue against a plain heap.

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
        let (mut queue, mut keys) = (EventQueue::new(Time::from_ps(1024)), Vec::from_iter((0..500).map(key)));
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
