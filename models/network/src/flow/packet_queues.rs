//! The queue of single packets at each link.
//!
//! A message of one packet is too short to share a link as a fluid does: it waits for its turn and then has the link
//! to itself. Its end is therefore known when it begins, and no solve is needed. The flows on a link give up the time
//! that its queue takes; see [`super::bundles`].

use collsim_sim_core::{Bytes, Lookup, Pace, Time};
use collsim_spec::fabric;
use collsim_topologies::{LinkId, Topology};

use crate::{
    model::LAST_MOMENT,
    pool::{ByLink, Table},
};

/// One direction of a cable.
struct Queue {
    link: LinkId,
    /// Whether the link's rate changes during the run.
    varies: bool,
    /// Of the healthy link, headers included.
    pace: Pace,
    /// When the last packet in it is through.
    free: Time,
    /// The time of all its packets so far, also of those that still wait.
    busy: Time,
    payload: Bytes,
}

pub(super) struct PacketQueues {
    fabric: fabric::Link,
    /// The time of a header on a healthy link. The latency of a path includes that already.
    pub header_time: Time,
    queues: Table<Queue>,
    by_link: ByLink,
    /// For the links whose rate changes: from when on each has which share of it, in time order.
    shares: Lookup<LinkId, Vec<(Time, f64)>>,
    /// When the last packet of any queue is through.
    idle_from: Time,
}

impl PacketQueues {
    pub(super) fn new(fabric: fabric::Link) -> Self {
        Self {
            fabric,
            header_time: fabric.rate.scaled(fabric.rails.into()).pace().time_for(fabric.header),
            queues: Table::default(),
            by_link: ByLink::default(),
            shares: Lookup::default(),
            idle_from: Time::ZERO,
        }
    }

    /// Notes that `link` has `share` of its rate from `time` on. Calls come in time order, before any packet.
    pub(super) fn plan(&mut self, time: Time, link: LinkId, share: f64) {
        self.shares.entry(link).or_default().push((time, share));
    }

    /// Queues a packet at each link of `path`, and gives the time at which the slowest of them has carried it.
    #[inline]
    pub(super) fn send(&mut self, now: Time, path: &[LinkId], payload: Bytes, topology: &Topology) -> Time {
        let (size, mut through) = (payload + self.fabric.header, now);
        for &link in path {
            let index = self.by_link.get(link).unwrap_or_else(|| self.add(link, topology));
            let queue = &mut self.queues[index];
            let (start, mut service) = (now.max(queue.free), queue.pace.time_for(size));
            if queue.varies {
                service = stretched(self.shares.get(&link).map_or(&[], Vec::as_slice), start, service);
            }
            queue.free = (start + service).min(LAST_MOMENT);
            queue.busy += queue.free - start;
            queue.payload += payload;
            through = through.max(queue.free);
        }
        self.idle_from = self.idle_from.max(through);
        through.saturating_sub(self.header_time).max(now)
    }

    #[cold]
    fn add(&mut self, link: LinkId, topology: &Topology) -> u32 {
        let pace =
            topology.link_rate(link).unwrap_or(self.fabric.rate).scaled(self.fabric.rails.into()).pace();
        let varies = self.shares.get(&link).is_some();
        let (free, busy, payload) = Default::default();
        let index = self.queues.add(Queue { link, varies, pace, free, busy, payload });
        self.by_link.insert(link, index);
        index
    }

    /// Whether any link has carried a packet after `time`, or will.
    #[inline]
    pub(super) fn are_busy_after(&self, time: Time) -> bool {
        self.idle_from > time
    }

    /// How long the packets that wait at `link` will take.
    #[inline]
    pub(super) fn backlog(&self, link: LinkId, now: Time) -> Time {
        self.by_link.get(link).map_or(Time::ZERO, |index| self.queues[index].free.saturating_sub(now))
    }

    /// How long `link` has been carrying packets up to `now`.
    #[inline]
    pub(super) fn served(&self, link: LinkId, now: Time) -> Time {
        let served = |queue: &Queue| queue.busy.saturating_sub(queue.free.saturating_sub(now));
        self.by_link.get(link).map_or(Time::ZERO, |index| served(&self.queues[index]))
    }

    pub(super) fn link_loads(&self) -> impl Iterator<Item = (LinkId, Bytes)> {
        self.queues.iter().map(|queue| (queue.link, queue.payload))
    }
}

/// How long `work` on a healthy link takes from `start` on, if the link has these `shares` of its rate.
#[cold]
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
    time - start + work.scaled(1.0 / share)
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
