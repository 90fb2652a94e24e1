use serde::Serialize;

/// How closely a run has checked its data, from the closest level to the cheapest.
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
    /// For a barrier: that no rank left before the last entered, and that each has heard from 64 ranks spread
    /// over the communicator.
    Sampled,
    /// Some buffer fell into too many pieces. From then on only that its bytes were written was checked.
    Coverage,
    /// The messages carried no data, as those of a GOAL schedule.
    Unchecked,
}

impl Verification {
    /// The level in a few words.
    pub const fn describe(self) -> &'static str {
        match self {
            Self::Exact => "exactly",
            Self::Hashed => "with the contributors to sums as a count and a hash",
            Self::Sampled => "by entry and exit times, and by who heard from 64 sample ranks",
            Self::Coverage => "only for coverage, since buffers fell into too many pieces",
            Self::Unchecked => "not at all",
        }
    }
}
