//! Pending events in the order of (time, ticket).

use std::{cmp::Reverse, collections::BinaryHeap};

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
    /// The events at `now`, by ticket, and how many of them are past.
    due: Vec<Event>,
    served: usize,
    /// By the highest bit in which their time differs from `now`.
    later: [Vec<Event>; 64],
    /// A bit for each of those that is not empty.
    filled: u64,
}

impl Agenda {
    pub(super) fn new() -> Self {
        Self {
            now: Time::ZERO,
            due: Vec::new(),
            served: 0,
            later: std::array::from_fn(|_| Vec::new()),
            filled: 0,
        }
    }

    #[inline(always)]
    pub(super) fn push(&mut self, event: Event) {
        debug_assert!(event.time >= self.now);
        if event.time != self.now {
            let bit = (event.time.as_ps() ^ self.now.as_ps()).ilog2();
            self.later[bit as usize].push(event);
            self.filled |= 1 << bit;
        } else {
            let Event { ticket, operation, rank, is_arrival, waits, .. } = event;
            self.push_due(ticket, operation, rank, is_arrival, waits);
        }
    }

    /// It takes the event in parts, so that `push` can keep them in registers.
    #[inline(never)]
    fn push_due(&mut self, ticket: u32, operation: u32, rank: u32, is_arrival: bool, waits: u8) {
        let event = Event { ticket, time: self.now, operation, rank, is_arrival, waits };
        if self.due.last().is_none_or(|last| last.ticket < ticket) {
            return self.due.push(event);
        }
        // An old ticket comes from a line whose head has just been served, and takes the room of that.
        let before = self.due[self.served..].partition_point(|other| other.ticket < ticket);
        self.served -= 1;
        self.due[self.served] = event;
        self.due[self.served..][..=before].rotate_left(1);
    }

    /// The next event at the present time.
    #[inline(always)]
    pub(super) fn pop(&mut self) -> Option<Event> {
        let event = *self.due.get(self.served)?;
        self.served += 1;
        Some(event)
    }

    /// Once nothing is due: goes to the time of the next events, if there are any.
    pub(super) fn advance(&mut self) -> Option<Time> {
        let bit = self.filled.trailing_zeros() as usize;
        let mut events = std::mem::take(self.later.get_mut(bit)?);
        self.filled &= self.filled - 1;

        self.now = events[0].time;
        if events.iter().any(|event| event.time != self.now) {
            let now = events.iter().map(|event| event.time).fold(self.now, Time::min);
            self.now = now;
            events.retain(|&event| {
                if event.time != now {
                    self.push(event);
                }
                event.time == now
            });
        }
        // They come in a few ascending runs, which the stable sort only merges.
        events.sort_by_key(|event| event.ticket);
        self.due.clear();
        (self.later[bit], self.served) = (std::mem::replace(&mut self.due, events), 0);
        Some(self.now)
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
