//! Reduces any number of ranks to a power of two, by letting some ranks act for a neighbour.

use std::ops::Range;

/// Which rank of a pair goes on for both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Survivor {
    Even,
    Odd,
}

/// The lowest ranks pair up with their neighbours until a power of two remains: the core. Each newrank of the
/// core stands for one rank or two consecutive ones, so rank order is kept.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Fold {
    /// The number of newranks.
    pub(crate) core: u32,
    /// The number of newranks that stand for two ranks.
    pub(crate) pairs: u32,
    survivor: Survivor,
}

/// What a rank does in a [`Fold`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// It hands its data to this rank and sits out.
    Excluded(u32),
    /// It also acts for this rank.
    Participating(u32),
    /// It acts for itself.
    Single,
}

impl Fold {
    pub(crate) fn new(size: u32, survivor: Survivor) -> Self {
        let core = 1 << size.ilog2();
        Self { core, pairs: size - core, survivor }
    }

    /// The rounds of a butterfly over the core.
    pub(crate) fn rounds(self) -> u32 {
        self.core.ilog2()
    }

    /// The messages of a butterfly over the core.
    pub(crate) fn butterfly_messages(self) -> u64 {
        u64::from(self.core) * u64::from(self.rounds())
    }

    /// The messages of a butterfly, with those that fold the excluded ranks in and out.
    pub(crate) fn messages(self) -> u64 {
        self.butterfly_messages() + 2 * u64::from(self.pairs)
    }

    pub(crate) fn role(self, rank: u32) -> Role {
        if rank >= 2 * self.pairs {
            Role::Single
        } else if self.rank_at(rank / 2) == rank {
            Role::Participating(rank ^ 1)
        } else {
            Role::Excluded(rank ^ 1)
        }
    }

    /// The newrank that stands for `rank`.
    pub(crate) fn newrank_of(self, rank: u32) -> u32 {
        if rank < 2 * self.pairs { rank / 2 } else { rank - self.pairs }
    }

    /// The newrank whose bits are those of `newrank` backwards.
    pub(crate) fn mirror(self, newrank: u32) -> u32 {
        newrank.reverse_bits().unbounded_shr(u32::BITS - self.rounds())
    }

    /// The rank that has `newrank`.
    #[inline]
    pub(crate) fn rank_at(self, newrank: u32) -> u32 {
        self.first_of(newrank) + u32::from(newrank < self.pairs && self.survivor == Survivor::Odd)
    }

    /// The ranks that the aligned group of `newranks` newranks around `newrank` stands for.
    pub(crate) fn ranks_of_group(self, newrank: u32, newranks: u32) -> Range<u32> {
        let first = newrank & !(newranks - 1);
        self.first_of(first)..self.first_of(first + newranks)
    }

    /// The lowest rank that `newrank` stands for, or the number of ranks for the newrank past the last.
    #[inline]
    pub(crate) fn first_of(self, newrank: u32) -> u32 {
        newrank + newrank.min(self.pairs)
    }
}
