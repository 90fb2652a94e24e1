//! The verdicts and the blocked calls here were recorded from Open MPI 4.1.4 and MPICH 4.0.2, unless a test
//! says otherwise.

use super::*;

#[track_caller]
fn assert_hangs(lines: &[&str], calls: &[&str], kind: &str, text: &str, fix: &str) {
    for job in blocking_jobs(lines.len() as u32) {
        let outcome = play(&job, lines);
        let expected: Vec<_> =
            (0..).zip(calls.iter().copied()).filter(|(_, call)| !call.is_empty()).collect();
        assert_eq!(blocked_calls(&outcome), expected);
        let cause = finding(&outcome.causes, kind);
        assert!(cause.text.contains(text) && cause.fix.as_ref().unwrap().contains(fix), "{cause:?}");
    }
}

const START_FIRST: [&str; 2] =
    ["start 1; post 1; put 1; complete; wait", "start 0; post 0; put 0; complete; wait"];
const LOCK_OVER_BARRIER: [&str; 2] =
    ["lock 0 exclusive; barrier; barrier; unlock 0", "barrier; lock 0 exclusive; put 0; barrier; unlock 0"];

#[test]
fn correct_programs_complete_without_a_warning() {
    let ring = |rank: u32| {
        format!(
            "post {}; start {next}; put {next} 0 1048576; complete; wait",
            (rank + 3) % 4,
            next = (rank + 1) % 4
        )
    };
    let ring: Vec<_> = (0..4).map(ring).collect();
    let programs: [&[&str]; 6] = [
        &ring.iter().map(String::as_str).collect::<Vec<_>>(),
        &["post 1; wait", "start 0; complete"],
        &["post; start; complete; wait"; 2],
        &["lock 0 shared; get 0; flush 0; barrier; unlock 0"; 4],
        &[
            "lock 1 exclusive; get 1; flush 1; barrier; unlock 1",
            "lock 0 exclusive; get 0; flush 0; barrier; unlock 0",
        ],
        &["lock 0 exclusive; lock 1 exclusive; put 0; put 1; unlock 1; unlock 0"; 3],
    ];
    for lines in programs {
        all_jobs(lines.len() as u32).for_each(|job| assert_clean(&play(&job, lines)));
    }
}

#[test]
fn both_start_before_they_post() {
    assert_hangs(
        &START_FIRST,
        &["Win_start"; 2],
        "epoch_order",
        "waits for a post too",
        "MPI_Win_post before MPI_Win_start",
    );
}

#[test]
fn both_wait_before_they_complete() {
    let lines = ["post 1; start 1; wait; complete", "post 0; start 0; wait; complete"];
    assert_hangs(
        &lines,
        &["Win_wait"; 2],
        "epoch_order",
        "calls MPI_Win_wait before it",
        "MPI_Win_complete before",
    );
}

#[test]
fn a_posted_group_is_too_large() {
    let lines = ["post 1-2; wait", "start 0; put 0; complete", ""];
    let text = "rank 0 has posted to rank 2, which has gone on to MPI_Win_free without starting on it";
    assert_hangs(&lines, &["Win_wait", "Win_free", "Win_free"], "epoch_group", text, "mirror");
}

#[test]
fn a_started_group_is_too_large() {
    let lines = ["start 1-2; put 1; put 2; complete", "post 0; wait", ""];
    let text = "rank 0 has started an epoch on rank 2, which has gone on to MPI_Win_free without posting";
    assert_hangs(&lines, &["Win_start", "Win_wait", "Win_free"], "epoch_group", text, "mirror");
}

#[test]
fn groups_that_miss_each_other_are_named() {
    let lines = ["start 1; complete", "post 2; wait", "recv 0"];
    let text = "which has posted to rank 2, and not to rank 0";
    assert_hangs(&lines, &["Win_start", "Win_wait", "Recv"], "epoch_group", text, "mirror");
}

/// From the standard.
#[test]
fn nocheck_on_the_post_alone_leaves_the_start_waiting() {
    let lines = ["start 1; complete", "post 0 !nocheck; wait"];
    assert_hangs(&lines, &["Win_start", "Win_wait"], "epoch_group", "sends no notice", "or in neither");
}

#[test]
fn an_exclusive_lock_is_held_across_a_barrier() {
    let text =
        "rank 1 wants an exclusive lock on rank 0's window, while an exclusive lock is held there by rank 0";
    assert_hangs(&LOCK_OVER_BARRIER, &["Barrier", "Win_lock"], "held_lock", text, "unlock before");
}

#[test]
fn locks_are_taken_in_a_cycle() {
    let line = |rank| {
        format!("lock {rank} exclusive; get {rank}; flush {rank}; barrier; lock {} exclusive", (rank + 1) % 3)
    };
    let lines = [0, 1, 2].map(line);
    assert_hangs(
        &lines.each_ref().map(String::as_str),
        &["Win_lock"; 3],
        "held_lock",
        "wants an exclusive lock",
        "same order",
    );
}

/// From the standard.
#[test]
fn lock_all_and_exclusive_locks_keep_each_other_out() {
    let lines = ["lock_all; barrier; barrier", "barrier; lock 1 exclusive"];
    assert_hangs(&lines, &["Barrier", "Win_lock"], "held_lock", "by rank 0", "unlock before");
    let lines = ["lock 1 exclusive; barrier; barrier", "barrier; lock_all"];
    assert_hangs(&lines, &["Barrier", "Win_lock_all"], "held_lock", "by rank 0", "unlock before");
}

#[test]
fn under_pt2pt_start_and_lock_return_early_and_both_programs_finish() {
    for lines in [START_FIRST, LOCK_OVER_BARRIER] {
        assert_clean(&play(&on_fabric(2, "tcp"), &lines));
    }
}

#[test]
fn a_skipped_fence_blocks_the_other_rank() {
    for job in all_jobs(2) {
        let outcome = play(&job, &["fence; put 1; fence; send 1", "fence; recv 0"]);
        assert_eq!(blocked_calls(&outcome), [(0, "Win_fence"), (1, "Recv")]);
        assert_eq!(blocked_calls(&play(&job, &["fence", "barrier"])), [(0, "Win_fence"), (1, "Barrier")]);
    }
}

/// From the libraries' sources: a fence and a free are both barriers on the window's communicator.
#[test]
fn a_surplus_fence_meets_the_free() {
    let text = "rank 0 made fence number 2 on a window, and rank 1 stopped after 1";
    assert_hangs(&["fence; fence", "fence"], &["Win_free", ""], "fence_count", text, "equally often");
}

#[test]
fn more_posts_than_slots_retry_until_the_origin_starts() {
    let late_start = |posters: u32| {
        let first = format!("compute 1ms; start 1-{posters}; report; complete");
        reported(&play(&job(posters + 1), &[&first, "post 0; wait"]))
    };
    let without_start = |posters: u32| reported(&play(&job(posters + 1), &["compute 1ms; report", ""]));
    let delay = |posters| late_start(posters).saturating_sub(without_start(posters));
    assert!(delay(32) < Time::from_us(1));
    // The 33rd finds its slot taken, and tries again every 100 us.
    assert!((Time::from_us(1)..Time::from_us(105)).contains(&delay(33)));
    assert!((Time::from_us(1)..Time::from_us(210)).contains(&delay(70)));
}

#[test]
fn retries_do_not_keep_a_hung_run_alive() {
    let outcome = play(&job(35), &["recv 1", "post 0; wait"]);
    let in_post = blocked_calls(&outcome).iter().filter(|(_, call)| *call == "Win_post").count();
    assert_eq!(in_post, 2);
    assert!(outcome.end < Time::from_us(100));
}

#[test]
fn ranks_that_all_post_to_all_empty_their_slots_while_they_retry() {
    assert_clean(&play(&job(36), &["post 0-35; start 0-35; complete; wait"]));
}

#[test]
fn a_start_shelves_the_posts_of_outsiders() {
    let lines = ["start 1; complete; start 2; complete", "compute 1ms; post 0; wait", "post 0; wait"];
    all_jobs(3).for_each(|job| assert_clean(&play(&job, &lines)));
}
