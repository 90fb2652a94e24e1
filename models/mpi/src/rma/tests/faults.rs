//! Tests what faults do to one-sided communication.

use collsim_spec::ErrorClass;

use super::*;
use crate::rma::{BenchmarkKind, OneSidedBenchmark, Synchronisation};

const STALE: &str = "StalePostResult(value: 1)";

fn put_bibw() -> OneSidedBenchmark {
    OneSidedBenchmark { iterations: 2, ..OneSidedBenchmark::new(BenchmarkKind::PutBothWays, Bytes(1)) }
}

#[test]
fn the_stale_result_fails_the_first_post_across_two_nodes() {
    let outcome = simulate(&with_faults(job(2), &[STALE]), &put_bibw()).unwrap();
    let error = outcome.error.unwrap();
    assert_eq!((error.call, error.class), ("MPI_Win_post", ErrorClass::INTERN));
    assert!(outcome.end < Time::from_us(10));
}

#[test]
fn a_returned_error_on_one_rank_leaves_the_other_in_start() {
    let job = with_faults(job(2), &["StalePostResult(ranks: \"0\", value: 1)"]);
    let lines =
        [1, 0].map(|peer| format!("errors_return; post {peer}; start {peer}; put {peer}; complete; wait"));
    let outcome = play(&job, &[&lines[0], &lines[1]]);
    assert_eq!(blocked_calls(&outcome), [(0, "Win_wait"), (1, "Win_start")]);
    assert!(finding(&outcome.causes, "epoch_group").text.contains("an error from MPI_Win_post"));
}

#[test]
fn what_avoids_the_faulty_line_completes() {
    let fence = OneSidedBenchmark { synchronisation: Synchronisation::Fence, ..put_bibw() };
    for (job, benchmark) in [
        (job(2), put_bibw()),
        (with_faults(job(2), &["StalePostResult(value: 0)"]), put_bibw()),
        (with_faults(one_node(2), &[STALE]), put_bibw()),
        (with_faults(on_fabric(2, "tcp"), &[STALE]), put_bibw()),
        (with_faults(job(2), &[STALE]), fence),
        (with_faults(job(2), &[STALE]), OneSidedBenchmark { nocheck: true, ..put_bibw() }),
    ] {
        assert_eq!(simulate(&job, &benchmark).unwrap().verdict, Verdict::Completed);
    }
    assert_eq!(play(&with_faults(job(2), &[STALE]), &["post; wait"]).verdict, Verdict::Completed);
}

#[test]
fn a_wrong_group_and_a_skipped_fence_hang() {
    let wrong = with_faults(job(3), &["WrongEpochGroup(ranks: \"0\", group: \"1-2\")"]);
    let outcome = play(&wrong, &["post 1; wait", "start 0; complete", ""]);
    assert_eq!(blocked_calls(&outcome)[0], (0, "Win_wait"));
    let skipped = with_faults(job(2), &["SkipCall(ranks: \"1\", call: \"MPI_Win_fence\")"]);
    assert_eq!(blocked_calls(&play(&skipped, &["fence; fence"])), [(0, "Win_free")]);
}

#[test]
fn lost_and_corrupted_operations_show() {
    let outcome = |fault| play(&with_faults(job(2), &[fault]), &["lock 1 shared; put 1; unlock 1", ""]);
    assert_eq!(blocked_calls(&outcome("LoseMessage(tag: 1)"))[0], (0, "Win_unlock"));
    assert_eq!(outcome("CorruptMessage(tag: 1)").verdict, Verdict::WrongData);
    assert_eq!(outcome("CorruptMessage(tag: 4)").verdict, Verdict::Abort);
}

#[test]
fn a_duplicated_accumulate_acts_twice() {
    let outcome =
        run(&with_faults(job(2), &["DuplicateMessage(from: 0, tag: 1)"]), |world, window| async move {
            window.fence(Default::default()).await?;
            window.accumulate(Place::new(1 - world.rank(), Bytes::ZERO), Bytes(8), Op::Sum, 5).await?;
            window.fence(Default::default()).await?;
            assert_eq!(window.load(Bytes::ZERO).await?, [5, 10][world.rank() as usize]);
            Ok(())
        });
    assert_eq!(outcome.verdict, Verdict::Completed);
}
