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
        let found = over_seeds(&shuffled(&scenario), 40, &Arc::default()).unwrap();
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
        let found = over_seeds(&shuffled(&scenario), 40, &Arc::default()).unwrap();
        assert_eq!((found.failures, found.failing_seed), (0, None));
    });
}

#[test]
fn a_count_out_of_range_is_refused() {
    for runs in [0, MOST_SEEDS + 1] {
        assert!(
            over_seeds(&Scenario::default(), runs, &Arc::default())
                .unwrap_err()
                .to_string()
                .contains("seeds")
        );
    }
}
