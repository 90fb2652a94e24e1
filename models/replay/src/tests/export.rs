//! Tests that an exported schedule replays like the run that it came from.

use crate::Export;
use collsim_mpi::{Benchmark, Collective, Verdict};
use collsim_sim_core::Bytes;

use super::*;

#[test]
fn every_algorithm_replays_with_the_traffic_of_its_own_run() {
    let mut job = job(6, NetworkModel::Flow);
    job.ranks_per_node = Some(3);
    let mut exported = 0;
    for entry in job.registry.clone().entries() {
        job.algorithms = vec![(entry.collective(), entry.name().parse().unwrap())];
        let size = if entry.collective() == Collective::Barrier { 0 } else { 96 };
        let benchmark = Benchmark::even(entry.collective(), 6, Bytes(size));
        let Some(own) = simulate(&job, &benchmark).ok().filter(|own| own.verdict == Verdict::Completed)
        else {
            continue;
        };
        let text = Export::record(&job, &benchmark)
            .unwrap_or_else(|error| panic!("{}: {error}", entry.name()))
            .to_string();
        for model in [NetworkModel::LogGp, NetworkModel::Flow] {
            let replayed = run_goal(&text, "S=16", model);
            let seen = (replayed.verdict, &replayed.traffic, replayed.warnings.len());
            assert_eq!(
                seen,
                (Verdict::Completed, &own.traffic, 0),
                "{} {}",
                entry.collective(),
                entry.name()
            );
        }
        exported += 1;
    }
    assert!(exported > 80, "{exported}");
}

#[test]
fn dependencies_give_the_closed_forms() {
    let hop = 2 * 1500 + 2500;
    for (collective, algorithm, size, expected) in [
        (Collective::Barrier, "dissemination", 0, 3 * hop),
        (Collective::Allgather, "ring", 101, 7 * (hop + 600)),
        (Collective::Allreduce, "recursive_doubling", 8, 3 * (hop + 42)),
    ] {
        let mut job = Job::new(8);
        job.force(collective, algorithm.parse().unwrap());
        let mut export = Export::record(&job, &Benchmark::even(collective, 8, Bytes(size))).unwrap();
        assert_eq!(export.to_string().contains("calc"), size > 0);
        export.local_work = false;
        assert_eq!(finish_ns(&run_goal(&export.to_string(), LOGGOPS, NetworkModel::LogGp)), [expected; 8]);
    }
}
