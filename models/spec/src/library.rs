//! The MPI libraries, and their profile apart from the choice of algorithms.

use collsim_sim_core::{Bytes, Time};

use crate::{fabric::FabricKind, named_enum};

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

    /// The largest message to oneself that is sent without waiting for its receive, in a job of `ranks`. `None` if
    /// every one waits.
    pub const fn self_eager_limit(self, fabric: FabricKind, ranks: u32) -> Option<Bytes> {
        match (self, fabric) {
            // Measured on MPICH 4.0.2 over UCX, as is the next. It serves a lone rank without any transport.
            (Self::Mpich40, _) if ranks == 1 => None,
            (Self::Mpich40, _) => Some(Bytes(8191)),
            // Assumed: PSM2 takes it as it takes any message within a node.
            (_, FabricKind::OmniPath) => Some(self.shared_memory_eager_limit(fabric)),
            // Measured on Open MPI 4.1.4: `btl_self_eager_limit` less a header of 56 bytes.
            _ => Some(Bytes(968)),
        }
    }

    /// What it spends on bookkeeping.
    pub const fn profile(self) -> LibraryProfile {
        // Derived from how the root's memory grew under 20,000 unreceived messages of 1 KiB: by 52 MiB in
        // Open MPI 4.1.4 and by 82 MiB in MPICH 4.0.2.
        let unexpected_overhead = Bytes(if matches!(self, Self::Mpich40) { 3275 } else { 1700 });
        LibraryProfile { unexpected_overhead, request_size: Bytes(512), search_step: Time::from_ns(5) }
    }
}

/// What a library spends on bookkeeping.
#[derive(Clone, Copy, Debug)]
pub struct LibraryProfile {
    /// Memory for an unexpected message, besides its payload.
    pub unexpected_overhead: Bytes,
    /// Memory for an open request. Assumed.
    pub request_size: Bytes,
    /// Time for each message that a wildcard receive passes over. Assumed. Other receives pay nothing,
    /// since the libraries keep a list per peer or a hash table.
    pub search_step: Time,
}
