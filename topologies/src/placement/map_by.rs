//! Names the orders in which ranks take the cores of their node.

use std::{fmt, str::FromStr};

use collsim_sim_core::{InputError, spells};

/// What consecutive ranks are dealt to in turn, as with Open MPI's `--map-by`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum MapBy {
    /// The cores of a node fill in their order.
    #[default]
    Core,
    /// Its last-level caches.
    L3Cache,
    /// Its NUMA domains.
    Numa,
    /// Its sockets.
    Socket,
    /// The nodes, and then the NUMA domains of each, which is how Open MPI binds such ranks.
    Node,
}

/// The first name of each is Open MPI's.
const NAMES: [(&str, MapBy); 8] = [
    ("core", MapBy::Core),
    ("l3cache", MapBy::L3Cache),
    ("numa", MapBy::Numa),
    ("socket", MapBy::Socket),
    ("node", MapBy::Node),
    ("cache", MapBy::L3Cache),
    ("l3", MapBy::L3Cache),
    ("package", MapBy::Socket),
];

impl fmt::Display for MapBy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        NAMES.iter().find(|(_, value)| value == self).map_or(Ok(()), |(name, _)| f.pad(name))
    }
}

impl FromStr for MapBy {
    type Err = InputError;

    fn from_str(text: &str) -> Result<Self, InputError> {
        let found = NAMES.into_iter().find(|(name, _)| spells(text, name));
        found
            .map(|(_, value)| value)
            .ok_or_else(|| InputError::unknown("level", text, NAMES[..5].iter().map(|n| n.0)))
    }
}

collsim_sim_core::serde_as_text!(MapBy, "a level such as \"socket\"", |level| level);
