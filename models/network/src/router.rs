//! Finds the routes of transfers.

use std::sync::Arc;

use collsim_sim_core::Rate;
use collsim_spec::fabric::Link;
use collsim_topologies::{Cluster, Device, HostId, LinkId, LinkMask, Topology, Trip};

use super::{model::Transfer, ports::rate_of_ports};

/// Finds routes for a model, round the links that the fabric knows to be dead.
pub(super) struct Router {
    cluster: Arc<Cluster>,
    dead: LinkMask,
    /// Whether the hosts of an imported cluster have several ports.
    has_rails: bool,
    choices: Vec<LinkId>,
    onward: Vec<LinkId>,
}

impl Router {
    pub(super) fn new(cluster: Arc<Cluster>) -> Self {
        let has_rails = cluster.has_rails();
        Self { cluster, has_rails, dead: LinkMask::new(), choices: Vec::new(), onward: Vec::new() }
    }

    #[inline]
    pub(super) fn topology(&self) -> &Topology {
        &self.cluster.topology
    }

    pub(super) fn nodes(&self) -> u32 {
        self.cluster.ranks.nodes()
    }

    /// The payload rate of the best-connected node, if one cable is `link`, and no less than that of such a cable.
    pub(super) fn fastest_node(&self, link: Link) -> Rate {
        let nodes = if self.cluster.nesting().is_some() { 0 } else { self.nodes() };
        (0..nodes)
            .map(|node| rate_of_ports(&self.cluster, link, node, u32::MAX))
            .fold(link.node_rate(), Rate::max)
    }

    pub(super) fn avoid(&mut self, dead: &LinkMask) {
        self.dead.clone_from(dead);
    }

    /// The ranks of a node take its ports in turn.
    #[inline(always)]
    pub(super) fn rail(&self, transfer: &Transfer) -> u32 {
        self.rail_of(transfer.connection.0, transfer.from, transfer.to)
    }

    pub(super) fn trip(&self, transfer: &Transfer) -> Trip {
        Trip { from: transfer.from, to: transfer.to, rail: self.rail(transfer) }
    }

    #[inline(always)]
    pub(super) fn rail_of(&self, sender: u32, from: HostId, to: HostId) -> u32 {
        if self.has_rails { self.cluster.rail(sender, from, to) } else { 0 }
    }

    /// Replaces `path` with the static route, which is empty if there is none.
    #[inline]
    pub(super) fn fixed(&self, from: HostId, to: HostId, rail: u32, path: &mut Vec<LinkId>) {
        if self.topology().route_trip(Trip { from, to, rail }, &self.dead, path).is_err() {
            path.clear();
        }
    }

    /// Replaces `links` with those that lead on from `at`, the static choice first.
    pub(super) fn choices(&self, at: Device, trip: Trip, links: &mut Vec<LinkId>) {
        self.topology().next_links(at, trip, &self.dead, links);
    }

    /// Replaces `path` with a minimal route of little `load`, or empties it if there is none.
    ///
    /// Each switch takes the link with the least load, counting the links after it up to the next choice.
    /// Among equals it takes the static one.
    pub(super) fn least_loaded(&mut self, trip: Trip, load: impl Fn(LinkId) -> f64, path: &mut Vec<LinkId>) {
        let Self { cluster, dead, choices, onward, .. } = self;
        let topology = &cluster.topology;
        // It stops at the `least` of the others, since no load is negative.
        let mut stretch = |mut link, least: f64| {
            let mut total = load(link);
            while total < least {
                topology.next_links(topology.link_ends(link).1, trip, dead, onward);
                let &[only] = onward.as_slice() else { break };
                (link, total) = (only, total + load(only));
            }
            total
        };
        path.clear();
        let mut at = Device::Host(trip.from);
        while at != Device::Host(trip.to) {
            topology.next_links(at, trip, dead, choices);
            let Some(&(mut link)) = choices.first() else { return path.clear() };
            let mut least = if choices.len() > 1 { stretch(link, f64::INFINITY) } else { 0.0 };
            for &other in &choices[1..] {
                if least <= 0.0 {
                    break;
                }
                let total = stretch(other, least);
                if total < least {
                    (link, least) = (other, total);
                }
            }
            path.push(link);
            at = topology.link_ends(link).1;
        }
    }
}
