//! The kinds of legal call that a rule of a tuning file can break.

use std::collections::BTreeMap;

use collsim_spec::{Collective, LibraryFamily, named_enum};

use super::{
    Choice,
    table::{Name, is_among},
};
use crate::collectives::Problem;

named_enum! {
    /// A kind of call that MPI allows, and that a library gets wrong under some rules of its tuning file.
    #[derive(PartialOrd, Ord)]
    #[non_exhaustive]
    CallKind, "kind of call" {
        /// A reduction whose operation does not commute.
        Noncommutative = "noncommutative",
        /// A gather, allgather or scatter in which a rank passes an untrue send count or type where MPI ignores it.
        IgnoredArguments = "ignored-arguments",
        /// A call whose datatypes differ between the ranks, or are not contiguous.
        MixedDatatypes = "mixed-datatypes",
    }
}

impl CallKind {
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

/// For each kind of call, the algorithms that get it wrong.
pub(super) type Breaks = BTreeMap<CallKind, Vec<Name>>;

/// The kinds under which `breaks` lists `choice`.
pub(super) fn listed(breaks: &Breaks, family: LibraryFamily, choice: Choice) -> Vec<CallKind> {
    breaks.iter().filter(|(_, names)| is_among(names, family, choice)).map(|(&kind, _)| kind).collect()
}
