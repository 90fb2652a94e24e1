//! A schedule under the timing rules of LogGOPSim (Hoefler, Schneider and Lumsdaine, 2010).

mod engine;
mod hang;
mod queue;
mod recorder;

use std::collections::BTreeMap;

use collsim_mpi::{Job, Machine, Memory, MemoryCause, Outcome, Rank, Times, Traffic, fabric::LogGops};
use collsim_sim_core::{Bytes, InputError, Rate, Time};
use engine::Engine;

use super::schedule::{Kind, Schedule};

/// The most clocks of all ranks together, which take 1 GiB.
const MOST_CLOCKS: usize = 1 << 27;

/// LogGOPS parameters with none left out. Those for each byte are in picoseconds.
#[derive(Clone, Copy, Debug)]
struct Parameters {
    latency: Time,
    overhead: Time,
    gap: Time,
    gap_per_byte: f64,
    overhead_per_byte: f64,
    eager_limit: Bytes,
}

impl Parameters {
    /// What is not `given` comes from the fabric: the costs of a message from its smallest, through one
    /// switch, and those of a byte from its largest.
    fn complete(given: LogGops, Job { fabric, library, .. }: &Job) -> Self {
        let (link, steps) = (fabric.link, &fabric.network.steps);
        let (small, large) = (steps[0], steps[steps.len() - 1]);
        let per_byte = |rate: Rate| 1e12 / rate.bytes_per_sec().max(1) as f64;
        let stream = large.stream.into_iter().fold(link.node_rate(), Rate::min);
        let eager_limit = given.eager_limit.or(fabric.network.eager_limit);
        Self {
            latency: given.latency.unwrap_or(link.latency + link.hop_latency + small.delay),
            overhead: given.overhead.unwrap_or((small.send + small.receive) / 2),
            gap: given.gap.unwrap_or(link.message_gap),
            gap_per_byte: given.gap_per_byte.map_or(per_byte(stream), |ns| ns * 1e3),
            overhead_per_byte: (given.overhead_per_byte)
                .map_or(large.send_copy.map_or(0.0, per_byte), |ns| ns * 1e3),
            eager_limit: eager_limit.unwrap_or(library.network_eager_limit(link.kind)),
        }
    }

    fn as_written(self) -> LogGops {
        let nanoseconds = |ps: f64| Some((ps * 1e3).round() / 1e6);
        LogGops {
            latency: Some(self.latency),
            overhead: Some(self.overhead),
            gap: Some(self.gap),
            gap_per_byte: nanoseconds(self.gap_per_byte),
            overhead_per_byte: nanoseconds(self.overhead_per_byte),
            eager_limit: Some(self.eager_limit),
        }
    }
}

pub(super) fn simulate(schedule: &Schedule, given: LogGops, job: &Job) -> Result<Outcome, InputError> {
    job.fabric.check().map_err(|error| error.at("fabric"))?;
    if schedule.blocks.len().saturating_mul(schedule.cpus + 2 * schedule.nics) > MOST_CLOCKS {
        let error = InputError::new(format!("the ranks' CPUs and NICs need over {MOST_CLOCKS} clocks"));
        return Err(error.at(&schedule.origin).fix("number CPUs and NICs from 0 without gaps"));
    }
    let parameters = Parameters::complete(given, job);
    let limit = job.limits.time.min(collsim_mpi::Limits::default().time);
    let mut engine = Engine::new(schedule, parameters, job.detail.timeline);
    let ran_out = !engine.run(limit, &job.progress);
    let mut outcome = measurements(&engine, job);
    outcome.machine.assumptions.push(format!("LogGOPSim's timing rules with {}", parameters.as_written()));
    if ran_out || outcome.end > limit {
        outcome.stop_at(limit);
        let is_over = |rank| engine.has_finished(rank) && engine.finish_of(rank) <= limit;
        outcome
            .finish
            .iter_mut()
            .flatten()
            .zip(0..)
            .for_each(|(time, rank)| *time = time.filter(|_| is_over(rank)));
    } else if (0..job.ranks).all(|rank| engine.has_finished(rank)) {
        outcome.time = Times::of((0..job.ranks).map(|rank| engine.finish_of(rank)));
        outcome.warnings.extend(hang::unreceived(&engine));
    } else {
        hang::explain(&engine, &mut outcome);
    }
    outcome.timeline = engine.take_timeline();
    if let Some(timeline) = &mut outcome.timeline {
        timeline.last_active = (0..job.ranks).map(|rank| engine.finish_of(rank)).collect();
    }
    Ok(outcome)
}

fn measurements(engine: &Engine, job: &Job) -> Outcome {
    let finish = |rank| engine.has_finished(rank).then(|| engine.finish_of(rank));
    let peak = engine.peak_buffers;
    let mut memory = Memory { peak_rank: peak, peak_node: peak, ..Memory::default() };
    memory.by_cause[MemoryCause::Buffers] = peak;
    Outcome {
        memory,
        end: (0..job.ranks).map(|rank| engine.finish_of(rank)).max().unwrap_or_default(),
        messages: engine.messages,
        bytes: engine.bytes,
        events: engine.events,
        machine: Machine {
            nodes: job.ranks,
            ranks_per_node: 1,
            fewest_ranks_per_node: 1,
            fabric: job.fabric.name.clone(),
            topology: "none: all ranks are equally far apart".into(),
            model: job.model.name(),
            library: job.library.name(),
            assumptions: Vec::new(),
        },
        finish: job.detail.ranks.then(|| (0..job.ranks).map(finish).collect()),
        traffic: job
            .detail
            .traffic
            .then(|| (0..job.ranks).flat_map(|rank| traffic_from(engine, rank)).collect()),
        ..Outcome::blank(job.ranks)
    }
}

fn traffic_from(engine: &Engine, rank: u32) -> impl Iterator<Item = Traffic> {
    let mut pairs = BTreeMap::<u32, (u64, Bytes)>::new();
    let started = engine.schedule.blocks[rank as usize].clone().filter(|&id| engine.has_started(id));
    for operation in started.map(|id| engine.schedule.operation(id)) {
        if operation.kind == Kind::Send && operation.peer != rank {
            let pair = pairs.entry(operation.peer).or_default();
            *pair = (pair.0 + 1, pair.1 + Bytes(operation.amount));
        }
    }
    pairs.into_iter().map(move |(to, (messages, bytes))| Traffic {
        from: Rank(rank),
        to: Rank(to),
        messages,
        bytes,
    })
}
