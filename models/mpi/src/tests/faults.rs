//! Tests that each fault leads to the verdict that its real counterpart would.

use std::path::Path;

use collsim_faults::{Fault, Noise};
use collsim_payloads::Layout;
use collsim_sim_core::{Bytes, Time};
use collsim_spec::{Collective, Rank};

use super::{bytes, collective, ideal_job, job, longest, program, with_faults};
use crate::{Benchmark, Job, Outcome, Problem, Verdict, simulate};

pub(super) fn barrier(job: Job, faults: &[&str]) -> Outcome {
    collective(with_faults(job, faults), Collective::Barrier, "dissemination", 0)
}

#[test]
fn the_example_of_every_kind_reads_and_prints_back() {
    for kind in Fault::KINDS {
        let fault: Fault = kind.example.parse().unwrap();
        assert_eq!(fault.to_string().parse(), Ok(fault));
    }
    for kind in Noise::KINDS {
        let noise: Noise = kind.example.parse().unwrap();
        assert_eq!(noise.to_string().parse(), Ok(noise));
    }
}

#[test]
fn message_faults_give_the_verdict_that_follows_from_them() {
    let ring = |fault: &str| collective(with_faults(job(4), &[fault]), Collective::Allgather, "ring", 8);
    assert_eq!(ring("LoseMessage(from: 1, number: 3)").blocked[0].ranks.to_string(), "2");
    assert_eq!(ring("CorruptMessage(from: 1, number: 1)").causes[0].ranks.to_string(), "0,2-3");
    assert_eq!(ring("DuplicateMessage(from: 1, number: 1)").verdict, Verdict::WrongData);
    assert!(longest(&ring("DelayMessage(by: \"1ms\", from: 1, number: 1)")) > Time::from_ms(1));
}

#[test]
fn mismatched_arguments_end_as_they_do_in_mpi() {
    for (fault, verdict) in [
        ("SkipCall(ranks: \"0\")", Verdict::Hang),
        ("WrongTag(ranks: \"0\", tag: 5)", Verdict::Hang),
        ("WrongCommunicator(ranks: \"2\")", Verdict::Hang),
        ("WrongRoot(ranks: \"3\", root: 1)", Verdict::Hang),
        ("WrongCount(ranks: \"3\", size: 4)", Verdict::Abort),
        ("WrongCount(ranks: \"3\", size: 16)", Verdict::WrongData),
        ("CrashRank(ranks: \"0\")", Verdict::Hang),
        ("CrashNode(nodes: \"3\")", Verdict::Abort),
    ] {
        assert_eq!(
            collective(with_faults(job(4), &[fault]), Collective::Bcast, "linear", 8).verdict,
            verdict,
            "{fault}"
        );
    }
}

#[test]
fn a_fault_is_refused_if_it_names_nothing_and_reported_if_it_never_fires() {
    for (fault, word) in [
        ("DropRoute(from: 1, to: 99)", "no rank 99"),
        ("LinkDown(from: \"hots1\")", "host0 to host3"),
        ("SlowCores(ranks: 0, factor: -1.0)", "factor"),
    ] {
        let refusal =
            simulate(&with_faults(job(4), &[fault]), &Benchmark::even(Collective::Barrier, 4, Bytes::ZERO))
                .unwrap_err();
        assert!(refusal.to_string().contains(word), "{refusal}");
    }
    assert_eq!(barrier(job(8), &["DropRoute(from: 0, to: 3)"]).warnings[0].kind, "fault_never_fired");
}

#[test]
fn cores_that_are_slow_shared_or_interrupted_stretch_work_by_their_closed_forms() {
    let work =
        |job: &Job| longest(&program(job, |comm| async move { comm.compute(Time::from_ms(30)).await }));
    let shared = || Job { ranks_per_node: Some(2), ..job(2) };
    assert_eq!(work(&with_faults(job(2), &["SlowCores(ranks: 1, factor: 4.0)"])), Time::from_ms(120));
    // Of 8 ms at a quarter of the speed, 6 ms are lost.
    for window in [r#"until: "8ms""#, r#"at: "10ms", until: "18ms""#] {
        let fault = format!("SlowCores(ranks: 1, factor: 4.0, {window})");
        assert_eq!(work(&with_faults(job(2), &[&fault])), Time::from_ms(36));
    }
    assert_eq!(work(&with_faults(shared(), &["CoreCount(cores: 1)"])), Time::from_ms(60));
    let noisy =
        |noise: &str| work(&Job { noise: vec![noise.parse().unwrap()], ..job(1) }).as_secs_f64() * 1e3;
    assert_eq!(noisy("Periodic(every: \"1ms\", length: \"250us\")"), 40.0);
    assert!((noisy("Exponential(every: \"10us\", mean: \"1us\")") - 30.0 / 0.9).abs() < 0.3);
    let (spinning, yielding) = (
        barrier(shared(), &["CoreCount(cores: 1)"]),
        barrier(shared(), &["CoreCount(cores: 1, yields: true)"]),
    );
    assert!(longest(&spinning) > longest(&yielding) * 100);
}

#[test]
fn a_late_rank_makes_the_others_wait_and_not_itself() {
    let late = Job {
        noise: vec!["LateArrival(by: \"1ms\", pattern: Fixed, ranks: 1)".parse().unwrap()],
        ..ideal_job(2)
    };
    let time = barrier(late, &[]).time.unwrap();
    assert_eq!((time.min, time.max), (Time::from_ns(200), Time::from_ns(1_001_300)));
}

#[test]
fn caps_strike_only_above_their_limit() {
    let linear = |ranks, fault| {
        collective(with_faults(job(ranks), &[fault]), Collective::Alltoall, "openmpi:linear", 8).verdict
    };
    assert_eq!(
        [8, 9].map(|ranks| linear(ranks, "CapRequests(most: 7)")),
        [Verdict::Completed, Verdict::Abort]
    );
    assert_eq!(
        [8, 9].map(|ranks| linear(ranks, "CapQueuePairs(most: 7, when_full: Wait)")),
        [Verdict::Completed, Verdict::Hang]
    );
    let contexts = |ranks| {
        barrier(Job { ranks_per_node: Some(ranks), ..job(ranks) }, &["CapContexts(most: 48, per_rank: 2)"])
            .error
    };
    assert_eq!(
        (contexts(24), contexts(25).map(|error| (error.rank, error.call))),
        (None, Some((Rank(24), "MPI_Init")))
    );
    let mut two_nics = Job { ranks_per_node: Some(48), ..job(48) };
    two_nics.fabric.link.rails = 2;
    assert_eq!(barrier(two_nics, &["CapContexts(most: 48, per_rank: 2)"]).error, None);
}

#[test]
fn start_up_and_finalize_defects_act_outside_the_program() {
    let setup =
        barrier(Job { ranks_per_node: Some(4), ..job(4) }, &["SlowSharedMemorySetup(per_peer: \"1s\")"]);
    assert_eq!(longest(&setup).as_secs_f64().floor(), 3.0);
    let outcome = program(&with_faults(job(2), &["BusyDomainFinalize()"]), |comm| async move {
        let _never_waited_for = (comm.rank() == 1).then(|| comm.irecv(bytes(8), 0));
    });
    assert_eq!(outcome.error.map(|error| (error.rank, error.call)), Some((Rank(1), "MPI_Finalize")));
}

#[test]
fn a_fault_that_names_no_call_of_the_run_offers_those_that_it_met() {
    let advice = |fault| {
        let outcome = collective(with_faults(job(4), &[fault]), Collective::Bcast, "linear", 8);
        outcome.warnings[0].fix.clone().unwrap()
    };
    assert!(advice("SkipCall(ranks: 1, call: \"MPI_Bcats\")").ends_with("did you mean `MPI_Bcast`?"));
    assert!(advice("WrongRoot(ranks: 1, root: 1, call: \"scatter\")").ends_with("only MPI_Bcast"));
    assert!(advice("SkipCall(ranks: 1, call: \"mpi.bcast\", number: 2)").starts_with("check that"));
}

/// The sizes that are sent in four broadcasts of 1 to 4 B.
fn broadcasts_sent(faults: &[&str]) -> Vec<u64> {
    let mut job = with_faults(job(2), faults);
    job.detail.timeline = true;
    let outcome = program(&job, |comm| async move {
        for size in 1..=4 {
            comm.collective(Problem::new(Collective::Bcast, Layout::even(2, Bytes(size)))).await;
        }
    });
    outcome.timeline.unwrap().messages.iter().map(|message| message.bytes.0).collect()
}

#[test]
fn one_fault_does_not_shift_the_count_of_another() {
    let skips = ["SkipCall(ranks: \"0-1\", number: 1)", "SkipCall(ranks: \"0-1\", number: 3)"];
    assert_eq!(broadcasts_sent(&skips), [2, 4]);
    let sizes = [
        "WrongCount(ranks: \"0-1\", size: 10, number: 1)",
        "WrongCount(ranks: \"0-1\", size: 30, number: 3)",
    ];
    assert_eq!(broadcasts_sent(&sizes), [10, 2, 30, 4]);
    let caps = with_faults(job(8), &["CapQueuePairs(most: 7)", "CapQueuePairs(most: 100)"]);
    assert_eq!(collective(caps, Collective::Alltoall, "linear", 8).verdict, Verdict::Completed);
}

#[test]
fn a_long_time_slice_is_kept() {
    let shared = Job { ranks_per_node: Some(2), ..job(2) };
    let job = with_faults(shared, &["CoreCount(cores: 1, time_slice: \"5s\")"]);
    let outcome = program(&job, |comm| async move { comm.compute(Time::from_ms(1)).await });
    assert_eq!(longest(&outcome), Time::from_ms(5001));
}

#[test]
fn only_a_core_count_that_is_drawn_keeps_stores_in_order() {
    let verdict = |cores| {
        let job =
            with_faults(Job { ranks_per_node: Some(2), ..job(2) }, &["WeakMemory(probability: 1.0)", cores]);
        collective(job, Collective::Bcast, "linear", 8).verdict
    };
    assert_eq!(verdict("CoreCount(cores: 1)"), Verdict::Completed);
    assert_eq!(verdict("CoreCount(cores: 1, probability: 0.0)"), Verdict::Abort);
}

#[test]
fn an_algorithm_in_lua_is_a_file_of_its_fault() {
    let file = |algorithm| {
        let mut fault: Fault = format!("UseAlgorithm(ranks: 0, algorithm: \"{algorithm}\")").parse().unwrap();
        fault.rebase(Path::new("study"));
        fault.file().map(Path::to_owned)
    };
    assert_eq!((file("mine.lua"), file("ring")), (Some(Path::new("study").join("mine.lua")), None));
}

#[test]
fn a_call_of_several_messages_counts_once() {
    let swaps = program(
        &with_faults(job(2), &["SkipCall(ranks: \"0-1\", call: \"sendrecv\", number: 2)"]),
        |comm| async move {
            for size in [1, 2, 4] {
                comm.enter("MPI_Sendrecv");
                comm.sendrecv(bytes(size), comm.ahead(1), bytes(size), comm.ahead(1)).await;
            }
        },
    );
    assert_eq!((swaps.verdict, swaps.bytes, swaps.warnings), (Verdict::Completed, Bytes(10), vec![]));
    let job = with_faults(job(4), &["WrongTag(ranks: 0, tag: 5, number: 1)"]);
    let blocked = collective(job, Collective::Bcast, "linear", 8).blocked;
    assert_eq!(blocked.iter().map(|group| group.ranks.len()).sum::<u64>(), 3);
}

#[test]
fn a_wildcard_that_waits_for_a_crashed_rank_is_no_cycle() {
    let outcome =
        collective(with_faults(job(4), &["CrashRank(ranks: 1)"]), Collective::Barrier, "openmpi:linear", 0);
    assert_eq!(outcome.causes.iter().map(|cause| cause.kind).collect::<Vec<_>>(), ["crash"]);
}

#[test]
fn work_among_noise_and_turns_takes_as_long_however_it_is_cut() {
    let mut job = with_faults(Job { ranks_per_node: Some(4), ..job(4) }, &["CoreCount(cores: 1)"]);
    job.noise = vec![r#"Periodic(every: "10ms", length: "2.5ms")"#.parse().unwrap()];
    let [whole, cut] = [1, 10_000].map(|calls| {
        longest(&program(&job, move |comm| async move {
            for _ in 0..calls {
                comm.compute(Time::from_ms(1000) / calls).await;
            }
        }))
    });
    assert!(whole == cut && (whole.as_secs_f64() * 0.75 / 4.0 - 1.0).abs() < 0.05, "{whole} {cut}");
}

#[test]
fn a_timeline_shows_nothing_of_a_rank_after_its_crash() {
    let mut job = with_faults(job(8), &[r#"CrashRank(ranks: 3, at: "100us", mode: Silent)"#]);
    job.detail.timeline = true;
    let timeline = collective(job, Collective::Allreduce, "rabenseifner", 1 << 20).timeline.unwrap();
    let worked = timeline.work.iter().filter(|work| work.rank == Rank(3)).map(|work| work.end).max();
    assert_eq!([worked, Some(timeline.last_active[3])], [Some(Time::from_us(100)); 2]);
    assert!(timeline.messages.iter().all(|message| message.from != Rank(3)));
}
