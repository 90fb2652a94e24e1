//! Files that users have stored stay readable. Never change those in `format1/`.

use super::{Desk, in_crate};

#[test]
fn a_scenario_with_its_fabric_and_program_runs() {
    let outcome = Desk::new().json(&format!("run {}", in_crate("tests/format1/scenario.ron")));
    assert_eq!(
        (&outcome["machine"]["fabric"], &outcome["messages"]),
        (&"stored".into(), &(6 + 6 * 5).into())
    );
}

#[test]
fn a_results_folder_is_drawn_and_reproduced() {
    let (desk, folder) = (Desk::new(), in_crate("tests/format1/results"));
    desk.succeed(&format!("plot {folder} --out figure.svg"));
    assert!(desk.read("figure.svg").contains("hypercube"));
    assert_eq!(desk.json(&format!("sweep {folder} --out again"))["runs"], 4);
}

#[test]
fn a_folder_of_the_first_model_is_merged_but_never_continued() {
    let desk = Desk::new();
    let table = include_str!("../format1/results/results.csv");
    desk.write("old/manifest.json", include_str!("../format1/results/manifest.json"));
    desk.write("old/results.csv", table);
    desk.succeed("merge old --out merged");
    assert_eq!(desk.read("merged/results.csv"), table);
    assert_eq!(desk.read("merged/manifest.json"), desk.read("old/manifest.json"));
    desk.assert_refused("sweep old --out old", "version 1 of the model");
    desk.succeed("sweep old --out new");
    desk.assert_refused("merge new old", "version 1 of the model");
    assert_eq!(desk.read("old/results.csv"), table);
}
