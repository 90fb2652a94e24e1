//! Written files read back as they were meant, and damaged ones do no harm.

use collsim_sim_core::random::Stream;
use collsim_spec::{LibraryFamily, TreeKind};

use super::{
    super::{Choice, Override, TuningFormat},
    *,
};

/// Overrides that overlap and leave gaps.
fn random_overrides(library: Library, seed: u64) -> Vec<Override> {
    let stream = Stream::new(seed, "overrides");
    let one = |index| {
        let draw = |bound, counter| stream.below(bound, index, counter);
        let collective = Collective::ALL[draw(Collective::ALL.len() as u64, 0) as usize];
        let algorithms = TuningFormat::of(library).algorithms(collective);
        let tunable = algorithms.get(draw(algorithms.len() as u64, 1) as usize)?;
        let mut change = Override::everywhere(collective, tunable.choice);
        change.choice.parameters.segment = tunable.segment.then(|| Bytes(1024 << draw(4, 2)));
        change.choice.parameters.fanout = tunable.fanout.then(|| 1 + draw(4, 3) as u32);
        change.choice.parameters.radix = tunable.radix.then(|| 2 + draw(7, 8) as u32);
        change.choice.parameters.tree = tunable.tree.then(|| TreeKind::ALL[draw(3, 9) as usize]);
        let (ranks, size) = (2 + draw(8, 4) as u32, 1 << draw(20, 5));
        change.ranks = ranks..=ranks + (1 << draw(8, 6)) - 1;
        if TuningFormat::of(library).lookup(&call(collective, 8, 8)).size.is_some() {
            change.sizes = size..=size << draw(8, 7);
        }
        (!change.choice.algorithm.ends_with("two_proc")).then_some(change)
    };
    (0..64).filter_map(one).collect()
}

#[test]
fn a_file_without_overrides_keeps_every_choice() {
    for library in LIBRARIES {
        let tuned = TuningFormat::of(library).apply(&[]).unwrap();
        assert_eq!(tuned.warnings(), [""; 0]);
        let both_forms = |call: Problem| [Problem { nonblocking: true, ..call.clone() }, call];
        for call in Collective::ALL.iter().copied().flat_map(sample_calls).flat_map(both_forms) {
            tuned.check(&call).unwrap();
            assert_eq!(tuned.choose(&call), Selection::of(library).choose(&call), "{call:?}");
        }
    }
}

#[test]
fn a_written_file_makes_its_overrides_and_no_other_change() {
    for (library, seed) in LIBRARIES.into_iter().flat_map(|library| (0..4).map(move |seed| (library, seed))) {
        let (format, overrides) = (TuningFormat::of(library), random_overrides(library, seed));
        let tuned = format.apply(&overrides).unwrap();
        assert_eq!(tuned.warnings(), [""; 0]);
        let mut changed = 0;
        for call in Collective::ALL.iter().copied().flat_map(sample_calls) {
            tuned.check(&call).unwrap();
            let (lookup, found) = (format.lookup(&call), tuned.choose(&call));
            let mut covering = overrides.iter().filter(|change| {
                change.collective == call.collective
                    && change.ranks.contains(&lookup.ranks)
                    && lookup.size.is_none_or(|size| change.sizes.contains(&size))
            });
            let is_stock = found == Selection::of(library).choose(&call);
            changed += usize::from(!is_stock);
            let is_chosen = |choice: Choice| {
                found.algorithm == choice.algorithm
                    && found.parameters.over(choice.parameters) == choice.parameters
            };
            if library.profile().family == LibraryFamily::Mpich {
                // A guard may pass the call on to a later rule.
                assert!(is_stock || covering.any(|change| is_chosen(change.choice)), "{call:?}");
            } else if let Some(Override { choice, .. }) = covering.next() {
                assert!(is_chosen(*choice), "{found:?} for {call:?}");
            } else {
                assert!(is_stock, "{call:?}");
            }
        }
        assert!(changed > 100, "{changed}");
    }
}

#[test]
fn mpich_takes_an_override_exactly_in_its_range_and_under_its_guard() {
    let format = TuningFormat::of(Library::Mpich40);
    let algorithms = format.algorithms(Collective::Allgather);
    let doubling = algorithms.iter().find(|tunable| tunable.choice.algorithm == "mpich:recursive_doubling");
    let everywhere = Override::everywhere(Collective::Allgather, doubling.unwrap().choice);
    let tuned = format.apply(&[Override { ranks: 4..=8, sizes: 1 << 20..=1 << 40, ..everywhere }]).unwrap();
    for (ranks, size, expected) in [
        (4, 1 << 18, "recursive_doubling"),
        (8, 1 << 20, "recursive_doubling"),
        (4, (1 << 18) - 1, "ring"),
        (2, 1 << 20, "ring"),
        (6, 1 << 20, "ring"),
        (16, 1 << 20, "ring"),
        (8, 1 << 28, "ring"), // More than MPICH can compare with.
    ] {
        assert_eq!(chosen(&tuned, &call(Collective::Allgather, ranks, size)), expected, "{ranks}, {size}");
    }
}

#[test]
fn damaged_files_are_read_or_refused_with_a_line() {
    const PIECES: [&str; 14] =
        ["", "-", "0x", "9", "99999999999999999999", "#", "\n", "{", "}", "\"", "\\", "/*", "é", "<"];
    let stream = Stream::new(1, "damage");
    let calls: Vec<_> = Collective::ALL.iter().map(|&collective| call(collective, 6, 4096)).collect();
    for (library, rounds) in [(Library::OpenMpi41, 600), (Library::Mpich43, 200), (Library::IntelMpi, 400)] {
        let whole = TuningFormat::of(library).write(&random_overrides(library, 9));
        let whole: String =
            whole.lines().map(|line| line.split('#').next().unwrap().trim().to_owned() + "\n").collect();
        let mut refused = 0;
        for round in 0..rounds {
            let draw = |bound: usize, counter| stream.below(bound as u64, round, counter) as usize;
            let start = draw(whole.len(), 0);
            let end = (start + [0, 1, 3, 40, whole.len()][draw(5, 1)]).min(whole.len());
            let text = [&whole[..start], PIECES[draw(PIECES.len(), 2)], &whole[end..]].concat();
            match from_text(library, &text) {
                Ok(selection) => calls.iter().for_each(|call| assert!(!chosen(&selection, call).is_empty())),
                Err(error) => {
                    let line: usize = error.to_string().split(':').nth(1).unwrap().parse().unwrap();
                    assert!((1..=text.lines().count() + 1).contains(&line), "{error}");
                    refused += 1;
                }
            }
        }
        assert!(refused > rounds / 4 && refused < rounds, "{refused} of {rounds}");
    }
}
