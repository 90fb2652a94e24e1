//! Puts transfers in the order of their starts.

use std::{cmp::Reverse, collections::BinaryHeap};

use collsim_sim_core::Time;
use collsim_spec::Rank;

/// A transfer's turn, and its place in the driver. The turn packs its start, its sender and that one's number for it,
/// so that comparing two takes no branch.
type Start = Reverse<(u128, u32)>;

#[inline(always)]
fn time_of(&Reverse((turn, _)): &Start) -> Time {
    Time::from_ps((turn >> 64) as u64)
}

/// So few are cheaper in a heap than sorted.
const FEW: usize = 4;

/// The transfers that have not begun, in an order that does not depend on that of their coming.
///
/// They come a round at a time and nearly in order, so that to sort them is much less work than a heap.
#[derive(Default)]
pub(super) struct Starts {
    fresh: Vec<Start>,
    /// The next one last.
    sorted: Vec<Start>,
    /// Those that came when they were too few to pay for a pass over `sorted`.
    others: BinaryHeap<Start>,
}

impl Starts {
    /// `file` must follow.
    #[inline]
    pub(super) fn add(&mut self, start: Time, (sender, number): (Rank, u32), id: u32) {
        let name = u64::from(sender.0) << 32 | u64::from(number);
        self.fresh.push(Reverse((u128::from(start.as_ps()) << 64 | u128::from(name), id)));
    }

    /// Puts what was added in order. False if that was nothing.
    #[inline]
    pub(super) fn file(&mut self) -> bool {
        let any = !self.fresh.is_empty();
        if self.fresh.len() > self.sorted.len() / 4 + FEW {
            self.sort();
        }
        while let Some(start) = self.fresh.pop() {
            self.others.push(start);
        }
        any
    }

    fn sort(&mut self) {
        self.sorted.extend(self.fresh.drain(..).rev());
        // Many begin together, and came in order. To sort by the time alone passes over those at once.
        self.sorted.sort_by_key(|start| Reverse(time_of(start)));
        let ties = self.sorted.chunk_by_mut(|one, next| time_of(one) == time_of(next));
        ties.filter(|tie| tie.len() > 1).for_each(<[_]>::sort_unstable);
    }

    #[inline]
    pub(super) fn first(&self) -> Option<Time> {
        self.sorted.last().max(self.others.peek()).map(time_of)
    }

    /// Takes the next transfer with its start, if it begins before `until`.
    #[inline(always)]
    pub(super) fn pop_before(&mut self, until: Time) -> Option<(Time, u32)> {
        let is_due = |start: &Start| time_of(start) < until;
        let next = match self.others.peek() {
            Some(other) if self.sorted.last() < Some(other) => is_due(other).then(|| self.others.pop())?,
            _ => self.sorted.pop_if(|next| is_due(next)),
        };
        next.map(|start @ Reverse((_, id))| (time_of(&start), id))
    }
}
