//! Holds the facts about a job from which its faults are set up.

use std::sync::Arc;

use collsim_network::NetworkModel;
use collsim_spec::Fabric;
use collsim_topologies::Cluster;

use super::{catalogue::Fault, noise::Noise};

/// The parts of a job that disturb it, and those that they act on.
pub struct Conditions<'a> {
    pub faults: &'a [Fault],
    pub noise: &'a [Noise],
    /// Whether the seed makes ranks and messages late, to try another order of events.
    pub shuffle: bool,
    /// Whether connections must first be set up.
    pub cold: bool,
    pub seed: u64,
    pub cluster: &'a Arc<Cluster>,
    pub fabric: &'a Fabric,
    pub model: NetworkModel,
}
