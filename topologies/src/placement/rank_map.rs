//! Records on which node and host each rank runs.

use crate::{HostId, divisor::Divisor};

/// Where each rank runs. A node is a host that the job uses; nodes are numbered from 0 in the order of
/// their first ranks.
#[derive(Clone, Debug)]
pub struct RankMap {
    ranks: u32,
    nodes: u32,
    most_per_node: u32,
    layout: Layout,
    /// Empty if node `n` is host `n`.
    hosts: Vec<HostId>,
}

#[derive(Clone, Debug)]
enum Layout {
    Block { per_node: Divisor },
    Cyclic { nodes: Divisor },
    Listed(Listed),
}

#[derive(Clone, Debug)]
struct Listed {
    /// Node and slot of each rank.
    places: Vec<(u32, u32)>,
    /// The ranks of each node.
    ranks: Vec<Vec<u32>>,
}

impl RankMap {
    pub(super) fn block(ranks: u32, per_node: u32) -> Self {
        let per_node = per_node.min(ranks);
        let layout = Layout::Block { per_node: Divisor::new(per_node) };
        Self { ranks, nodes: ranks.div_ceil(per_node), most_per_node: per_node, layout, hosts: Vec::new() }
    }

    pub(super) fn cyclic(ranks: u32, per_node: u32) -> Self {
        let block = Self::block(ranks, per_node);
        if block.nodes == 1 || block.nodes == ranks {
            return block;
        }
        let layout = Layout::Cyclic { nodes: Divisor::new(block.nodes) };
        Self { most_per_node: ranks.div_ceil(block.nodes), layout, ..block }
    }

    /// Each run is a node and its next ranks. Nodes first appear in ascending order.
    pub(super) fn from_runs(ranks: u32, runs: &[(u32, u32)]) -> Self {
        let block = Self::block(ranks, runs[0].1);
        let is_block = (0..block.nodes).all(|node| {
            runs.get(node as usize).is_some_and(|run| {
                (run.0, run.1.min(ranks - node * block.most_per_node)) == (node, block.ranks_on(node))
            })
        });
        if is_block {
            return block;
        }
        let mut listed = Listed { places: Vec::with_capacity(ranks as usize), ranks: Vec::new() };
        let nodes = runs.iter().flat_map(|&(node, slots)| std::iter::repeat_n(node, slots as usize));
        for (rank, node) in (0..ranks).zip(nodes) {
            if node as usize == listed.ranks.len() {
                listed.ranks.push(Vec::new());
            }
            listed.places.push((node, listed.ranks[node as usize].len() as u32));
            listed.ranks[node as usize].push(rank);
        }
        let most_per_node = listed.ranks.iter().map(Vec::len).max().unwrap_or(0) as u32;
        Self { nodes: listed.ranks.len() as u32, most_per_node, layout: Layout::Listed(listed), ..block }
    }

    pub(super) fn on_hosts(self, hosts: Vec<HostId>) -> Self {
        assert_eq!(hosts.len(), self.nodes as usize);
        Self { hosts, ..self }
    }

    /// The number of ranks.
    #[inline]
    pub fn ranks(&self) -> u32 {
        self.ranks
    }

    /// The number of nodes in use.
    #[inline]
    pub fn nodes(&self) -> u32 {
        self.nodes
    }

    /// The node of a rank.
    #[inline]
    pub fn node_of(&self, rank: u32) -> u32 {
        match &self.layout {
            Layout::Block { per_node } => per_node.quotient(rank),
            Layout::Cyclic { nodes } => nodes.remainder(rank),
            Layout::Listed(listed) => listed.places[rank as usize].0,
        }
    }

    /// The position of a rank among those of its node.
    #[inline]
    pub fn slot_of(&self, rank: u32) -> u32 {
        match &self.layout {
            Layout::Block { per_node } => per_node.remainder(rank),
            Layout::Cyclic { nodes } => nodes.quotient(rank),
            Layout::Listed(listed) => listed.places[rank as usize].1,
        }
    }

    /// How many ranks a node has.
    #[inline]
    pub fn ranks_on(&self, node: u32) -> u32 {
        match &self.layout {
            Layout::Block { per_node } => per_node.get().min(self.ranks - node * per_node.get()),
            Layout::Cyclic { nodes } => nodes.quotient(self.ranks - node - 1) + 1,
            Layout::Listed(listed) => listed.ranks[node as usize].len() as u32,
        }
    }

    /// The rank in a slot of a node.
    #[inline]
    pub fn rank_at(&self, node: u32, slot: u32) -> u32 {
        match &self.layout {
            Layout::Block { per_node } => node * per_node.get() + slot,
            Layout::Cyclic { nodes } => slot * nodes.get() + node,
            Layout::Listed(listed) => listed.ranks[node as usize][slot as usize],
        }
    }

    /// The host that a node is.
    #[inline]
    pub fn host_of(&self, node: u32) -> HostId {
        self.hosts.get(node as usize).copied().unwrap_or(HostId(node))
    }

    /// Whether node `n` is host `n`.
    pub(crate) fn is_in_host_order(&self) -> bool {
        self.hosts.is_empty()
    }

    /// The ranks of the fullest node.
    #[inline]
    pub fn max_ranks_per_node(&self) -> u32 {
        self.most_per_node
    }

    /// The ranks of the emptiest node.
    pub fn min_ranks_per_node(&self) -> u32 {
        match &self.layout {
            Layout::Listed(listed) => listed.ranks.iter().map(Vec::len).min().unwrap_or(0) as u32,
            _ => self.ranks_on(self.nodes - 1),
        }
    }

    /// Whether the node of every rank is `rank / max_ranks_per_node()`, on whichever hosts.
    #[inline]
    pub fn is_block(&self) -> bool {
        matches!(self.layout, Layout::Block { .. })
    }
}
