//! Names the ways in which switches choose a route, and the ways in which a route can fail.

use std::fmt;

use collsim_sim_core::named_enum;
use serde::Serialize;

use crate::Device;

named_enum! {
    /// How switches choose among the links that lead to a host.
    #[non_exhaustive]
    Routing, "routing" {
        /// Fat trees: the uplink is the destination's number modulo the number of uplinks.
        DModK = "d-mod-k",
        /// Torus, mesh and hypercube: one dimension after the other.
        DimensionOrder = "dimension-order",
        /// Dragonfly: at most a local, a global and a local link.
        Minimal = "minimal",
        /// Shortest paths, with destinations spread over the ports as OpenSM's `minhop` does it.
        MinHop = "min-hop",
        /// The forwarding tables of a real fabric.
        Tables = "tables",
        /// A minimal route chosen by a hash of the seed, the two hosts and the switch.
        Ecmp = "ecmp",
        /// The network model chooses among the minimal routes by load.
        Adaptive = "adaptive",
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
