//! Nodes whose programs begin only when the first event reaches them.
//!
//! In a broadcast nearly all ranks begin by waiting. Until a message comes, nobody can tell whether they have begun,
//! so their state need not exist, and then it is made, used and freed while it is in the cache. The program still
//! begins at time 0. If it then sends or causes an event, that would lie in the past, and the run is given up.
//!
//! A rank that has finished, and is alone on its node, may retire: the next one to wake takes its memory. An event for it
//! ends the run in the same way.

use std::ops::Range;

use collsim_sim_core::Time;

use super::{World, node::NodeState, roster::Roster, world::first_state};
use crate::{Rank, ids::Node};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sleepers {
    None,
    Asleep,
    /// The programs of one node are beginning, and the run's budget of messages is set aside.
    Waking {
        most_sends: u64,
    },
}

impl Sleepers {
    /// The states that a run begins with.
    pub(super) fn roster<Id: Copy + Into<u32>, State: Default>(
        self,
        ids: Range<u32>,
        retired: State,
        first: impl FnMut(u32) -> State,
    ) -> Roster<Id, State> {
        if self == Self::None { Roster::awake(ids, first) } else { Roster::asleep(ids, retired) }
    }
}

impl World {
    /// The ranks of `node`, in block placement.
    #[inline]
    fn block_of(&self, node: Node) -> Range<u32> {
        if self.one_rank_a_node {
            return node.0..node.0 + 1;
        }
        let first = self.cluster.ranks.rank_at(node.0, 0);
        first..first + self.cluster.ranks.ranks_on(node.0)
    }

    /// Gives a sleeping node and its ranks their states, and returns the ranks.
    #[inline]
    pub(crate) fn wake_node(&mut self, node: Node) -> Range<u32> {
        let ranks = self.block_of(node);
        *self.nodes.wake(node) = NodeState::default();
        for rank in ranks.clone() {
            let state = self.ranks.wake(Rank(rank));
            *state = first_state(&self.timing.node, &self.cluster.ranks, rank);
        }
        self.open_transports(ranks.clone());
        ranks
    }

    /// Takes the state from a rank that has finished, if nothing is left for it to do. Gives when it finished.
    #[inline(always)]
    pub(crate) fn retire(&mut self, rank: Rank) -> Option<Time> {
        let state = &self.ranks[rank];
        let may_retire = self.sleepers == Sleepers::Asleep && !state.shares_node && state.is_at_rest();
        let finished = may_retire.then_some(state.finished)?;
        self.nodes.retire(state.node);
        self.ranks.retire(rank);
        Some(finished)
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

    #[inline]
    pub(super) fn is_waking(&self) -> bool {
        matches!(self.sleepers, Sleepers::Waking { .. })
    }
}
