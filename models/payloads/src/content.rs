//! Describes what a run of bytes holds, by where its data came from.

use collsim_sim_core::{Bytes, random};

pub const CORRUPTION_FIX: &str = "MPI checks no payload from end to end: add a checksum where it matters";

/// Tells the data of one collective call from that of its neighbours in time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stamp(pub u16);

impl Stamp {
    /// That of the collective with this number on its communicator.
    pub fn of_call(sequence: u32) -> Self {
        Self(sequence as u16)
    }
}

/// Two bytes wide, so that a [`Content`] has no padding and moves in whole words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u16)]
pub enum Kind {
    Unwritten,
    /// Part of the one vector that an allgather, gather, scatter or bcast moves.
    Moved,
    /// Part of a commutative reduction of `count` contributions, whose weights add up to `mark`.
    Sum,
    /// Part of an ordered reduction of the `count` ranks from `mark` on.
    Product,
    /// Part of what one rank sends to another in an alltoall; `mark` holds both.
    Pair,
    /// All that the owner sends in an alltoall, and all that it should get: one run in place of P.
    Outgoing,
    Incoming,
    /// In a barrier of `count` ranks: `mark` and `shift` are stretches of ranks that are known to have entered.
    Dependencies,
    /// The same, where `mark` has a bit for each of 64 witnesses, and `shift` bounds the number of all.
    Witnessed,
    /// A reduction of operands that do not belong together.
    Garbled,
    /// A reduction that is not commutative, done out of rank order.
    Disordered,
    /// A partial reduction that its algorithm has passed on and needs no more.
    Spent,
    /// Damaged on its way.
    Corrupted,
    /// No longer followed. It holds no data whose level in the sample is `count` or more.
    Unchecked,
    /// Only in a [`PackedPayload`](super::PackedPayload): a payload that is kept under the key `mark`. `count` is 1 if it is no data.
    Stored,
}

impl Kind {
    /// By their numbers.
    pub(super) const ALL: [Self; 15] = {
        use Kind::*;
        [
            Unwritten,
            Moved,
            Sum,
            Product,
            Pair,
            Outgoing,
            Incoming,
            Dependencies,
            Witnessed,
            Garbled,
            Disordered,
            Spent,
            Corrupted,
            Unchecked,
            Stored,
        ]
    };
}

/// What a run of bytes holds. Neighbouring parts of one thing compare equal, so that runs merge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Content {
    pub mark: u64,
    pub count: u32,
    pub stamp: Stamp,
    pub kind: Kind,
    /// Where a byte belongs in its vector or block, less where it lies now. It wraps. It is changed alone, and
    /// stands last so that the rest is still copied in one piece.
    pub shift: u64,
}

impl Content {
    pub const UNWRITTEN: Self = Self::plain(Kind::Unwritten);
    /// Up to this many ranks each has a bit of its own as its weight, so that sums are exact sets.
    pub const EXACT_CONTRIBUTORS: u32 = 56;

    pub const fn plain(kind: Kind) -> Self {
        Self { shift: 0, mark: 0, count: 0, stamp: Stamp(0), kind }
    }

    pub(super) const fn unchecked(level: u32) -> Self {
        Self { count: level, ..Self::plain(Kind::Unchecked) }
    }

    /// Whether it is what a rank has heard in a barrier, and no data.
    pub(super) fn is_signal(&self) -> bool {
        matches!(self.kind, Kind::Dependencies | Kind::Witnessed)
    }

    /// Whether something has gone wrong with it.
    pub(super) fn is_spoilt(&self) -> bool {
        matches!(self.kind, Kind::Garbled | Kind::Disordered | Kind::Corrupted)
    }

    /// The moved vector from `address` on.
    pub fn moved(stamp: Stamp, address: Bytes) -> Self {
        Self { shift: address.0, stamp, ..Self::plain(Kind::Moved) }
    }

    /// The vector that `root` gives out in a bcast or scatter, from `address` on. `count` holds the root.
    pub fn of_root(stamp: Stamp, root: u32, address: Bytes) -> Self {
        Self { count: root, ..Self::moved(stamp, address) }
    }

    /// From `address` on, the reduction of what `count` ranks from `first` on contribute, of `ranks` in all.
    pub fn reduced(
        stamp: Stamp,
        address: Bytes,
        first: u32,
        count: u32,
        ranks: u32,
        commutative: bool,
    ) -> Self {
        let (kind, mark) = match commutative {
            true => (Kind::Sum, Self::weight(first, count, ranks)),
            false => (Kind::Product, first.into()),
        };
        Self { shift: address.0, mark, count, stamp, kind }
    }

    /// The summed weights of consecutive ranks. They telescope, so that any range takes constant time.
    pub fn weight(first: u32, count: u32, ranks: u32) -> u64 {
        let prefix =
            |rank: u32| if ranks <= Self::EXACT_CONTRIBUTORS { 1 << rank } else { random::mix(rank.into()) };
        prefix(first + count).wrapping_sub(prefix(first))
    }

    /// The same data after a move from offset `from` to offset `to`.
    #[inline]
    pub fn carried(mut self, from: u64, to: u64) -> Self {
        self.carry(from, to);
        self
    }

    /// The same in place.
    #[inline(always)]
    pub(super) fn carry(&mut self, from: u64, to: u64) {
        if matches!(self.kind, Kind::Moved | Kind::Sum | Kind::Product | Kind::Pair) {
            self.shift = self.shift.wrapping_add(from).wrapping_sub(to);
        }
    }

    /// The reduction of two operands that lie at the same offset.
    #[inline]
    pub fn combine(left: Self, right: Self) -> Self {
        let aligned = left.shift == right.shift && left.stamp == right.stamp;
        let count = left.count.saturating_add(right.count);
        match (left.kind, right.kind) {
            (Kind::Sum, Kind::Sum) if aligned => {
                Self { mark: left.mark.wrapping_add(right.mark), count, ..left }
            }
            (Kind::Product, Kind::Product) if aligned && left.mark + u64::from(left.count) == right.mark => {
                Self { count, ..left }
            }
            (Kind::Product, Kind::Product) if aligned => Self::plain(Kind::Disordered),
            (Kind::Corrupted, _) | (_, Kind::Corrupted) => Self::plain(Kind::Corrupted),
            (Kind::Disordered, _) | (_, Kind::Disordered) => Self::plain(Kind::Disordered),
            (Kind::Unchecked, Kind::Unchecked) => Self::unchecked(left.count.max(right.count)),
            (Kind::Unchecked, Kind::Sum | Kind::Product) => left,
            (Kind::Sum | Kind::Product, Kind::Unchecked) => right,
            _ => Self::plain(Kind::Garbled),
        }
    }
}
