//! Folding any number of ranks into a power of two.

use std::ops::Range;

/// Which rank of a pair goes on for both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Survivor {
    Even,
    Odd,
}

/// The lowest ranks pair up with their neighbours until a power of two remains: the core. Each seat of the
/// core stands for one rank or two consecutive ones, so rank order is kept.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Fold {
    /// The number of seats.
    pub(crate) core: u32,
    /// The number of seats that stand for two ranks.
    pub(crate) pairs: u32,
    survivor: Survivor,
}

/// What a rank does in a [`Fold`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// It hands its data to this rank and sits out.
    Guest(u32),
    /// It also acts for this rank.
    Host(u32),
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

    /// The messages of a butterfly, with those that fold the guests in and out.
    pub(crate) fn messages(self) -> u64 {
        self.butterfly_messages() + 2 * u64::from(self.pairs)
    }

    pub(crate) fn role(self, rank: u32) -> Role {
        if rank >= 2 * self.pairs {
            Role::Single
        } else if self.rank_at(rank / 2) == rank {
            Role::Host(rank ^ 1)
        } else {
            Role::Guest(rank ^ 1)
        }
    }

    /// The seat that stands for `rank`.
    pub(crate) fn seat_of(self, rank: u32) -> u32 {
        if rank < 2 * self.pairs { rank / 2 } else { rank - self.pairs }
    }

    /// The seat whose bits are those of `seat` backwards.
    pub(crate) fn mirror(self, seat: u32) -> u32 {
        seat.reverse_bits().unbounded_shr(u32::BITS - self.rounds())
    }

    /// The rank that sits at `seat`.
    #[inline]
    pub(crate) fn rank_at(self, seat: u32) -> u32 {
        self.first_of(seat) + u32::from(seat < self.pairs && self.survivor == Survivor::Odd)
    }

    /// The ranks that the aligned group of `seats` seats around `seat` stands for.
    pub(crate) fn ranks_of_group(self, seat: u32, seats: u32) -> Range<u32> {
        let first = seat & !(seats - 1);
        self.first_of(first)..self.first_of(first + seats)
    }

    /// The lowest rank that `seat` stands for, or the number of ranks for the seat past the last.
    #[inline]
    pub(crate) fn first_of(self, seat: u32) -> u32 {
        seat + seat.min(self.pairs)
    }
}
