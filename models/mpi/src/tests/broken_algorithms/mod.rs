//! Each check of the data has an algorithm that it must catch.

mod at_scale;
mod buffer_rules;

use std::sync::Arc;

use collsim_payloads::{Span, Verification};
use collsim_sim_core::Bytes;
use collsim_spec::Collective;

use super::{collective, job};
use crate::{About, Algorithm, Benchmark, Call, Job, Outcome, Plan, Steps, Verdict, simulate, try_algorithm};

struct Broken(for<'a> fn(&'a Call) -> Steps<'a>);

impl Algorithm for Broken {
    fn about(&self) -> About {
        About::new("broken on purpose")
    }

    fn messages(&self, plan: &Plan) -> u64 {
        u64::from(plan.ranks()) * u64::from(plan.ranks() - 1)
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        self.0(call)
    }
}

fn job_with(kind: Collective, ranks: u32, algorithm: Broken) -> Job {
    let mut job = job(ranks);
    Arc::make_mut(&mut job.registry).add(kind, "broken", algorithm);
    job.force(kind, "broken".parse().unwrap());
    job
}

fn run(kind: Collective, ranks: u32, algorithm: Broken) -> Outcome {
    collective(
        job_with(kind, ranks, algorithm),
        kind,
        "broken",
        if kind == Collective::Barrier { 0 } else { 8 },
    )
}

#[track_caller]
fn assert_caught(outcome: &Outcome, kind: &str, words: &str) {
    assert_eq!(outcome.verdict, Verdict::WrongData);
    assert!(
        outcome.causes.iter().any(|cause| cause.kind == kind && cause.text.contains(words)),
        "{:?}",
        outcome.causes
    );
}

/// A ring of `steps` steps that stores what it gets `slip` blocks too far.
async fn ring(call: &Call, steps: u32, slip: u32) {
    let comm = &call.comm;
    comm.copy(call.send, call.recv_block(comm.rank())).await;
    for step in 0..steps {
        let into = call.recv_block(comm.behind(step + 1 + slip));
        comm.sendrecv(call.recv_block(comm.behind(step)), comm.ahead(1), into, comm.behind(1)).await;
    }
}

/// Each rank reduces what the ranks at these distances behind it contribute, always from the left.
async fn reduce_from(call: &Call, distances: impl Iterator<Item = u32>) {
    let (comm, incoming) = (&call.comm, call.comm.scratch(call.size()));
    comm.copy(call.send, call.recv).await;
    for distance in distances {
        comm.sendrecv(call.send, comm.ahead(distance), *incoming, comm.behind(distance)).await;
        comm.reduce(*incoming, call.recv).await;
    }
}

#[test]
fn a_lost_and_a_misplaced_block_are_named() {
    let short = Broken(|call| Box::pin(ring(call, call.ranks() - 2, 0)));
    assert_caught(
        &run(Collective::Allgatherv, 5, short),
        "lost_block",
        "on rank 0, bytes 8 to 15 of the result (the block from rank 1)",
    );
    let slipping = Broken(|call| Box::pin(ring(call, 1, 1)));
    assert_caught(
        &run(Collective::Allgatherv, 3, slipping),
        "misplaced_block",
        "(the block from rank 1) hold the block of rank 2",
    );
}

#[test]
fn forwarding_a_block_before_waiting_for_it_loses_it() {
    let hasty = Broken(|call| {
        let comm = &call.comm;
        Box::pin(async move {
            comm.copy(call.send, call.recv_block(comm.rank())).await;
            let step = |step| {
                [
                    comm.irecv(call.recv_block(comm.behind(step + 1)), comm.behind(1)),
                    comm.isend(call.recv_block(comm.behind(step)), comm.ahead(1)),
                ]
            };
            comm.wait_all((0..comm.size() - 1).flat_map(step)).await;
        })
    });
    assert_caught(&run(Collective::Allgather, 4, hasty), "lost_block", "never arrived");
}

#[test]
fn an_alltoall_that_sends_one_block_to_all_is_caught() {
    let doubling = Broken(|call| {
        let comm = &call.comm;
        Box::pin(async move {
            for step in 0..comm.size() {
                comm.sendrecv(
                    call.send_block(0),
                    comm.ahead(step),
                    call.recv_block(comm.behind(step)),
                    comm.behind(step),
                )
                .await;
            }
        })
    });
    let outcome = run(Collective::Alltoall, 4, doubling);
    assert_caught(&outcome, "misplaced_block", "hold what rank 0 sent to rank 0");
    assert_eq!(outcome.causes[0].ranks.to_string(), "1-3");
}

#[test]
fn a_missing_and_a_doubled_contribution_are_named_at_both_levels() {
    for (ranks, level) in [(6, Verification::Exact), (60, Verification::Hashed)] {
        let missing = run(
            Collective::Allreduce,
            ranks,
            Broken(|call| Box::pin(reduce_from(call, 1..call.ranks() - 1))),
        );
        assert_caught(&missing, "wrong_contributions", "lack the contribution of rank 1");
        let doubled =
            run(Collective::Allreduce, ranks, Broken(|call| Box::pin(reduce_from(call, 0..call.ranks()))));
        assert_caught(&doubled, "wrong_contributions", "one time too many the contribution of rank 0");
        assert_eq!(doubled.verification, level);
    }
}

#[test]
fn a_partial_result_that_stays_is_caught() {
    let spending = Broken(|call| {
        Box::pin(async move {
            reduce_from(call, 1..call.ranks()).await;
            call.comm.spend(call.recv);
        })
    });
    assert_caught(&run(Collective::Allreduce, 60, spending), "wrong_contributions", "a partial result");
}

#[test]
fn order_matters_only_where_the_operation_is_not_commutative() {
    let job = job_with(Collective::Allreduce, 4, Broken(|call| Box::pin(reduce_from(call, 1..call.ranks()))));
    let mut benchmark = Benchmark::even(Collective::Allreduce, 4, Bytes(8));
    assert_eq!(simulate(&job, &benchmark).unwrap().verdict, Verdict::Completed);
    benchmark.problem.commutative = false;
    let outcome = simulate(&job, &benchmark).unwrap();
    assert_caught(&outcome, "wrong_order", "out of rank order");
    assert_eq!(outcome.causes[0].ranks.to_string(), "0-2", "the last rank meets the others in order");
}

#[test]
fn a_barrier_one_round_short_is_caught_although_all_enter_together() {
    let short = || {
        Broken(|Call { comm, .. }| {
            Box::pin(async move {
                for round in 1..comm.size().ilog2() {
                    comm.sendrecv(Span::EMPTY, comm.ahead(1 << round), Span::EMPTY, comm.behind(1 << round))
                        .await;
                }
            })
        })
    };
    assert_caught(
        &run(Collective::Barrier, 4, short()),
        "early_exit",
        "rank 0 left MPI_Barrier without having heard from ranks 1,3",
    );
    assert_eq!(run(Collective::Barrier, 256, short()).verdict, Verdict::WrongData);
}

#[test]
fn reaching_outside_a_buffer_is_an_error_of_the_job() {
    let outside =
        Broken(|call| Box::pin(call.comm.copy(call.send, call.recv.slice(call.recv.len(), Bytes(8)))));
    assert!(
        run(Collective::Allgather, 2, outside)
            .error
            .unwrap()
            .text
            .contains("reaches to byte 24 of a buffer of 16 B")
    );
}

#[test]
fn a_trial_gives_the_smallest_case_that_fails() {
    let tiring = Broken(|call| Box::pin(ring(call, (call.ranks() - 1).min(5), 0)));
    let text = try_algorithm(Collective::Allgatherv, tiring).unwrap_err().to_string();
    assert!(text.starts_with("allgatherv fails with --ranks 7 --size 1: wrong_data"), "{text}");
}

/// Open MPI's own is wrong there, and so is its model.
fn fails_in_place(collective: Collective, algorithm: &str) -> bool {
    (collective, algorithm) == (Collective::Allgather, "openmpi:sparbit")
}
