//! Tests that every lesson is complete, and that each of its variants ends as the lesson says.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
    sync::{Arc, Mutex, OnceLock},
};

use collsim_models::{Outcome, Verdict, Verdict::*};
use collsim_sim_core::{Bytes, Time};
use rayon::prelude::*;

use super::*;
use crate::{Scenario, explore};

const FULL_SIZE: &str = "no-route-to-host";

/// Runs a variant with some of its settings changed, as options would.
fn run_with(lesson: &str, variant: &str, settings: &[(&str, &str)]) -> Outcome {
    let lesson = Lesson::find(lesson).unwrap();
    let files = lesson.unpack().unwrap();
    let mut scenario = files.scenario(lesson.variant(variant).unwrap()).unwrap();
    settings.iter().for_each(|(name, text)| scenario.set(name, text).unwrap());
    let outcome = scenario.prepare(&Arc::default()).and_then(|run| run.simulate());
    outcome.unwrap_or_else(|error| panic!("{} {variant}: {error}", lesson.name))
}

/// Each variant runs once, however many tests look at it.
fn run(lesson: &str, variant: &str) -> Outcome {
    static RUNS: Mutex<BTreeMap<String, Arc<OnceLock<Outcome>>>> = Mutex::new(BTreeMap::new());
    let outcome = RUNS.lock().unwrap().entry(format!("{lesson} {variant}")).or_default().clone();
    outcome.get_or_init(|| run_with(lesson, variant, &[])).clone()
}

fn time(outcome: &Outcome) -> Time {
    outcome.time.expect("the run has completed").max
}

/// How many times as long one variant takes as another.
fn ratio(lesson: &str, slow: &str, fast: &str) -> f64 {
    time(&run(lesson, slow)).as_secs_f64() / time(&run(lesson, fast)).as_secs_f64()
}

fn blocked(outcome: &Outcome) -> Vec<String> {
    let ranks = outcome.blocked.iter().flat_map(|group| group.ranks.iter().map(move |rank| (rank, group)));
    let mut rows: Vec<_> =
        ranks.map(|(rank, group)| format!("{rank} {} {}", group.call, group.waits_for)).collect();
    rows.sort();
    rows
}

/// Runs a variant, which must end as its lesson says, with none of its settings idle.
fn run_as_told(lesson: &str, variant: &str) -> Outcome {
    let (outcome, told) =
        (run(lesson, variant), Lesson::find(lesson).unwrap().variant(variant).unwrap().verdict);
    assert_eq!(outcome.verdict, told, "{lesson} {variant}: {:?}", outcome.causes);
    assert_eq!(outcome.causes.is_empty(), told == Completed, "{lesson} {variant}");
    let idle = outcome
        .warnings
        .iter()
        .find(|warning| matches!(warning.kind, "no_effect" | "unused_parameter" | "tuning"));
    assert_eq!(idle, None, "{lesson} {variant}");
    outcome
}

#[test]
fn every_variant_ends_as_its_lesson_says() {
    let names =
        |lesson: Lesson| lesson.variants.into_iter().map(move |variant| (lesson.name.clone(), variant.name));
    let has_own_test = |(lesson, variant): &(String, String)| {
        lesson == FULL_SIZE && ["reported", "silent"].contains(&&**variant)
    };
    let variants: Vec<_> =
        Lesson::all().into_iter().flat_map(names).filter(|names| !has_own_test(names)).collect();
    variants.into_par_iter().for_each(|(lesson, variant)| drop(run_as_told(&lesson, &variant)));
}

#[test]
fn every_lesson_is_complete_and_built_in() {
    let names_in = |folder: &Path| -> BTreeSet<_> {
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
    };
    let (root, lessons) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("lessons"), Lesson::all());
    assert_eq!(names_in(&root), lessons.iter().map(|lesson| lesson.name.to_owned()).collect());
    for lesson in lessons {
        let mut on_disk = names_in(&root.join(&lesson.name));
        if on_disk.remove("c") {
            on_disk
                .extend(names_in(&root.join(&lesson.name).join("c")).iter().map(|name| format!("c/{name}")));
        }
        assert_eq!(on_disk, lesson.files()[1..].iter().map(|file| file.0.to_owned()).collect());
        assert!(lesson.proven.is_some() && !lesson.story.is_empty() && !lesson.explanation.is_empty());
        let fixes = || lesson.variants.iter().filter(|variant| variant.role == Some(Role::Fix));
        assert!(fixes().count() == 1 && fixes().all(|fix| fix.verdict == Completed), "{}", lesson.name);
        assert!(!lesson.sources.is_empty() && lesson.readme().contains(&lesson.variants[0].file()));
    }
}

#[test]
fn a_result_does_not_depend_on_the_temporary_folder() {
    for name in ["unlike-nodes-barrier", "missing-cable", "lock-order"] {
        let lesson = Lesson::find(name).unwrap();
        let [first, second] = [lesson.unpack().unwrap(), lesson.unpack().unwrap()].map(|files| {
            let scenario = files.scenario(&lesson.variants[0]).unwrap();
            let mut outcome = scenario.prepare(&Arc::default()).unwrap().simulate().unwrap();
            (files.hide_folder(&scenario, &mut outcome).unwrap(), outcome)
        });
        assert_eq!(first, second);
        assert_eq!(first.0, Scenario::from_text(&lesson.files()[1].1, name).unwrap());
    }
}

/// The lesson in Lua is the oracle of its version in C.
#[test]
fn each_variant_in_c_ends_as_it_does_in_lua() {
    let lessons: Vec<_> = Lesson::all().into_iter().filter(|lesson| lesson.has_c_version).collect();
    assert_eq!(lessons.len(), 8);
    lessons.par_iter().for_each(|lesson| {
        let files = lesson.unpack().unwrap().in_c();
        for variant in &lesson.variants {
            let in_c = files.scenario(variant).unwrap().prepare(&Arc::default()).unwrap().simulate().unwrap();
            let summary = |outcome: &Outcome| {
                let kinds = outcome.causes.iter().chain(&outcome.warnings).map(|finding| finding.kind);
                (outcome.verdict, blocked(outcome), kinds.collect::<Vec<_>>())
            };
            let (in_lua, name) =
                (run(&lesson.name, &variant.name), format!("{} {}", lesson.name, variant.name));
            assert_eq!(summary(&in_c), summary(&in_lua), "{name}: {:?}", in_c.warnings);
            let ratio = in_c.end.as_secs_f64() / in_lua.end.as_secs_f64();
            assert!(in_c.verdict != Completed || (0.8..1.25).contains(&ratio), "{name}: {ratio}");
        }
    });
}

#[test]
fn a_misspelt_name_gets_a_suggestion() {
    assert!(Lesson::find("eager-limt").unwrap_err().to_string().contains("eager-limit"));
    assert!(
        Lesson::find("eager-limit").unwrap().variant("sendrcv").unwrap_err().to_string().contains("sendrecv")
    );
}

#[test]
fn the_named_barrier_fails_under_some_seeds_only() {
    let lesson = Lesson::find("barrier-id-mismatch").unwrap();
    let files = lesson.unpack().unwrap();
    let found =
        explore::over_seeds(&files.scenario(&lesson.variants[0]).unwrap(), 60, false, &Arc::default())
            .unwrap();
    // Of 480 messages each is damaged with a chance of 1 in 2,000, which spoils 21% of the runs.
    assert!((4..=24).contains(&found.failures), "{found:?}");
}

mod weak_memory {
    use super::*;

    const LESSON: &str = "weak-memory-mailbox";

    #[test]
    fn the_first_use_of_a_mailbox_fails_the_assertion() {
        assert!(run(LESSON, "arm").error.unwrap().text.contains("shorter than its header (length 0)"));
    }

    #[test]
    fn an_old_length_truncates() {
        let folder = tempfile::tempdir().unwrap();
        let program = folder.path().join("sizes.lua");
        fs::write(&program, "for step = 1, 20 do mpi.compute('20us') mpi.allreduce(8 << step % 2) end")
            .unwrap();
        let outcome = run_with(LESSON, "reused-mailbox", &[("workload", program.to_str().unwrap())]);
        assert_eq!(outcome.error.unwrap().class.0, "MPI_ERR_TRUNCATE");
    }

    #[test]
    fn an_old_sequence_number_only_delays() {
        let late = [("faults", "none"), ("faults", r#"WeakMemory(probability: 1.0, at: "100us")"#)];
        let (delayed, prompt) =
            (run_with(LESSON, "reused-mailbox", &late), run_with(LESSON, "reused-mailbox", &late[..1]));
        assert_eq!(delayed.verdict, Completed);
        assert!(time(&delayed) > time(&prompt));
    }

    #[test]
    fn one_core_and_libraries_with_a_true_release_pass() {
        assert_eq!(
            run_with(LESSON, "arm", &[("faults", "CoreCount(cores: 1, yields: true)")]).verdict,
            Completed
        );
        for library in ["mpich-4.0", "openmpi-4.1"] {
            assert_eq!(run_with(LESSON, "patched", &[("library", library)]).verdict, Completed);
        }
    }
}

mod gadget {
    use super::*;

    #[test]
    fn a_healthy_fabric_gives_the_same_data_by_any_algorithm() {
        for algorithm in ["native", "hypercube", "hypercube(segment: 1000B)", "hypercube(segment: 0)"] {
            for ranks in ["1", "2", "7", "16", "23"] {
                let settings = [("ranks", ranks), ("size", "4000B"), ("algorithm", algorithm)];
                let outcome = run_with("allgatherv-in-place", "fixed", &settings);
                assert_eq!(
                    (outcome.verdict, outcome.warnings),
                    (Completed, vec![]),
                    "{algorithm} on {ranks}"
                );
            }
        }
    }

    #[test]
    fn the_old_code_fails_at_its_first_exchange_and_only_there() {
        let old = |settings| run_with("allgatherv-in-place", "old", settings);
        let outcome = old(&[("ranks", "2")]);
        assert_eq!((outcome.error.unwrap().class.0, outcome.messages), ("MPI_ERR_BUFFER", 0));
        // With the table read from a file there is no Allgatherv, only a broadcast.
        let from_file = [("workload", "bcast"), ("algorithm", "native"), ("in_place", "false")];
        assert_eq!(old(&from_file).verdict, Completed);
    }

    /// The two runs of millions of messages.
    #[test]
    fn the_numbers_of_the_report_come_out_of_the_run_at_full_size() {
        let (reported, silent) =
            rayon::join(|| run_as_told(FULL_SIZE, "reported"), || run_as_told(FULL_SIZE, "silent"));
        let error = reported.error.unwrap();
        assert_eq!(error.rank.0, 226);
        assert!(error.text.contains("8 B with tag 1303 to peer 1493 (world rank 1520)"), "{}", error.text);
        assert_eq!(
            (silent.causes[0].kind, silent.causes[0].ranks.to_string()),
            ("lost_message", "226,1520".into())
        );
        assert!(silent.blocked.iter().map(|group| group.ranks.len()).sum::<u64>() > 100);
    }

    #[test]
    fn a_ring_never_uses_the_route_that_the_hypercube_misses() {
        let small = [("workload", "allgatherv"), ("ranks", "112"), ("size", "8"), ("faults", "none")];
        let with = |algorithm| {
            let more = [("faults", "DropRoute(from: 3, to: 70, mode: Reported)"), ("algorithm", algorithm)];
            run_with(FULL_SIZE, "reported", &[&small[..], &more].concat()).verdict
        };
        assert_eq!((with("hypercube"), with("ring")), (Abort, Completed));
    }

    #[test]
    fn capped_connections_stop_only_the_large_exchange() {
        let capped = [("faults", "none"), ("faults", "CapQueuePairs(most: 300, when_full: Wait)")];
        assert_eq!(run_with("native-allgatherv-hang", "capped-requests", &capped).verdict, Hang);
        assert_eq!(run_with("native-allgatherv-hang", "capped-requests-small", &capped).verdict, Completed);
    }

    #[test]
    fn the_hypercube_has_a_price() {
        assert!(ratio("native-allgatherv-hang", "hypercube", "sound-library") > 1.3);
    }
}

mod unlike_nodes {
    use super::*;

    const LESSON: &str = "unlike-nodes-barrier";

    fn split(laptop: u32, workstation: u32, settings: &[(&str, &str)]) -> Verdict {
        let hosts = tempfile::NamedTempFile::new().unwrap();
        fs::write(&hosts, format!("laptop slots={laptop}\nworkstation slots={workstation}\n")).unwrap();
        let ranks = (laptop + workstation).to_string();
        let machine = [("hostfile", hosts.path().to_str().unwrap()), ("ranks", &ranks)];
        run_with(LESSON, "1+6", &[&machine, settings].concat()).verdict
    }

    #[test]
    fn one_and_six_leave_a_cycle_of_three_and_a_victim() {
        let outcome = run(LESSON, "1+6");
        assert_eq!(
            blocked(&outcome),
            ["0 MPI_Barrier 6", "2 MPI_Barrier 0", "4 MPI_Barrier 0", "6 MPI_Barrier 2"]
        );
        assert!(outcome.causes[1].text.starts_with("a cycle of 3 waits, 0 -> 6 -> 2 -> 0"));
    }

    #[test]
    fn the_messages_of_three_ranks_to_the_laptop_stay_unmatched() {
        let lesson = Lesson::find(LESSON).unwrap();
        let files = lesson.unpack().unwrap();
        let mut run = files.scenario(&lesson.variants[0]).unwrap().prepare(&Arc::default()).unwrap();
        run.job.detail.timeline = true;
        let messages = run.simulate().unwrap().timeline.unwrap().messages;
        let unmatched = messages.iter().filter(|message| message.received.is_none());
        let pairs: BTreeSet<_> = unmatched.map(|message| (message.from.0, message.to.0)).collect();
        assert_eq!(pairs, [(1, 0), (2, 0), (4, 0)].into());
    }

    #[test]
    fn the_table_of_the_workstation_on_both_nodes_passes_too() {
        assert_eq!(
            split(1, 6, &[("faults", "none"), ("algorithm", "openmpi:recursive_doubling")]),
            Completed
        );
    }

    #[test]
    fn the_model_predicts_further_hangs() {
        for (laptop, workstation) in (3..=7).map(|ranks| (1, ranks)).chain((1..=6).map(|ranks| (2, ranks))) {
            assert_eq!(split(laptop, workstation, &[]), Hang, "{laptop}+{workstation}");
        }
    }

    #[test]
    fn both_the_shared_tag_and_the_size_rule_are_needed() {
        assert_eq!(split(1, 1, &[("faults", r#"WrongTag(ranks: "1", tag: 1)"#)]), Hang);
        let at_every_size = r#"UseAlgorithm(ranks: "2-13", algorithm: "recursive_doubling")"#;
        assert_eq!(split(2, 12, &[("faults", "none"), ("faults", at_every_size)]), Hang);
    }
}

/// The calls in which Open MPI 4.1.4 and MPICH 4.0.2 were seen to block.
#[test]
fn the_short_lessons_block_where_the_libraries_do() {
    let calls = |lesson, variant| -> Vec<_> {
        blocked(&run(lesson, variant)).iter().map(|row| row.split(' ').nth(1).unwrap().to_owned()).collect()
    };
    assert_eq!(calls("eager-limit", "above-the-limit"), ["MPI_Send"; 2]);
    assert_eq!(calls("skipped-collective", "rank-0-only"), ["MPI_Allreduce"]);
    assert_eq!(calls("skipped-collective", "root-skips-bcast"), ["MPI_Barrier", "MPI_Bcast", "MPI_Bcast"]);
    assert_eq!(calls("communicator-cycle", "right-then-left"), ["MPI_Allreduce"; 3]);
    assert_eq!(calls("start-before-post", "start-first"), ["MPI_Win_start"; 2]);
    assert_eq!(
        calls("start-before-post", "group-too-large"),
        ["MPI_Win_wait", "MPI_Win_free", "MPI_Win_free"]
    );
    assert_eq!(calls("lock-order", "own-first"), ["MPI_Win_lock"; 2]);
}

#[test]
fn one_sided_hangs_name_the_epoch_or_the_lock() {
    for (lesson, variant, kind, words) in [
        ("start-before-post", "start-first", "epoch_order", "waits for a post"),
        ("start-before-post", "group-too-large", "epoch_group", "rank 2"),
        ("lock-order", "own-first", "held_lock", "exclusive lock"),
    ] {
        let cause = run(lesson, variant).causes.remove(0);
        assert!(cause.kind == kind && cause.text.contains(words) && cause.fix.is_some(), "{cause:?}");
    }
}

#[test]
fn the_gather_overflows_where_it_was_reported_to() {
    let error = run("gather-overflow", "2048-ranks").error.unwrap();
    assert!(error.rank.0 == 1024 && error.text.contains("-2147483648"), "{error:?}");
}

#[test]
fn the_lessons_on_speed_and_memory_show_what_they_tell() {
    for (lesson, slow, fast, expected) in [
        ("no-progress", "target-computes", "target-polls", 1.9..2.1),
        ("no-progress", "target-computes", "rdma", 1.9..2.1),
        ("no-progress", "iallreduce", "iallreduce-tested", 1.9..2.1),
        ("skewed-allgatherv", "plain-ring", "pieces", 10.0..64.0),
        ("oversubscription", "busy-polling", "yielding", 100.0..1000.0),
        ("slow-link", "half-rate", "repaired", 1.5..2.1),
        ("tcp-incast", "all-at-once", "invited", 20.0..1000.0),
        ("colliding-routes", "collision", "other-hosts", 1.9..2.1),
        ("colliding-routes", "collision", "adaptive", 1.9..2.1),
        ("missing-cable", "as-found", "repaired", 1.25..2.0),
        ("missing-cable", "ring", "repaired", 0.95..1.05),
    ] {
        let ratio = ratio(lesson, slow, fast);
        assert!(expected.contains(&ratio), "{lesson}: {slow} takes {ratio} times as long as {fast}");
    }
    let peak = |variant| run("unexpected-flood", variant).memory.peak_rank;
    assert!(peak("runs-ahead") > Bytes::mib(50) && peak("barriers") < Bytes::mib(4));
}
