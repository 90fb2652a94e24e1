//! Keeps the events that lie too far ahead for the array of near rounds, by their epochs and in no order.

use std::{cmp::Reverse, collections::BinaryHeap};

use super::entry::Entry;
use crate::Lookup;

/// The rounds of an epoch.
pub(super) const EPOCH: u64 = 512;

/// The events of an epoch, each with its round, and the first of those rounds.
struct Epoch<E> {
    first: u64,
    events: Vec<(u64, Entry<E>)>,
}

pub(super) struct Epochs<E> {
    by_number: Lookup<u64, Epoch<E>>,
    numbers: BinaryHeap<Reverse<u64>>,
}

impl<E> Epochs<E> {
    pub(super) fn new() -> Self {
        Self { by_number: Lookup::default(), numbers: BinaryHeap::new() }
    }

    pub(super) fn push(&mut self, round: u64, entry: Entry<E>) {
        let epoch = self.by_number.entry(round / EPOCH).or_insert_with(|| {
            self.numbers.push(Reverse(round / EPOCH));
            Epoch { first: round, events: Vec::new() }
        });
        epoch.first = epoch.first.min(round);
        epoch.events.push((round, entry));
    }

    pub(super) fn first_round(&self) -> Option<u64> {
        Some(self.by_number.get(&self.numbers.peek()?.0)?.first)
    }

    /// Takes the events of the first epoch, if its number is below `end`.
    pub(super) fn pop_before(&mut self, end: u64) -> Option<Vec<(u64, Entry<E>)>> {
        let &Reverse(number) = self.numbers.peek().filter(|first| first.0 < end)?;
        self.numbers.pop();
        self.by_number.remove(&number).map(|epoch| epoch.events)
    }
}
