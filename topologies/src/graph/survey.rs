//! Computes the summary figures of a fabric that has no formula for them.

use std::collections::{BTreeMap, BTreeSet};

use collsim_sim_core::Rate;
use petgraph::unionfind::UnionFind;

use super::{Graph, min_hop::UNREACHABLE};
use crate::{Device, LinkId, names::Names, summary::SlowLink, survey::Oversubscription, wiring::Wiring};

impl Graph {
    /// The connected parts; a device without a cable is one.
    pub(crate) fn parts(&self) -> u32 {
        let index = |device| match device {
            Device::Host(host) => host.0,
            Device::Switch(switch) => self.hosts() + switch.0,
        };
        let devices = self.hosts() + self.switches();
        let mut parts = UnionFind::new(devices as usize);
        let joins = self
            .cables
            .iter()
            .filter(|cable| parts.union(index(cable.ends[0].device), index(cable.ends[1].device)));
        devices - joins.count() as u32
    }

    fn leaves(&self) -> impl Iterator<Item = u32> {
        (0..self.switches()).filter(|&switch| !self.links[switch as usize].host_ports.is_empty())
    }

    /// The switches that hosts send to. They are the leaves, except at a shared backbone.
    fn entries(&self) -> BTreeSet<u32> {
        self.ports.iter().filter_map(|port| Some(port.switches?.0)).collect()
    }

    pub(super) fn diameter(&self) -> u32 {
        let entries = Vec::from_iter(self.entries());
        let farthest = |leaf| {
            let distances = self.distances_to_nearest([leaf]);
            entries
                .iter()
                .map(|&entry| distances[entry as usize])
                .filter(|&trunks| trunks != UNREACHABLE)
                .max()
        };
        self.leaves().filter_map(farthest).max().map_or(self.cables().min(1), |trunks| u32::from(trunks) + 2)
    }

    /// The bandwidth of the hosts climbs away from the leaves, split as the cables are.
    pub(super) fn oversubscription(&self, names: &Names) -> Option<Oversubscription> {
        let all_rated = self.cables.iter().all(|cable| cable.rate.is_some());
        let rate =
            |link| self.link_rate(link).filter(|_| all_rated).map_or(1.0, |rate| rate.bytes_per_sec() as f64);
        let tiers = self.distances_to_nearest(self.entries());
        let mut offered = vec![0.0; self.switches.len()];
        for port in &self.ports {
            if let Some((entry, _)) = port.switches {
                offered[entry as usize] += rate(port.uplink);
            }
        }
        let mut switches: Vec<usize> =
            (0..self.switches.len()).filter(|&switch| tiers[switch] != UNREACHABLE).collect();
        switches.sort_by_key(|&switch| tiers[switch]);
        let mut worst: Option<(f64, usize)> = None;
        for switch in switches {
            let is_leaf = tiers[switch] == 0;
            let climbs = |peer: u32| tiers[peer as usize] > tiers[switch];
            let trunks = self.links[switch].trunks_out.iter();
            let away =
                trunks.filter(|trunk| climbs(trunk.peer) || (is_leaf && trunk.peer as usize != switch));
            let capacity: f64 = away.clone().map(|trunk| rate(trunk.link)).sum();
            let ratio = offered[switch] / capacity;
            away.filter(|trunk| climbs(trunk.peer))
                .for_each(|trunk| offered[trunk.peer as usize] += ratio * rate(trunk.link));
            if capacity > 0.0 && worst.is_none_or(|(most, _)| ratio > most * (1.0 + 1e-9)) {
                worst = Some((ratio, switch));
            }
        }
        worst.map(|(ratio, switch)| Oversubscription {
            ratio,
            place: format!("at {}", names.of(Device::switch(switch as u32))),
        })
    }

    /// Cables slower than most others of their kind, to hosts or to switches, at one of their switches.
    pub(crate) fn slow_links(&self) -> Vec<SlowLink> {
        let mut slow = BTreeMap::new();
        for links in &self.links {
            let to_hosts = links.host_ports.iter().map(|&port| self.ports[port as usize].uplink.reverse());
            for kind in
                [to_hosts.collect::<Vec<_>>(), links.trunks_out.iter().map(|trunk| trunk.link).collect()]
            {
                let rated: Vec<(LinkId, Rate)> =
                    kind.iter().filter_map(|&link| Some((link, self.link_rate(link)?))).collect();
                let counts = tally(rated.iter().map(|&(_, rate)| rate));
                let Some((&usual, _)) = counts.iter().max_by_key(|&(_, count)| count) else { continue };
                for &(link, rate) in rated.iter().filter(|&&(_, rate)| rate < usual) {
                    slow.entry(link.cable()).or_insert(SlowLink { link, rate, usual });
                }
            }
        }
        let mut slow: Vec<_> = slow.into_values().collect();
        slow.sort_by_key(|slow| slow.rate);
        slow
    }

    /// How many cables have each rate, fastest first.
    pub(crate) fn rates(&self) -> Vec<(Option<Rate>, u32)> {
        tally(self.cables.iter().map(|cable| cable.rate)).into_iter().rev().collect()
    }
}

fn tally<T: Ord>(values: impl Iterator<Item = T>) -> BTreeMap<T, u32> {
    let mut counts = BTreeMap::new();
    values.for_each(|value| *counts.entry(value).or_default() += 1);
    counts
}
