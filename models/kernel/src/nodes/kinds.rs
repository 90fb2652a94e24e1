//! Works out, once for all nodes of one class and number of ranks, where the ranks sit and what their work costs.

use collsim_network::EagerPath;
use collsim_sim_core::{Pace, Time};
use collsim_spec::{EagerLimits, Fabric, fabric::Distance};

use super::{
    costs::{NicCosts, NodeCosts},
    memory_system::Servers,
    seats::{self, Binding, Seat},
};

/// The class of a node's host, and its number of ranks.
pub(super) type KindKey = (Option<usize>, u32);

pub(super) struct NodeKind {
    pub key: KindKey,
    pub costs: NodeCosts,
    pub nic: NicCosts,
    pub copy: Pace,
    pub reduce: Pace,
    /// From core to core, by distance.
    pub latencies: [Time; 3],
    /// By the ranks' slots.
    pub seats: Vec<Seat>,
    /// Likewise.
    pub adapters: Vec<u8>,
    pub servers: Vec<Servers>,
}

impl NodeKind {
    pub(super) fn new(
        fabric: &Fabric,
        (limits, reduce_speed): (EagerLimits, f64),
        (binding, eager_path): (Binding, EagerPath),
        key: KindKey,
    ) -> Self {
        let (spec, ranks) = (fabric.node_in(key.0), key.1);
        let node = spec.holding(ranks);
        let cores = seats::cores(&node);
        let seats = seats::seats(&cores, binding, ranks);
        Self {
            key,
            costs: NodeCosts::new(fabric, &spec, limits, ranks),
            nic: NicCosts::new(fabric, &spec, eager_path),
            copy: node.copy_rate.scaled(node.speed).pace(),
            reduce: node.reduce_rate.scaled(node.speed * reduce_speed).pace(),
            latencies: Distance::ALL.map(|distance| spec.latency.scaled(spec.slowdown(distance))),
            servers: Servers::of_node(&node, &cores, &seats),
            adapters: seats::adapters(&seats, node.domains(), fabric.link.rails),
            seats,
        }
    }
}
