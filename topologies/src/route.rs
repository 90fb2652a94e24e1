//! The routes of a [`Topology`], with and without dead links.

use std::collections::VecDeque;

use collsim_sim_core::{Lookup, random::mix};

use crate::{
    Device, HostId, LinkId, LinkMask, RouteFault, RouteFaultKind, Routing, Topology,
    topology::Shape,
    wiring::{Links, Towards, Trip},
};

impl Topology {
    /// The routing in force.
    pub fn routing(&self) -> Routing {
        self.routing
    }

    /// Whether a model should choose among [`next_links`](Self::next_links) by load.
    pub fn is_adaptive(&self) -> bool {
        self.routing == Routing::Adaptive
    }

    /// Whether [`route`](Self::route) can fail between two connected hosts, through faulty tables.
    pub fn has_broken_routes(&self) -> bool {
        self.graph().is_some_and(|graph| graph.broken_trips().next().is_some())
    }

    /// The switches that [`route`](Self::route) crosses; 0 from a host to itself.
    pub fn switch_hops(&self, from: HostId, to: HostId) -> u32 {
        match &self.shape {
            _ if from == to => 0,
            Shape::Tree(tree) => tree.switch_hops(from, to),
            Shape::Grid(grid) => grid.switch_hops(from, to),
            Shape::Dragonfly(_) if self.routing == Routing::Ecmp => {
                self.count_hops(Trip { from, to, rail: 0 })
            }
            Shape::Dragonfly(dragonfly) => dragonfly.switch_hops(from, to),
            Shape::Graph(graph) => graph.switch_hops(Trip { from, to, rail: 0 }),
        }
    }

    /// Replaces `path` with the links of the static route. After a fault it holds those that were crossed.
    #[inline]
    pub fn route(&self, from: HostId, to: HostId, path: &mut Vec<LinkId>) -> Result<(), RouteFault> {
        self.route_on_rail(from, to, 0, path)
    }

    /// As [`route`](Self::route), between port number `rail` of each host, modulo its [`rails`](Self::rails).
    #[inline]
    pub fn route_on_rail(
        &self,
        from: HostId,
        to: HostId,
        rail: u32,
        path: &mut Vec<LinkId>,
    ) -> Result<(), RouteFault> {
        if let Shape::Tree(tree) = &self.shape
            && from != to
            && self.routing != Routing::Ecmp
        {
            tree.route(from, to, path);
            return Ok(());
        }
        path.clear();
        self.walk(Device::Host(from), Trip { from, to, rail }, path)
    }

    /// Replaces `out` with the links from `at` that start a minimal route with no dead link, the static
    /// choice first. If there is none it gets the first link of the shortest detour. It is empty at the
    /// destination, and where that cannot be reached.
    pub fn next_links(&self, at: Device, trip: Trip, dead: &LinkMask, out: &mut Vec<LinkId>) {
        out.clear();
        if at == Device::Host(trip.to) {
            return;
        }
        if dead.is_empty() || self.is_lost_by_tables(at, trip, dead) {
            return out.extend(self.candidates(at, trip));
        }
        out.extend(self.live_candidates(at, trip, dead));
        if out.is_empty() {
            out.extend(self.detour(at, trip, dead).and_then(|links| links.first().copied()));
        }
    }

    /// As [`route`](Self::route), once the fabric has routed round the dead links. A route that crosses
    /// none of them stays as it was.
    pub fn route_avoiding(
        &self,
        from: HostId,
        to: HostId,
        dead: &LinkMask,
        path: &mut Vec<LinkId>,
    ) -> Result<(), RouteFault> {
        let intact = self.route(from, to, path);
        if dead.is_empty() || !path.iter().any(|&link| dead.contains(link)) {
            return intact;
        }
        path.clear();
        let (trip, mut at) = (Trip { from, to, rail: 0 }, Device::Host(from));
        while let Some(&link) = self.live_candidates(at, trip, dead).first() {
            path.push(link);
            at = self.link_ends(link).1;
            if at == Device::Host(to) {
                return Ok(());
            }
        }
        let detour = self.detour(at, trip, dead);
        path.extend(detour.ok_or_else(|| self.fault(RouteFaultKind::Unreachable, at, trip, path))?);
        Ok(())
    }

    /// As [`route_avoiding`](Self::route_avoiding), on the rail of `trip`. If that does not work, the first stands in.
    #[inline]
    pub fn route_trip(&self, trip: Trip, dead: &LinkMask, path: &mut Vec<LinkId>) -> Result<(), RouteFault> {
        let works = trip.rail > 0
            && self.route_on_rail(trip.from, trip.to, trip.rail, path).is_ok()
            && !path.iter().any(|&link| dead.contains(link));
        if works { Ok(()) } else { self.route_avoiding(trip.from, trip.to, dead, path) }
    }

    /// How many virtual lanes [`virtual_lane`](Self::virtual_lane) uses.
    pub fn virtual_lanes(&self) -> u8 {
        self.wiring().virtual_lanes()
    }

    /// The lane for `path[hop]` that keeps the static routes of a torus or a dragonfly free of credit
    /// loops; 0 elsewhere. Links after `hop` do not matter and may be missing.
    pub fn virtual_lane(&self, path: &[LinkId], hop: usize) -> u8 {
        self.wiring().virtual_lane(&path[..=hop])
    }

    /// For each cause of broken routes, one such route's fault and how many there are.
    pub(crate) fn broken_routes(&self) -> Vec<(RouteFault, u64)> {
        let trips = self.graph().into_iter().flat_map(|graph| graph.broken_trips());
        let fault_of = |trip: Trip| self.walk(Device::Host(trip.from), trip, &mut Vec::new()).err();
        trips.filter_map(|(trip, count)| Some((fault_of(trip)?, count))).collect()
    }

    /// The minimal links out of `at`, with this routing's choice first.
    fn candidates(&self, at: Device, trip: Trip) -> Links {
        let mut links = self.wiring().candidates(at, trip);
        if self.routing == Routing::Ecmp && !links.is_empty() {
            let pair = u64::from(trip.from.0) << 32 | u64::from(trip.to.0);
            let choice = self.hash.below(links.len() as u64, pair, links[0].0.into());
            links.rotate_left(choice as usize);
        }
        links
    }

    fn next(&self, at: Device, trip: Trip) -> Result<LinkId, RouteFaultKind> {
        match self.routing {
            Routing::Ecmp => self.candidates(at, trip).first().copied().ok_or(RouteFaultKind::Unreachable),
            _ => self.wiring().next(at, trip),
        }
    }

    fn walk(&self, mut at: Device, trip: Trip, path: &mut Vec<LinkId>) -> Result<(), RouteFault> {
        let can_loop = self.has_broken_routes();
        while at != Device::Host(trip.to) {
            let link = self.next(at, trip).map_err(|kind| self.fault(kind, at, trip, path))?;
            at = self.link_ends(link).1;
            let returned = can_loop && path.iter().any(|&link| self.link_ends(link).1 == at);
            path.push(link);
            if returned {
                return Err(self.fault(RouteFaultKind::Loop, at, trip, path));
            }
        }
        Ok(())
    }

    fn count_hops(&self, trip: Trip) -> u32 {
        let step = |&at: &Device| {
            Some(self.link_ends(self.next(at, trip).ok()?).1).filter(|&to| to != Device::Host(trip.to))
        };
        std::iter::successors(Some(Device::Host(trip.from)), step).count() as u32 - 1
    }

    /// A failure elsewhere does not mend a faulty table.
    fn is_lost_by_tables(&self, at: Device, trip: Trip, dead: &LinkMask) -> bool {
        let mut path = Vec::new();
        self.has_broken_routes()
            && self.walk(at, trip, &mut path).is_err()
            && !path.iter().any(|&link| dead.contains(link))
    }

    fn live_candidates(&self, at: Device, trip: Trip, dead: &LinkMask) -> Links {
        let mut links = self.candidates(at, trip);
        let preferred = links.first().copied();
        links.retain(|link| self.leads_on(*link, trip, dead));
        if links.first().copied() != preferred {
            spread(&mut links, trip);
        }
        links
    }

    /// Whether some minimal route that starts with `first` arrives over live links.
    fn leads_on(&self, first: LinkId, trip: Trip, dead: &LinkMask) -> bool {
        let mut seen = Lookup::default();
        let mut open = vec![first];
        while let Some(link) = open.pop() {
            let at = self.link_ends(link).1;
            if dead.contains(link) || seen.insert(at, ()).is_some() {
                continue;
            }
            if at == Device::Host(trip.to) {
                return true;
            }
            open.extend(self.wiring().candidates(at, trip).into_iter().rev());
        }
        false
    }

    /// A shortest way from `start` over live links, by breadth-first search.
    fn detour(&self, start: Device, trip: Trip, dead: &LinkMask) -> Option<Vec<LinkId>> {
        let mut last_links = self.wiring().links_in(Device::Host(trip.to));
        last_links.retain(|link| !dead.contains(*link));
        let mut reached_by = Lookup::default();
        let mut open = VecDeque::from_iter((!last_links.is_empty()).then_some(start));
        while let Some(mut at) = open.pop_front() {
            if let Some(&last) = last_links.iter().find(|&&link| self.link_ends(link).0 == at) {
                let mut links = vec![last];
                while at != start {
                    let link = *reached_by.get(&at)?;
                    links.push(link);
                    at = self.link_ends(link).0;
                }
                links.reverse();
                return Some(links);
            }
            let mut onwards = self.wiring().links_out(at, Towards::Switches);
            spread(&mut onwards, trip);
            for link in onwards {
                let next = self.link_ends(link).1;
                if !dead.contains(link) && reached_by.get(&next).is_none() {
                    reached_by.insert(next, link);
                    open.push_back(next);
                }
            }
        }
        None
    }

    fn fault(&self, kind: RouteFaultKind, at: Device, trip: Trip, path: &[LinkId]) -> RouteFault {
        let [from, to, here] =
            [Device::Host(trip.from), Device::Host(trip.to), at].map(|d| self.device_name(d));
        let cause = match kind {
            RouteFaultKind::Loop => {
                let crossed =
                    path.iter().map(|&link| self.link_ends(link).1).skip_while(|&device| device != at);
                format!("loops: {}", crossed.map(|d| self.device_name(d)).collect::<Vec<_>>().join(" -> "))
            }
            RouteFaultKind::MissingEntry => format!("ends at {here}, whose table has no entry for {to}"),
            RouteFaultKind::WrongPort => {
                format!("ends at {here}, whose entry for {to} names a port that does not lead there")
            }
            RouteFaultKind::Unreachable => "does not exist: no working cables join them".to_owned(),
        };
        RouteFault { kind, at, text: format!("the route from {from} to {to} {cause}") }
    }
}

/// Starts the links at a place that depends on the destination, so that displaced routes do not pile up.
fn spread(links: &mut Links, trip: Trip) {
    let start = mix(trip.to.0.into()).checked_rem(links.len() as u64).unwrap_or(0);
    links.rotate_left(start as usize);
}
