//! What a collective is asked to do, apart from who does it and how.

use std::{fmt, str::FromStr};

use collsim_sim_core::{Bytes, InputError};
use serde::{Deserialize, Serialize};

use crate::data::Layout;

macro_rules! collectives {
    ($($variant:ident $name:literal $call:literal $nonblocking:literal,)*) => {
        /// A collective operation of MPI.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Collective {
            $(#[doc = $call] $variant,)*
        }

        impl Collective {
            /// Every collective.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its name on the command line, such as `reduce_scatter`.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// Its name in a program, such as `MPI_Reduce_scatter`.
            pub const fn mpi_name(self) -> &'static str {
                match self { $(Self::$variant => $call,)* }
            }

            /// The name of its nonblocking form, such as `MPI_Ireduce_scatter`.
            pub const fn nonblocking_mpi_name(self) -> &'static str {
                match self { $(Self::$variant => $nonblocking,)* }
            }
        }
    };
}

collectives! {
    Allgather "allgather" "MPI_Allgather" "MPI_Iallgather",
    Allgatherv "allgatherv" "MPI_Allgatherv" "MPI_Iallgatherv",
    Allreduce "allreduce" "MPI_Allreduce" "MPI_Iallreduce",
    Alltoall "alltoall" "MPI_Alltoall" "MPI_Ialltoall",
    Alltoallv "alltoallv" "MPI_Alltoallv" "MPI_Ialltoallv",
    Barrier "barrier" "MPI_Barrier" "MPI_Ibarrier",
    Bcast "bcast" "MPI_Bcast" "MPI_Ibcast",
    Gather "gather" "MPI_Gather" "MPI_Igather",
    Gatherv "gatherv" "MPI_Gatherv" "MPI_Igatherv",
    Reduce "reduce" "MPI_Reduce" "MPI_Ireduce",
    ReduceScatter "reduce_scatter" "MPI_Reduce_scatter" "MPI_Ireduce_scatter",
    Scan "scan" "MPI_Scan" "MPI_Iscan",
    Scatter "scatter" "MPI_Scatter" "MPI_Iscatter",
    Scatterv "scatterv" "MPI_Scatterv" "MPI_Iscatterv",
}

impl Collective {
    /// Whether it takes a root.
    pub const fn has_root(self) -> bool {
        matches!(
            self,
            Self::Bcast | Self::Gather | Self::Gatherv | Self::Reduce | Self::Scatter | Self::Scatterv
        )
    }

    /// Whether it combines the ranks' data with an operation.
    pub const fn reduces(self) -> bool {
        matches!(self, Self::Allreduce | Self::Reduce | Self::ReduceScatter | Self::Scan)
    }

    /// Whether the ranks' blocks may differ in size.
    pub const fn takes_counts(self) -> bool {
        matches!(
            self,
            Self::Allgatherv | Self::Alltoallv | Self::Gatherv | Self::ReduceScatter | Self::Scatterv
        )
    }

    /// Whether MPI allows `MPI_IN_PLACE`.
    pub const fn allows_in_place(self) -> bool {
        !matches!(self, Self::Barrier | Self::Bcast)
    }

    /// Whether it takes [`Problem::mixed_datatypes`].
    pub const fn mixes_datatypes(self) -> bool {
        matches!(self, Self::Allgather | Self::Alltoall | Self::Bcast | Self::Gather | Self::Scatter)
    }
}

impl fmt::Display for Collective {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Collective {
    type Err = InputError;

    fn from_str(text: &str) -> Result<Self, InputError> {
        let name = text.trim().to_lowercase().replace('-', "_");
        let name = name.strip_prefix("mpi_").unwrap_or(&name);
        let known = Self::ALL.iter().copied();
        known
            .clone()
            .find(|collective| collective.name() == name)
            .ok_or_else(|| InputError::unknown("collective", text, known.map(Self::name)))
    }
}

collsim_sim_core::serde_as_text!(Collective, "a collective such as \"allgatherv\"", |collective| collective);

/// The knobs of an algorithm. Each is `None` where the algorithm has no such knob or keeps its default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Parameters {
    /// The size of the pieces that a message is cut into; zero leaves it whole.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub segment: Option<Bytes>,
    /// The number of chains.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fanout: Option<u32>,
    /// The radix of a k-nomial tree.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub radix: Option<u32>,
    /// The most requests that are open at once; zero sets no limit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub requests: Option<u32>,
}

impl Parameters {
    /// These values for the knobs that `defaults` has, and its own for those left open.
    pub fn over(self, defaults: Self) -> Self {
        Self {
            segment: defaults.segment.map(|default| self.segment.unwrap_or(default)),
            fanout: defaults.fanout.map(|default| self.fanout.unwrap_or(default)),
            radix: defaults.radix.map(|default| self.radix.unwrap_or(default)),
            requests: defaults.requests.map(|default| self.requests.unwrap_or(default)),
        }
    }

    /// The knobs that are set, as (name, value).
    pub fn entries(self) -> impl Iterator<Item = (&'static str, String)> {
        let count = |value: Option<u32>| value.map(|value| value.to_string());
        [
            ("segment", self.segment.map(Bytes::exact)),
            ("fanout", count(self.fanout)),
            ("radix", count(self.radix)),
            ("requests", count(self.requests)),
        ]
        .into_iter()
        .filter_map(|(name, value)| Some((name, value?)))
    }
}

/// The arguments of a collective call: all that a selection rule or a cost formula may depend on.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Problem {
    /// The operation.
    pub collective: Collective,
    /// One block for each rank: what it gives or gets, what is sent to it in an alltoall(v), or the whole
    /// vector in a bcast, reduce, allreduce or scan.
    pub layout: Layout,
    /// The root, or 0 if the collective has none.
    pub root: u32,
    /// The number of nodes that the ranks are on.
    pub nodes: u32,
    /// The size of one element. Algorithms cut data only between elements.
    pub element: Bytes,
    /// Whether the operands of a reduction may be taken in any order.
    pub commutative: bool,
    /// Whether the call passes `MPI_IN_PLACE`.
    pub in_place: bool,
    /// Whether only the root of a scatter passes a send count and type. MPI ignores those of the other ranks.
    pub root_only: bool,
    /// Whether the root passes a whole block as one element of a derived datatype, and the other ranks pass
    /// elements of [`Self::element`]. MPI asks only that the signatures agree.
    pub mixed_datatypes: bool,
    /// Whether it is the nonblocking form, which the rules for the blocking one do not reach.
    pub(crate) nonblocking: bool,
    /// Whether it is the step between the nodes of another collective.
    pub(crate) among_leaders: bool,
}

impl Problem {
    /// The most that the blocks of one call may add up to.
    pub const MOST_DATA: Bytes = Bytes(1 << 50);

    /// A call with root 0 and one rank a node. Reductions are commutative and act on 8-byte elements; the
    /// others move single bytes.
    pub fn new(collective: Collective, layout: Layout) -> Self {
        let element = Bytes(if collective.reduces() { 8 } else { 1 });
        Self {
            collective,
            nodes: layout.blocks(),
            layout,
            root: 0,
            element,
            commutative: true,
            in_place: false,
            root_only: false,
            mixed_datatypes: false,
            nonblocking: false,
            among_leaders: false,
        }
    }

    /// The arguments that `rank` passes in this call, by which alone it chooses an algorithm.
    #[inline(always)]
    pub(crate) fn passed_by(&self, rank: u32) -> Self {
        let is_root = rank == self.root;
        Self {
            element: if is_root && self.mixed_datatypes {
                self.size().max(self.element)
            } else {
                self.element
            },
            in_place: self.in_place && (is_root || self.collective != Collective::Gather),
            root_only: self.root_only && !is_root,
            ..self.clone()
        }
    }

    pub(crate) fn barrier(ranks: u32) -> Self {
        Self::new(Collective::Barrier, Layout::even(ranks, Bytes::ZERO))
    }

    /// The size of the communicator.
    pub fn ranks(&self) -> u32 {
        self.layout.blocks()
    }

    /// The size as the OSU benchmarks count it; for uneven blocks their mean, rounded down.
    pub fn size(&self) -> Bytes {
        self.layout.mean()
    }

    /// The number of elements in [`Self::size`].
    pub fn count(&self) -> u64 {
        self.size().0 / self.element.0
    }
}
