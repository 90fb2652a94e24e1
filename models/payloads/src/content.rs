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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
    /// The inverse of `as u8`, which compiles to next to nothing.
    #[inline(always)]
    const fn with_number(number: u8) -> Self {
        match number {
            0 => Self::Unwritten,
            1 => Self::Moved,
            2 => Self::Sum,
            3 => Self::Product,
            4 => Self::Pair,
            5 => Self::Outgoing,
            6 => Self::Incoming,
            7 => Self::Dependencies,
            8 => Self::Witnessed,
            9 => Self::Garbled,
            10 => Self::Disordered,
            11 => Self::Spent,
            12 => Self::Corrupted,
            13 => Self::Unchecked,
            _ => Self::Stored,
        }
    }
}

/// What a run of bytes holds. Neighbouring parts of one thing compare equal, so that runs merge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Content {
    /// The kind, the stamp and the count. Fields that are stored apart and then loaded together stall the processor.
    head: u64,
    pub mark: u64,
    /// Where a byte belongs in its vector or block, less where it lies now. It wraps.
    pub shift: u64,
}

impl Content {
    pub const UNWRITTEN: Self = Self::plain(Kind::Unwritten);
    /// Up to this many ranks each has a bit of its own as its weight, so that sums are exact sets.
    pub const EXACT_CONTRIBUTORS: u32 = 56;

    #[inline(always)]
    pub const fn new(kind: Kind, stamp: Stamp, count: u32) -> Self {
        Self { head: kind as u64 | (stamp.0 as u64) << 16 | (count as u64) << 32, mark: 0, shift: 0 }
    }

    #[inline(always)]
    pub const fn plain(kind: Kind) -> Self {
        Self::new(kind, Stamp(0), 0)
    }

    pub(super) const fn unchecked(level: u32) -> Self {
        Self::new(Kind::Unchecked, Stamp(0), level)
    }

    #[inline(always)]
    pub const fn kind(&self) -> Kind {
        Kind::with_number(self.head as u8)
    }

    #[inline(always)]
    pub const fn stamp(&self) -> Stamp {
        Stamp((self.head >> 16) as u16)
    }

    /// Its meaning depends on the kind.
    #[inline(always)]
    pub const fn count(&self) -> u32 {
        (self.head >> 32) as u32
    }

    #[inline(always)]
    pub const fn with(self, mark: u64, shift: u64) -> Self {
        Self { mark, shift, ..self }
    }

    /// The same data from another call.
    pub const fn restamped(self, stamp: Stamp) -> Self {
        Self::new(self.kind(), stamp, self.count()).with(self.mark, self.shift)
    }

    /// Whether it is what a rank has heard in a barrier, and no data.
    pub(super) fn is_signal(&self) -> bool {
        matches!(self.kind(), Kind::Dependencies | Kind::Witnessed)
    }

    /// Whether something has gone wrong with it.
    pub(super) fn is_spoilt(&self) -> bool {
        matches!(self.kind(), Kind::Garbled | Kind::Disordered | Kind::Corrupted)
    }

    /// The moved vector from `address` on.
    pub fn moved(stamp: Stamp, address: Bytes) -> Self {
        Self::of_root(stamp, 0, address)
    }

    /// The vector that `root` gives out in a bcast or scatter, from `address` on. `count` holds the root.
    pub fn of_root(stamp: Stamp, root: u32, address: Bytes) -> Self {
        Self::new(Kind::Moved, stamp, root).with(0, address.0)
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
        Self::new(kind, stamp, count).with(mark, address.0)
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
        if matches!(self.kind(), Kind::Moved | Kind::Sum | Kind::Product | Kind::Pair) {
            self.shift = self.shift.wrapping_add(from).wrapping_sub(to);
        }
    }

    /// The reduction of two operands that lie at the same offset.
    #[inline]
    pub fn combine(left: Self, right: Self) -> Self {
        let aligned = left.shift == right.shift && left.stamp() == right.stamp();
        let both = Self::new(left.kind(), left.stamp(), left.count().saturating_add(right.count()));
        match (left.kind(), right.kind()) {
            (Kind::Sum, Kind::Sum) if aligned => both.with(left.mark.wrapping_add(right.mark), left.shift),
            (Kind::Product, Kind::Product)
                if aligned && left.mark + u64::from(left.count()) == right.mark =>
            {
                both.with(left.mark, left.shift)
            }
            (Kind::Product, Kind::Product) if aligned => Self::plain(Kind::Disordered),
            (Kind::Corrupted, _) | (_, Kind::Corrupted) => Self::plain(Kind::Corrupted),
            (Kind::Disordered, _) | (_, Kind::Disordered) => Self::plain(Kind::Disordered),
            (Kind::Unchecked, Kind::Unchecked) => Self::unchecked(left.count().max(right.count())),
            (Kind::Unchecked, Kind::Sum | Kind::Product) => left,
            (Kind::Sum | Kind::Product, Kind::Unchecked) => right,
            _ => Self::plain(Kind::Garbled),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_content_gives_back_its_kind_stamp_and_count() {
        for number in 0..=Kind::Stored as u8 {
            let content = Content::new(Kind::with_number(number), Stamp(u16::MAX - 3), u32::MAX - 2);
            assert_eq!(
                (content.kind() as u8, content.stamp().0, content.count()),
                (number, u16::MAX - 3, u32::MAX - 2)
            );
        }
    }
}
