//! Which lane a packet takes next.

use collsim_sim_core::Bytes;
use collsim_topologies::{Device, Trip};

use super::{Route, Switches};
use crate::model::Transfer;

impl Switches {
    pub(in super::super) fn trip(&self, transfer: &Transfer) -> Trip {
        self.router.trip(transfer)
    }

    /// Replaces `route` with the lanes for a connection. It stays empty if each packet chooses its own, or
    /// if there is no way.
    pub(in super::super) fn plan(&mut self, trip: Trip, route: &mut Route) {
        route.clear();
        if self.adaptive {
            return;
        }
        if self.router.topology().is_adaptive() {
            // TCP takes packets that overtake for losses, so a connection chooses once.
            let backlog = |link| {
                let Some(port) = self.by_link.get(link).map(|port| &self.ports[port]) else { return 0.0 };
                let bytes = Bytes(port.queued + port.sending.map_or(0, |(_, size)| size));
                port.pace.time_for(bytes).as_ns_f64()
            };
            self.router.least_loaded(trip, backlog, &mut self.path);
        } else {
            self.router.fixed(trip.from, trip.to, trip.rail, &mut self.path);
        }
        for hop in 0..self.path.len() {
            route.push(self.static_lane(hop));
        }
    }

    /// The lane that keeps `path[hop]` out of credit loops.
    fn static_lane(&mut self, hop: usize) -> u32 {
        let lane = if self.lossless { self.router.topology().virtual_lane(&self.path, hop) } else { 0 };
        self.port(self.path[hop]) * self.lanes_per_port + u32::from(lane)
    }

    #[inline]
    pub(super) fn next_lane(&mut self, id: u32, at: Device) -> Option<u32> {
        let packet = &mut self.packets[id];
        packet.hop += 1;
        match packet.adapts {
            None => packet.route.get(packet.hop as usize - 1).copied(),
            Some(trip) => self.adapt(id, at, trip),
        }
    }

    /// Duato's rule, which adds no credit loop to those of the static routes: a packet takes the adaptive
    /// lane of the least loaded link only if it is sure of room there. If not, it escapes to the static
    /// route and its lanes for good.
    fn adapt(&mut self, id: u32, at: Device, trip: Trip) -> Option<u32> {
        self.router.choices(at, trip, &mut self.path);
        self.open_ports.clear();
        for choice in 0..self.path.len() {
            let port = self.port(self.path[choice]);
            self.open_ports.push(port);
        }
        let packet = &self.packets[id];
        if packet.route.is_empty() {
            let adaptive = self.open_ports.iter().map(|&port| self.lanes_of(port).end - 1);
            let sure = |&lane: &u32| {
                packet.input.is_none() || self.lanes[lane].queued + packet.size <= self.lanes[lane].credits
            };
            let load = |&lane: &u32| {
                let lane = &self.lanes[lane];
                self.ports[lane.port].queued + (self.room - lane.credits)
            };
            if let Some(lane) = adaptive.filter(sure).min_by_key(load) {
                return Some(lane);
            }
        }
        self.path.clear();
        let taken = packet.route.iter().map(|&lane| self.lanes[lane].port);
        self.path.extend(taken.chain([*self.open_ports.first()?]).map(|port| self.ports[port].link));
        let lane = self.static_lane(self.path.len() - 1);
        self.packets[id].route.push(lane);
        Some(lane)
    }
}
