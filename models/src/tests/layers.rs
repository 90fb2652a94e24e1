//! The layers of this crate depend one way.

use std::{fs, path::Path};

/// The text of the sources under `folder`, tests left out, each with its path.
fn sources(folder: &Path) -> Vec<(String, String)> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let read = |path: std::path::PathBuf| match path.is_dir() {
        true => sources(&path),
        false => vec![(path.display().to_string(), fs::read_to_string(&path).unwrap())],
    };
    paths
        .filter(|path| !path.file_name().unwrap().to_string_lossy().starts_with("tests"))
        .flat_map(read)
        .collect()
}

#[track_caller]
fn assert_never_names(layer: &str, names: &[&str]) {
    for (path, text) in sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(layer)) {
        let mut code = text
            .lines()
            .take_while(|&line| line != "mod tests {")
            .filter(|line| !line.trim_start().starts_with("//"));
        let line = code.find(|line| names.iter().any(|name| line.contains(name)));
        assert_eq!(line, None, "in {path}");
    }
}

#[test]
fn no_layer_names_one_above_it() {
    assert_never_names("network", &["transport::", "World", "mpi::", "Comm", "collectives::"]);
    assert_never_names("transport", &["mpi::", "Comm", "collectives::", "Collective", "rma::", "program::"]);
    assert_never_names("mpi", &["algorithms::", "selection::", "rma::", "program::"]);
}

#[test]
fn algorithms_see_only_the_public_comm() {
    assert_never_names(
        "collectives/algorithms",
        &[".world()", ".shared", "transport::", "network::", "faults::"],
    );
}
