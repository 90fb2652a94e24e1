//! Collects what a run has measured, in a form in which the partitions of a job add up.

use collsim_kernel::QueueUse;
use collsim_payloads::Verification;
use collsim_sim_core::{Bytes, Time};
use collsim_spec::Transport;
use collsim_topologies::Cluster;

use super::engine::Engine;
use crate::{AlgorithmUse, Job, Machine, Memory, NetworkUse, Outcome, Times, Traffic};

const SHUFFLED: &str = "`shuffle` makes ranks and messages late by up to 16 ms, so the times measure nothing";

const FRESH_SCRATCH: &str = "large scratch memory is mapped, and registered with the NIC, anew in each call, which counts as overhead";

/// Times over some ranks.
#[derive(Clone, Copy)]
struct Spread {
    min: Time,
    max: Time,
    sum: u128,
    count: u64,
}

impl Spread {
    const NONE: Self = Self { min: Time::NEVER, max: Time::ZERO, sum: 0, count: 0 };

    fn of(times: impl Iterator<Item = Time>) -> Self {
        times.fold(Self::NONE, Self::and)
    }

    #[inline]
    fn and(self, time: Time) -> Self {
        self.with(Self { min: time, max: time, sum: time.as_ps().into(), count: 1 })
    }

    #[inline]
    fn with(self, other: Self) -> Self {
        Self {
            min: self.min.min(other.min),
            max: self.max.max(other.max),
            sum: self.sum + other.sum,
            count: self.count + other.count,
        }
    }

    fn times(self) -> Option<Times> {
        let mean = Time::from_ps(self.sum.checked_div(self.count.into())? as u64);
        Some(Times { min: self.min, mean, max: self.max })
    }
}

impl Times {
    /// `None` if there are no times.
    pub fn of(times: impl Iterator<Item = Time>) -> Option<Self> {
        Spread::of(times).times()
    }
}

pub(super) struct Tally {
    /// Of the ranks that have finished.
    programs: Spread,
    reported: Spread,
    end: Time,
    messages: u64,
    bytes: Bytes,
    events: u64,
    has_fresh_scratch: bool,
    memory: Memory,
    verification: Verification,
    queues: [QueueUse; 2],
    algorithms: Vec<AlgorithmUse>,
    finish: Option<Vec<Option<Time>>>,
    traffic: Option<Vec<Traffic>>,
}

impl Tally {
    pub(super) fn of(job: &Job, engine: &Engine) -> Self {
        let kernel = &mut *engine.kernel();
        let measured = kernel.observer.take_measurements();
        let (scheduler, (peak_rank, peak_node, by_cause)) =
            (&kernel.scheduler, kernel.observer.memory().peaks());
        let lateness = |rank| kernel.faults.injector().map_or(Time::ZERO, |faults| faults.lateness(rank, 0));
        let length = |rank| Some(scheduler.finish_time(rank)?.saturating_sub(lateness(rank)));
        let pair = |((from, to), (messages, bytes))| Traffic { from, to, messages, bytes };
        let mut algorithms = engine.runtime.planner.used();
        algorithms.extend(engine.runtime.overrides.used());
        Self {
            programs: Spread::of(scheduler.ranks().filter_map(length)),
            reported: Spread::of(measured.reported.into_iter()),
            end: scheduler.ranks().map(|rank| scheduler.last_time(rank)).max().unwrap_or_default(),
            messages: measured.messages,
            bytes: measured.bytes,
            events: scheduler.events_handled(),
            has_fresh_scratch: engine.runtime.heaps.borrow().has_cost,
            memory: Memory { peak_rank, peak_node, by_cause, ..Memory::default() },
            verification: measured.verification,
            queues: kernel.nodes.queue_use(),
            algorithms,
            finish: job
                .detail
                .ranks
                .then(|| scheduler.ranks().map(|rank| scheduler.finish_time(rank)).collect()),
            traffic: measured.traffic.map(|pairs| pairs.into_iter().map(pair).collect()),
        }
    }

    /// Adds the partition with the next higher ranks.
    pub(super) fn absorb(&mut self, other: Self) {
        (self.programs, self.reported) =
            (self.programs.with(other.programs), self.reported.with(other.reported));
        (self.end, self.verification) = (self.end.max(other.end), self.verification.max(other.verification));
        self.messages += other.messages;
        self.bytes += other.bytes;
        self.events += other.events;
        self.has_fresh_scratch |= other.has_fresh_scratch;
        let Memory { peak_rank, peak_node, by_cause, .. } = &mut self.memory;
        (*peak_rank, *peak_node) =
            (other.memory.peak_rank.max(*peak_rank), other.memory.peak_node.max(*peak_node));
        other.memory.by_cause.iter().for_each(|(cause, bytes)| by_cause[cause] = bytes.max(by_cause[cause]));
        for (queue, other) in self.queues.iter_mut().zip(other.queues) {
            queue.longest_wait = queue.longest_wait.max(other.longest_wait);
        }
        self.algorithms.extend(other.algorithms);
        self.finish.iter_mut().zip(other.finish).for_each(|(finish, other)| finish.extend(other));
        self.traffic.iter_mut().zip(other.traffic).for_each(|(traffic, other)| traffic.extend(other));
    }

    /// The outcome of a run that has completed, as far as measurements go.
    pub(super) fn into_outcome(mut self, job: &Job, cluster: &Cluster) -> Outcome {
        self.algorithms.sort();
        self.algorithms.dedup();
        let has_results = self.programs.count == u64::from(job.ranks) && !self.algorithms.is_empty();
        let [transmit, receive] = self.queues;
        Outcome {
            time: self
                .reported
                .times()
                .or(self.programs.times())
                .filter(|_| self.programs.count == u64::from(job.ranks)),
            end: self.end,
            messages: self.messages,
            bytes: self.bytes,
            memory: self.memory,
            verification: if has_results { self.verification } else { Verification::Unchecked },
            algorithms: self.algorithms,
            machine: Machine {
                nodes: cluster.ranks.nodes(),
                ranks_per_node: cluster.ranks.max_ranks_per_node(),
                fewest_ranks_per_node: cluster.ranks.min_ranks_per_node(),
                fabric: job.fabric.name.clone(),
                topology: cluster.topology.description(),
                model: job.model.name(),
                library: job.library.name(),
                transport: Some(job.transport.resolve(
                    job.library,
                    job.fabric.link.kind,
                    cluster.ranks.nodes(),
                ))
                .filter(|&transport| transport != Transport::Auto)
                .map(Transport::name),
                assumptions: cluster
                    .topology
                    .assumptions()
                    .iter()
                    .cloned()
                    .chain(stalls(job, cluster.ranks.nodes()))
                    .chain(self.has_fresh_scratch.then(|| FRESH_SCRATCH.to_owned()))
                    .chain(job.shuffle.then(|| SHUFFLED.to_owned()))
                    .collect(),
            },
            network: NetworkUse { transmit, receive, ..NetworkUse::default() },
            events: self.events,
            finish: self.finish,
            traffic: self.traffic,
            ..Outcome::blank(job.ranks)
        }
    }
}

/// Says so where messages stall at random, since the seed then decides much of the result.
fn stalls(job: &Job, nodes: u32) -> Option<String> {
    let stalls = job.fabric.link.stalls;
    (stalls.are_possible() && nodes > 1).then(|| {
        let share = 100.0 * stalls.probability;
        format!("{share:.1}% of messages stall at random (`stalls` in the fabric), so take the mean of many calls or seeds")
    })
}
