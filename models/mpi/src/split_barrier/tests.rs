//! The variants of the GASNet incident, on 8 nodes, in delivery orders that the seed decides.

use std::sync::{Arc, Mutex};

use collsim_sim_core::{Time, random::Stream};
use collsim_spec::ErrorClass;

use super::{BarrierForm, BarrierName, BarrierName::*};
use crate::{
    Comm, Job, Outcome, Program, Verdict,
    rma::tests::{assert_clean, blocked_calls, finding, job, with_faults},
    simulate,
};

const NODES: u32 = 8;
const ORDERS: u64 = 20;

struct Run {
    outcome: Outcome,
    /// The barriers that ended in an error, once for each rank.
    errors: Vec<u32>,
    /// Whether some rank left a barrier before another had notified it.
    released_early: bool,
}

/// Each rank passes `barriers` barriers with a random pause before each, and has its errors returned.
fn pass(job: &Job, form: BarrierForm, barriers: u32, name: fn(u32, u32) -> BarrierName) -> Run {
    let (log, pauses) = (Arc::new(Mutex::new(Vec::new())), Stream::new(job.seed, "pause"));
    let program = Program(|world: Comm| {
        let log = log.clone();
        async move {
            world.kernel().protocol.set_errors_return(world.world_rank(), true);
            world.use_barrier_form(form);
            for barrier in 0..barriers {
                let (name, pause) =
                    (name(world.rank(), barrier), pauses.below(10_000, world.rank().into(), barrier.into()));
                world.compute(Time::from_us(50) + Time::from_ns(pause)).await;
                let entered = world.now();
                world.barrier_notify(name).await;
                let failed = world.barrier_wait(name).await.is_err();
                log.lock().unwrap().push((barrier, entered, world.now(), failed));
            }
        }
    });
    let outcome = simulate(job, &program).unwrap();
    let log = log.lock().unwrap();
    let errors = log.iter().filter(|entry| entry.3).map(|entry| entry.0).collect();
    let released_early = log.iter().any(|one| log.iter().any(|other| one.0 == other.0 && one.2 < other.1));
    Run { outcome, errors, released_early }
}

fn in_many_orders(faults: &[&str], barriers: u32, name: fn(u32, u32) -> BarrierName) -> Vec<Run> {
    let job = with_faults(job(NODES), faults);
    (0..ORDERS)
        .map(|seed| pass(&Job { seed, ..job.clone() }, BarrierForm::Dissemination, barriers, name))
        .collect()
}

fn distinct(_rank: u32, barrier: u32) -> BarrierName {
    Id(100 + 2 * i64::from(barrier))
}

fn equal(_rank: u32, _barrier: u32) -> BarrierName {
    Id(115)
}

#[test]
fn equal_or_anonymous_names_complete() {
    let one_anonymous = |rank, _| if rank == 3 { Anonymous } else { Id(115) };
    for name in [distinct, one_anonymous, |_, _| Unnamed] {
        for run in in_many_orders(&[], 4, name) {
            assert_clean(&run.outcome);
            assert!(run.errors.is_empty() && !run.released_early);
        }
    }
}

#[test]
fn each_form_sends_its_number_of_messages() {
    for ranks in [1, 2, 5, 8, 13u32] {
        let steps = ranks.next_power_of_two().ilog2();
        for (form, messages) in
            [(BarrierForm::Dissemination, ranks * steps), (BarrierForm::Centralized, 2 * ranks - 2)]
        {
            let run = pass(&job(ranks), form, 3, distinct);
            assert_clean(&run.outcome);
            assert_eq!((run.outcome.messages, run.released_early), (u64::from(3 * messages), false));
        }
    }
}

#[test]
fn a_wrong_name_is_an_error_on_every_node_and_no_hang() {
    let names: [fn(u32, u32) -> BarrierName; 3] = [
        |rank, _| Id(if rank == 5 { 101 } else { 115 }),
        |rank, _| if rank % 4 == 1 { Id(rank.into()) } else { Anonymous },
        |rank, _| if rank == 2 { Mismatch } else { Id(115) },
    ];
    let centralized = names.map(|name| pass(&job(NODES), BarrierForm::Centralized, 1, name));
    let by_fault = in_many_orders(&["WrongBarrierId(ranks: \"2\", id: 101)"], 1, equal);
    for run in
        names.into_iter().flat_map(|name| in_many_orders(&[], 1, name)).chain(centralized).chain(by_fault)
    {
        assert_eq!((run.outcome.verdict, run.errors.len()), (Verdict::Completed, 8));
    }
}

#[test]
fn a_skipped_barrier_is_an_error_if_the_names_differ_and_else_a_hang() {
    let skip = ["SkipCall(ranks: \"2\")"];
    for run in in_many_orders(&skip, 2, distinct) {
        assert_eq!(run.errors.len(), 8);
    }
    for run in in_many_orders(&skip, 3, equal) {
        assert_eq!((run.errors.len(), blocked_calls(&run.outcome).len()), (0, 7));
    }
}

#[test]
fn a_corrupted_value_spreads_over_the_steps_that_remain() {
    for (step, least) in [(0, 4), (1, 2), (2, 1)] {
        for run in in_many_orders(&[&format!("CorruptMessage(from: 3, tag: {step}, number: 1)")], 1, equal) {
            assert!((least..=8).contains(&run.errors.len()), "step {step}: {:?}", run.errors);
        }
    }
}

#[test]
fn a_lost_message_blocks_those_who_depend_on_it() {
    for (step, blocked) in [(0, 4), (1, 2), (2, 1)] {
        for run in in_many_orders(&[&format!("LoseMessage(from: 3, tag: {step}, number: 2)")], 2, distinct) {
            assert_eq!((run.errors.len(), blocked_calls(&run.outcome).len()), (0, blocked));
        }
    }
}

#[test]
fn a_message_delivered_again_strikes_the_next_barrier_but_one() {
    let again = ["DuplicateMessage(from: 3, tag: 0, number: 1, after: \"60us\")"];
    for run in in_many_orders(&again, 3, distinct) {
        assert!(!run.errors.is_empty() && run.errors.iter().all(|&barrier| barrier == 2));
    }
    // The stray message stands in for its sender, which shows when that one is late.
    let runs = in_many_orders(&[again[0], "SlowCores(ranks: \"3\", factor: 1.3)"], 3, equal);
    assert!(runs.iter().all(|run| run.errors.is_empty() && run.outcome.verdict == Verdict::Completed));
    assert!(runs.iter().any(|run| run.released_early));
}

#[test]
fn steps_advance_only_while_a_node_polls() {
    let slowest_other = |pauses: u64| {
        let program = Program(move |world: Comm| async move {
            world.barrier_notify(Anonymous).await;
            for _ in 0..if world.rank() == 0 { pauses } else { 0 } {
                world.compute(Time::from_ms(1) / pauses).await;
                if world.barrier_try(Anonymous).await.unwrap() {
                    return;
                }
            }
            world.barrier_wait(Anonymous).await.unwrap();
        });
        simulate(&job(NODES), &program).unwrap().finish.unwrap()[1..].iter().flatten().copied().max().unwrap()
    };
    assert!(slowest_other(1) > Time::from_ms(1) && slowest_other(100) < Time::from_us(50));
}

/// Each rank notifies and waits with the names given for it, if any.
fn calls(notify: [&'static [BarrierName]; 2], wait: Option<BarrierName>) -> Outcome {
    let program = Program(move |world: Comm| async move {
        for &name in notify[world.rank() as usize] {
            world.barrier_notify(name).await;
        }
        if let Some(name) = wait {
            world.barrier_wait(name).await.unwrap();
        }
    });
    simulate(&job(2), &program).unwrap()
}

#[test]
fn misuse_and_mismatches_explain_themselves() {
    let (misuse, mismatch) = (ErrorClass::BARRIER_MISUSE, ErrorClass::BARRIER_MISMATCH);
    for (outcome, class, text) in [
        (calls([&[Id(1), Id(1)], &[Id(1)]], None), misuse, "has notified before"),
        (calls([&[], &[]], Some(Anonymous)), misuse, "no notify open"),
        (calls([&[Unnamed], &[Anonymous]], Some(Anonymous)), misuse, "rank 0 gave the unnamed flag"),
        (
            calls([&[Id(1)], &[Id(2)]], Some(Anonymous)),
            mismatch,
            "barrier number 1, and rank 1 gave the id 2",
        ),
        (calls([&[Id(1)], &[Id(1)]], Some(Id(2))), mismatch, "it waits with the id 2"),
        (calls([&[Anonymous], &[Id(1)]], Some(Id(2))), mismatch, "though rank 1 gave the id 1"),
    ] {
        let error = outcome.error.unwrap();
        assert!(error.class == class && error.text.contains(text), "{error:?}");
    }
    assert_clean(&calls([&[Anonymous], &[Anonymous]], Some(Id(2))));
    assert_clean(&calls([&[Anonymous], &[Id(2)]], Some(Id(2))));
    finding(&calls([&[Id(1)], &[Id(1)]], None).warnings, "open_barrier");
}

#[test]
fn a_hang_between_two_forms_names_them() {
    for odd in [0, 3, NODES - 1] {
        for (usual, other) in [
            (BarrierForm::Dissemination, BarrierForm::Centralized),
            (BarrierForm::Centralized, BarrierForm::Dissemination),
        ] {
            let program = Program(|world: Comm| async move {
                world.use_barrier_form(if world.rank() == odd { other } else { usual });
                world.barrier_notify(Anonymous).await;
                world.barrier_wait(Anonymous).await.unwrap();
            });
            let causes = simulate(&job(NODES), &program).unwrap().causes;
            assert!(finding(&causes, "algorithm_mismatch").ranks.contains(odd));
        }
    }
}
