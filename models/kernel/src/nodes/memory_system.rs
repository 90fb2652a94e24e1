//! What the copies on a node of several ranks share: caches, memory, the links between them, and page tables.
//!
//! Each is a server that works off its queue of copies one after the other. A long copy looks again when it is half done,
//! and ends with all that has been queued by then. Copies that overlap thus end together, as they do when they share
//! the bandwidth, at the price of one event. A short copy does not wait for long ones: it gets at least a rank's share.

use std::ops::Range;

use collsim_payloads::{BufferId, Span};
use collsim_sim_core::{Bytes, Lookup, Rate, Time};
use collsim_spec::{
    Node, Rank, Table,
    fabric::{Distance, NodeSpec},
};

use super::seats::Seat;

/// What one page table maps, with pages of 4 KiB. Linux has a lock for each.
const PAGE_TABLE: Bytes = Bytes::mib(2);
/// How many times as long that lock is held from another socket. Chosen on both kinds of ORFEO's nodes.
const REMOTE_PIN: f64 = 1.7;

/// The servers of one rank, with their paces in picoseconds for each byte.
#[derive(Clone, Copy)]
pub(super) struct Servers {
    /// Its slice of cache, its domain's memory, and the ways out of its domain and of its socket.
    cache: (u32, f64),
    memory: (u32, f64),
    remote: (u32, f64),
    socket: (u32, f64),
    /// The bytes of that cache for each of its ranks.
    room: f64,
    pin: f64,
    /// The ranks of its node.
    ranks: u64,
}

impl Servers {
    /// Those of each of the `seats` of a node, numbered from 0.
    pub(super) fn of_node(node: &NodeSpec, cores: &[Seat], seats: &[Seat]) -> Vec<Self> {
        let used =
            |part: fn(&Seat) -> u16| seats.iter().map(part).max().map_or(0, |last| u32::from(last) + 1);
        let (slices, domains) = (used(|seat| seat.slice), used(|seat| seat.domain));
        let [cores_of, ranks_of] = [cores, seats].map(|seats| {
            let mut counts = vec![0.0; slices as usize];
            seats
                .iter()
                .for_each(|seat| counts.get_mut(usize::from(seat.slice)).into_iter().for_each(|n| *n += 1.0));
            counts
        });
        let pace = |rate: Rate| 1e12 / rate.bytes_per_sec() as f64;
        let servers = |seat: &Seat| {
            let (slice, domain) = (usize::from(seat.slice), u32::from(seat.domain));
            let share = cores_of[slice] / f64::from(node.cores);
            Self {
                cache: (seat.slice.into(), pace(node.cache_rate.max(node.memory_rate)) / share),
                memory: (slices + domain, pace(node.memory_rate) * f64::from(node.domains())),
                remote: (slices + domains + domain, pace(node.remote_rate)),
                socket: (slices + 2 * domains + u32::from(seat.socket), pace(node.socket_rate)),
                room: node.cache.0 as f64 * share / ranks_of[slice],
                pin: pace(node.pin_rate),
                ranks: seats.len() as u64,
            }
        };
        seats.iter().map(servers).collect()
    }
}

/// A rank's copy or reduction of what `source`, on its node, has written.
#[derive(Clone, Copy)]
pub(crate) struct Reading {
    pub source: Rank,
    pub rank: Rank,
    pub distance: Distance,
    pub bytes: Bytes,
    /// How long it would take undisturbed.
    pub alone: Time,
    /// The buffers that the rank works on.
    pub held: Bytes,
}

/// What the addresses of a program's open messages tell of its cache, in place of the size of their buffers.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reuse {
    /// That size.
    pub open: Bytes,
    /// The most bytes that the rank has gone through since it last used one of the latest (Mattson and others, 1970).
    pub distance: Bytes,
    /// Whether it sends what it has received or reduced.
    pub forwards: bool,
    /// How many receives `open` is the room of, in a program without addresses. Room that no message fills is never in the
    /// cache, so each is taken to bring at most as much as the copy at hand.
    pub receives: u32,
}

impl Reuse {
    /// What the cache must hold for `copy` to find its bytes there.
    #[inline(always)]
    fn working_set(&self, copy: &Reading) -> Bytes {
        if self.open == Bytes::ZERO {
            return copy.held;
        }
        std::hint::cold_path();
        let filled = self.open.min(Bytes(copy.bytes.0.saturating_mul(self.receives.into())));
        (copy.held.saturating_sub(self.open) + filled).max(self.distance + copy.bytes)
    }
}

/// The processor converts only signed numbers, and neither a rank's bytes nor a copy's picoseconds reach 2^63 in a run that ends.
#[inline(always)]
fn as_float(count: u64) -> f64 {
    count.cast_signed() as f64
}

/// One page table of a rank.
type PageTable = (BufferId, u64);

struct Core {
    /// Its place among the `servers`, and that of its node's first server among the `free` times.
    servers: u32,
    first_free: u32,
    reuse: Reuse,
    /// The page tables through which others read its memory, and when each is done with them.
    pinned: Vec<(PageTable, Time)>,
    /// Its own copy out of another rank, while there is one: when that would begin and end undisturbed, and through which table.
    reading: Option<(Range<Time>, PageTable)>,
}

/// Empty in a job with one rank a node.
pub(crate) struct MemorySystem {
    cores: Table<Rank, Core>,
    /// For each seat of each kind of node.
    servers: Vec<Servers>,
    /// When each server of each node is next free.
    free: Vec<Time>,
}

impl MemorySystem {
    /// `place_of` gives a rank's node, which of the `kinds` that is, and the rank's slot there.
    pub(super) fn new(
        ranks: Range<u32>,
        kinds: &[&[Servers]],
        place_of: impl Fn(u32) -> (Node, usize, u32),
    ) -> Self {
        let mut seats = 0;
        let layout = |kind: &&[Servers]| {
            let count = kind.iter().map(|servers| servers.socket.0 + 1).max().unwrap_or(0);
            seats += kind.len() as u32;
            (seats - kind.len() as u32, count)
        };
        let layouts: Vec<_> = kinds.iter().map(layout).collect();
        let (mut first_free, mut all) = (Lookup::default(), 0);
        let cores = Table::new(ranks, |rank| {
            let (node, kind, slot) = place_of(rank);
            let (first_seat, count) = layouts[kind];
            let first_free = *first_free.entry(node).or_insert_with(|| {
                all += count;
                all - count
            });
            let (reuse, pinned, reading) = Default::default();
            Core { servers: first_seat + slot, first_free, reuse, pinned, reading }
        });
        Self { cores, servers: kinds.concat(), free: vec![Time::ZERO; all as usize] }
    }

    /// When the servers are done with a `copy` that began at `start`. If it `is_new`, they first take it on. Only the memory
    /// can hold up a copy that is alone, since the ping-pong behind its own pace went through all the others.
    #[inline(always)]
    fn visit(&mut self, copy: &Reading, start: Time, is_new: bool) -> Time {
        let reader = &self.cores[copy.rank];
        let Servers { cache, memory, room, ranks, .. } = self.servers[reader.servers as usize];
        let (free, [mut end, mut longest]) = (&mut self.free[reader.first_free as usize..], [Time::ZERO; 2]);
        let mut serve = |server: u32, picoseconds: f64| {
            let (free, service) = (&mut free[server as usize], Time::from_ps_f64(picoseconds));
            if is_new {
                *free = start.max(*free) + service;
            }
            (end, longest) = (end.max(*free), longest.max(service));
        };
        let (bytes, alone) = (as_float(copy.bytes.0), as_float(copy.alone.as_ps()));
        let held = as_float(reader.reuse.working_set(copy).0);
        let unless_alone = |pace: f64| if pace * bytes < alone { pace * bytes } else { alone };
        let mut in_cache = unless_alone(cache.1);
        if held > room {
            let hits = room / held;
            let misses = (1.0 - hits) * memory.1 * bytes;
            in_cache = hits * in_cache + misses;
            serve(memory.0, misses);
        }
        serve(cache.0, in_cache);
        if copy.distance != Distance::SameCache {
            let Servers { remote, socket, .. } = self.servers[self.cores[copy.source].servers as usize];
            serve(remote.0, unless_alone(remote.1));
            if copy.distance == Distance::AcrossSockets {
                serve(socket.0, unless_alone(socket.1));
            }
        }
        end.min(start + longest * ranks)
    }

    /// Queues `copy` from `start` on, and gives when all servers are done with it.
    #[inline(always)]
    pub(crate) fn queue(&mut self, copy: &Reading, start: Time) -> Time {
        self.visit(copy, start, true)
    }

    pub(crate) fn reuse(&mut self, rank: Rank) -> &mut Reuse {
        &mut self.cores[rank].reuse
    }

    /// Whether `rank`, which shares its node, is halfway through a copy out of another rank.
    #[inline]
    pub(crate) fn is_reading(&self, rank: Rank) -> bool {
        self.cores[rank].reading.is_some()
    }

    /// Begins a copy straight out of `span` of the source, which would last for `alone` undisturbed.
    pub(crate) fn begin_read(&mut self, copy: &Reading, span: Span, alone: Range<Time>) {
        self.queue(copy, alone.start);
        let slowdown = if copy.distance == Distance::AcrossSockets { REMOTE_PIN } else { 1.0 };
        let pace = self.servers[self.cores[copy.rank].servers as usize].pin * slowdown;
        // Pinning is a part of the copy, so one reader is never held up by it.
        let pin = Time::from_ps_f64(as_float(copy.bytes.0) * pace).min(copy.alone);
        let (table, pinned) =
            ((span.buffer, span.offset.0 / PAGE_TABLE.0), &mut self.cores[copy.source].pinned);
        pinned.retain(|&(_, done)| done > alone.start);
        match pinned.iter_mut().find(|(own, _)| *own == table) {
            Some((_, done)) => *done += pin,
            None => pinned.push((table, alone.start + pin)),
        }
        self.cores[copy.rank].reading = Some((alone, table));
    }

    /// When that copy ends, among all that have been queued meanwhile.
    pub(crate) fn end_read(&mut self, copy: &Reading) -> Time {
        let (alone, table) = self.cores[copy.rank].reading.take().expect("the rank has begun to read");
        let pinned = self.cores[copy.source].pinned.iter().filter(|(own, _)| *own == table);
        pinned.map(|&(_, done)| done).fold(alone.end, Time::max).max(self.visit(copy, alone.start, false))
    }
}
