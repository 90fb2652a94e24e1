//! Tests the errors and warnings for programs that break MPI's rules on epochs.

use collsim_spec::ErrorClass;

use super::*;
use crate::rma::Asserts;

#[test]
fn calls_out_of_turn_are_errors() {
    use ErrorClass as Class;
    for (line, call, class, text) in [
        ("put 1", "MPI_Put", Class::RMA_SYNC, "no epoch is open in which it may reach rank 1"),
        ("flush 1", "MPI_Win_flush", Class::RMA_SYNC, "no lock on rank 1"),
        ("flush_all", "MPI_Win_flush_all", Class::RMA_SYNC, "no lock on any rank"),
        ("unlock 1", "MPI_Win_unlock", Class::RMA_SYNC, "no lock on rank 1"),
        ("unlock_all", "MPI_Win_unlock_all", Class::RMA_SYNC, "no MPI_Win_lock_all"),
        ("wait", "MPI_Win_wait", Class::RMA_SYNC, "no MPI_Win_post"),
        ("complete", "MPI_Win_complete", Class::RMA_SYNC, "no MPI_Win_start"),
        ("post 1; post 1", "MPI_Win_post", Class::RMA_SYNC, "last MPI_Win_post is still open"),
        ("post 1; fence", "MPI_Win_fence", Class::RMA_SYNC, "MPI_Win_post is still open"),
        ("start; get 1", "MPI_Get", Class::RMA_SYNC, "names no rank, and not rank 1"),
        ("start; lock 1 shared", "MPI_Win_lock", Class::RMA_SYNC, "MPI_Win_start is still open"),
        ("lock 1 shared; add 0", "MPI_Accumulate", Class::RMA_SYNC, "has locked rank 1, and not rank 0"),
        ("lock 1 shared; lock 1 shared", "MPI_Win_lock", Class::RMA_SYNC, "already"),
        ("lock 1 shared; fence", "MPI_Win_fence", Class::RMA_SYNC, "MPI_Win_lock is still open"),
        ("lock_all; unlock 1", "MPI_Win_unlock", Class::RMA_SYNC, "MPI_Win_lock_all"),
        ("lock_all; put 1 1048570", "MPI_Put", Class::RMA_RANGE, "8 B at offset 1048570 do not fit"),
        ("lock_all; get 1 18446744073709551615", "MPI_Get", Class::RMA_RANGE, "do not fit"),
        ("store 1048576", "store", Class::RMA_RANGE, "do not fit"),
        ("lock 2 shared", "MPI_Win_lock", Class::RANK, "no rank 2"),
        ("post 1-2", "MPI_Win_post", Class::RANK, "no rank 2"),
        ("lock_all !noput", "MPI_Win_lock_all", Class::ASSERT, "but not MPI_MODE_NOPUT"),
        ("free; fence", "MPI_Win_fence", Class::WIN, "has been freed"),
    ] {
        let outcome = play(&job(2), &[line, ""]);
        let error = outcome.error.unwrap_or_else(|| panic!("{line} passes"));
        assert_eq!((error.rank.0, error.call, error.class), (0, call, class), "{line}");
        assert!(error.text.contains(text) && outcome.causes[0].fix.is_some(), "{line}: {}", error.text);
    }
}

#[test]
fn a_fence_opens_an_epoch_only_if_it_is_used() {
    let class = |line| play(&job(2), &[line]).error.map(|error| error.class);
    assert_eq!(class("fence; lock 0 shared; unlock 0; fence"), None);
    assert_eq!(class("fence; get 0; lock 0 shared"), Some(ErrorClass::RMA_SYNC));
    assert_eq!(class("fence !nosucceed; get 0"), Some(ErrorClass::RMA_SYNC));
}

#[test]
fn a_returned_error_changes_nothing() {
    assert_clean(&run(&job(2), |world, window| async move {
        world.kernel().protocol.set_errors_return(world.world_rank(), true);
        assert_eq!(window.complete().await.unwrap_err().class, ErrorClass::RMA_SYNC);
        assert_eq!(window.post(&[0, 0], Asserts::NONE).await.unwrap_err().class, ErrorClass::RANK);
        window.fence(Asserts::NONE).await?;
        let beyond = window.put(Place::new(0, WINDOW), Bytes(1), None).await;
        assert_eq!(beyond.unwrap_err().class, ErrorClass::RMA_RANGE);
        Ok(())
    }));
}

#[test]
fn latent_bugs_are_warnings() {
    let programs: [(&[&str], _, _); 22] = [
        (&["fence; put 1; fence"], "rma_conflict", "touch bytes 0-7 of rank 1's window"),
        (&["fence; put 1 0 100; fence", "fence; get 1 96; fence"], "rma_conflict", "bytes 96-99"),
        (&["fence; add 1; fence", "fence; get 1; fence"], "rma_conflict", "rank 0's MPI_Accumulate"),
        (&["fence; put 1; fence", "fence; compute 1ms; store 0; fence"], "rma_conflict", "rank 1's store"),
        (
            &["fence; compute 1ms; get 1; fence", "fence; store 0; fence"],
            "rma_conflict",
            "rank 1's store and",
        ),
        (
            &["lock 1 shared; get 1; unlock 1", "lock 1 shared; store 0; unlock 1"],
            "rma_conflict",
            "rank 1's store",
        ),
        (&["lock 0 shared; put 0; unlock 0"], "rma_conflict", "rank 1's MPI_Put"),
        (
            // By the time of the second put, the first has long been complete.
            &[
                "lock_all; put 0; unlock_all",
                "lock_all; put 0 64 500000; flush 0; put 0 8; put 0; unlock_all",
            ],
            "rma_conflict",
            "bytes 0-7",
        ),
        (&["lock 1 exclusive; put 1; get 1; unlock 1", ""], "rma_conflict", "MPI_Put and rank 0's MPI_Get"),
        (&["lock 1 shared; put 1; flush_local 1; put 1; unlock 1", ""], "rma_conflict", "bytes 0-7"),
        (&["lock_all; barrier; put 1; barrier; unlock_all"], "rma_conflict", "bytes 0-7"),
        (
            &["post 0-1; start 0; put 0; complete; wait", "compute 1ms; start 0; put 0; complete"],
            "rma_conflict",
            "rank 1's MPI_Put",
        ),
        (&["lock 1 shared", ""], "open_epoch", "rank 0 freed the window with the epoch of its MPI_Win_lock"),
        (&["post 1; exit", "exit"], "open_epoch", "rank 0 finished with the epoch of its MPI_Win_post"),
        (&["fence; put 1", "fence"], "open_epoch", "MPI_Win_fence still open"),
        (&["fence !noprecede", "fence"], "fence_assertion", "MPI_MODE_NOPRECEDE"),
        (&["fence; get 0; fence !noprecede"], "false_assertion", "has operations to complete"),
        (&["fence; put 1; fence", "fence !noput; fence"], "false_assertion", "rank 0's MPI_Put writes to it"),
        (&["store 0; fence !nostore"], "false_assertion", "it has stored"),
        (
            &["barrier; start 1 !nocheck; complete", "post 0; barrier; wait"],
            "false_assertion",
            "rank 1 has posted without it",
        ),
        (
            &[
                "lock 0 exclusive; barrier; barrier; unlock 0",
                "barrier; lock 0 shared !nocheck; unlock 0; barrier",
            ],
            "false_assertion",
            "rank 0 holds that lock",
        ),
        (
            &["post; barrier; barrier; wait", "barrier; lock 0 shared; put 0; unlock 0; barrier"],
            "locked_and_exposed",
            "rank 1 has a lock",
        ),
    ];
    for (lines, kind, text) in programs {
        for outcome in all_jobs(2).map(|job| play(&job, lines)) {
            assert_eq!(outcome.verdict, Verdict::Completed, "{lines:?}");
            assert!(
                finding(&outcome.warnings, kind).text.contains(text),
                "{lines:?}: {:?}",
                outcome.warnings
            );
        }
    }
}

#[test]
fn ordered_accesses_and_true_assertions_raise_no_alarm() {
    let programs: [&[&str]; 14] = [
        &["lock 0 shared; store 0; unlock 0; send 1", "recv 0; lock 0 shared; get 0; unlock 0"],
        &["lock 0 exclusive; store 0; unlock 0", "lock 0 shared; get 0; unlock 0"],
        &["fence; store 0; store 0; get 0; fence", "fence; fence"],
        &["fence; get 0; add 1 0 64; add 1; fence"],
        &[
            "fence; put 1 0 8; fence; put 1 8 8; fence",
            "fence; put 1 8 8; fence; put 1 0 8; fence",
            "fence; fence; fence",
        ],
        &["fence; put 1 0 0; put 1 0 0; fence"],
        &[
            "lock 0 exclusive; put 0; flush 0; get 0; flush_local 0; put 0; unlock 0; lock 0 exclusive; put 0 0 65536; unlock 0",
        ],
        &["lock_all; put 2; flush_all; send 1; unlock_all", "lock_all; recv 0; put 2; unlock_all", ""],
        &["lock 2 shared; put 2; unlock 2; send 1", "recv 0; lock 2 shared; put 2; unlock 2", ""],
        &["start 2; put 2; complete", "start 2; put 2; complete", "post 0; wait; post 1; wait; store 0"],
        &["fence; put 1; fence; barrier; lock 1 shared; put 1; unlock 1", "fence; fence; barrier"],
        &[
            "fence !noprecede,nostore; put 1; fence !noput; get 1; fence !nosucceed",
            "fence !noprecede; fence !noput; fence !nosucceed",
        ],
        &["barrier; start 1 !nocheck; put 1; complete", "post 0 !nocheck; barrier; wait", "barrier"],
        &[
            "lock 1 exclusive; put 1; unlock 1; barrier",
            "barrier; post; wait; lock 1 exclusive !nocheck; put 1; unlock 1",
            "barrier",
        ],
    ];
    for lines in programs {
        let ranks = if lines.len() == 2 { 2 } else { 3 };
        all_jobs(ranks).for_each(|job| assert_clean(&play(&job, lines)));
    }
}

#[test]
fn names_are_read_as_people_type_them() {
    assert_eq!("MPI_MODE_NOCHECK | no_put".parse::<Asserts>().unwrap(), Asserts::NO_CHECK | Asserts::NO_PUT);
    assert_eq!(" No-Op".parse::<Op>().unwrap(), Op::Keep);
    assert!("nochek".parse::<Asserts>().unwrap_err().to_string().contains("nocheck"));
}

#[test]
fn locks_that_nobody_announces_may_still_not_exclude_each_other() {
    let both = |kind| play(&job(2), &[&format!("lock 0 {kind} !nocheck; barrier; unlock 0")]);
    finding(&both("exclusive").warnings, "false_assertion");
    assert_clean(&both("shared"));
}
