//! Nodes whose programs begin only when the first event reaches them.
//!
//! In a broadcast nearly all ranks begin by waiting. Until a message comes, nobody can tell whether they have begun,
//! so their state need not exist, and then it is made, used and freed while it is in the cache. The program still
//! begins at time 0. If it then sends or causes an event, that would lie in the past, and the run is given up.

use std::ops::Range;

use collsim_sim_core::Time;

use super::{FailureKind, World};
use crate::{Rank, ids::Node};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sleepers {
    None,
    /// A node sleeps if its programs have not begun.
    Asleep,
    /// The programs of one node are beginning, and the run's budget of messages is set aside.
    Waking {
        most_sends: u64,
    },
}

impl World {
    /// The ranks of `node`, in block placement.
    #[inline]
    pub(crate) fn block_of(&self, node: Node) -> Range<u32> {
        if self.one_rank_a_node {
            return node.0..node.0 + 1;
        }
        let first = self.cluster.ranks.rank_at(node.0, 0);
        first..first + self.cluster.ranks.ranks_on(node.0)
    }

    #[inline(always)]
    pub(crate) fn is_asleep(&self, node: Node) -> bool {
        self.sleepers == Sleepers::Asleep && !self.ranks[Rank(self.block_of(node).start)].has_begun
    }

    /// Turns the time back for programs to begin. Any send is now one too many.
    #[inline]
    pub(crate) fn begin_waking(&mut self) {
        self.now = Time::ZERO;
        self.sleepers = Sleepers::Waking { most_sends: std::mem::take(&mut self.most_sends) };
    }

    #[inline]
    pub(crate) fn end_waking(&mut self) {
        if let Sleepers::Waking { most_sends } = self.sleepers {
            (self.sleepers, self.most_sends) = (Sleepers::Asleep, most_sends);
        }
    }

    /// Gives the run up if `rank`, which is about to cause an event, has begun late. True if so.
    #[inline]
    pub(super) fn has_overslept(&mut self, rank: Rank) -> bool {
        let is_late = matches!(self.sleepers, Sleepers::Waking { .. });
        if is_late {
            self.fail(rank, FailureKind::BudgetExceeded, String::new(), None);
        }
        is_late
    }
}
