//! What the copies on a node of several ranks share: caches, memory, the links between them, and page tables.
//!
//! Each is a server that works off its queue of copies one after the other. A long copy looks again when it is half done,
//! and ends with all that has been queued by then. Copies that overlap thus end together, as they do when they share
//! the bandwidth, at the price of one event.

use std::ops::Range;

use collsim_payloads::{BufferId, Span};
use collsim_sim_core::{Bytes, Time};
use collsim_spec::{
    Node, Rank, Table,
    fabric::{Distance, NodeSpec},
};

use super::seats::Seat;

/// What one page table maps, with pages of 4 KiB. Linux has a lock for each.
const PAGE_TABLE: Bytes = Bytes::mib(2);
/// How many times as long that lock is held from another socket. Chosen on both kinds of ORFEO's nodes.
const REMOTE_PIN: f64 = 1.7;

/// The bandwidth of a node, as seconds for each byte, with ranks on their seats.
pub(super) struct Bandwidths {
    /// For each slice of cache: its size for each of its ranks, and its pace.
    slices: Vec<(f64, f64)>,
    domains: usize,
    sockets: usize,
    memory: f64,
    remote: f64,
    socket: f64,
    pin: f64,
}

impl Bandwidths {
    pub(super) fn new(node: &NodeSpec, cores: &[Seat], seats: &[Seat]) -> Self {
        let used = |part: fn(&Seat) -> usize| seats.iter().map(part).max().map_or(0, |last| last + 1);
        let count = |seats: &[Seat]| {
            let mut counts = vec![0.0; used(|seat| seat.slice.into())];
            seats
                .iter()
                .for_each(|seat| counts.get_mut(usize::from(seat.slice)).into_iter().for_each(|n| *n += 1.0));
            counts
        };
        let pace = |rate: collsim_sim_core::Rate| 1.0 / rate.bytes_per_sec() as f64;
        let slice = |(cores, ranks): (f64, f64)| {
            let share = cores / f64::from(node.cores);
            (
                node.cache.0 as f64 * share / ranks.max(1.0),
                pace(node.cache_rate.max(node.memory_rate)) / share,
            )
        };
        Self {
            slices: count(cores).into_iter().zip(count(seats)).map(slice).collect(),
            domains: used(|seat| seat.domain.into()),
            sockets: used(|seat| seat.socket.into()),
            memory: pace(node.memory_rate) * f64::from(node.domains()),
            remote: pace(node.remote_rate),
            socket: pace(node.socket_rate),
            pin: pace(node.pin_rate),
        }
    }

    fn servers(&self) -> usize {
        self.slices.len() + 2 * self.domains + self.sockets
    }

    /// Visits each server that `copy` needs, with its time for each byte. Only the memory can hold up a copy that is
    /// alone, since the ping-pong behind its own pace went through all the others.
    #[inline(always)]
    fn demands(&self, copy: &Transfer, mut visit: impl FnMut(usize, f64)) {
        let (to, from) = (copy.reader, copy.source);
        let (room, cache) = self.slices[usize::from(to.slice)];
        let hits = (room / (copy.held.0 as f64).max(1.0)).min(1.0);
        let misses = (1.0 - hits) * self.memory;
        let (memories, exits) = (self.slices.len(), self.slices.len() + self.domains);
        let (distance, alone) = (to.distance(from), copy.alone.as_secs_f64() / copy.bytes.0 as f64);
        visit(usize::from(to.slice), hits * cache.min(alone) + misses);
        if misses > 0.0 {
            visit(memories + usize::from(to.domain), misses);
        }
        if distance != Distance::SameCache {
            visit(exits + usize::from(from.domain), self.remote.min(alone));
        }
        if distance == Distance::AcrossSockets {
            visit(exits + self.domains + usize::from(from.socket), self.socket.min(alone));
        }
    }
}

/// A copy, or a reduction, as the node's memory sees it.
pub(super) struct Transfer {
    pub node: Node,
    pub reader: Seat,
    /// Where the bytes were written.
    pub source: Seat,
    pub bytes: Bytes,
    /// How long it would take undisturbed.
    pub alone: Time,
    /// The buffers that the reader works on.
    pub held: Bytes,
}

/// One page table of a rank.
type PageTable = (BufferId, u64);

#[derive(Default)]
struct Core {
    /// The page tables through which others read its memory, and when each is done with them.
    pinned: Vec<(PageTable, Time)>,
    /// Its own copy out of another rank, while there is one: when that would end undisturbed, and through which table.
    reading: Option<(Time, PageTable)>,
}

/// Empty in a job with one rank a node.
pub(super) struct MemorySystem {
    cores: Table<Rank, Core>,
    /// When each server of a node is next free.
    servers: Table<Node, Box<[Time]>>,
}

impl MemorySystem {
    pub(super) fn new<'a>(ranks: Range<u32>, nodes: Range<u32>, of: impl Fn(u32) -> &'a Bandwidths) -> Self {
        let servers = Table::new(nodes, |node| vec![Time::ZERO; of(node).servers()].into());
        Self { cores: Table::new(ranks, |_| Core::default()), servers }
    }

    /// Queues `copy` from `start` on, and gives when all servers are done with it.
    #[inline(always)]
    pub(super) fn queue(&mut self, bandwidths: &Bandwidths, copy: &Transfer, start: Time) -> Time {
        let (servers, bytes, mut end) = (&mut *self.servers[copy.node], copy.bytes.0 as f64, start);
        bandwidths.demands(
            copy,
            #[inline(always)]
            |server, pace| {
                servers[server] = servers[server].max(start) + Time::from_secs_f64(bytes * pace);
                end = end.max(servers[server]);
            },
        );
        end
    }

    pub(super) fn is_reading(&self, rank: Rank) -> bool {
        self.cores[rank].reading.is_some()
    }

    /// `rank` begins to copy `span` straight out of `source`, which would last for `alone` undisturbed.
    pub(super) fn begin_read(
        &mut self,
        bandwidths: &Bandwidths,
        copy: &Transfer,
        (rank, source, span): (Rank, Rank, Span),
        alone: Range<Time>,
    ) {
        self.queue(bandwidths, copy, alone.start);
        let is_remote = copy.reader.socket != copy.source.socket;
        let pace = bandwidths.pin * if is_remote { REMOTE_PIN } else { 1.0 };
        // Pinning is a part of the copy, so one reader is never held up by it.
        let pin = Time::from_secs_f64(copy.bytes.0 as f64 * pace).min(copy.alone);
        let (table, pinned) = ((span.buffer, span.offset.0 / PAGE_TABLE.0), &mut self.cores[source].pinned);
        pinned.retain(|&(_, done)| done > alone.start);
        match pinned.iter_mut().find(|(own, _)| *own == table) {
            Some((_, done)) => *done += pin,
            None => pinned.push((table, alone.start + pin)),
        }
        self.cores[rank].reading = Some((alone.end, table));
    }

    /// When that copy ends, among all that have been queued meanwhile.
    pub(super) fn end_read(
        &mut self,
        bandwidths: &Bandwidths,
        copy: &Transfer,
        (rank, source): (Rank, Rank),
    ) -> Time {
        let (alone, table) = self.cores[rank].reading.take().expect("the rank has begun to read");
        let pinned = self.cores[source].pinned.iter().filter(|(own, _)| *own == table).map(|&(_, done)| done);
        let (servers, mut end) = (&self.servers[copy.node], pinned.fold(alone, Time::max));
        bandwidths.demands(copy, |server, _| end = end.max(servers[server]));
        end
    }
}
