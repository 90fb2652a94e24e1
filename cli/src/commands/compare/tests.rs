use collsim_models::Collective;

use super::*;

fn grid(workloads: &[&str], ranks: &str, size: &str, counts: Option<&str>) -> Grid {
    let [ranks, size, counts] = [Some(ranks), Some(size), counts].map(|text| text.map(String::from));
    let options = ScenarioOptions { ranks, size, counts, ..ScenarioOptions::default() };
    Grid::new(workloads, options, &Context { registry: Default::default(), json: false, threads: 1 }).unwrap()
}

#[test]
fn each_collective_gets_the_points_that_make_sense_for_it() {
    let grid = grid(&["barrier", "allreduce", "allgatherv"], "4,3", "2..16", Some("Zipf(exponent: 1.0)"));
    let of = |collective| {
        grid.cases.iter().map(|case| case.problem()).filter(move |call| call.collective == collective)
    };
    assert_eq!(of(Collective::Barrier).map(|call| call.ranks()).collect::<Vec<_>>(), [3, 4]);
    assert_eq!(of(Collective::Allreduce).map(|call| call.size().0).collect::<Vec<_>>(), [8, 16, 8, 16]);
    assert_eq!(of(Collective::Allgatherv).filter(|call| !call.layout.is_even()).count(), 8);
}

#[test]
fn any_usual_grid_fits_one_screen() {
    for (ranks, size, marks) in [
        ("6", "64", ["<- native", "openmpi:two_proc cannot run"]),
        ("6", "8..1KiB", ["native loses", "at worst"]),
        ("2..8", "8..4KiB", ["8 ranks", "A="]),
    ] {
        let grid = grid(&["allgatherv"], ranks, size, None);
        let text = text::comparison(&compare(&grid.cases, &[], &|_| {}).unwrap(), false);
        assert!(marks.iter().all(|mark| text.contains(mark)) && text.lines().count() <= 40, "{text}");
    }
}
