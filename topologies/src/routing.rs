//! Names the ways in which switches choose a route, and the ways in which a route can fail.

use std::{fmt, str::FromStr};

use collsim_sim_core::InputError;
use serde::Serialize;

use crate::{Device, words::same_word};

/// How switches choose among the links that lead to a host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Routing {
    /// Fat trees: the uplink is the destination's number modulo the number of uplinks.
    DModK,
    /// Torus, mesh and hypercube: one dimension after the other.
    DimensionOrder,
    /// Dragonfly: at most a local, a global and a local link.
    Minimal,
    /// Shortest paths, with destinations spread over the ports as OpenSM's `minhop` does it.
    MinHop,
    /// The forwarding tables of a real fabric.
    Tables,
    /// A minimal route chosen by a hash of the seed, the two hosts and the switch.
    Ecmp,
    /// The network model chooses among the minimal routes by load.
    Adaptive,
}

const NAMES: [(Routing, &str); 7] = [
    (Routing::DModK, "d-mod-k"),
    (Routing::DimensionOrder, "dimension-order"),
    (Routing::Minimal, "minimal"),
    (Routing::MinHop, "min-hop"),
    (Routing::Tables, "tables"),
    (Routing::Ecmp, "ecmp"),
    (Routing::Adaptive, "adaptive"),
];

impl fmt::Display for Routing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(NAMES.iter().find(|(routing, _)| routing == self).expect("each has a name").1)
    }
}

collsim_sim_core::serde_as_text!(Routing, "a routing such as \"min-hop\"", |routing| routing);

impl FromStr for Routing {
    type Err = InputError;

    fn from_str(text: &str) -> Result<Self, InputError> {
        let found = NAMES.iter().find(|(_, name)| same_word(name, text)).map(|&(routing, _)| routing);
        found.ok_or_else(|| InputError::unknown("routing", text, NAMES.map(|(_, name)| name)))
    }
}

/// Why a route does not arrive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RouteFaultKind {
    /// The tables lead back to a switch that was already crossed.
    Loop,
    /// A switch has no entry for the destination.
    MissingEntry,
    /// An entry names a port that has no cable, or that leads to another host.
    WrongPort,
    /// No chain of live links joins the two hosts.
    Unreachable,
}

/// A route that does not arrive. It displays as a sentence that names the hosts and the switch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RouteFault {
    /// What is wrong.
    pub kind: RouteFaultKind,
    /// Where the route ends.
    pub at: Device,
    pub(crate) text: String,
}

impl fmt::Display for RouteFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl std::error::Error for RouteFault {}
