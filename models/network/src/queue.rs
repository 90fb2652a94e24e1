//! Queues numbers by the time at which each is due.

use std::{
    cmp::Reverse,
    collections::{BinaryHeap, VecDeque},
};

use collsim_sim_core::Time;

use super::model::LAST_MOMENT;

/// Numbers that are due at a time. Most come in the order of their times, and need no heap.
pub(super) struct Queue {
    /// Each key has the time in its upper half.
    in_order: VecDeque<u128>,
    others: BinaryHeap<Reverse<u128>>,
    first: Time,
}

fn time_of(key: u128) -> Time {
    Time::from_ps((key >> 64) as u64)
}

impl Default for Queue {
    fn default() -> Self {
        Self { in_order: VecDeque::new(), others: BinaryHeap::new(), first: Time::NEVER }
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
        let key = u128::from(at.as_ps()) << 64 | u128::from(number);
        if self.in_order.back().is_none_or(|&last| time_of(last) <= at) {
            self.in_order.push_back(key);
        } else {
            self.others.push(Reverse(key));
        }
        self.first = self.first.min(at);
    }

    /// Takes a number that is due at `first`.
    #[inline]
    pub(super) fn pop(&mut self) -> u64 {
        let in_order = self.in_order.pop_front_if(|key| time_of(*key) == self.first);
        let key = in_order.unwrap_or_else(|| self.others.pop().expect("the queue is not empty").0);
        let in_order = self.in_order.front().map_or(Time::NEVER, |&key| time_of(key));
        self.first = self.others.peek().map_or(in_order, |&Reverse(key)| in_order.min(time_of(key)));
        key as u64
    }
}
