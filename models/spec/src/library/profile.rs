//! Holds the parameters in which MPI libraries differ, as each one's `profile.ron` gives them.

use collsim_sim_core::{Bytes, Time};
use serde::Deserialize;

use super::Library;
use crate::{Parameters, fabric::FabricKind};

impl Library {
    /// The largest message between nodes that is sent without waiting for its receive.
    pub fn network_eager_limit(self, fabric: FabricKind) -> Bytes {
        self.profile().network_eager_limit.on(fabric)
    }

    /// The largest message within a node that is sent without waiting for its receive.
    pub(crate) fn shared_memory_eager_limit(self, fabric: FabricKind) -> Bytes {
        self.profile().shared_memory_eager_limit.on(fabric)
    }

    /// The largest message to oneself that is sent without waiting for its receive, in a job of `ranks`. `None` if
    /// every one waits.
    pub(crate) fn self_eager_limit(self, fabric: FabricKind, ranks: u32) -> Option<Bytes> {
        let profile = self.profile();
        if ranks == 1 && !profile.lone_rank_is_eager {
            None
        } else {
            Some(profile.self_eager_limit.on(fabric))
        }
    }
}

/// The code base of a library. It decides the names of the algorithms, the form of a tuning file, the launcher and what
/// serves a window.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum LibraryFamily {
    /// Open MPI, with its `tuned` component and `mpirun`.
    OpenMpi,
    /// MPICH, with its selection tree and Hydra.
    Mpich,
    /// Intel MPI, with its `I_MPI_ADJUST` variables and Hydra.
    IntelMpi,
}

impl LibraryFamily {
    /// Every family, in the order of their declaration.
    pub const ALL: [Self; 3] = [Self::OpenMpi, Self::Mpich, Self::IntelMpi];

    /// What the names of its algorithms begin with, before the colon.
    pub const fn prefix(self) -> &'static str {
        match self {
            Self::OpenMpi => "openmpi",
            Self::Mpich => "mpich",
            Self::IntelMpi => "intel",
        }
    }
}

/// The parameters of a library, apart from its choice of algorithms.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LibraryProfile {
    /// The code base that it comes from.
    pub family: LibraryFamily,
    /// The library whose default choice is assumed for it, since its own is not public.
    #[serde(default)]
    pub assumes_choice_of: Option<Library>,
    /// What it passes to an algorithm of its choice, unless the rule says otherwise.
    pub parameters: Parameters,
    /// What else tells one release of Open MPI from another. The other families leave it out.
    #[serde(default)]
    pub open_mpi: Option<OpenMpiRelease>,
    network_eager_limit: ByFabric,
    shared_memory_eager_limit: ByFabric,
    self_eager_limit: ByFabric,
    /// Whether the only rank of a job can send to itself without waiting for the receive.
    lone_rank_is_eager: bool,
    /// How many communicators and windows a rank can make and hold at once. `None` if no limit is modelled.
    pub context_ids: Option<u32>,
    /// The number of allreduces by which the members of a new communicator agree on its context id.
    pub context_id_rounds: u32,
    /// The size of each of those.
    pub context_id_message: Bytes,
    /// Memory for an unexpected message, besides its payload.
    pub unexpected_overhead: Bytes,
    /// Memory for an open request. Assumed.
    pub request_size: Bytes,
    /// Time for each entry of a queue that the search for a match passes over. Assumed.
    pub search_step: Time,
    /// How fast its built-in operations reduce, as a share of the node's `reduce_rate`.
    pub reduce_speed: f64,
}

/// How a release of Open MPI reads its settings, and where its algorithms differ from those of other releases.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OpenMpiRelease {
    /// Whether a rules file may begin with `rule-file-version-2`.
    pub reads_versioned_rules: bool,
    /// Whether a forced algorithm wins over a rules file.
    pub forced_beats_rules: bool,
    /// Whether its alltoallv sends nothing for an empty block.
    pub alltoallv_skips_empty_blocks: bool,
    /// Whether its launcher gives consecutive ranks to one part of a node, and binds them to a part until that is full.
    /// Earlier ones take the parts in turn.
    pub ranks_by_fill: bool,
}

/// A number of bytes for each kind of fabric.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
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
