//! Pending events in the order of (time, ticket).

use std::{
    cmp::Reverse,
    collections::{BinaryHeap, VecDeque},
};

use collsim_sim_core::{Lookup, Time};

/// An operation that is due, or the arrival of a send's message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Event {
    pub ticket: u32,
    pub time: Time,
    pub operation: u32,
    /// Whose operation it is.
    pub rank: u32,
    pub is_arrival: bool,
    /// How often it has found its clocks busy.
    pub waits: u8,
}

/// A radix heap. Time never goes back, and schedules have many events at one time.
pub(super) struct Agenda {
    now: Time,
    /// The events at `now`, by ticket.
    due: VecDeque<Event>,
    /// By the highest bit in which their time differs from `now`.
    later: [Vec<Event>; 64],
    /// A bit for each of those that is not empty.
    filled: u64,
}

impl Agenda {
    pub(super) fn new() -> Self {
        Self { now: Time::ZERO, due: VecDeque::new(), later: std::array::from_fn(|_| Vec::new()), filled: 0 }
    }

    #[inline(always)]
    pub(super) fn push(&mut self, event: Event) {
        debug_assert!(event.time >= self.now);
        if event.time != self.now {
            let bit = (event.time.as_ps() ^ self.now.as_ps()).ilog2();
            self.later[bit as usize].push(event);
            self.filled |= 1 << bit;
        } else if self.due.back().is_none_or(|last| last.ticket < event.ticket) {
            self.due.push_back(event);
        } else {
            self.due.insert(self.due.partition_point(|other| other.ticket < event.ticket), event);
        }
    }

    #[inline(always)]
    pub(super) fn pop(&mut self) -> Option<Event> {
        if self.due.is_empty() && self.filled != 0 {
            self.advance();
        }
        self.due.pop_front()
    }

    fn advance(&mut self) {
        let bit = self.filled.trailing_zeros() as usize;
        self.filled &= self.filled - 1;
        let mut events = std::mem::take(&mut self.later[bit]);
        let now = events.iter().map(|event| event.time).min().unwrap_or(self.now);
        self.now = now;
        events.retain(|&event| {
            if event.time != now {
                self.push(event);
            }
            event.time == now
        });
        // They come in a few ascending runs, which the stable sort only merges.
        events.sort_by_key(|event| event.ticket);
        self.later[bit] = std::mem::replace(&mut self.due, events.into()).into();
    }
}

/// The places of the two clocks that an event needs.
pub(super) type Needs = (usize, usize);

/// Events that wait for the same clocks.
///
/// The rules put each of them back whenever one is served, which is quadratic. They are served by ticket, so it
/// comes to the same if only the lowest stays in the agenda, and calls up the next when it is served.
#[derive(Default)]
pub(super) struct Lines(Lookup<Needs, Line>);

struct Line {
    head: u32,
    rest: BinaryHeap<Reverse<Event>>,
}

impl Lines {
    /// An event joins a line only after this many waits, since most are served sooner.
    const PATIENCE: u8 = 3;

    /// `event` must wait. Gives it back if it is to do so in the agenda.
    #[inline(always)]
    pub(super) fn join(&mut self, needs: Needs, mut event: Event) -> Option<Event> {
        event.waits = event.waits.saturating_add(1);
        if event.waits < Self::PATIENCE {
            return Some(event);
        }
        let line = self.0.entry(needs).or_insert(Line { head: event.ticket, rest: BinaryHeap::new() });
        if event.ticket > line.head {
            line.rest.push(Reverse(event));
            return None;
        }
        line.head = event.ticket;
        Some(event)
    }

    /// `event` has been served. Gives the one that takes its place in the agenda.
    #[inline(always)]
    pub(super) fn leave(&mut self, needs: Needs, event: Event) -> Option<Event> {
        if event.waits < Self::PATIENCE {
            return None;
        }
        let line = self.0.get_mut(&needs).filter(|line| line.head == event.ticket)?;
        let Some(Reverse(next)) = line.rest.pop() else { return self.0.remove(&needs).and(None) };
        line.head = next.ticket;
        Some(next)
    }
}
