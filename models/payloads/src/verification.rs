//! Names how closely a run has checked the results of its collectives.

use serde::Serialize;

/// How closely a run has checked the results of its collectives, from the closest level to the cheapest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Verification {
    /// The origin and the place of every byte, every contribution to a reduction, and for a barrier that each
    /// rank has heard from every other.
    #[default]
    Exact,
    /// The same, but the contributors to a sum as a count and a 64-bit hash.
    Hashed,
    /// A buffer fell into too many pieces, and a seeded sample of the blocks was followed exactly. In a barrier, what a
    /// rank had heard did, and 64 ranks and the number of all were followed.
    Sampled,
    /// There was no result to check: the run called no collective, or not all ranks finished.
    Unchecked,
}

impl Verification {
    /// The level in a few words.
    pub const fn describe(self) -> &'static str {
        match self {
            Self::Exact => "exactly",
            Self::Hashed => "with the contributors to sums as a count and a hash",
            Self::Sampled => "by a sample that was followed exactly",
            Self::Unchecked => "not at all",
        }
    }
}
