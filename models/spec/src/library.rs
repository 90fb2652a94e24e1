//! Names the MPI libraries, and gives each its profile: the parameters in which they differ.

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
    /// Its parameters.
    pub const fn profile(self) -> LibraryProfile {
        match self {
            Self::OpenMpi41 | Self::OpenMpi40 => OPEN_MPI_4,
            Self::Mpich40 => MPICH_4,
        }
    }

    /// What the names of its algorithms begin with, before the colon.
    pub const fn family(self) -> &'static str {
        match self.profile().family {
            LibraryFamily::OpenMpi => "openmpi",
            LibraryFamily::Mpich => "mpich",
        }
    }

    /// The largest message between nodes that is sent without waiting for its receive.
    pub const fn network_eager_limit(self, fabric: FabricKind) -> Bytes {
        self.profile().network_eager_limit.on(fabric)
    }

    /// The largest message within a node that is sent without waiting for its receive.
    pub const fn shared_memory_eager_limit(self, fabric: FabricKind) -> Bytes {
        self.profile().shared_memory_eager_limit.on(fabric)
    }

    /// The largest message to oneself that is sent without waiting for its receive, in a job of `ranks`. `None` if
    /// every one waits.
    pub const fn self_eager_limit(self, fabric: FabricKind, ranks: u32) -> Option<Bytes> {
        let profile = self.profile();
        if ranks == 1 && !profile.lone_rank_is_eager {
            None
        } else {
            Some(profile.self_eager_limit.on(fabric))
        }
    }
}

/// The code base of a library. It decides the names of the algorithms, the form of a tuning file and the launcher.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LibraryFamily {
    /// Open MPI, with its `tuned` component and `mpirun`.
    OpenMpi,
    /// MPICH, with its selection tree and Hydra.
    Mpich,
}

/// How a library chooses the component that serves a window.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OneSidedDefault {
    /// One of Open MPI's `osc` components, by what the hardware can do.
    Osc,
    /// MPICH's ch4 device.
    Ch4,
}

/// The parameters of a library, apart from its choice of algorithms.
#[derive(Clone, Copy, Debug)]
pub struct LibraryProfile {
    /// The code base that it comes from.
    pub family: LibraryFamily,
    network_eager_limit: ByFabric,
    shared_memory_eager_limit: ByFabric,
    self_eager_limit: ByFabric,
    /// Whether the only rank of a job can send to itself without waiting for the receive.
    lone_rank_is_eager: bool,
    /// How many communicators and windows a rank can make and hold at once. `None` if no limit is modelled.
    pub context_ids: Option<u32>,
    /// The bytes of each allreduce by which the members of a new communicator agree on its context id.
    pub context_id_rounds: &'static [Bytes],
    /// What serves a window unless the job names a component.
    pub one_sided: OneSidedDefault,
    /// Memory for an unexpected message, besides its payload.
    pub unexpected_overhead: Bytes,
    /// Memory for an open request. Assumed.
    pub request_size: Bytes,
    /// Time for each message that a wildcard receive passes over. Assumed. Other receives pay nothing,
    /// since the libraries keep a list per peer or a hash table.
    pub search_step: Time,
}

const OPEN_MPI_4: LibraryProfile = LibraryProfile {
    family: LibraryFamily::OpenMpi,
    network_eager_limit: ByFabric {
        // Assumed: UCX computes its threshold; this is the size of its eager segment.
        infiniband: 8192,
        omni_path: PSM2_NETWORK_LIMIT,
        // Measured on Open MPI 4.1.4: `btl_tcp_eager_limit` less a header of 56 bytes.
        tcp: 65_480,
    },
    // Measured on Open MPI 4.1.4: `btl_vader_eager_limit` less a header of 56 bytes. On Omni-Path it leaves shared
    // memory to PSM2.
    shared_memory_eager_limit: ByFabric { infiniband: 4040, omni_path: PSM2_SHARED_MEMORY_LIMIT, tcp: 4040 },
    // Measured on Open MPI 4.1.4: `btl_self_eager_limit` less a header of 56 bytes. Assumed: PSM2 takes such a message
    // as it takes any within a node.
    self_eager_limit: ByFabric { infiniband: 968, omni_path: PSM2_SHARED_MEMORY_LIMIT, tcp: 968 },
    lone_rank_is_eager: true,
    context_ids: None,
    // It reduces a candidate, then whether all can take it, and once more before anyone uses it.
    context_id_rounds: &[Bytes(4); 3],
    one_sided: OneSidedDefault::Osc,
    // Derived from Open MPI 4.1.4, whose root grew by 52 MiB under 20,000 unreceived messages of 1 KiB.
    unexpected_overhead: Bytes(1700),
    request_size: Bytes(512),
    search_step: Time::from_ns(5),
};

const MPICH_4: LibraryProfile = LibraryProfile {
    family: LibraryFamily::Mpich,
    // Assumed: UCX cuts eager messages as it was measured to in shared memory.
    network_eager_limit: ByFabric { infiniband: 8255, omni_path: PSM2_NETWORK_LIMIT, tcp: 8255 },
    // Measured on MPICH 4.0.2 over UCX, as are the next two. It serves a lone rank without any transport.
    shared_memory_eager_limit: ByFabric { infiniband: 8255, omni_path: 8255, tcp: 8255 },
    self_eager_limit: ByFabric { infiniband: 8191, omni_path: 8191, tcp: 8191 },
    lone_rank_is_eager: false,
    // It has 2,048, of which the world and `MPI_COMM_SELF` take two. Measured on 4.0.2.
    context_ids: Some(2046),
    // It reduces its mask of free ids and a flag.
    context_id_rounds: &[Bytes(260)],
    one_sided: OneSidedDefault::Ch4,
    // Derived from MPICH 4.0.2, whose root grew by 82 MiB under 20,000 unreceived messages of 1 KiB.
    unexpected_overhead: Bytes(3275),
    request_size: Bytes(512),
    search_step: Time::from_ns(5),
};

/// PSM2's rendezvous threshold between nodes, on Xeon.
const PSM2_NETWORK_LIMIT: u64 = 64_000;
/// PSM2's rendezvous threshold within a node.
const PSM2_SHARED_MEMORY_LIMIT: u64 = 16_000;

/// A number of bytes for each kind of fabric.
#[derive(Clone, Copy, Debug)]
struct ByFabric {
    infiniband: u64,
    omni_path: u64,
    tcp: u64,
}

impl ByFabric {
    const fn on(self, fabric: FabricKind) -> Bytes {
        Bytes(match fabric {
            FabricKind::InfiniBand => self.infiniband,
            FabricKind::OmniPath => self.omni_path,
            FabricKind::Tcp => self.tcp,
        })
    }
}
