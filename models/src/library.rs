//! The MPI libraries, and their habits apart from the choice of algorithms.

use std::{fmt, str::FromStr};

use collsim_sim_core::{Bytes, InputError, Time};

use crate::fabric::FabricKind;

/// A release of an MPI library.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Library {
    /// Open MPI 4.1.
    #[default]
    OpenMpi41,
    /// Open MPI 4.0, whose older selection rules most published measurements ran under.
    OpenMpi40,
    /// MPICH 4.0.
    Mpich40,
}

impl Library {
    /// Every library.
    pub const ALL: &[Self] = &[Self::OpenMpi41, Self::OpenMpi40, Self::Mpich40];

    /// Its name on the command line.
    pub const fn name(self) -> &'static str {
        match self {
            Self::OpenMpi41 => "openmpi-4.1",
            Self::OpenMpi40 => "openmpi-4.0",
            Self::Mpich40 => "mpich-4.0",
        }
    }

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

impl fmt::Display for Library {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Library {
    type Err = InputError;

    fn from_str(text: &str) -> Result<Self, InputError> {
        let known = Self::ALL.iter().copied();
        known
            .clone()
            .find(|library| library.name().eq_ignore_ascii_case(text.trim()))
            .ok_or_else(|| InputError::unknown("library", text, known.map(Self::name)))
    }
}

collsim_sim_core::serde_as_text!(Library, "a library such as \"openmpi-4.1\"", |library| library);
