//! The one-sided benchmarks, after those of the OSU suite.

use collsim_kernel::memory;
use collsim_kernel::record::Note;
use collsim_payloads::Span;
use collsim_sim_core::{Bytes, InputError, Task};
use collsim_spec::{MemoryCause, named_enum, refuse};

use super::{Asserts, LockKind, Place, Window};
use crate::{Comm, Demand, Job, Launch, Planner, Problem, Workload, rma};

named_enum! {
    /// What a one-sided benchmark measures.
    BenchmarkKind, "one-sided benchmark" {
        /// One put for each synchronisation.
        PutLatency = "put_latency",
        /// Many puts for each synchronisation.
        PutBandwidth = "put_bw",
        /// The same in both directions at once.
        PutBothWays = "put_bibw",
        /// One get for each synchronisation.
        GetLatency = "get_latency",
        /// Many gets for each synchronisation.
        GetBandwidth = "get_bw",
    }
}

impl BenchmarkKind {
    fn is_latency(self) -> bool {
        matches!(self, Self::PutLatency | Self::GetLatency)
    }
}

named_enum! {
    /// What stands round the operations of one round.
    Synchronisation, "synchronisation" {
        /// A fence before and after.
        Fence = "fence",
        /// Start and complete at the origin, post and wait at the target.
        Pscw = "pscw",
        /// A shared lock and its unlock.
        Lock = "lock",
        /// `MPI_Win_lock_all` and `MPI_Win_unlock_all`.
        LockAll = "lock_all",
        /// A flush, under one lock for all rounds.
        Flush = "flush",
        /// A local flush, under one lock for all rounds.
        FlushLocal = "flush_local",
    }
}

/// Rounds of puts or gets between pairs of ranks: each of the lower half with its like in the upper half.
///
/// The time of the result is that of one operation, so the size divided by it is the bandwidth of a pair.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct OneSidedBenchmark {
    /// What it measures.
    pub kind: BenchmarkKind,
    /// The size of one operation.
    pub size: Bytes,
    /// What stands round the operations of one round.
    pub synchronisation: Synchronisation,
    /// The operations in a round of a bandwidth benchmark; 32 unless given.
    pub operations: Option<u32>,
    /// The timed rounds, which follow one to warm up.
    pub iterations: u32,
    /// Whether posts, starts and locks assert `MPI_MODE_NOCHECK`.
    pub nocheck: bool,
}

impl OneSidedBenchmark {
    const MOST_OPERATIONS: u32 = 1 << 20;

    /// Ten rounds, with the synchronisation that the OSU suite uses unless told otherwise.
    pub fn new(kind: BenchmarkKind, size: Bytes) -> Self {
        let both_ways = kind == BenchmarkKind::PutBothWays;
        let synchronisation = if both_ways { Synchronisation::Pscw } else { Synchronisation::Flush };
        Self { kind, size, synchronisation, operations: None, iterations: 10, nocheck: false }
    }

    fn operations(&self) -> u32 {
        if self.kind.is_latency() { 1 } else { self.operations.unwrap_or(32) }
    }

    fn window_size(&self) -> Bytes {
        self.size * self.operations().into()
    }

    /// Where the target takes part, a latency is half of a round in which the two take turns.
    fn takes_turns(&self) -> bool {
        self.kind.is_latency()
            && matches!(self.synchronisation, Synchronisation::Fence | Synchronisation::Pscw)
    }

    /// The operations of a pair in one round.
    fn operations_per_round(&self) -> u64 {
        let both = self.takes_turns() || self.kind == BenchmarkKind::PutBothWays;
        u64::from(self.operations()) * if both { 2 } else { 1 }
    }

    fn check(&self, ranks: u32) -> Result<(), InputError> {
        if !ranks.is_multiple_of(2) {
            let cause = format!("{} runs on pairs of ranks, and the job has {ranks}", self.kind);
            return refuse("ranks", cause, "give an even number");
        }
        if self.iterations == 0 {
            return refuse("iterations", "there is no round to time", "give 1 or more");
        }
        if self.kind.is_latency() && self.operations.is_some() {
            let cause = format!("{} makes one operation in each round", self.kind);
            return refuse("operations", cause, "leave it out");
        }
        if !(1..=Self::MOST_OPERATIONS).contains(&self.operations()) {
            let cause = format!("a round cannot have {} operations", self.operations());
            return refuse("operations", cause, format!("give from 1 to {}", Self::MOST_OPERATIONS));
        }
        if self.window_size() * ranks.into() > Problem::MOST_DATA {
            let cause = format!("the windows add up to more than {}", Problem::MOST_DATA);
            return refuse("size", cause, "use a smaller size");
        }
        if self.nocheck && self.synchronisation == Synchronisation::Fence {
            return refuse("nocheck", "a fence takes no MPI_MODE_NOCHECK", "leave it out");
        }
        Ok(())
    }

    async fn run(self, world: Comm) -> rma::Result<()> {
        world.count_messages(false);
        memory::hold(&mut world.kernel(), world.world_rank(), MemoryCause::Buffers, self.window_size());
        let window = world.win_allocate(self.window_size()).await?;
        // Without remote completion, each round overwrites the last while that is on its way.
        window.shared.checks_conflicts.set(self.synchronisation != Synchronisation::FlushLocal);
        let is_first = world.rank() < world.size() / 2;
        let asserts = if self.nocheck { Asserts::NO_CHECK } else { Asserts::NONE };
        let side = Side { benchmark: self, window, peer: world.ahead(world.size() / 2), is_first, asserts };
        let is_origin = is_first || self.kind == BenchmarkKind::PutBothWays;
        let one_lock =
            is_origin && matches!(self.synchronisation, Synchronisation::Flush | Synchronisation::FlushLocal);
        if one_lock {
            side.window.lock(side.peer, LockKind::Shared, asserts).await?;
        }
        side.round().await?;
        world.collective(Problem::barrier(world.size())).await;
        let start = world.now();
        world.note(Note::BeginTiming);
        for iteration in 0..self.iterations {
            world.count_messages(iteration == 0);
            side.round().await?;
        }
        world.note(Note::EndTiming);
        world.count_messages(false);
        if is_origin {
            world.report_time(
                (world.now() - start) / (self.operations_per_round() * u64::from(self.iterations)),
            );
        }
        if one_lock {
            side.window.unlock(side.peer).await?;
        }
        side.window.free().await
    }
}

impl Workload for OneSidedBenchmark {
    fn demand(&self, job: &Job, nodes: u32, planner: &Planner) -> Result<Demand, InputError> {
        self.check(job.ranks)?;
        let (pairs, rounds) = (u64::from(job.ranks / 2), u64::from(self.iterations) + 1);
        let barriers = planner
            .program_call(&Problem { nodes, ..Problem::barrier(job.ranks) })?
            .messages
            .saturating_mul(3);
        let synchronising = match self.synchronisation {
            Synchronisation::Fence => barriers,
            Synchronisation::LockAll if !job.fabric.link.kind.has_rdma() => pairs * 4 * u64::from(job.ranks),
            _ => pairs * 10,
        };
        let operations = pairs * self.operations_per_round();
        let messages =
            (2 * operations).saturating_add(synchronising).saturating_mul(rounds).saturating_add(barriers);
        Ok(Demand { messages, bytes: self.size * operations * rounds, ..Demand::default() })
    }

    fn may_run_twice(&self) -> bool {
        true
    }

    fn launch(&self) -> Box<dyn Launch + '_> {
        Box::new(self)
    }
}

impl Launch for OneSidedBenchmark {
    fn start(&self, world: Comm) -> Task {
        let benchmark = *self;
        // A rank that has an error returned to it gives up, and leaves its peer waiting.
        Box::pin(async move { drop(benchmark.run(world).await) })
    }
}

/// One rank of a pair.
struct Side {
    benchmark: OneSidedBenchmark,
    window: Window,
    peer: u32,
    is_first: bool,
    asserts: Asserts,
}

impl Side {
    async fn round(&self) -> rma::Result<()> {
        if self.benchmark.synchronisation == Synchronisation::Fence {
            self.window.fence(Asserts::NONE).await?;
        }
        let both_ways = self.benchmark.kind == BenchmarkKind::PutBothWays;
        self.epoch(self.is_first || both_ways, !self.is_first || both_ways).await?;
        if self.benchmark.takes_turns() {
            self.epoch(!self.is_first, self.is_first).await?;
        }
        Ok(())
    }

    async fn epoch(&self, is_origin: bool, is_target: bool) -> rma::Result<()> {
        use Synchronisation::*;
        let (window, peer, asserts) = (&self.window, self.peer, self.asserts);
        let synchronisation = self.benchmark.synchronisation;
        if synchronisation == Pscw && is_target {
            window.post(&[peer], asserts).await?;
        }
        if synchronisation == Pscw && self.benchmark.nocheck {
            // The program must know by other means that the post has been made.
            window.comm.sendrecv(Span::EMPTY, peer, Span::EMPTY, peer).await;
        }
        if is_origin {
            match synchronisation {
                Pscw => window.start(&[peer], asserts).await?,
                Lock => window.lock(peer, LockKind::Shared, asserts).await?,
                LockAll => window.lock_all(asserts).await?,
                Fence | Flush | FlushLocal => {}
            }
            self.operate().await?;
            match synchronisation {
                Pscw => window.complete().await?,
                Lock => window.unlock(peer).await?,
                LockAll => window.unlock_all().await?,
                Flush => window.flush(peer).await?,
                FlushLocal => window.flush_local(peer).await?,
                Fence => {}
            }
        }
        match synchronisation {
            Pscw if is_target => window.wait().await,
            Fence => window.fence(Asserts::NONE).await,
            _ => Ok(()),
        }
    }

    async fn operate(&self) -> rma::Result<()> {
        let OneSidedBenchmark { kind, size, .. } = self.benchmark;
        for index in 0..self.benchmark.operations() {
            let at = Place::new(self.peer, size * index.into());
            match kind {
                BenchmarkKind::GetLatency | BenchmarkKind::GetBandwidth => {
                    drop(self.window.get(at, size).await?)
                }
                _ => self.window.put(at, size, None).await?,
            }
        }
        Ok(())
    }
}
