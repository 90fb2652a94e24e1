//! What a run has measured, in a form in which the parts of a job add up.

use collsim_sim_core::{Bytes, Time};

use super::engine::Engine;
use crate::{
    AlgorithmUse, Job, Machine, Memory, NetworkUse, Outcome, Planner, QueueUse, Times, Traffic, Verification,
    collectives::Dissenters, transport::World,
};

const SHUFFLED: &str = "`shuffle` makes ranks and messages late by up to 16 ms, so the times measure nothing";

/// Times over some ranks.
#[derive(Clone, Copy)]
pub(super) struct Spread {
    min: Time,
    max: Time,
    sum: u128,
    count: u64,
}

impl Spread {
    pub(super) const NONE: Self = Self { min: Time::NEVER, max: Time::ZERO, sum: 0, count: 0 };

    fn of(times: impl Iterator<Item = Time>) -> Self {
        times.fold(Self::NONE, Self::and)
    }

    #[inline]
    pub(super) fn and(self, time: Time) -> Self {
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
    pub(crate) fn of(times: impl Iterator<Item = Time>) -> Option<Self> {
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
    memory: Memory,
    verification: Verification,
    queues: [QueueUse; 2],
    algorithms: Vec<AlgorithmUse>,
    finish: Option<Vec<Option<Time>>>,
    traffic: Option<Vec<Traffic>>,
}

impl Tally {
    pub(super) fn of(job: &Job, engine: &Engine) -> Self {
        let world: &mut World = &mut engine.runtime.world.borrow_mut();
        world.record_leftovers();
        let lateness = |rank| world.faults.as_ref().map_or(Time::ZERO, |faults| faults.lateness(rank, 0));
        let mut programs = engine.retired.unwrap_or(Spread::NONE);
        let mut end = programs.max;
        for (rank, state) in world.ranks.iter() {
            end = end.max(state.finished.min(state.clock));
            if state.has_finished() {
                programs = programs.and(state.finished.saturating_sub(lateness(rank)));
            }
        }
        let (ranks, ledger) = (world.ranks.iter(), &world.memory);
        let pair = |((from, to), (messages, bytes))| Traffic { from, to, messages, bytes };
        let mut algorithms =
            engine.runtime.find_state::<Planner>().map(|planner| planner.used()).unwrap_or_default();
        algorithms.extend(
            engine.runtime.find_state::<Dissenters>().iter().flat_map(|dissenters| dissenters.used()),
        );
        Self {
            programs,
            reported: Spread::of(world.record.measured.iter().copied()),
            end,
            messages: world.record.messages,
            bytes: world.record.bytes,
            events: world.events,
            memory: Memory {
                peak_rank: ledger.peak_rank,
                peak_node: ledger.peak_node,
                by_cause: ledger.peak_by_cause,
                ..Memory::default()
            },
            verification: world.verification,
            queues: [world.adapter_use.transmit, world.adapter_use.receive],
            algorithms,
            finish: job
                .detail
                .ranks
                .then(|| ranks.map(|(_, state)| state.has_finished().then_some(state.finished)).collect()),
            traffic: world.record.traffic.take().map(|pairs| pairs.into_iter().map(pair).collect()),
        }
    }

    /// Adds the part with the next higher ranks.
    pub(super) fn absorb(&mut self, other: Self) {
        (self.programs, self.reported) =
            (self.programs.with(other.programs), self.reported.with(other.reported));
        (self.end, self.verification) = (self.end.max(other.end), self.verification.max(other.verification));
        self.messages += other.messages;
        self.bytes += other.bytes;
        self.events += other.events;
        let Memory { peak_rank, peak_node, by_cause, .. } = &mut self.memory;
        (*peak_rank, *peak_node) =
            (other.memory.peak_rank.max(*peak_rank), other.memory.peak_node.max(*peak_node));
        other.memory.by_cause.iter().for_each(|(cause, bytes)| by_cause[cause] = bytes.max(by_cause[cause]));
        for (queue, other) in self.queues.iter_mut().zip(other.queues) {
            *queue = QueueUse {
                deepest: queue.deepest.max(other.deepest),
                longest_wait: queue.longest_wait.max(other.longest_wait),
            };
        }
        self.algorithms.extend(other.algorithms);
        self.finish.iter_mut().zip(other.finish).for_each(|(finish, other)| finish.extend(other));
        self.traffic.iter_mut().zip(other.traffic).for_each(|(traffic, other)| traffic.extend(other));
    }

    /// The outcome of a run that has completed, as far as measurements go.
    pub(super) fn into_outcome(mut self, job: &Job, world: &World) -> Outcome {
        self.algorithms.sort();
        self.algorithms.dedup();
        let has_results = self.programs.count == u64::from(job.ranks) && !self.algorithms.is_empty();
        let (cluster, [transmit, receive]) = (&world.cluster, self.queues);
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
                assumptions: cluster
                    .topology
                    .assumptions()
                    .iter()
                    .cloned()
                    .chain(straggling(job, cluster.ranks.nodes()))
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

/// Says so where the fabric's straggling outweighs its latency, since that then decides the result.
fn straggling(job: &Job, nodes: u32) -> Option<String> {
    let delay = job.fabric.link.straggling.delay(nodes);
    (delay > job.fabric.link.latency)
        .then(|| format!("stalls add {delay} to each message on {nodes} nodes (`straggling` in the fabric)"))
}
