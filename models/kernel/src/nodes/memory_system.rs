//! Copies on a node of several ranks: they share each socket's cache and memory, and the rank that they read.
//!
//! Both are servers that work off their bookings one after the other. A long copy looks again when it is half
//! done, and ends with all that has been booked by then. Copies that overlap thus end together, as they do when
//! they share the bandwidth, at the price of one event.

use std::ops::Range;

use collsim_sim_core::{Bytes, Time};
use collsim_spec::{Node, Rank, Table, fabric::NodeSpec};
use collsim_topologies::RankMap;

#[derive(Default)]
struct Core {
    /// When the ranks that read its memory are done.
    readers_done: Time,
    /// When its own copy out of another rank would end undisturbed, while there is one.
    copy_end: Option<Time>,
}

/// Empty in a job with one rank a node.
pub(super) struct MemorySystem {
    cores: Table<Rank, Core>,
    /// When the memory of each socket is next free.
    sockets: Table<Node, Box<[Time]>>,
}

impl MemorySystem {
    pub(super) fn new(spec: &NodeSpec, map: &RankMap, ranks: Range<u32>, nodes: Range<u32>) -> Self {
        let (ranks, nodes) = if map.max_ranks_per_node() > 1 { (ranks, nodes) } else { (0..0, 0..0) };
        let sockets = |node| vec![Time::ZERO; spec.sockets.min(map.ranks_on(node)) as usize].into();
        Self { cores: Table::new(ranks, |_| Core::default()), sockets: Table::new(nodes, sockets) }
    }

    /// Reserves `occupancy` from `start` on, and gives when the socket's memory is done with it.
    pub(super) fn book(&mut self, (node, socket): (Node, u8), start: Time, occupancy: Time) -> Time {
        let free = &mut self.sockets[node][usize::from(socket)];
        *free = start.max(*free) + occupancy;
        *free
    }

    pub(super) fn is_reading(&self, rank: Rank) -> bool {
        self.cores[rank].copy_end.is_some()
    }

    /// `rank` begins a copy out of `source` that is `work` long, and would last for `span` undisturbed.
    pub(super) fn begin_read(&mut self, rank: Rank, source: Rank, work: Time, span: Range<Time>) {
        self.cores[source].readers_done = span.start.max(self.cores[source].readers_done) + work;
        self.cores[rank].copy_end = Some(span.end);
    }

    /// When that copy ends, among all that have been booked meanwhile.
    pub(super) fn end_read(&mut self, rank: Rank, source: Rank, (node, socket): (Node, u8)) -> Time {
        let end = self.cores[rank].copy_end.take().unwrap_or_default().max(self.cores[source].readers_done);
        end.max(self.sockets[node][usize::from(socket)])
    }
}

/// How many of a node's `sharing` ranks sit on each socket.
pub(super) fn ranks_per_socket(spec: &NodeSpec, sharing: u32) -> u32 {
    if sharing <= spec.cores / spec.sockets { sharing } else { sharing.div_ceil(spec.sockets) }
}

/// How long a socket's memory takes to copy `bytes`, if each of the node's `sharing` ranks works on `held`.
pub(super) fn occupancy(spec: &NodeSpec, sharing: u32, held: Bytes, bytes: Bytes) -> Time {
    let socket_share = f64::from(sharing.max(spec.cores)) / f64::from(spec.cores) / f64::from(spec.sockets);
    let working_set = held.0 as f64 * f64::from(ranks_per_socket(spec, sharing));
    let hits = (spec.cache.0 as f64 * socket_share / working_set.max(1.0)).min(1.0);
    let cache_rate = spec.cache_rate.max(spec.memory_rate);
    let per_byte =
        hits / cache_rate.bytes_per_sec() as f64 + (1.0 - hits) / spec.memory_rate.bytes_per_sec() as f64;
    Time::from_secs_f64(bytes.0 as f64 * per_byte / socket_share)
}

#[cfg(test)]
mod tests {
    use collsim_sim_core::Rate;
    use collsim_spec::Fabric;

    use super::*;

    #[test]
    fn the_rate_falls_from_the_caches_to_the_memorys_as_the_working_set_grows() {
        let (spec, size) = (Fabric::default().node, Bytes::mib(1));
        let assert_near = |time: Time, rate: Rate| {
            // Each socket has half of the node's rate.
            assert!(
                (time.as_ns_f64() / rate.time_for(size * 2).as_ns_f64() - 1.0).abs() < 0.05,
                "{time} at {rate}"
            );
        };
        assert_near(occupancy(&spec, 32, Bytes::kib(4), size), spec.cache_rate);
        assert_near(occupancy(&spec, 32, Bytes::mib(100), size), spec.memory_rate);
        assert_near(occupancy(&spec, 128, Bytes::mib(100), size * 4), spec.memory_rate);
    }
}
