//! Prefetching. The events of a window in a large job fall on ranks far apart, and each would wait for memory a
//! dozen times in a row. The events to come are known, so what they touch is loaded meanwhile, one pointer
//! further at each stage. No result depends on any of this.

use super::{TaskId, World, event::Event};
use crate::{Rank, ids::Node};

/// With fewer events in a window, what they touch is likely to be in the cache.
const LONG_WINDOW: usize = 2048;
/// With an event for one rank in this many, the processor finds the ranks' state by itself.
const DENSE: usize = 3;
/// How many events pass from one stage to the next.
const STAGE: usize = 8;
/// Of the state of an algorithm, whose size is not known here.
const ALGORITHM_BYTES: usize = 96;

/// What the layers above keep for a rank.
pub(crate) trait Upper {
    /// Starts to load what is found by its number.
    fn prefetch_entries(&self, rank: Rank, program: TaskId);
    /// Starts to load what those entries point to.
    fn prefetch_task(&self, program: TaskId);
}

/// What is worth loading ahead in a window.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    Nothing,
    Events,
    Receivers,
}

pub(super) struct Foresight {
    reach: Reach,
    /// Those of the events that were previewed last.
    receivers: [Rank; STAGE],
    count: usize,
}

impl Foresight {
    pub(super) fn new(any_own_rank: Rank) -> Self {
        Self { reach: Reach::Nothing, receivers: [any_own_rank; STAGE], count: 0 }
    }

    pub(super) fn begin_window(&mut self, events: usize, ranks: usize) {
        self.reach = match events {
            ..LONG_WINDOW => Reach::Nothing,
            _ if events * DENSE >= ranks => Reach::Events,
            _ => Reach::Receivers,
        };
    }

    /// Adds `receiver`, and gives the one that has come to the second stage.
    #[inline(always)]
    fn advance(&mut self, receiver: Rank) -> Rank {
        self.count = self.count.wrapping_add(1);
        std::mem::replace(&mut self.receivers[self.count % STAGE], receiver)
    }
}

impl World {
    /// To be called once for each event.
    #[inline(always)]
    pub(super) fn look_ahead(&mut self, upper: &impl Upper) {
        match self.foresight.reach {
            Reach::Nothing => {}
            Reach::Events => self.queue.prefetch(),
            Reach::Receivers => self.prefetch_receivers(upper),
        }
    }

    #[inline(never)]
    fn prefetch_receivers(&mut self, upper: &impl Upper) {
        self.queue.prefetch();
        let Some(&(key, Event::Packet(packet))) = self.queue.preview() else { return };
        if !self.own_ranks.contains(&packet.to.0) {
            return;
        }
        self.ranks.prefetch(packet.to);
        self.nodes.prefetch(Node(key.owner));
        upper.prefetch_entries(packet.to, self.program_of(packet.to));

        let second = self.foresight.advance(packet.to);
        let state = &self.ranks[second];
        if !state.has_begun {
            return;
        }
        upper.prefetch_task(self.program_of(second));
        state.algorithm_state.prefetch(ALGORITHM_BYTES);
        match state.posted.first() {
            Some(request) => self.requests.prefetch(request),
            None => self.buffers.prefetch(state.parked.span.buffer),
        }
    }
}
