use std::ops::{Index, IndexMut, Range};

use collsim_sim_core::Bytes;
use serde::{Serialize, Serializer};

use super::history::History;
use crate::ids::{Node, Rank, Table};

/// Why a rank holds memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum MemoryCause {
    /// The program's send and receive buffers.
    Buffers,
    /// Temporary buffers of an algorithm.
    Scratch,
    /// Messages that came before their receive, with the library's overhead.
    Unexpected,
    /// Open sends and receives.
    Requests,
    /// Queue pairs, sockets and their buffers.
    Connections,
    /// Windows for one-sided access.
    Windows,
}

impl MemoryCause {
    /// Every cause.
    pub const ALL: &[Self] =
        &[Self::Buffers, Self::Scratch, Self::Unexpected, Self::Requests, Self::Connections, Self::Windows];

    /// Its name in results.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Buffers => "buffers",
            Self::Scratch => "scratch",
            Self::Unexpected => "unexpected",
            Self::Requests => "requests",
            Self::Connections => "connections",
            Self::Windows => "windows",
        }
    }
}

/// An amount of memory for each cause.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Footprint([Bytes; MemoryCause::ALL.len()]);

impl Footprint {
    /// Each cause with its amount.
    pub fn iter(&self) -> impl Iterator<Item = (MemoryCause, Bytes)> + use<> {
        MemoryCause::ALL.iter().copied().zip(self.0)
    }

    /// The sum over the causes.
    pub fn total(&self) -> Bytes {
        self.0.into_iter().sum()
    }
}

impl Index<MemoryCause> for Footprint {
    type Output = Bytes;

    #[inline]
    fn index(&self, cause: MemoryCause) -> &Bytes {
        &self.0[cause as usize]
    }
}

impl IndexMut<MemoryCause> for Footprint {
    #[inline]
    fn index_mut(&mut self, cause: MemoryCause) -> &mut Bytes {
        &mut self.0[cause as usize]
    }
}

impl Serialize for Footprint {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter().map(|(cause, bytes)| (cause.name(), bytes.0)))
    }
}

#[derive(Default)]
struct Account {
    by_cause: Footprint,
    total: Bytes,
}

/// What each rank and node holds now, and the most that any has held.
pub(crate) struct Ledger {
    ranks: Table<Rank, Account>,
    nodes: Table<Node, Bytes>,
    pub peak_by_cause: Footprint,
    pub peak_rank: Bytes,
    pub peak_node: Bytes,
    /// Who has had those peaks.
    pub fullest: (Rank, Node),
    node_limit: Option<Bytes>,
    pub rank_history: Option<(Rank, History)>,
    pub node_history: Option<(Node, History)>,
    /// Whether there is a limit or a history.
    pub is_observed: bool,
}

impl Ledger {
    pub(crate) fn new(ranks: Range<u32>, nodes: Range<u32>, node_limit: Option<Bytes>) -> Self {
        Self {
            ranks: Table::new(ranks, |_| Account::default()),
            nodes: Table::new(nodes, |_| Bytes::ZERO),
            peak_by_cause: Footprint::default(),
            peak_rank: Bytes::ZERO,
            peak_node: Bytes::ZERO,
            fullest: Default::default(),
            node_limit,
            rank_history: None,
            node_history: None,
            is_observed: node_limit.is_some(),
        }
    }

    /// Keeps the history of a rank and of a node from now on.
    pub(crate) fn follow(&mut self, (rank, node): (Rank, Node)) {
        (self.rank_history, self.node_history) =
            (Some((rank, History::default())), Some((node, History::default())));
        self.is_observed = true;
    }

    pub(crate) fn held(&self, rank: Rank) -> Footprint {
        self.ranks[rank].by_cause
    }

    pub(crate) fn exceeded_limit(&self, node: Node) -> Option<Bytes> {
        self.node_limit.filter(|&limit| self.nodes[node] > limit)
    }

    #[inline(always)]
    pub(crate) fn add(&mut self, rank: Rank, node: Node, cause: MemoryCause, bytes: Bytes) {
        let (account, node_total) = (&mut self.ranks[rank], &mut self.nodes[node]);
        account.by_cause[cause] += bytes;
        account.total += bytes;
        *node_total += bytes;
        self.peak_by_cause[cause] = self.peak_by_cause[cause].max(account.by_cause[cause]);
        if account.total > self.peak_rank {
            (self.peak_rank, self.fullest.0) = (account.total, rank);
        }
        if *node_total > self.peak_node {
            (self.peak_node, self.fullest.1) = (*node_total, node);
        }
    }

    #[inline(always)]
    pub(crate) fn remove(&mut self, rank: Rank, node: Node, cause: MemoryCause, bytes: Bytes) {
        let account = &mut self.ranks[rank];
        for amount in [&mut account.by_cause[cause], &mut account.total, &mut self.nodes[node]] {
            *amount = amount.saturating_sub(bytes);
        }
    }
}
