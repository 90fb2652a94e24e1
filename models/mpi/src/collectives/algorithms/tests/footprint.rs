//! Tests how much memory an algorithm takes on each rank, on the host and in the simulation.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use collsim_sim_core::Bytes;
use collsim_spec::{AlgorithmSpec, Collective, MemoryCause, Parameters};

use super::{REGISTRY, at_home, completed, even, job};
use crate::{About, Algorithm, Benchmark, Call, Entry, Plan, Steps, simulate};

/// An algorithm that notes the largest state of its ranks.
struct Weighed(Entry, Arc<AtomicUsize>);

impl Algorithm for Weighed {
    fn about(&self) -> About {
        self.0.algorithm().about()
    }

    fn defaults(&self) -> Parameters {
        self.0.defaults()
    }

    fn unmet_restriction(&self, plan: &Plan) -> Option<&'static str> {
        self.0.unmet_restriction(plan)
    }

    fn messages(&self, _: &Plan) -> u64 {
        0
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        let steps = self.0.algorithm().run(call);
        self.1.fetch_max(size_of_val(&*steps), Ordering::Relaxed);
        steps
    }
}

fn state_size(entry: &Entry) -> usize {
    let (largest, mut registry) = (Arc::new(AtomicUsize::new(0)), (**REGISTRY).clone());
    registry.add(entry.collective(), "weighed", Weighed(entry.clone(), largest.clone()));
    let registry = Arc::new(registry);
    for ranks in [2, 8] {
        let (mut job, problem) = at_home(entry, ranks, 4096);
        let segment = Parameters { segment: Some(Bytes(256)), ..Parameters::default() };
        job.registry = registry.clone();
        job.force(entry.collective(), AlgorithmSpec::new("weighed", segment.over(entry.defaults())));
        // Each algorithm takes one of the two rank counts at least.
        simulate(&job, &Benchmark::new(problem)).ok();
    }
    largest.load(Ordering::Relaxed)
}

#[test]
fn a_rank_holds_little_state() {
    let cap = |entry: &Entry| match (entry.collective(), entry.name()) {
        (Collective::Barrier, "dissemination") | (Collective::Bcast, "binomial") => 64,
        (Collective::Allreduce, "recursive_doubling") => 320,
        _ => 576,
    };
    let sizes = REGISTRY.entries().iter().map(|entry| (entry, state_size(entry)));
    let odd = sizes.filter(|&(entry, size)| size == 0 || size > cap(entry));
    let odd: Vec<_> =
        odd.map(|(entry, size)| format!("{} {}: {size} B", entry.collective(), entry.name())).collect();
    assert_eq!(odd.join("\n"), "");
}

#[test]
fn scratch_is_what_the_libraries_allocate() {
    use Collective::*;
    for (collective, algorithm, blocks) in [
        (Allgather, "mpich:brucks", 16),
        (Allgather, "openmpi:bruck", 15),
        (Allgatherv, "openmpi:bruck", 0),
        (Alltoall, "bruck", 16),
        (Alltoall, "pairwise", 0),
        (Gather, "openmpi:binomial", 16),
        (Gather, "mpich:binomial", 7),
        (Reduce, "openmpi:binomial", 3),
        (ReduceScatter, "openmpi:ring", 18),
    ] {
        let memory = completed(&job(collective, algorithm, 16), &even(collective, 16, 4096)).memory.by_cause;
        let scratch = memory.iter().find(|&(cause, _)| cause == MemoryCause::Scratch).unwrap().1;
        assert_eq!(scratch, Bytes(blocks * 4096), "{collective} {algorithm}");
    }
}
