//! Runs whose nodes sleep until an event comes, against those where all begin at once.

use collsim_sim_core::{Bytes, Task, Time};

use super::{Plainly, bytes, job};
use crate::{
    Benchmark, Collective, Comm, Job, NetworkModel, Outcome, Program, Rank, Verdict, Workload, estimate,
    run::try_in_parallel, simulate,
};

/// `None` if the run is given up.
fn with_sleepers(job: &Job, workload: &dyn Workload) -> Option<Outcome> {
    try_in_parallel(job, &job.cluster().unwrap().into(), workload)
}

#[test]
fn each_algorithm_that_spreads_from_a_root_has_the_same_outcome() {
    let (registry, mut runs, mut kept) = (job(1).registry, 0, 0);
    for (number, entry) in registry.entries().iter().enumerate() {
        for (case, size) in [0, 8, 3000, 200_000].into_iter().enumerate() {
            let mut benchmark = Benchmark::even(entry.collective(), 29, Bytes(size));
            benchmark.problem.root = [0, 28, 11][number % 3];
            let mut job = Job {
                ranks_per_node: Some(1 + (number + case) as u32 % 3),
                model: NetworkModel::ALL[(number / 2 + case) % 3],
                threads: 1 + number % 2,
                ..job(29)
            };
            job.detail.ranks = number % 5 == 0;
            job.force(entry.collective(), entry.name().parse().unwrap());
            if number % 4 == 0 {
                job.noise.push("Periodic(every: \"3us\", length: \"1us\")".parse().unwrap());
            }
            if benchmark.initiator().is_none() || estimate(&job, &benchmark).is_err() {
                continue;
            }
            runs += 1;
            if let Some(outcome) = with_sleepers(&job, &benchmark) {
                assert_eq!(
                    outcome,
                    simulate(&job, &Plainly(&benchmark)).unwrap(),
                    "{} of {size}",
                    entry.name()
                );
                kept += 1;
            }
        }
    }
    assert!(runs > 50 && kept > runs * 3 / 4, "{kept} of {runs}");
}

/// A program that claims to begin with rank 0.
struct Claim<W>(W);

impl<W: Workload> Workload for Claim<W> {
    fn is_divisible(&self) -> bool {
        true
    }

    fn initiator(&self) -> Option<Rank> {
        Some(Rank(0))
    }

    fn start(&self, world: Comm) -> Task {
        self.0.start(world)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum FirstAct {
    Waits,
    Sends,
    Computes,
    WaitsInVain,
}

#[test]
fn a_wrong_guess_changes_no_result() {
    // Rank 5 gets a message from the initiator, and rank 6 none.
    for (actor, act) in [5, 6].into_iter().flat_map(|actor| {
        [FirstAct::Waits, FirstAct::Sends, FirstAct::Computes, FirstAct::WaitsInVain].map(|act| (actor, act))
    }) {
        let program = Claim(Program(move |comm: Comm| async move {
            match (comm.rank(), act) {
                (7, FirstAct::Sends) => drop(comm.recv(bytes(8), actor).await),
                (rank, _) if rank != actor => {}
                (_, FirstAct::Waits) => {}
                (_, FirstAct::Sends) => drop(comm.send(bytes(8), 7).await),
                (_, FirstAct::Computes) => comm.compute(Time::from_ns(10)).await,
                (_, FirstAct::WaitsInVain) => drop(comm.recv(bytes(8), 7).await),
            }
            match comm.rank() {
                0 => drop(comm.send(bytes(8), 5).await),
                5 => drop(comm.recv(bytes(8), 0).await),
                _ => {}
            }
        }));
        let plain = simulate(&job(8), &Plainly(&program)).unwrap();
        assert_eq!(plain.verdict == Verdict::Hang, act == FirstAct::WaitsInVain);
        assert_eq!(with_sleepers(&job(8), &program).is_some(), act == FirstAct::Waits, "{act:?}");
        assert_eq!(simulate(&job(8), &program).unwrap(), plain, "rank {actor}: {act:?}");
    }
}

#[test]
fn a_collective_that_one_rank_leaves_out_is_still_reported() {
    let program = Claim(Program(|comm: Comm| async move {
        if comm.rank() != 3 {
            comm.collective(Benchmark::even(Collective::Bcast, 8, Bytes::ZERO).problem).await;
        }
    }));
    for threads in [1, 2] {
        let outcome = simulate(&Job { threads, ..job(8) }, &program).unwrap();
        assert_eq!(outcome.warnings[0].kind, "skipped_collective");
    }
}

#[test]
fn a_message_for_a_rank_that_has_retired_is_still_reported() {
    let program = Claim(Program(|comm: Comm| async move {
        match comm.rank() {
            0 => drop((comm.send(bytes(8), 1).await, comm.send(bytes(8), 1).await)),
            1 => drop(comm.recv(bytes(8), 0).await),
            _ => {}
        }
    }));
    let job = Job { ranks_per_node: Some(1), ..job(8) };
    let outcome = simulate(&job, &program).unwrap();
    assert_eq!(outcome.warnings.len(), 1);
    assert_eq!(outcome, simulate(&job, &Plainly(&program)).unwrap());
}
