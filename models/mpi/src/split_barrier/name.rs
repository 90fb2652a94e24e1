//! The names of barriers, and how those of all ranks merge into one verdict.

use std::fmt;

use collsim_spec::Rank;

/// What a rank calls a barrier.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BarrierName {
    /// It matches any id.
    Anonymous,
    /// It matches the same id.
    Id(i64),
    /// It forces the error on every rank.
    Mismatch,
    /// No names are matched. All ranks must say so.
    Unnamed,
}

impl fmt::Display for BarrierName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Anonymous => f.write_str("no id"),
            Self::Id(id) => write!(f, "the id {id}"),
            Self::Mismatch => f.write_str("the mismatch flag"),
            Self::Unnamed => f.write_str("the unnamed flag"),
        }
    }
}

/// A name, and for explanations where it comes from. The protocol looks only at the name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Claim {
    pub name: BarrierName,
    pub rank: Rank,
    /// Counts that rank's barriers, from 1.
    pub number: u64,
    pub corrupted: bool,
}

impl fmt::Display for Claim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, rank, number, corrupted } = self;
        if *corrupted {
            write!(f, "a corrupted message brought {name}")
        } else {
            write!(f, "rank {rank} gave {name} in its barrier number {number}")
        }
    }
}

/// What some ranks' names come to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Merged {
    Agreed(Claim),
    /// Two ids differ.
    Differ(Claim, Claim),
    /// The first is unnamed and the second is not, for which GASNet has no rule.
    Mixed(Claim, Claim),
}

impl Merged {
    pub(super) fn with(self, other: Self) -> Self {
        use BarrierName::*;
        match (self, other) {
            (mixed @ Self::Mixed(..), _) | (_, mixed @ Self::Mixed(..)) => mixed,
            (differ @ Self::Differ(..), _) | (_, differ @ Self::Differ(..)) => differ,
            (Self::Agreed(one), Self::Agreed(two)) => match (one.name, two.name) {
                (first, second) if first == second => self,
                (Unnamed, _) => Self::Mixed(one, two),
                (_, Unnamed) => Self::Mixed(two, one),
                (Mismatch, _) | (_, Anonymous) => self,
                (_, Mismatch) | (Anonymous, _) => other,
                (Id(_), Id(_)) if one.rank <= two.rank => Self::Differ(one, two),
                (Id(_), Id(_)) => Self::Differ(two, one),
            },
        }
    }

    /// With one bit of the id flipped. Where there is no id, nobody looks at that bit.
    pub(super) fn corrupted(self) -> Self {
        match self {
            Self::Agreed(claim @ Claim { name: BarrierName::Id(id), .. }) => {
                Self::Agreed(Claim { name: BarrierName::Id(id ^ 1), corrupted: true, ..claim })
            }
            other => other,
        }
    }
}
