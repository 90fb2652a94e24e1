//! The queue of single packets at each link.
//!
//! A message of one packet is too short to share a link as a fluid does: it waits for its turn and then has the link
//! to itself. Its end is therefore known when it begins, and no solve is needed. The flows on a link give up the time
//! that its queue takes; see [`super::bundles`].

use collsim_sim_core::{Bytes, Lookup, Pace, Rate, Time};
use collsim_spec::fabric;
use collsim_topologies::{HostId, LinkId, Topology};
use smallvec::SmallVec;

use crate::{
    model::LAST_MOMENT,
    pool::{ByLink, MaybeIndex, Table},
};

/// One direction of a cable.
struct Queue {
    link: LinkId,
    /// The solver's index for it, once it has had a flow.
    wire: MaybeIndex,
    /// Whether the link has the fabric's rate all through the run.
    is_usual: bool,
    /// If not: that of the healthy link, headers included.
    pace: Pace,
    /// When the last packet in it is through.
    free: Time,
    /// The time of all its packets so far, also of those that still wait.
    busy: Time,
    payload: Bytes,
}

impl Queue {
    /// How long a packet of `size` takes from `start` on, if the link is not usual.
    #[cold]
    fn service(&self, shares: &Shares, start: Time, size: Bytes) -> Time {
        stretched(shares.get(&self.link).map_or(&[][..], Vec::as_slice), start, self.pace.time_for(size))
    }
}

/// For the links whose rate changes: from when on each has which share of it, in time order.
type Shares = Lookup<LinkId, Vec<(Time, f64)>>;

fn pace_of(rate: Rate, fabric: &fabric::Link) -> Pace {
    rate.scaled(fabric.rails.into()).pace()
}

/// The queues that a recent packet of a host went through. Its other ranks mostly send to the same node next.
#[derive(Default)]
struct Route {
    /// The host and the rail.
    leads_to: Option<(HostId, u32)>,
    queues: SmallVec<[u32; 6]>,
}

#[derive(Clone, Copy)]
pub(super) struct RoutePlace(usize);

/// The queues of the links that have been used.
struct Links {
    fabric: fabric::Link,
    queues: Table<Queue>,
    by_link: ByLink,
    shares: Shares,
}

impl Links {
    #[inline(always)]
    fn queue_of(&mut self, link: LinkId, topology: &Topology) -> u32 {
        self.by_link.get(link).unwrap_or_else(|| self.add(link, topology.link_rate(link)))
    }

    #[cold]
    fn add(&mut self, link: LinkId, own_rate: Option<Rate>) -> u32 {
        let is_usual = own_rate.is_none() && self.shares.get(&link).is_none();
        let pace = if is_usual {
            Pace::default()
        } else {
            pace_of(own_rate.unwrap_or(self.fabric.rate), &self.fabric)
        };
        let (wire, free, busy, payload) = Default::default();
        let index = self.queues.add(Queue { link, wire, is_usual, pace, free, busy, payload });
        self.by_link.insert(link, index);
        index
    }
}

pub(super) struct PacketQueues {
    links: Links,
    usual_pace: Pace,
    /// `2^route_bits` for each host.
    routes: Vec<Route>,
    route_bits: u32,
    /// The time of a header on a healthy link. The latency of a path includes that already.
    pub header_time: Time,
    /// When the last packet of any queue is through.
    idle_from: Time,
}

impl PacketQueues {
    /// Ranks that `share_nodes` fall out of step, so their host is given room for several routes.
    pub(super) fn new(fabric: fabric::Link, share_nodes: bool) -> Self {
        let ((queues, by_link, shares), usual_pace) = (Default::default(), pace_of(fabric.rate, &fabric));
        Self {
            links: Links { fabric, queues, by_link, shares },
            usual_pace,
            routes: Vec::new(),
            route_bits: if share_nodes { 2 } else { 0 },
            header_time: usual_pace.time_for(fabric.header),
            idle_from: Time::ZERO,
        }
    }

    /// Notes that `link` has `share` of its rate from `time` on. Calls come in time order, before any packet.
    pub(super) fn plan(&mut self, time: Time, link: LinkId, share: f64) {
        self.links.shares.entry(link).or_default().push((time, share));
    }

    /// Where the route between two hosts is kept.
    #[inline]
    pub(super) fn place_of(&self, from: HostId, to: HostId) -> RoutePlace {
        const GOLDEN_RATIO: u32 = 0x9e37_79b9;
        let both = u64::from(from.0) << 32 | u64::from(to.0.wrapping_mul(GOLDEN_RATIO));
        RoutePlace(both.wrapping_shr(32_u32.wrapping_sub(self.route_bits)) as usize)
    }

    /// Whether the route at `place` is that to this host on this rail.
    #[inline]
    pub(super) fn knows_route(&self, place: RoutePlace, to: HostId, rail: u32) -> bool {
        self.routes.get(place.0).is_some_and(|route| route.leads_to == Some((to, rail)))
    }

    /// Keeps `path` at `place`. It is the route to that host on that rail, if any.
    #[inline]
    pub(super) fn set_route(
        &mut self,
        place: RoutePlace,
        leads_to: Option<(HostId, u32)>,
        path: &[LinkId],
        topology: &Topology,
    ) {
        if self.routes.len() <= place.0 {
            self.routes.resize_with(place.0 + 1, Route::default);
        }
        let route = &mut self.routes[place.0];
        route.leads_to = leads_to;
        if route.queues.len() != path.len() {
            route.queues.resize(path.len(), 0);
        }
        for (queue, &link) in route.queues.iter_mut().zip(path) {
            *queue = self.links.queue_of(link, topology);
        }
    }

    /// Notes that flows use `link` as `wire`, and gives the index of its queue.
    pub(super) fn share_with_flows(&mut self, link: LinkId, wire: u32, topology: &Topology) -> u32 {
        let index = self.links.queue_of(link, topology);
        self.links.queues[index].wire.replace(Some(wire));
        index
    }

    pub(super) fn forget_routes(&mut self) {
        self.routes.clear();
    }

    /// The links of the route at `place` that have had a flow.
    #[inline]
    pub(super) fn wires(&self, place: RoutePlace) -> impl Iterator<Item = u32> {
        self.routes[place.0].queues.iter().filter_map(|&index| self.links.queues[index].wire.get())
    }

    /// Queues a packet at each link of the route at `place`, and gives the time at which the slowest of them has carried it.
    /// `None` if the route has no links. `meet` is told of each link that flows use too.
    #[inline]
    pub(super) fn send(
        &mut self,
        now: Time,
        place: RoutePlace,
        payload: Bytes,
        mut meet: impl FnMut(u32),
    ) -> Option<Time> {
        let route = Some(self.routes[place.0].queues.as_slice()).filter(|route| !route.is_empty())?;
        let (size, mut through) = (payload + self.links.fabric.header, now);
        let usual_service = self.usual_pace.time_for(size);
        for &index in route {
            let queue = &mut self.links.queues[index];
            let start = now.max(queue.free);
            let service =
                if queue.is_usual { usual_service } else { queue.service(&self.links.shares, start, size) };
            (queue.free, queue.busy) = (start + service, queue.busy + service);
            queue.payload += payload;
            through = through.max(queue.free);
            queue.wire.get().into_iter().for_each(&mut meet);
        }
        self.idle_from = self.idle_from.max(through);
        Some(through.min(LAST_MOMENT).saturating_sub(self.header_time).max(now))
    }

    /// Whether any link has carried a packet after `time`, or will.
    #[inline]
    pub(super) fn are_busy_after(&self, time: Time) -> bool {
        self.idle_from > time
    }

    /// How long the packets that wait at `link` will take.
    #[inline]
    pub(super) fn backlog(&self, link: LinkId, now: Time) -> Time {
        self.links
            .by_link
            .get(link)
            .map_or(Time::ZERO, |index| self.links.queues[index].free.saturating_sub(now))
    }

    /// How long the queue with that index has been carrying packets up to `now`.
    #[inline]
    pub(super) fn served(&self, queue: u32, now: Time) -> Time {
        let queue = &self.links.queues[queue];
        queue.busy.saturating_sub(queue.free.saturating_sub(now))
    }

    pub(super) fn link_loads(&self) -> impl Iterator<Item = (LinkId, Bytes)> {
        self.links.queues.iter().map(|queue| (queue.link, queue.payload))
    }
}

/// How long `work` on a healthy link takes from `start` on, if the link has these `shares` of its rate.
fn stretched(shares: &[(Time, f64)], start: Time, mut work: Time) -> Time {
    let (past, future) = shares.split_at(shares.partition_point(|&(time, _)| time <= start));
    let (mut time, mut share) = (start, past.last().map_or(1.0, |&(_, share)| share));
    for &(change, next_share) in future {
        let possible = (change - time).scaled(share);
        if possible >= work {
            break;
        }
        (time, share, work) = (change, next_share, work - possible);
    }
    time - start + if shares.is_empty() { work } else { work.scaled(1.0 / share) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_packet_goes_at_each_rate_that_its_link_has_meanwhile() {
        let shares = [(Time::from_ns(100), 0.1), (Time::from_ns(300), 1.0)];
        let nanoseconds =
            |start, work| stretched(&shares, Time::from_ns(start), Time::from_ns(work)).as_ns_f64();
        assert_eq!([nanoseconds(0, 50), nanoseconds(90, 20), nanoseconds(100, 30)], [50.0, 110.0, 210.0]);
    }
}
