//! The memory that each rank and node holds, and the most that any has held.

use std::{hint::cold_path, ops::Range};

use collsim_sim_core::{Bytes, Time};
use collsim_spec::{Footprint, MemoryCause, Node, Rank, Table};
use collsim_topologies::RankMap;

use super::history::{History, MemorySample};

/// It fills one cache line.
#[repr(align(64))]
struct Account {
    by_cause: Footprint,
    total: Bytes,
    node: Node,
}

/// A rank and a node, with their histories.
type Followed = ((Rank, Node), [History; 2]);

pub struct MemoryAccounts {
    ranks: Table<Rank, Account>,
    nodes: Table<Node, Bytes>,
    peak_by_cause: Footprint,
    peak_rank: Bytes,
    peak_node: Bytes,
    /// Who has had those peaks.
    fullest: (Rank, Node),
    /// The requests that one rank has just closed, which still count. It mostly opens as many next, and that can make no
    /// new peak.
    closed: (Rank, Bytes),
    node_limit: Option<Bytes>,
    followed: Option<Box<Followed>>,
    is_watched: bool,
}

impl MemoryAccounts {
    pub(super) fn new(
        map: &RankMap,
        (ranks, nodes): (Range<u32>, Range<u32>),
        node_limit: Option<Bytes>,
    ) -> Self {
        let account = |rank| Account {
            by_cause: Footprint::default(),
            total: Bytes::ZERO,
            node: Node(map.node_of(rank)),
        };
        Self {
            ranks: Table::new(ranks, account),
            nodes: Table::new(nodes, |_| Bytes::ZERO),
            peak_by_cause: Footprint::default(),
            peak_rank: Bytes::ZERO,
            peak_node: Bytes::ZERO,
            fullest: Default::default(),
            closed: (Rank(0), Bytes::ZERO),
            node_limit,
            followed: None,
            is_watched: node_limit.is_some(),
        }
    }

    /// Counts a request in the place of one that `rank` has just closed. False if there is none.
    #[inline(always)]
    pub(crate) fn reopen_request(&mut self, rank: Rank, size: Bytes) -> bool {
        if self.closed.0 != rank || self.closed.1 < size {
            cold_path();
            return false;
        }
        self.closed.1 -= size;
        true
    }

    /// Not for accounts that are watched.
    #[inline(always)]
    pub(crate) fn close_request(&mut self, rank: Rank, size: Bytes) {
        if self.closed.0 != rank {
            self.settle();
        }
        self.closed = (rank, self.closed.1 + size);
    }

    #[inline(always)]
    fn settle(&mut self) {
        if self.closed.1 > Bytes::ZERO {
            self.remove_closed();
        }
    }

    #[inline(never)]
    fn remove_closed(&mut self) {
        let bytes = std::mem::take(&mut self.closed.1);
        self.remove(self.closed.0, MemoryCause::Requests, bytes);
    }

    #[inline(always)]
    pub(crate) fn add(&mut self, rank: Rank, cause: MemoryCause, bytes: Bytes) {
        self.settle();
        let account = &mut self.ranks[rank];
        let node_total = &mut self.nodes[account.node];
        // The node's total is the largest of the three, so only that can reach the end of its range.
        let bytes = bytes.0.min(u64::MAX - node_total.0);
        let [for_cause, by_rank, by_node] = [account.by_cause[cause], account.total, *node_total]
            .map(|held| Bytes(held.0.wrapping_add(bytes)));
        (account.by_cause[cause], account.total, *node_total) = (for_cause, by_rank, by_node);
        if for_cause > self.peak_by_cause[cause] {
            cold_path();
            self.peak_by_cause[cause] = for_cause;
        }
        if by_rank > self.peak_rank {
            cold_path();
            (self.peak_rank, self.fullest.0) = (by_rank, rank);
        }
        if by_node > self.peak_node {
            cold_path();
            (self.peak_node, self.fullest.1) = (by_node, account.node);
        }
    }

    #[inline(always)]
    pub(crate) fn remove(&mut self, rank: Rank, cause: MemoryCause, bytes: Bytes) {
        let account = &mut self.ranks[rank];
        let bytes = bytes.min(account.by_cause[cause]);
        for held in [&mut account.by_cause[cause], &mut account.total, &mut self.nodes[account.node]] {
            held.0 = held.0.wrapping_sub(bytes.0);
        }
    }

    #[inline(always)]
    pub(crate) fn prefetch(&self, rank: Rank) {
        self.ranks.prefetch(rank);
    }

    #[inline(always)]
    pub(crate) fn prefetch_node(&self, node: Node) {
        self.nodes.prefetch(node);
    }

    /// What `rank` holds now.
    #[inline]
    pub(crate) fn held_by(&self, rank: Rank) -> Footprint {
        let mut held = self.ranks[rank].by_cause;
        if self.closed.0 == rank {
            held[MemoryCause::Requests] = held[MemoryCause::Requests].saturating_sub(self.closed.1);
        }
        held
    }

    pub(crate) fn held_together(&self, ranks: impl Iterator<Item = Rank>) -> Footprint {
        let mut sum = Footprint::default();
        ranks.for_each(|rank| self.held_by(rank).iter().for_each(|(cause, bytes)| sum[cause] += bytes));
        sum
    }

    /// Whether there is a limit or a history, which each change concerns.
    #[inline(always)]
    pub(crate) fn is_watched(&self) -> bool {
        self.is_watched
    }

    /// The limit on a node's memory, if `node` holds more.
    pub(crate) fn exceeded_limit(&self, node: Node) -> Option<Bytes> {
        self.node_limit.filter(|&limit| self.nodes[node] > limit)
    }

    /// Notes a change at `rank` in the histories that it concerns. `neighbours` gives the ranks of its node.
    pub(crate) fn sample<Ranks: Iterator<Item = Rank>>(
        &mut self,
        time: Time,
        rank: Rank,
        neighbours: impl FnOnce() -> Ranks,
    ) {
        let Some(&((followed_rank, followed_node), _)) = self.followed.as_deref() else { return };
        let of_rank = (rank == followed_rank).then(|| self.held_by(rank));
        let of_node = (self.ranks[rank].node == followed_node).then(|| self.held_together(neighbours()));
        for (history, held) in
            self.followed.iter_mut().flat_map(|followed| &mut followed.1).zip([of_rank, of_node])
        {
            held.into_iter().for_each(|held| history.note(time, held));
        }
    }

    /// Keeps the history of a rank and of a node from now on.
    pub fn follow(&mut self, whom: (Rank, Node)) {
        (self.followed, self.is_watched) = (Some(Box::new((whom, Default::default()))), true);
    }

    /// The history of that rank, and of that node.
    pub fn take_histories(&mut self) -> [Vec<MemorySample>; 2] {
        self.followed.take().map(|followed| followed.1.map(History::into_samples)).unwrap_or_default()
    }

    /// The most that any rank has held, and any node, and any rank for each cause.
    pub fn peaks(&self) -> (Bytes, Bytes, Footprint) {
        (self.peak_rank, self.peak_node, self.peak_by_cause)
    }

    /// The rank and the node that have held the most.
    pub fn fullest(&self) -> (Rank, Node) {
        self.fullest
    }
}
