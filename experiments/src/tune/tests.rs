//! Tests that a tuning file makes a library faster, and leaves the other calls alone.

use collsim_models::{
    Collective, Layout, Library, Problem,
    selection::{CallKind, Selection, TuningFormat},
};
use collsim_sim_core::{Bytes, Time};

use super::{
    cover::{Region, Sample},
    *,
};
use crate::{
    Run, Scenario,
    compare::{Case, slowdown, time_of},
};

pub(super) fn case(settings: &str) -> Case {
    let scenario = Scenario::from_text(&format!("(fabric: \"tcp\", {settings})"), "case").unwrap();
    Case::new(&scenario, &Default::default()).unwrap()
}

fn grid(library: Library, collectives: &[Collective], ranks: &[u32], sizes: &[u64]) -> Vec<Case> {
    let mut cases = Vec::new();
    for (&collective, &ranks) in collectives.iter().flat_map(|c| ranks.iter().map(move |r| (c, r))) {
        let settings = format!(r#"workload: "{collective}", library: "{library}", ranks: {ranks}"#);
        cases.extend(sizes.iter().map(|size| case(&format!("{settings}, size: {size}"))));
    }
    cases
}

pub(super) fn read_back(tuning: &Tuning) -> Selection {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("tuning");
    std::fs::write(&file, &tuning.text).unwrap();
    if let Some((text, split)) = tuning.split_text.as_ref().zip(TuningFormat::of(tuning.library).split()) {
        std::fs::write(collsim_models::selection::with_ending(&file, split.ending()), text).unwrap();
    }
    Selection::with_tuning(tuning.library, &file).unwrap()
}

fn time(run: &Run) -> Option<Time> {
    time_of(&run.simulate().ok()?)
}

#[test]
fn the_file_is_as_fast_as_the_best_forced_algorithm_where_that_leads_by_enough() {
    for &library in Library::ALL {
        let cases =
            grid(library, &[Collective::Allgatherv, Collective::Allreduce], &[7, 8], &[8, 1 << 14, 1 << 18]);
        let tuning = tune(&cases, &[], CallKind::ALL, &|_| {}).unwrap();
        assert!(tuning.speedup > 1.02, "{library}");
        assert_eq!(read_back(&tuning).warnings(), [""; 0]);
        for (case, gain) in cases.iter().zip(tuning.collectives.iter().flat_map(|gains| &gains.points)) {
            let mut run = case.native.clone();
            run.job.selection = Some(read_back(&tuning));
            let tuned = time(&run).unwrap();
            assert_eq!((gain.before.time(), gain.after.time()), (time(&case.native), Some(tuned)));
            assert!(gain.speedup == 1.0 || gain.held > Some(0.7), "{case}");
            for tunable in TuningFormat::of(library).algorithms(case.collective()) {
                let forced = time(&case.with(&tunable.choice.algorithm.parse().unwrap()).unwrap());
                let most = if gain.speedup > 1.0 { 1.03 } else { 1.03 * tuning.least_lead };
                assert!(forced.is_none_or(|forced| slowdown(tuned, forced) < most), "{case}: {tunable:?}");
            }
        }
    }
}

#[test]
fn calls_beyond_the_grid_keep_the_library_s_choice() {
    for &library in Library::ALL {
        let cases = grid(library, &[Collective::Allreduce], &[6, 8], &[1024, 4096]);
        let tuned = read_back(&tune(&cases, &[], CallKind::ALL, &|_| {}).unwrap());
        let reduce = [(Collective::Reduce, 8, 1024)];
        let beyond = [(5, 1024), (9, 1024), (8, 512), (8, 8192)].map(|(r, s)| (Collective::Allreduce, r, s));
        for (collective, ranks, size) in reduce.into_iter().chain(beyond) {
            let call = Problem::new(collective, Layout::even(ranks, Bytes(size)));
            assert_eq!(tuned.choose(&call), Selection::of(library).choose(&call));
        }
    }
}

#[test]
fn a_large_bcast_gets_segments() {
    let cases = grid(Library::OpenMpi41, &[Collective::Bcast], &[8], &[4 << 20]);
    let tuning = tune(&cases, &["pipeline".parse().unwrap()], CallKind::ALL, &|_| {}).unwrap();
    let gain = &tuning.collectives[0].points[0];
    assert_eq!(gain.after.ran.name, "openmpi:pipeline");
    assert!(gain.after.ran.parameters.segment > Some(Bytes::ZERO) && gain.speedup > 2.0, "{gain:?}");
}

#[test]
fn tuning_bcast_does_not_slow_the_allgatherv_that_ends_in_it() {
    let sizes = [2048, 4096, 8192, 16_384];
    let on_opa = |collective, size| {
        let text = format!(r#"(workload: "{collective}", fabric: "opa", ranks: 12, size: {size})"#);
        Case::new(&Scenario::from_text(&text, "case").unwrap(), &Default::default()).unwrap()
    };
    let tuned =
        read_back(&tune(&sizes.map(|size| on_opa("bcast", size)), &[], CallKind::ALL, &|_| {}).unwrap());
    for size in [170, 340, 680, 1000] {
        let mut run = on_opa("allgatherv", size).native;
        let before = time(&run).unwrap();
        run.job.selection = Some(tuned.clone());
        assert!(slowdown(time(&run).unwrap(), before) < 1.05, "{size}");
    }
}

#[test]
fn mpich_on_shared_nodes_is_tuned_in_its_step_between_them() {
    let cases =
        [case(r#"workload: "allreduce", library: "mpich-4.0", ranks: 32, ranks_per_node: 4, size: 256"#)];
    let tuning = tune(&cases, &[], CallKind::ALL, &|_| {}).unwrap();
    assert!(tuning.speedup > 1.2, "{}", tuning.speedup);
    let mut step = Problem::new(Collective::Allreduce, Layout::even(8, Bytes(256)));
    assert_eq!(read_back(&tuning).choose(&step).algorithm, "mpich:recursive_doubling");
    step.nodes = 1;
    assert_eq!(read_back(&tuning).choose(&step).algorithm, "mpich:reduce_scatter_allgather");
}

#[test]
fn mpich_4_0_gets_a_second_file_that_turns_its_split_off() {
    let cases =
        [case(r#"workload: "allreduce", library: "mpich-4.0", ranks: 6, ranks_per_node: 2, size: 65536"#)];
    let tuning = tune(&cases, &[], &[], &|_| {}).unwrap();
    let mut run = cases[0].native.clone();
    run.job.selection = Some(read_back(&tuning));
    assert_eq!(time(&run), time(&cases[0].with(&"mpich:recursive_doubling".parse().unwrap()).unwrap()));
    // MPICH 4.0.2 aborts on these.
    let text = tuning.split_text.unwrap();
    assert!(
        !text.contains("Allgather_intra_composition_beta")
            && !text.contains("Alltoall_intra_composition_beta")
    );
}

#[test]
fn mpich_on_one_node_is_tuned_in_the_step_before_it_hands_the_result_to_the_root() {
    let settings =
        r#"workload: "reduce", library: "mpich-4.0", ranks: 6, ranks_per_node: 6, root: 3, size: 2056"#;
    let cases = [case(settings)];
    let tuning = tune(&cases, &[], &[], &|_| {}).unwrap();
    let (gain, mut run) = (&tuning.collectives[0].points[0], cases[0].native.clone());
    run.job.selection = Some(read_back(&tuning));
    assert_eq!((gain.after.ran.name.as_str(), gain.after.time()), ("mpich:composition_alpha", time(&run)));
    assert!(gain.speedup > 1.25 && tuning.split_text.is_none(), "{gain:?}");
}

#[test]
fn what_a_file_cannot_say_is_refused() {
    for (collective, algorithm, cause) in [
        (Collective::Gatherv, "native", "nothing to tune"),
        (Collective::Allgatherv, "hypercube", "unknown algorithm"),
        (Collective::Bcast, "knomial(radix: 8)", "cannot set `radix`"),
    ] {
        let cases = grid(Library::OpenMpi41, &[collective], &[4], &[8]);
        let error =
            tune(&cases, &[algorithm.parse().unwrap()], CallKind::ALL, &|_| {}).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn by_default_no_kind_of_legal_call_fails_under_the_file() {
    use Collective::*;
    let tuned = [Allgather, Allreduce, Bcast, Gather, Reduce, ReduceScatter, Scatter];
    let sizes = [8, 4096, 1 << 18];
    let calls = [
        r#""allreduce", commutative: false"#,
        r#""reduce", commutative: false"#,
        r#""reduce_scatter", commutative: false"#,
        r#""gather", in_place: true"#,
        r#""allgather", in_place: true"#,
        r#""scatter", root_only: true"#,
        r#""bcast", mixed_datatypes: true"#,
        r#""gather", mixed_datatypes: true"#,
        r#""allgather", mixed_datatypes: true"#,
    ];
    let cases = grid(Library::OpenMpi41, &tuned, &[6], &sizes);
    let failures = |absent: &[CallKind]| {
        let tuning = tune(&cases, &[], absent, &|_| {}).unwrap();
        assert!(tuning.speedup > 1.02);
        assert_eq!(tuning.text.matches("--assume-no").count(), absent.len());
        let all = calls
            .iter()
            .flat_map(|call| sizes.map(|size| format!("workload: {call}, ranks: 6, size: {size}")));
        let fails = |case: &Case| {
            let mut run = case.native.clone();
            run.job.selection = Some(read_back(&tuning));
            time(&run).is_none()
        };
        all.map(|settings| case(&settings)).filter(fails).collect::<Vec<_>>()
    };
    assert_eq!(failures(&[]).iter().map(Case::to_string).collect::<Vec<_>>(), [""; 0]);
    for &kind in CallKind::ALL {
        let failed = failures(&[kind]);
        assert!(!failed.is_empty() && failed.iter().all(|case| kind.includes(case.problem())), "{kind}");
    }
}

#[test]
fn a_call_that_is_tuned_cannot_be_assumed_absent() {
    let cases = [case(r#"workload: "reduce", ranks: 4, size: 8, commutative: false"#)];
    let error = tune(&cases, &[], &[CallKind::Noncommutative], &|_| {}).unwrap_err();
    assert!(error.to_string().contains("does not commute"), "{error}");
}

#[test]
fn one_rule_for_all_sizes_does_not_slow_those_beyond_the_grid() {
    for (collective, size) in [Collective::Allgather, Collective::Gather, Collective::Scatter]
        .into_iter()
        .flat_map(|collective| [(collective, 8), (collective, 1 << 18)])
    {
        let at = |size| grid(Library::OpenMpi41, &[collective], &[12], &[size]);
        let tuned = read_back(&tune(&at(size), &[], &[], &|_| {}).unwrap());
        for far in [8, 1 << 20] {
            let mut run = at(far).remove(0).native;
            let before = time(&run).unwrap();
            run.job.selection = Some(tuned.clone());
            assert!(slowdown(time(&run).unwrap(), before) <= 1.02, "{collective} of {size} at {far}");
        }
    }
}

#[test]
fn the_gain_on_random_counts_is_that_over_five_seeds() {
    let settings = r#"workload: "allgatherv", ranks: 12, size: 512, counts: "LogNormal(sigma: 2.0)""#;
    let tuning = tune(&[case(settings)], &[], &[], &|_| {}).unwrap();
    let speedup = |seed| {
        let mut run = case(&format!("{settings}, seed: {seed}")).native;
        let before = time(&run).unwrap();
        run.job.selection = Some(read_back(&tuning));
        slowdown(before, time(&run).unwrap())
    };
    let expected: Vec<_> = (0..5).map(speedup).collect();
    assert_eq!(tuning.collectives[0].points[0].draws, expected);
    assert!(expected.iter().all(|&speedup| speedup >= 1.0), "{expected:?}");
}

#[test]
fn the_command_line_places_the_ranks_as_they_were_simulated() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let path = file.path().to_str().unwrap();
    let (uneven, mpich) = ("a slots=4\nb slots=2\n", r#"library: "mpich-4.0""#);
    let newer = r#"library: "openmpi-5.0", ranks_per_node: 3, map_by: "numa""#;
    for (hosts, settings, expected) in [
        ("", "", "--map-by ppr:1:node"),
        ("", "ranks_per_node: 3", "--map-by ppr:3:node CORES"),
        ("", r#"ranks_per_node: 3, placement: "cyclic""#, "--map-by node --bind-to numa"),
        ("", r#"ranks_per_node: 3, map_by: "numa""#, "--map-by ppr:3:node --bind-to numa"),
        ("", newer, "--map-by numa --bind-to numa"),
        ("", &format!(r#"{newer}, placement: "cyclic""#), "--map-by numa --rank-by node --bind-to numa"),
        ("a\nb\n", &format!(r#"{newer}, hostfile: "FILE""#), "--host a:3,b:3 --map-by numa --bind-to numa"),
        ("", r#"ranks_per_node: 3, placement: "n[1-2]""#, "--host n1:3,n2:3 --map-by ppr:3:node CORES"),
        (uneven, r#"hostfile: "FILE""#, "--hostfile FILE --map-by slot CORES"),
        (uneven, r#"topology: "FILE""#, "--hostfile FILE --map-by slot CORES"),
        (uneven, r#"hostfile: "FILE", ranks_per_node: 3"#, "--host a:3,b:3 --map-by ppr:3:node CORES"),
        (uneven, &format!(r#"hostfile: "FILE", {mpich}"#), "-hosts a:4,b:2 -bind-to core"),
        ("a:4\nb:2\n", &format!(r#"hostfile: "FILE", {mpich}"#), "-f FILE -bind-to core"),
        ("a\nb\n", r#"hostfile: "FILE", ranks_per_node: 3"#, "--hostfile FILE --map-by ppr:3:node CORES"),
    ] {
        let expected = expected.replace("CORES", "--bind-to core:overload-allowed");
        std::fs::write(path, hosts).unwrap();
        let case = case(&format!(r#"workload: "barrier", ranks: 6, {}"#, settings.replace("FILE", path)));
        let tuning = tune(&[case], &[], &[], &|_| {}).unwrap();
        assert_eq!(tuning.launch_arguments.join(" "), format!("-n 6 {}", expected.replace("FILE", path)));
        assert!(tuning.assumptions.iter().all(|text| tuning.text.contains(text)));
        assert_eq!(tuning.assumptions.len() == 1, !settings.contains("FILE") && !settings.contains("n[1-2]"));
    }
}

fn sample(collective: Collective, ranks: u32, size: u64, ratios: [f64; 3]) -> Sample {
    let lookup = TuningFormat::of(Library::OpenMpi41)
        .lookup(&Problem::new(collective, Layout::even(ranks, Bytes(size))));
    Sample { lookup, ratios: ratios.map(Some).to_vec() }
}

#[test]
fn between_points_an_algorithm_must_do_well_at_both() {
    let at = |ranks, size, ratios| sample(Collective::Bcast, ranks, size, ratios);
    let samples =
        [at(4, 1000, [0.5, 1.5, 0.9]), at(4, 100_000, [1.1, 0.5, 0.9]), at(8, 1000, [1.2, 0.99, 0.99])];
    let expected = [
        (4..=4, 708..=1414, 0),
        (4..=4, 1415..=70_710, 2),
        (4..=4, 70_711..=141_421, 1),
        (5..=7, 708..=1414, 2),
    ];
    assert_eq!(
        cover::cover(&samples, 1.02),
        expected.map(|(ranks, sizes, candidate)| Region { ranks, sizes, candidate })
    );
}

#[test]
fn a_rule_that_is_blind_to_size_must_lose_at_none() {
    let samples = [(8, [0.1, 0.9, 1.0]), (1 << 20, [1.1, 0.9, 1.0])];
    let samples = samples.map(|(size, ratios)| sample(Collective::Alltoallv, 4, size, ratios));
    assert_eq!(cover::cover(&samples, 1.02), [Region { ranks: 4..=4, sizes: 0..=u64::MAX, candidate: 1 }]);
}

#[test]
fn under_han_the_files_take_effect_and_slow_no_point() {
    let tuned = [Collective::Allgather, Collective::Allreduce, Collective::Bcast];
    let mut cases = grid(Library::OpenMpi50, &tuned, &[16], &[8, 1 << 18]);
    cases.iter_mut().for_each(|case| case.native.job.ranks_per_node = Some(2));
    for absent in [&[], CallKind::ALL] {
        let tuning = tune(&cases, &[], absent, &|_| {}).unwrap();
        let (selection, mut turned_off) = (read_back(&tuning), 0);
        assert_eq!(selection.warnings(), [""; 0]);
        for case in &cases {
            let gains =
                tuning.collectives.iter().find(|gains| gains.collective == case.collective()).unwrap();
            let gain = gains.points.iter().find(|gain| gain.size_bytes == case.size().0).unwrap();
            let mut run = case.native.clone();
            run.job.selection = Some(selection.clone());
            assert_eq!(
                (gain.before.ran.name.as_str(), gain.after.time()),
                ("openmpi:han", time(&run)),
                "{case}"
            );
            assert!(gain.speedup >= 1.0, "{case}");
            turned_off += u32::from(!gain.after.ran.name.starts_with("openmpi:han"));
            let choice = selection.choose(&case.problem().on_nodes(8, 2));
            let broken = TuningFormat::of(tuning.library).broken_by(case.collective(), choice);
            let is_safe = broken.iter().all(|kind| absent.contains(kind));
            assert!(choice.algorithm == "openmpi:han" || is_safe, "{case}: {choice:?}");
        }
        assert!(turned_off > 0 && tuning.split_text.is_some());
        let beyond = Problem::new(Collective::Allreduce, Layout::even(32, Bytes(8))).on_nodes(16, 2);
        assert_eq!(selection.choose(&beyond).algorithm, "openmpi:han");
    }
}

#[test]
fn no_rank_count_that_was_simulated_between_the_points_is_slowed() {
    let (mut probed, mut withdrawn) = (0, 0);
    for library in [Library::OpenMpi41, Library::Mpich40] {
        let grid_of = |collectives: &[Collective], ranks: &[u32]| {
            grid(library, collectives, ranks, &[512, 1 << 14, 1 << 20])
        };
        let collectives = [Collective::Allgather, Collective::Allreduce, Collective::Reduce];
        let tuning = tune(&grid_of(&collectives, &[4, 16]), &[], CallKind::ALL, &|_| {}).unwrap();
        for Gains { collective, between, .. } in &tuning.collectives {
            assert!(between.ranks.iter().all(|ranks| [5, 9, 15].contains(ranks)), "{between:?}");
            (probed, withdrawn) = (probed + between.ranks.len(), withdrawn + between.withdrawn);
            for case in grid_of(&[*collective], &[5, 9, 15]) {
                let mut run = case.native.clone();
                run.job.selection = Some(read_back(&tuning));
                assert!(
                    slowdown(time(&run).unwrap(), time(&case.native).unwrap()) <= 1.02,
                    "{library}: {case}"
                );
            }
        }
    }
    assert!(probed > 0 && withdrawn > 0, "{probed} {withdrawn}");
}

#[test]
fn open_mpi_s_one_rule_for_allgatherv_in_place_gains_and_slows_no_size() {
    let call = |size: u64, in_place: bool| {
        let text = format!(r#"(workload: "allgatherv", ranks: 4, in_place: {in_place}, size: {size})"#);
        Case::new(&Scenario::from_text(&text, "case").unwrap(), &Default::default()).unwrap()
    };
    let tuning = tune(&[call(1 << 16, false)], &[], &[], &|_| {}).unwrap();
    let speedup = |size: u64| {
        let mut run = call(size, true).native;
        let before = time(&run).unwrap();
        run.job.selection = Some(read_back(&tuning));
        slowdown(before, time(&run).unwrap())
    };
    assert_eq!(tuning.collectives[0].in_place[0].speedup, speedup(1 << 16));
    assert!(speedup(1 << 16) > 1.25 && [8, 1024, 1 << 20].map(speedup).iter().all(|&gain| gain > 0.98));
}
