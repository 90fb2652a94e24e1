//! Whole runs, held against closed forms and against what MPI promises.

mod broken_algorithms;
mod cached_selection;
mod calls;
mod chaos;
mod critical_path;
mod faults;
mod link_bounds;
mod memory;
mod network;
mod nodes;
mod outages;
mod point_to_point;
mod software;
mod threads;

use std::sync::LazyLock;

use collsim_payloads::Span;
use collsim_sim_core::{Bytes, Time, random::Stream};
use collsim_spec::{Collective, fabric::LogGops};

use crate::{Benchmark, Comm, Job, Launch, Outcome, Program, Workload, simulate};

static PLAIN: LazyLock<Job> = LazyLock::new(|| Job::new(1));

/// One draw after another.
struct Dice(Stream, u64);

impl Dice {
    fn below(&mut self, bound: usize) -> usize {
        self.1 += 1;
        self.0.below(bound as u64, 0, self.1) as usize
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())].clone()
    }
}

/// A workload that tells nothing about itself, and so runs once, on one thread.
struct Plainly<'a>(&'a dyn Workload);

impl Workload for Plainly<'_> {
    fn may_run_twice(&self) -> bool {
        false
    }

    fn launch(&self) -> Box<dyn Launch + '_> {
        self.0.launch()
    }
}

fn job(ranks: u32) -> Job {
    Job { ranks, ..PLAIN.clone() }
}

/// L = 1000 ns, o = 100 ns, G = 1 ns a byte, eager up to 1000 B, and nothing else.
fn ideal_job(ranks: u32) -> Job {
    let mut job = job(ranks);
    "L=1000,o=100,g=0,G=1,O=0,S=1000".parse::<LogGops>().unwrap().apply_to(&mut job.fabric);
    job
}

pub(crate) fn with_faults(mut job: Job, faults: &[&str]) -> Job {
    job.faults = faults.iter().map(|fault| fault.parse().unwrap()).collect();
    job
}

fn program<Steps: Future<Output = ()> + 'static>(
    job: &Job,
    steps: impl Fn(Comm) -> Steps + Send + Sync,
) -> Outcome {
    simulate(job, &Program(steps)).unwrap()
}

fn collective(mut job: Job, collective: Collective, algorithm: &str, size: u64) -> Outcome {
    job.force(collective, algorithm.parse().unwrap());
    simulate(&job, &Benchmark::even(collective, job.ranks, Bytes(size))).unwrap()
}

fn bytes(len: u64) -> Span {
    Span::untracked(Bytes(len))
}

fn longest(outcome: &Outcome) -> Time {
    outcome.time.unwrap_or_else(|| panic!("{:?} {:?}", outcome.verdict, outcome.causes)).max
}
