//! Models the memory that connections to other nodes cost a rank.

use std::{fmt, str::FromStr};

use collsim_sim_core::{Bytes, InputError};

use crate::fabric::Connections;

/// Whether a transport keeps a connection for each peer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ConnectionKind {
    /// As the fabric says for a job of this size.
    #[default]
    Auto,
    /// One for each peer, as with InfiniBand's RC.
    Connected,
    /// None, as with InfiniBand's DC or UD.
    Connectionless,
}

const NAMES: [(&str, ConnectionKind); 4] = [
    ("auto", ConnectionKind::Auto),
    ("rc", ConnectionKind::Connected),
    ("dc", ConnectionKind::Connectionless),
    ("ud", ConnectionKind::Connectionless),
];

impl fmt::Display for ConnectionKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        NAMES.iter().filter(|name| name.1 == *self).take(1).try_for_each(|name| f.pad(name.0))
    }
}

impl FromStr for ConnectionKind {
    type Err = InputError;

    fn from_str(text: &str) -> Result<Self, InputError> {
        let named = NAMES.iter().find(|name| name.0.eq_ignore_ascii_case(text.trim()));
        named
            .map(|name| name.1)
            .ok_or_else(|| InputError::unknown("kind of connection", text, NAMES.map(|name| name.0)))
    }
}

collsim_sim_core::serde_as_text!(ConnectionKind, "\"auto\", \"rc\", \"dc\" or \"ud\"", |kind| kind);

/// What connections cost a rank in one job.
pub struct ConnectionMemory {
    /// Memory for the transport as such.
    pub per_rank: Bytes,
    /// Memory for each peer.
    pub per_peer: Bytes,
    /// Whether there is a connection for each peer.
    pub is_connected: bool,
}

impl ConnectionMemory {
    /// A fabric that has no connectionless transport stays connected.
    pub fn new(fabric: Connections, kind: ConnectionKind, ranks: u32) -> Self {
        let is_connected = fabric.connectionless_above.is_none_or(|most| match kind {
            ConnectionKind::Auto => ranks <= most,
            ConnectionKind::Connected => true,
            ConnectionKind::Connectionless => false,
        });
        let per_peer = if is_connected { fabric.per_peer } else { fabric.per_connectionless_peer };
        Self { per_rank: fabric.per_rank, per_peer, is_connected }
    }
}
