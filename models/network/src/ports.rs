//! Tells how fast each node is connected, which a topology may say otherwise than the fabric.

use std::{cmp::Reverse, ops::Range};

use collsim_sim_core::Rate;
use collsim_spec::fabric::Link;
use collsim_topologies::{Cluster, Device};

use crate::NetworkModel;

impl NetworkModel {
    /// The payload rate of each of `nodes`, over at most so many of its fastest `ports`.
    pub fn node_rates(
        self,
        cluster: &Cluster,
        link: Link,
        nodes: Range<u32>,
        ports: u32,
    ) -> impl Iterator<Item = Rate> {
        // LogGP has no cables, and the hosts of a generated tree have the fabric's one port.
        let is_plain = self == Self::LogGp || cluster.nesting().is_some();
        let (usual, link) = (link.node_rate(), link.of_one_port(cluster.ports_in_use()));
        nodes.map(move |node| if is_plain { usual } else { rate_of_ports(cluster, link, node, ports) })
    }
}

/// `link` stands for one cable.
pub(crate) fn rate_of_ports(
    Cluster { topology, ranks, .. }: &Cluster,
    link: Link,
    node: u32,
    ports: u32,
) -> Rate {
    let host = Device::Host(ranks.host_of(node));
    let outward = topology.links_of(host).into_iter().filter(|&id| topology.link_ends(id).0 == host);
    let mut rates: Vec<_> = outward.map(|id| topology.link_rate(id).unwrap_or(link.rate)).collect();
    rates.sort_unstable_by_key(|&rate| Reverse(rate));
    let raw = rates.iter().take(ports as usize).map(|rate| rate.bytes_per_sec()).sum();
    let rate = if rates.is_empty() { link.rate } else { Rate::from_bytes_per_sec(raw) };
    Link { rate, ..link }.node_rate()
}
