use std::{
    hint::cold_path,
    ops::{Index, IndexMut},
};

use collsim_sim_core::Bytes;
use serde::{Serialize, Serializer};

use super::history::History;
use crate::ids::{Node, Rank};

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

/// What one rank holds now.
#[derive(Default)]
pub(crate) struct Account {
    pub by_cause: Footprint,
    total: Bytes,
}

/// The books that a change is entered in: a rank's account, and the total of its node.
pub(crate) struct Books<'a> {
    pub holder: (Rank, Node),
    pub account: &'a mut Account,
    pub node_total: &'a mut Bytes,
}

impl Books<'_> {
    #[inline(always)]
    pub(crate) fn remove(self, cause: MemoryCause, bytes: Bytes) {
        for amount in [&mut self.account.by_cause[cause], &mut self.account.total, self.node_total] {
            *amount = amount.saturating_sub(bytes);
        }
    }
}

/// The most that any rank and node has held.
pub(crate) struct Ledger {
    pub peak_by_cause: Footprint,
    pub peak_rank: Bytes,
    pub peak_node: Bytes,
    /// Who has had those peaks.
    pub fullest: (Rank, Node),
    pub node_limit: Option<Bytes>,
    pub rank_history: Option<(Rank, History)>,
    pub node_history: Option<(Node, History)>,
    /// Whether there is a limit or a history.
    pub is_observed: bool,
}

impl Ledger {
    pub(crate) fn new(node_limit: Option<Bytes>) -> Self {
        Self {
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

    #[inline(always)]
    pub(crate) fn add(
        &mut self,
        Books { holder, account, node_total }: Books,
        cause: MemoryCause,
        bytes: Bytes,
    ) {
        let for_cause = account.by_cause[cause] + bytes;
        let (by_rank, by_node) = (account.total + bytes, *node_total + bytes);
        (account.by_cause[cause], account.total, *node_total) = (for_cause, by_rank, by_node);
        if for_cause > self.peak_by_cause[cause] {
            cold_path();
            self.peak_by_cause[cause] = for_cause;
        }
        if by_rank > self.peak_rank {
            cold_path();
            (self.peak_rank, self.fullest.0) = (by_rank, holder.0);
        }
        if by_node > self.peak_node {
            cold_path();
            (self.peak_node, self.fullest.1) = (by_node, holder.1);
        }
    }
}
