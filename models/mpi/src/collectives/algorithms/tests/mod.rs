//! The tests go through the registry, so that registering an algorithm is what tests it.

mod cost;
mod data;
mod footprint;
mod order;
mod traffic;

use std::{
    collections::BTreeSet,
    sync::{Arc, LazyLock},
};

use collsim_network::NetworkModel;
use collsim_payloads::Layout;
use collsim_sim_core::Bytes;
use collsim_spec::{Collective, Library};

use crate::{Benchmark, Entry, Job, Outcome, Problem, Registry, Verdict, simulate};

static REGISTRY: LazyLock<Arc<Registry>> = LazyLock::new(Arc::default);
static PLAIN_JOB: LazyLock<Job> = LazyLock::new(|| Job { model: NetworkModel::LogGp, ..Job::new(1) });

/// A job that runs `algorithm`, under the library that it comes from.
fn job(collective: Collective, algorithm: &str, ranks: u32) -> Job {
    let library = match algorithm {
        _ if algorithm.starts_with("mpich") => Library::Mpich40,
        _ if algorithm.starts_with("intel") => Library::IntelMpi,
        _ if ["openmpi:han", "openmpi:sparbit"].iter().any(|new| algorithm.starts_with(new)) => {
            Library::OpenMpi50
        }
        _ => Library::OpenMpi41,
    };
    let mut job = Job { ranks, library, ..PLAIN_JOB.clone() };
    job.force(collective, algorithm.parse().unwrap());
    job
}

fn even(collective: Collective, ranks: u32, size: u64) -> Problem {
    Problem::new(
        collective,
        Layout::even(ranks, Bytes(if collective == Collective::Barrier { 0 } else { size })),
    )
}

fn completed(job: &Job, problem: &Problem) -> Outcome {
    let outcome = simulate(job, &Benchmark::new(problem.clone())).unwrap();
    assert_eq!(outcome.verdict, Verdict::Completed, "{:?} {problem:?}", job.algorithms);
    outcome
}

/// A call of `entry` in the setting that it is made for: in place, or with several ranks a node, if it says so.
fn at_home(entry: &Entry, ranks: u32, size: u64) -> (Job, Problem) {
    let (mut job, mut problem) =
        (job(entry.collective(), entry.name(), ranks), even(entry.collective(), ranks, size));
    let restrictions = entry.algorithm().about().restrictions;
    problem.in_place = restrictions == "in place";
    job.ranks_per_node = (restrictions.contains("several ranks") || entry.name() == "two_level").then_some(4);
    (job, problem)
}

#[test]
fn every_algorithm_describes_itself() {
    for entry in REGISTRY.entries() {
        let about = entry.algorithm().about();
        assert!(
            [about.summary, about.messages, about.cost].iter().all(|text| !text.is_empty()),
            "{}",
            entry.name()
        );
    }
}

#[test]
fn the_descriptions_tell_mpichs_splits_by_node_apart() {
    for collective in [Collective::Bcast, Collective::Reduce] {
        let names = ["mpich:smp", "mpich:composition_alpha", "mpich:composition_beta", "mpich:sched_smp"];
        let summary = |name| REGISTRY.find(collective, name).unwrap().algorithm().about().summary;
        assert_eq!(BTreeSet::from(names.map(summary)).len(), names.len(), "{collective}");
    }
}
