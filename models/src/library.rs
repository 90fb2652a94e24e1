//! The MPI libraries, and their habits apart from the choice of algorithms.

use collsim_sim_core::{Bytes, Time};

use crate::{fabric::FabricKind, names::named_enum};

named_enum! {
    /// A release of an MPI library.
    #[derive(Default, PartialOrd, Ord, Hash)]
    Library, "library" {
        /// Open MPI 4.1.
        #[default]
        OpenMpi41 = "openmpi-4.1",
        /// Open MPI 4.0, whose older selection rules most published measurements ran under.
        OpenMpi40 = "openmpi-4.0",
        /// MPICH 4.0.
        Mpich40 = "mpich-4.0",
    }
}

impl Library {
    /// What the names of its algorithms begin with, before the colon.
    pub const fn family(self) -> &'static str {
        match self {
            Self::OpenMpi41 | Self::OpenMpi40 => "openmpi",
            Self::Mpich40 => "mpich",
        }
    }

    /// The largest message between nodes that is sent without waiting for its receive.
    pub const fn network_eager_limit(self, fabric: FabricKind) -> Bytes {
        Bytes(match (self, fabric) {
            // PSM2's rendezvous threshold on Xeon.
            (_, FabricKind::OmniPath) => 64_000,
            // Assumed: UCX cuts eager messages as it was measured to in shared memory.
            (Self::Mpich40, _) => 8255,
            // Assumed: UCX computes its threshold; this is the size of its eager segment.
            (_, FabricKind::InfiniBand) => 8192,
            // Measured on Open MPI 4.1.4: `btl_tcp_eager_limit` less a header of 56 bytes.
            (_, FabricKind::Tcp) => 65_480,
        })
    }

    /// The largest message within a node that is sent without waiting for its receive.
    pub const fn shared_memory_eager_limit(self, fabric: FabricKind) -> Bytes {
        Bytes(match (self, fabric) {
            // Measured on MPICH 4.0.2 over UCX.
            (Self::Mpich40, _) => 8255,
            // Open MPI leaves shared memory to PSM2 there, and this is PSM2's threshold.
            (_, FabricKind::OmniPath) => 16_000,
            // Measured on Open MPI 4.1.4: `btl_vader_eager_limit` less a header of 56 bytes.
            _ => 4040,
        })
    }

    pub(crate) const fn habits(self) -> Habits {
        // Derived from how the root's memory grew under 20,000 unreceived messages of 1 KiB: by 52 MiB in
        // Open MPI 4.1.4 and by 82 MiB in MPICH 4.0.2.
        let unexpected_overhead = Bytes(if matches!(self, Self::Mpich40) { 3275 } else { 1700 });
        Habits { unexpected_overhead, request_size: Bytes(512), search_step: Time::from_ns(5) }
    }
}

/// What a library spends on bookkeeping.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Habits {
    /// Memory for an unexpected message, besides its payload.
    pub unexpected_overhead: Bytes,
    /// Memory for an open request. Assumed.
    pub request_size: Bytes,
    /// Time for each message that a wildcard receive passes over. Assumed. Other receives pay nothing,
    /// since the libraries keep a list per peer or a hash table.
    pub search_step: Time,
}
