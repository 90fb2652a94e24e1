//! Tests that exploring seeds finds a race, and raises no alarm for a correct program.

use super::*;

/// Rank 0 takes the first message from anyone, and then one from rank 2, which as a rule is the later.
const RACE: &str = r#"
if rank == 0 then mpi.recv(mpi.ANY_SOURCE, 8) mpi.recv(2, 8)
elseif rank == 1 then mpi.send(0, 8)
else mpi.compute("5us") mpi.send(0, 8) end
"#;

fn with_program<T>(text: &str, use_it: impl FnOnce(Scenario) -> T) -> T {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("program.lua");
    std::fs::write(&path, text).unwrap();
    use_it(Scenario { ranks: Some(3), ..Scenario::open(path.to_str().unwrap()).unwrap() })
}

fn verdict(scenario: &Scenario) -> Verdict {
    scenario.prepare(&Arc::default()).unwrap().simulate().unwrap().verdict
}

#[test]
fn a_race_is_found_and_its_seed_replays_it() {
    with_program(RACE, |scenario| {
        assert_eq!(verdict(&scenario), Verdict::Completed);
        let found = over_seeds(&shuffled(&scenario), 40, false, &Arc::default()).unwrap();
        assert!((1..40).contains(&found.failures), "{found:?}");
        assert_eq!(found.verdicts[&Verdict::Hang], found.failures);
        let replay = |seed| verdict(&Scenario { seed: Some(seed), ..shuffled(&scenario) });
        let seed = found.failing_seed.unwrap();
        assert_eq!(replay(seed), Verdict::Hang);
        assert!((0..seed).all(|earlier| replay(earlier) == Verdict::Completed));
    });
}

#[test]
fn a_correct_program_survives_every_order() {
    with_program(&RACE.replace("recv(2,", "recv(mpi.ANY_SOURCE,"), |scenario| {
        let found = over_seeds(&shuffled(&scenario), 40, false, &Arc::default()).unwrap();
        assert_eq!((found.failures, found.failing_seed), (0, None));
    });
}

#[test]
fn a_count_out_of_range_is_refused() {
    for runs in [0, MOST_SEEDS + 1] {
        assert!(
            over_seeds(&Scenario::default(), runs, false, &Arc::default())
                .unwrap_err()
                .to_string()
                .contains("seeds")
        );
    }
}

fn matchings(text: &str, ranks: u32, runs: u32) -> Option<Matchings> {
    with_program(text, |scenario| {
        over_matches(&Scenario { ranks: Some(ranks), ..scenario }, runs, false, &Arc::default()).unwrap()
    })
}

#[test]
fn a_matching_that_no_delay_brings_about_is_found_and_replayed() {
    let race = RACE.replace("5us", "10s");
    let found = matchings(&race, 3, 10).unwrap();
    assert_eq!((found.tried, found.failures, found.complete), (2, 1, true));
    with_program(&race, |scenario| {
        assert_eq!(over_seeds(&shuffled(&scenario), 20, false, &Arc::default()).unwrap().failures, 0);
        let run = |matches| Scenario { matches, ..scenario.clone() }.prepare(&Arc::default())?.simulate();
        let outcome = run(found.failing).unwrap();
        let cause = outcome.causes.last().unwrap();
        assert!(outcome.verdict == Verdict::Hang && cause.kind == "wildcard_race", "{cause:?}");
        assert!(
            cause.text.contains("program.lua:2") && cause.text.contains("message of rank 2"),
            "{cause:?}"
        );
        assert_eq!(run(Some("7".into())).unwrap().warnings[0].kind, "no_effect");
        assert!(run(Some("1,x".into())).is_err());
    });
}

#[test]
fn each_way_to_collect_from_all_has_a_factorial_of_matchings() {
    for (take, bytes) in [
        ("mpi.recv(mpi.ANY_SOURCE, 1e6)", 8),
        ("mpi.recv(mpi.ANY_SOURCE, 1e6)", 1_000_000),
        ("mpi.recv(mpi.probe(mpi.ANY_SOURCE).source, 8)", 8),
        ("local r = mpi.irecv(mpi.ANY_SOURCE, 8) repeat until mpi.test(r)", 8),
        (
            "local r = mpi.irecv(mpi.ANY_SOURCE, 8) repeat mpi.sendrecv(0, 0, 0, 0, {tag = 9}) until mpi.test(r)",
            8,
        ),
        ("local ok, s repeat ok, s = mpi.iprobe(mpi.ANY_SOURCE) until ok mpi.recv(s.source, 8)", 8),
    ] {
        let program = format!("if rank > 0 then mpi.send(0, {bytes}) else for i = 2, size do {take} end end");
        let found = matchings(&program, 5, 1000).unwrap();
        assert_eq!((found.tried, found.failures, found.complete), (24, 0, true), "{take}");
        assert!(!matchings(&program, 5, 23).unwrap().complete);
    }
    assert_eq!(matchings("mpi.barrier()", 3, 10), None);
}

#[test]
fn the_search_finds_the_matchings_of_all_interleavings() {
    let mut with_choices = 0;
    for seed in 0..150 {
        let program = oracle::Program::draw(seed);
        let (all, hanging) = program.count_matchings();
        let text = program.to_lua();
        // Where no wildcard ever matches there is one way to run, and nothing to report.
        let Some(found) = matchings(&text, oracle::RANKS, 5000) else {
            assert_eq!(all, 1, "{text}");
            continue;
        };
        assert_eq!((found.tried, found.failures, found.complete), (all, hanging, true), "{text}");
        with_choices += u32::from(all > 1);
    }
    assert!(with_choices > 50, "{with_choices}");
}
