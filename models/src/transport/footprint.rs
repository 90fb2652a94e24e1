//! Booking memory, and running out of it.

use std::ops::Range;

use collsim_sim_core::Bytes;

use super::{ErrorClass, FailureKind, World, node::NodeState, rank::RankState, roster::Roster};
use crate::{
    Finding, Footprint, MemoryCause, Rank,
    ids::Node,
    memory::{Books, ConnectionMemory, Ledger},
};

/// The state of a rank and that of its node, looked up once.
pub(super) struct Seat<'a> {
    rank: Rank,
    pub state: &'a mut RankState,
    pub node: &'a mut NodeState,
}

impl<'a> Seat<'a> {
    #[inline(always)]
    pub(super) fn of(
        rank: Rank,
        ranks: &'a mut Roster<Rank, RankState>,
        nodes: &'a mut Roster<Node, NodeState>,
    ) -> Self {
        let state = &mut ranks[rank];
        Self { rank, node: &mut nodes[state.node], state }
    }

    #[inline(always)]
    pub(super) fn books(&mut self) -> Books<'_> {
        Books {
            holder: (self.rank, self.state.node),
            account: &mut self.state.account,
            node_total: &mut self.node.memory,
        }
    }

    /// Books the connection to `peer`, in a job of `ranks`, if this is its first use. True if so.
    #[inline(always)]
    pub(super) fn connect(
        &mut self,
        peer: Rank,
        ranks: u32,
        cost: &ConnectionMemory,
        ledger: &mut Ledger,
    ) -> bool {
        let is_new = self.state.peers.insert(self.rank, peer, ranks);
        if is_new {
            ledger.add(self.books(), MemoryCause::Connections, cost.per_peer);
        }
        is_new
    }
}

impl World {
    /// Books what `MPI_Init` takes for the transport between nodes, whether or not `ranks` ever use it.
    #[inline]
    pub(crate) fn open_transports(&mut self, ranks: Range<u32>) {
        if self.cluster.ranks.nodes() == 1 {
            return;
        }
        for rank in ranks.map(Rank) {
            self.hold_memory(rank, MemoryCause::Connections, self.connection_memory.per_rank);
        }
    }

    #[inline(always)]
    pub(crate) fn hold_memory(&mut self, rank: Rank, cause: MemoryCause, bytes: Bytes) {
        self.memory.add(Seat::of(rank, &mut self.ranks, &mut self.nodes).books(), cause, bytes);
        if self.memory.is_observed {
            self.observe_memory(rank);
        }
    }

    #[inline(always)]
    pub(crate) fn release_memory(&mut self, rank: Rank, cause: MemoryCause, bytes: Bytes) {
        Seat::of(rank, &mut self.ranks, &mut self.nodes).books().remove(cause, bytes);
        if self.memory.is_observed {
            self.observe_memory(rank);
        }
    }

    /// What `rank` holds now.
    pub(super) fn held_by(&self, rank: Rank) -> Footprint {
        self.ranks[rank].account.by_cause
    }

    #[cold]
    pub(super) fn observe_memory(&mut self, rank: Rank) {
        let (node, time) = (self.ranks[rank].node, self.ranks[rank].clock.max(self.now));
        if self.memory.rank_history.as_ref().is_some_and(|history| history.0 == rank) {
            let held = self.held_by(rank);
            self.memory.rank_history.iter_mut().for_each(|history| history.1.note(time, held));
        }
        if self.memory.node_history.as_ref().is_some_and(|history| history.0 == node) {
            let held = self.node_footprint(node);
            self.memory.node_history.iter_mut().for_each(|history| history.1.note(time, held));
        }
        let exceeded = self.memory.node_limit.filter(|&limit| self.nodes[node].memory > limit);
        if let Some(limit) = exceeded.filter(|_| !self.ranks[rank].halted) {
            self.run_out_of_memory(rank, node, limit);
        }
    }

    fn ranks_on(&self, node: Node) -> impl Iterator<Item = Rank> {
        let map = &self.cluster.ranks;
        (0..map.ranks_on(node.0)).map(move |slot| Rank(map.rank_at(node.0, slot)))
    }

    fn node_footprint(&self, node: Node) -> Footprint {
        let mut sum = Footprint::default();
        self.ranks_on(node)
            .flat_map(|rank| self.held_by(rank).iter())
            .for_each(|(cause, bytes)| sum[cause] += bytes);
        sum
    }

    fn run_out_of_memory(&mut self, rank: Rank, node: Node, limit: Bytes) {
        if self.ranks[rank].activity.call.is_empty() {
            self.enter_call(rank, "MPI_Init");
        }
        let held = self.node_footprint(node);
        let (largest, bytes) = held.iter().max_by_key(|&(_, bytes)| bytes).expect("there are causes");
        let text = format!("out of memory: node {} needs {} and has {limit}", node.0, held.total());
        let fix = match largest {
            MemoryCause::Buffers | MemoryCause::Windows => "use smaller sizes, or fewer ranks a node",
            MemoryCause::Scratch => {
                "use an algorithm with less scratch memory; `collsim compare` shows each one's"
            }
            MemoryCause::Unexpected => {
                "keep the senders from running ahead: add a barrier now and then, or send synchronously"
            }
            MemoryCause::Requests => "use an algorithm that keeps fewer requests open",
            MemoryCause::Connections if !self.connection_memory.is_connected => "use fewer ranks a node",
            MemoryCause::Connections => {
                "use a connectionless transport, fewer ranks a node, or an algorithm with fewer peers"
            }
        };
        let cause = format!("the largest cause on node {} is {}, with {bytes}", node.0, largest.name());
        let cause =
            Finding::new("out_of_memory", self.ranks_on(node).map(|rank| rank.0).collect(), cause).fix(fix);
        self.fail(rank, FailureKind::Abort(ErrorClass::NO_MEM), text, Some(cause));
    }
}
