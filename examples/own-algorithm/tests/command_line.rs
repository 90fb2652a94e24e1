//! The added algorithm is known to the command line.

#[test]
fn it_is_compared_with_the_built_in_ones() {
    let arguments = ["compare", "allgatherv", "--ranks", "6", "--size", "8"];
    let output =
        std::process::Command::new(env!("CARGO_BIN_EXE_own-algorithm")).args(arguments).output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success() && text.contains("two_way_ring") && text.contains("hypercube"), "{text}");
}
