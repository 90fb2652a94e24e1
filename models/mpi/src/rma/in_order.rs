//! Keeps the messages of a window in the order of their sending, where the protocol depends on that. On their way, one can
//! pass another that is longer or has stalled.

use std::collections::{BTreeMap, VecDeque};

/// The messages of one lane must not pass each other.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Lane {
    /// MPI has one origin's atomics act in the order of their calls.
    Atomics,
    /// A request for a lock must not pass the release before it.
    Locks,
}

/// A message's lane from one member to another, and its number.
#[derive(Clone, Copy)]
pub(super) struct Ticket((u32, u32, Lane), u64);

/// The messages on their way in each lane. Each has its number, and is there if it has come too early.
pub(super) struct InOrder<T> {
    lanes: BTreeMap<(u32, u32, Lane), Queue<T>>,
    sent: u64,
}

type Queue<T> = VecDeque<(u64, Option<T>)>;

impl<T> Default for InOrder<T> {
    fn default() -> Self {
        Self { lanes: BTreeMap::new(), sent: 0 }
    }
}

impl<T> InOrder<T> {
    pub(super) fn send(&mut self, from: u32, to: u32, lane: Lane) -> Ticket {
        self.sent += 1;
        self.lanes.entry((from, to, lane)).or_default().push_back((self.sent, None));
        Ticket((from, to, lane), self.sent)
    }

    /// Gives the messages that may act now that this one has arrived. A duplicate has no place, and acts at once.
    pub(super) fn arrive(&mut self, Ticket(lane, number): Ticket, message: T) -> Vec<T> {
        let Some(queue) = self.lanes.get_mut(&lane) else { return vec![message] };
        match queue.binary_search_by_key(&number, |entry| entry.0) {
            Ok(place) if queue[place].1.is_none() => queue[place].1 = Some(message),
            _ => return vec![message],
        }
        let due = std::iter::from_fn(|| queue.pop_front_if(|entry| entry.1.is_some())?.1).collect();
        if queue.is_empty() {
            self.lanes.remove(&lane);
        }
        due
    }
}
