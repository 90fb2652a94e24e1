//! Shortest paths, balanced as OpenSM's `minhop` engine does it.
//!
//! Each switch takes the host ports in one fixed order, and gives each the least used of its ports that lie
//! on a shortest path, the lowest of equals. Switches decide independently, so a table is made at first use.

use std::{cmp::Reverse, collections::VecDeque, sync::OnceLock};

use super::{Graph, MinHop};
use crate::LinkId;

pub(super) const UNREACHABLE: u16 = u16::MAX;

impl MinHop {
    pub(super) fn new(graph: &Graph) -> Self {
        let count = graph.switches.len();
        let hosts_on = |switch: u32| graph.links[switch as usize].host_ports.len();
        let mut order: Vec<u32> = (0..count as u32).filter(|&switch| hosts_on(switch) > 0).collect();
        // OpenSM puts the fullest switch first. Ties go by GUID, which it compares in network byte order.
        order.sort_by_key(|&switch| {
            (Reverse(hosts_on(switch)), graph.switches[switch as usize].guid.map(u64::swap_bytes))
        });
        Self { order, distances: vec![OnceLock::new(); count], choices: vec![OnceLock::new(); count] }
    }
}

impl Graph {
    pub(super) fn min_hop_link(&self, switch: u32, target: usize) -> Option<LinkId> {
        let port = self.ports[target];
        if port.switches?.1 == switch {
            return Some(port.uplink.reverse());
        }
        let choices = self.min_hop.choices[switch as usize].get_or_init(|| self.balance(switch));
        self.links[switch as usize].trunks_out.get(usize::from(choices[target])).map(|trunk| trunk.link)
    }

    #[inline]
    pub(super) fn distances_to(&self, switch: u32) -> &[u16] {
        self.min_hop.distances[switch as usize].get_or_init(|| self.distances_to_nearest([switch]))
    }

    /// The trunks from each switch to the nearest of `targets`.
    pub(super) fn distances_to_nearest(&self, targets: impl IntoIterator<Item = u32>) -> Box<[u16]> {
        let mut distances = vec![UNREACHABLE; self.switches.len()];
        let mut open = VecDeque::from_iter(targets);
        open.iter().for_each(|&target| distances[target as usize] = 0);
        while let Some(switch) = open.pop_front() {
            for trunk in &self.links[switch as usize].trunks_in {
                if distances[trunk.peer as usize] == UNREACHABLE {
                    distances[trunk.peer as usize] = distances[switch as usize] + 1;
                    open.push_back(trunk.peer);
                }
            }
        }
        distances.into()
    }

    /// The indices of the trunks of `switch` that lead nearer to `target`.
    pub(super) fn trunks_towards(&self, switch: u32, target: u32) -> impl Iterator<Item = usize> {
        let distances = self.distances_to(target);
        let trunks = &self.links[switch as usize].trunks_out;
        (0..trunks.len())
            .filter(move |&index| distances[trunks[index].peer as usize] < distances[switch as usize])
    }

    fn balance(&self, switch: u32) -> Box<[u16]> {
        let mut choices = vec![UNREACHABLE; self.ports.len()];
        let mut routes = vec![0u32; self.links[switch as usize].trunks_out.len()];
        let mut shortest = Vec::new();
        for &target in &self.min_hop.order {
            shortest.clear();
            shortest.extend(self.trunks_towards(switch, target));
            for &port in &self.links[target as usize].host_ports {
                if let Some(&trunk) = shortest.iter().min_by_key(|&&trunk| routes[trunk]) {
                    routes[trunk] += 1;
                    choices[port as usize] = trunk as u16;
                }
            }
        }
        choices.into()
    }
}
