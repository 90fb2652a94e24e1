//! Copies on a node of several ranks: they share each socket's cache and memory, and the rank that they read.
//!
//! Both are servers that work off their bookings one after the other. A long copy looks again when it is half
//! done, and ends with all that has been booked by then. Copies that overlap thus end together, as they do when
//! they share the bandwidth, at the price of one event.

use std::ops::Range;

use collsim_sim_core::{Bytes, Time};
use collsim_topologies::RankMap;

use super::World;
use crate::{
    MemoryCause, Rank,
    fabric::NodeSpec,
    ids::{Node, Table},
};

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
}

/// The socket of `rank`.
pub(super) fn socket_of(spec: &NodeSpec, map: &RankMap, rank: u32) -> u8 {
    (map.slot_of(rank) / ranks_per_socket(spec, map.ranks_on(map.node_of(rank)))) as u8
}

fn ranks_per_socket(spec: &NodeSpec, sharing: u32) -> u32 {
    if sharing <= spec.cores / spec.sockets { sharing } else { sharing.div_ceil(spec.sockets) }
}

/// How long a socket's memory takes to copy `bytes`, if each of the node's `sharing` ranks works on `held`.
fn occupancy(spec: &NodeSpec, sharing: u32, held: Bytes, bytes: Bytes) -> Time {
    let socket_share = f64::from(sharing.max(spec.cores)) / f64::from(spec.cores) / f64::from(spec.sockets);
    let working_set = held.0 as f64 * f64::from(ranks_per_socket(spec, sharing));
    let hits = (spec.cache.0 as f64 * socket_share / working_set.max(1.0)).min(1.0);
    let cache_rate = spec.cache_rate.max(spec.memory_rate);
    let per_byte =
        hits / cache_rate.bytes_per_sec() as f64 + (1.0 - hits) / spec.memory_rate.bytes_per_sec() as f64;
    Time::from_secs_f64(bytes.0 as f64 * per_byte / socket_share)
}

impl World {
    fn memory_free(&mut self, rank: Rank) -> &mut Time {
        let state = &self.ranks[rank];
        &mut self.memory_system.sockets[state.node][usize::from(state.socket)]
    }

    /// Books a copy that `rank` begins now, and returns when its socket's memory is done with it.
    pub(super) fn book_memory(&mut self, rank: Rank, bytes: Bytes) -> Time {
        let (state, held) = (&self.ranks[rank], self.held_by(rank));
        let (start, sharing) = (state.clock, self.cluster.ranks.ranks_on(state.node.0));
        let held = held[MemoryCause::Buffers] + held[MemoryCause::Scratch];
        let occupancy = occupancy(&self.timing.node, sharing, held, bytes);
        let free = self.memory_free(rank);
        *free = start.max(*free) + occupancy;
        *free
    }

    pub(super) fn is_reading(&self, rank: Rank) -> bool {
        self.memory_system.cores[rank].copy_end.is_some()
    }

    /// Does the first half of a copy straight out of the memory of `source`, which alone would take `work`.
    pub(super) fn begin_read(&mut self, rank: Rank, source: Rank, bytes: Bytes, mut work: Time) {
        // Ping-pong sends the same bytes again and again, so the reader has them in its cache. What a rank
        // passes on in a collective it has just written.
        if self.ranks[source].received > 0 {
            work = work.max(self.timing.copy.time_for(bytes));
        }
        let start = self.ranks[rank].clock;
        self.book_memory(rank, bytes);
        let end = self.busy_until(rank, work);
        let cores = &mut self.memory_system.cores;
        cores[source].readers_done = start.max(cores[source].readers_done) + work;
        cores[rank].copy_end = Some(end);
        self.idle_until(rank, start + (end - start) / 2);
    }

    /// Does the second half.
    pub(super) fn end_read(&mut self, rank: Rank, source: Rank) {
        let cores = &mut self.memory_system.cores;
        let end = cores[rank].copy_end.take().unwrap_or_default().max(cores[source].readers_done);
        let end = end.max(*self.memory_free(rank));
        self.idle_until(rank, end);
    }
}

#[cfg(test)]
mod tests {
    use collsim_sim_core::Rate;

    use super::*;
    use crate::{Benchmark, Collective, Fabric, Job, Program, Span, simulate};

    const SIZE: Bytes = Bytes::mib(1);

    fn one_node(ranks: u32) -> Job {
        let mut job = Job { ranks_per_node: Some(ranks), ..Job::new(ranks) };
        job.fabric.shared_memory.crowding = 0.0;
        job
    }

    fn assert_near(time: Time, expected: Time) {
        assert!((time.as_ns_f64() / expected.as_ns_f64() - 1.0).abs() < 0.05, "{time}, not {expected}");
    }

    #[test]
    fn readers_of_one_rank_end_together() {
        let fan_out = |readers: u32| {
            let program = Program(move |comm: crate::Comm| async move {
                if comm.rank() == 0 {
                    let sends: Vec<_> =
                        (1..=readers).map(|to| comm.isend(Span::untracked(SIZE), to)).collect();
                    comm.wait_all(sends).await;
                } else {
                    comm.recv(Span::untracked(SIZE), 0).await;
                }
            });
            simulate(&one_node(readers + 1), &program).unwrap().time.unwrap()
        };
        let (alone, three) = (fan_out(1), fan_out(3));
        assert_near(three.min, alone.max * 3);
        assert_near(three.max, alone.max * 3);
    }

    #[test]
    fn a_full_node_copies_at_the_rate_of_its_memory() {
        let mut job = one_node(32);
        job.fabric.node.cache = Bytes::ZERO;
        job.force(Collective::Allgather, "ring".parse().unwrap());
        let outcome = simulate(&job, &Benchmark::even(Collective::Allgather, 32, SIZE)).unwrap();
        assert_near(outcome.time.unwrap().max, job.fabric.node.memory_rate.time_for(SIZE * 32 * 32));
    }

    #[test]
    fn the_rate_falls_from_the_caches_to_the_memorys_as_the_working_set_grows() {
        let spec = Fabric::default().node;
        let both_sockets = |rate: Rate| rate.time_for(SIZE * 2);
        assert_near(occupancy(&spec, 32, Bytes::kib(4), SIZE), both_sockets(spec.cache_rate));
        assert_near(occupancy(&spec, 32, Bytes::mib(100), SIZE), both_sockets(spec.memory_rate));
        assert_near(occupancy(&spec, 128, Bytes::mib(100), SIZE * 4), both_sockets(spec.memory_rate));
    }
}
