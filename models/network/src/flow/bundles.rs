//! The flows under way, bundled by route, and the time that they give up to single packets.

use collsim_sim_core::{Bytes, Lookup, Rate, Time, random::mix};
use collsim_spec::fabric;
use collsim_topologies::{LinkId, LinkMask};

use super::{
    bundle::{Bundle, Kind},
    floats::{greater, lesser},
    packet_queues::PacketQueues,
    sharing::Sharing,
};
use crate::{
    model::{Transfer, Wires},
    pool::{ByLink, MaybeIndex, Pool, Table},
    router::Router,
};

/// A link that some flow has used.
struct Wire {
    id: LinkId,
    /// The index of its queue of packets.
    queue: u32,
    /// Payload bytes per picosecond, when it is healthy.
    rate: f64,
    /// The flows on it, which only adaptive routing counts.
    flows: u32,
    /// The payload of the bundles that are gone.
    carried: u64,
    /// The last bundle from this link that ran empty. It keeps its route, since a ring will need it again.
    resting: MaybeIndex,
}

/// What a solve does not need of a bundle.
#[derive(Default)]
struct Account {
    kind: Option<Kind>,
    /// The payload of the flows that have ended.
    carried: u64,
    /// For each link of the route. Empty before the run's first packet.
    marks: Vec<Mark>,
}

/// A link as it was when a bundle last gave way to packets.
struct Mark {
    wire: u32,
    queue: u32,
    /// How long it had carried packets.
    served: Time,
    /// The share of it that flows used.
    used: f64,
}

/// The bundles with their routes. A bundle has the index of its claim, and a wire that of its link.
pub(super) struct Bundles {
    fabric: fabric::Link,
    /// The rate of a wire that has the fabric's.
    usual_rate: f64,
    router: Router,
    adaptive: bool,
    sharing: Sharing,
    packets: PacketQueues,
    bundles: Pool<Bundle>,
    accounts: Table<Account>,
    by_kind: Lookup<Kind, u32>,
    wires: Table<Wire>,
    by_link: ByLink,
    path: Vec<LinkId>,
    route: Vec<u32>,
}

fn per_picosecond(rate: Rate) -> f64 {
    rate.bytes_per_sec() as f64 / 1e12
}

fn wire_rate(fabric: &fabric::Link, raw: Rate) -> f64 {
    per_picosecond(fabric.payload_rate(raw)) * f64::from(fabric.rails)
}

impl Bundles {
    pub(super) fn new(wires: Wires) -> Self {
        Self {
            fabric: wires.link,
            usual_rate: wire_rate(&wires.link, wires.link.rate),
            adaptive: wires.cluster.topology.is_adaptive(),
            packets: PacketQueues::new(wires.link, wires.cluster.ranks.max_ranks_per_node() > 1),
            router: Router::new(wires.cluster),
            sharing: Sharing::default(),
            bundles: Pool::default(),
            accounts: Table::default(),
            by_kind: Lookup::default(),
            wires: Table::default(),
            by_link: ByLink::default(),
            path: Vec::new(),
            route: Vec::new(),
        }
    }

    /// Makes room for a bundle for each of so many flows, if there are as many pairs of hosts.
    pub(super) fn reserve(&mut self, flows: usize) {
        const LINKS_OF_A_HOST: usize = 6;
        let nodes = self.router.nodes() as usize;
        let (bundles, wires) = (flows.min(nodes.saturating_mul(nodes)), flows.min(nodes) * LINKS_OF_A_HOST);
        self.bundles.reserve(bundles);
        self.accounts.reserve(bundles);
        self.wires.reserve(wires);
        self.sharing.reserve(bundles, wires);
    }

    pub(super) fn sharing(&mut self) -> &mut Sharing {
        &mut self.sharing
    }

    /// Takes one of the bundles that a solve has given another rate.
    #[inline]
    pub(super) fn next_moved(&mut self) -> Option<u32> {
        self.sharing.next_moved(|later| self.bundles.prefetch(later))
    }

    #[inline]
    pub(super) fn with_sharing(&mut self, id: u32) -> (&mut Bundle, &mut Sharing) {
        (&mut self.bundles[id], &mut self.sharing)
    }

    /// Puts a flow into the bundle of its route, and returns that.
    #[inline]
    pub(super) fn join(&mut self, now: Time, transfer: &Transfer) -> u32 {
        let route =
            if self.adaptive { self.choose_path(now, transfer) } else { self.router.rail(transfer).into() };
        let kind = Kind { from: transfer.from, to: transfer.to, limit: transfer.rate_limit, route };
        let id = self.by_kind.get(&kind).copied().unwrap_or_else(|| self.create(kind));
        self.give_way(id, now);
        self.bundles[id].add(now, transfer.id, transfer.bytes.0);
        if self.adaptive {
            self.sharing.route(id).for_each(|link| self.wires[link].flows += 1);
        }
        id
    }

    /// Sends `payload` of a transfer as one packet, and gives its end. `None` if there is no route, or if it is
    /// the first of several and would meet flows.
    #[inline]
    pub(super) fn send_packet(&mut self, now: Time, transfer: &Transfer, payload: Bytes) -> Option<Time> {
        let (Transfer { from, to, .. }, rail) = (*transfer, self.router.rail(transfer));
        let place = self.packets.place_of(from, to);
        if self.adaptive {
            self.choose_path(now, transfer);
            self.packets.set_route(place, None, &self.path, self.router.topology());
        } else if !self.packets.knows_route(place, to, rail) {
            self.router.fixed(from, to, rail, &mut self.path);
            self.packets.set_route(place, Some((to, rail)), &self.path, self.router.topology());
        }
        // A packet goes ahead of flows. If young messages passed old ones so, ranks would fall ever further out of step.
        if payload < transfer.bytes && self.packets.wires(place).any(|wire| self.sharing.is_used(wire)) {
            return None;
        }
        // The packets of the flows on a link take their turns too.
        let mut rate = f64::INFINITY;
        let through = self.packets.send(now, place, payload, |wire| {
            rate = lesser(rate, self.sharing.fair_share(wire));
        })?;
        Some(if rate < f64::INFINITY {
            through.max(now + Time::from_ps_f64(payload.0 as f64 / rate))
        } else {
            through
        })
    }

    /// Takes from the flows of a bundle the time that single packets have cost them since it was last looked at, and
    /// tells whether there was any. Packets first use what the flows leave spare of a link.
    #[inline]
    pub(super) fn give_way(&mut self, id: u32, now: Time) -> bool {
        let bundle = &self.bundles[id];
        let is_due = match bundle.flows() {
            0 => self.packets.are_busy_after(Time::ZERO),
            _ => bundle.read_at() < now && self.packets.are_busy_after(bundle.read_at()),
        };
        is_due && self.count_packets(id, now)
    }

    #[inline(never)]
    fn count_packets(&mut self, id: u32, now: Time) -> bool {
        let (bundle, marks) = (&mut self.bundles[id], &mut self.accounts[id].marks);
        if marks.is_empty() {
            let mark = |wire| Mark { wire, queue: self.wires[wire].queue, served: Time::ZERO, used: 0.0 };
            marks.extend(self.sharing.route(id).map(mark));
        }
        // For how many picoseconds the link that has left the flows least could serve them at their rates.
        let elapsed = now.saturating_sub(bundle.read_at());
        let mut least = elapsed.as_ps_f64();
        for mark in marks {
            let (served, used) = (self.packets.served(mark.queue, now), self.sharing.utilisation(mark.wire));
            if served > mark.served {
                let spare = elapsed.saturating_sub(served - mark.served).as_ps_f64();
                if spare < least * greater(used, mark.used) {
                    least = spare / greater(used, mark.used);
                }
            }
            (mark.served, mark.used) = (served, used);
        }
        let lost = if least < elapsed.as_ps_f64() {
            elapsed.saturating_sub(Time::from_ps_f64(least))
        } else {
            Time::ZERO
        };
        bundle.hold_back(now, lost);
        lost > Time::ZERO
    }

    pub(super) fn header_time(&self) -> Time {
        self.packets.header_time
    }

    /// The longest queue of packets on the route of a bundle.
    pub(super) fn backlog(&self, id: u32, now: Time) -> Time {
        self.sharing
            .route(id)
            .map(|wire| self.packets.backlog(self.wires[wire].id, now))
            .max()
            .unwrap_or_default()
    }

    pub(super) fn announce_change(&mut self, time: Time, link: LinkId, share: f64) {
        self.packets.plan(time, link, share);
    }

    pub(super) fn fastest_nic(&self) -> Rate {
        self.router.fastest_node(self.fabric)
    }

    /// Takes the flow that ends first out of a bundle, which has then carried the `size` of that.
    #[inline]
    pub(super) fn leave(&mut self, id: u32, size: impl Fn(u32) -> u64) -> u32 {
        if self.adaptive {
            self.sharing.route(id).for_each(|link| self.wires[link].flows -= 1);
        }
        let (flow, account) = (self.bundles[id].remove_first(), &mut self.accounts[id]);
        account.carried = account.carried.saturating_add(size(flow));
        flow
    }

    /// Tells the solver how many flows a bundle has, if it is stale.
    pub(super) fn recount(&mut self, id: u32) {
        if std::mem::take(&mut self.bundles[id].stale) {
            self.sharing.resize(id, self.bundles[id].flows());
            self.rest_if_unused(id);
        }
    }

    /// Lets a bundle without flows or shares take the place of the last such one from its host.
    #[inline]
    pub(super) fn rest_if_unused(&mut self, id: u32) {
        let unused = |bundle: &Bundle| bundle.flows() == 0 && !bundle.stale;
        if self.bundles[id].rests || !unused(&self.bundles[id]) {
            return;
        }
        let Some(first) = self.sharing.route(id).next() else { return };
        self.bundles[id].rests = true;
        if let Some(old) = self.wires[first].resting.replace(Some(id)) {
            self.bundles[old].rests = false;
            if unused(&self.bundles[old]) {
                self.dissolve(old);
            }
        }
    }

    fn dissolve(&mut self, id: u32) {
        let account = &mut self.accounts[id];
        let (kind, carried) = (account.kind.take(), std::mem::take(&mut account.carried));
        account.marks.clear();
        self.by_kind.remove(&kind.expect("a resting bundle has a kind"));
        self.sharing.route(id).for_each(|link| self.wires[link].carry(carried));
        self.sharing.undefine(id);
        self.bundles.give_back(id);
    }

    pub(super) fn change_link(&mut self, link: LinkId, share: f64) {
        let index = self.wire(link);
        self.sharing.set_capacity(index, self.wires[index].rate * share);
    }

    /// Forgets all bundles, and returns their flows with the bytes that are left of their `size`.
    pub(super) fn restart(
        &mut self,
        now: Time,
        dead: &LinkMask,
        size: impl Fn(u32) -> u64,
    ) -> Vec<(u32, u64)> {
        self.bundles.indices().for_each(|id| _ = self.bundles[id].flows() > 0 && self.give_way(id, now));
        let remainders = self.bundles.iter().flat_map(|bundle| bundle.remainders(now));
        let mut flows: Vec<_> = remainders.map(|(flow, left)| (flow, left.min(size(flow)))).collect();
        flows.sort_unstable();
        let carried = self.carried(now, size);
        let old = std::mem::take(&mut self.sharing);
        for index in self.wires.indices() {
            let wire = &mut self.wires[index];
            (wire.flows, wire.carried, wire.resting) = (0, carried[index as usize], MaybeIndex::default());
            self.sharing.add_link(old.capacity(index));
        }
        (self.bundles, self.accounts) = Default::default();
        self.by_kind.clear();
        self.router.avoid(dead);
        self.packets.forget_routes();
        flows
    }

    pub(super) fn link_loads(&self, now: Time, size: impl Fn(u32) -> u64) -> Vec<(LinkId, Bytes)> {
        let flows = self.wires.iter().zip(self.carried(now, size));
        let mut loads: Vec<_> = flows.map(|(wire, bytes)| (wire.id, Bytes(bytes))).collect();
        for (link, bytes) in self.packets.link_loads() {
            match self.by_link.get(link) {
                Some(wire) => loads[wire as usize].1 += bytes,
                None => loads.push((link, bytes)),
            }
        }
        loads.retain(|&(_, bytes)| bytes > Bytes::ZERO);
        loads
    }

    /// The payload of each wire, with what the flows under way have moved of their `size`.
    fn carried(&self, now: Time, size: impl Fn(u32) -> u64) -> Vec<u64> {
        let mut carried: Vec<u64> = self.wires.iter().map(|wire| wire.carried).collect();
        for (id, bundle) in self.bundles.indices().zip(self.bundles.iter()) {
            let moved = bundle.remainders(now).map(|(flow, left)| size(flow).saturating_sub(left));
            let bytes = moved.fold(self.accounts[id].carried, u64::saturating_add);
            for link in self.sharing.route(id) {
                carried[link as usize] = carried[link as usize].saturating_add(bytes);
            }
        }
        carried
    }

    /// Leaves the route with the fewest flows and packets for its capacity in `path`, and returns its fingerprint.
    fn choose_path(&mut self, now: Time, transfer: &Transfer) -> u64 {
        // The picoseconds by which each link would hold up a byte of the transfer.
        let load = |link| {
            let by_flows = self.by_link.get(link).map_or(0.0, |index| {
                let (wire, capacity) = (&self.wires[index], self.sharing.capacity(index));
                f64::from(wire.flows + 1) / capacity - 1.0 / wire.rate
            });
            by_flows + self.packets.backlog(link, now).as_ps() as f64 / transfer.bytes.0.max(1) as f64
        };
        self.router.least_loaded(self.router.trip(transfer), load, &mut self.path);
        self.path.iter().fold(0, |print, link| mix(print ^ u64::from(link.0)))
    }

    fn create(&mut self, kind: Kind) -> u32 {
        if !self.adaptive {
            self.router.fixed(kind.from, kind.to, kind.route as u32, &mut self.path);
        }
        self.route.clear();
        for step in 0..self.path.len() {
            let index = self.wire(self.path[step]);
            self.route.push(index);
        }
        // Without a route the flows stand still.
        let limit = if self.route.is_empty() { 0.0 } else { per_picosecond(kind.limit) };
        let id = self.bundles.take();
        self.sharing.define(id, &self.route, limit);
        self.accounts.reach(id).kind = Some(kind);
        self.by_kind.insert(kind, id);
        id
    }

    #[inline]
    fn wire(&mut self, id: LinkId) -> u32 {
        self.by_link.get(id).unwrap_or_else(|| self.add_wire(id))
    }

    fn add_wire(&mut self, id: LinkId) -> u32 {
        let rate =
            self.router.topology().link_rate(id).map_or(self.usual_rate, |raw| wire_rate(&self.fabric, raw));
        let queue = self.packets.share_with_flows(id, self.wires.len() as u32, self.router.topology());
        let index =
            self.wires.add(Wire { id, queue, rate, flows: 0, carried: 0, resting: MaybeIndex::default() });
        self.by_link.insert(id, index);
        self.sharing.add_link(rate)
    }
}

impl Wire {
    fn carry(&mut self, bytes: u64) {
        self.carried = self.carried.saturating_add(bytes);
    }
}
