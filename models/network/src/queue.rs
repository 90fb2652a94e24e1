//! Queues numbers by the time at which each is due.

use std::{
    cmp::Reverse,
    collections::{BinaryHeap, VecDeque},
};

use collsim_sim_core::Time;

use super::model::LAST_MOMENT;

/// Keys that come out least first. Most go in in their order, and need no heap.
#[derive(Default)]
pub(super) struct NearlySorted<K: Ord> {
    in_order: VecDeque<K>,
    others: BinaryHeap<Reverse<K>>,
}

impl<K: Ord + Copy> NearlySorted<K> {
    /// `follows` tells whether `key` may come out after the last one that went in in order.
    #[inline]
    pub(super) fn push(&mut self, key: K, follows: impl FnOnce(K) -> bool) {
        if self.in_order.back().copied().is_none_or(follows) {
            self.in_order.push_back(key);
        } else {
            self.others.push(Reverse(key));
        }
    }

    /// `precedes` tells whether the first key that went in in order comes out before the least of the others.
    #[inline]
    pub(super) fn pop(&mut self, precedes: impl FnOnce(K, K) -> bool) -> Option<K> {
        let other = self.others.peek();
        let in_order = self.in_order.pop_front_if(|key| other.is_none_or(|other| precedes(*key, other.0)));
        in_order.or_else(|| Some(self.others.pop()?.0))
    }

    /// The two keys that may come out next.
    #[inline]
    fn candidates(&self) -> [Option<K>; 2] {
        [self.in_order.front().copied(), self.others.peek().map(|key| key.0)]
    }

    /// In no order.
    pub(super) fn iter(&self) -> impl Iterator<Item = K> {
        self.in_order.iter().copied().chain(self.others.iter().map(|key| key.0))
    }
}

/// Numbers that are due at a time.
pub(super) struct Queue {
    /// Each key has the time in its upper half.
    keys: NearlySorted<u128>,
    first: Time,
}

fn time_of(key: u128) -> Time {
    Time::from_ps((key >> 64) as u64)
}

impl Default for Queue {
    fn default() -> Self {
        Self { keys: NearlySorted::default(), first: Time::NEVER }
    }
}

impl Queue {
    /// `Time::NEVER` if the queue is empty.
    #[inline]
    pub(super) fn first(&self) -> Time {
        self.first
    }

    #[inline]
    pub(super) fn push(&mut self, at: Time, number: u64) {
        let at = at.min(LAST_MOMENT);
        self.keys.push(u128::from(at.as_ps()) << 64 | u128::from(number), |last| time_of(last) <= at);
        self.first = self.first.min(at);
    }

    /// Takes a number that is due at `first`.
    #[inline]
    pub(super) fn pop(&mut self) -> u64 {
        let key = self.keys.pop(|key, _| time_of(key) == self.first).expect("the queue is not empty");
        let [one, other] = self.keys.candidates().map(|key| key.map_or(Time::NEVER, time_of));
        self.first = one.min(other);
        key as u64
    }
}
