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
