//! The kinds of legal call that a rule of a tuning file can break.

use std::{fmt, str::FromStr};

use collsim_sim_core::InputError;
use collsim_spec::Collective;

use crate::collectives::Problem;

/// A kind of call that MPI allows, and that a library gets wrong under some rules of its tuning file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum CallKind {
    /// A reduction whose operation does not commute.
    Noncommutative,
    /// A gather, allgather or scatter in which a rank passes an untrue send count or type where MPI ignores it.
    IgnoredArguments,
    /// A call whose datatypes differ between the ranks, or are not contiguous.
    MixedDatatypes,
}

impl CallKind {
    /// Every kind.
    pub const ALL: &[Self] = &[Self::Noncommutative, Self::IgnoredArguments, Self::MixedDatatypes];

    /// Its name on the command line.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Noncommutative => "noncommutative",
            Self::IgnoredArguments => "ignored-arguments",
            Self::MixedDatatypes => "mixed-datatypes",
        }
    }

    /// The calls of this kind, in the plural.
    pub const fn describe(self) -> &'static str {
        match self {
            Self::Noncommutative => "reductions whose operation does not commute",
            Self::IgnoredArguments => {
                "gathers, allgathers and scatters with an untrue send count or type where MPI ignores it"
            }
            Self::MixedDatatypes => "calls whose datatypes differ between ranks or are not contiguous",
        }
    }

    /// Whether `call` is of this kind.
    pub fn includes(self, call: &Problem) -> bool {
        let gathers = matches!(call.collective, Collective::Gather | Collective::Allgather);
        match self {
            Self::Noncommutative => !call.commutative,
            Self::IgnoredArguments => call.root_only || call.in_place && gathers,
            Self::MixedDatatypes => call.mixed_datatypes,
        }
    }
}

impl fmt::Display for CallKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for CallKind {
    type Err = InputError;

    fn from_str(text: &str) -> Result<Self, InputError> {
        let letters = |name: &str| name.trim().to_lowercase().replace(['-', '_'], "");
        let mut known = Self::ALL.iter().copied();
        known.find(|kind| letters(kind.name()) == letters(text)).ok_or_else(|| {
            InputError::unknown("kind of call", text, Self::ALL.iter().map(|kind| kind.name()))
        })
    }
}

collsim_sim_core::serde_as_text!(CallKind, "a kind of call such as \"noncommutative\"", |kind| kind);
