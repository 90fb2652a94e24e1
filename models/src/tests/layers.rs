//! The modules of this crate depend one way.
//!
//! The test reads paths. It does not see a call of a method that a higher module adds to `Comm` or `World`.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

/// Every module, from the lowest up. Each may name only those before it.
const LAYERS: &[&str] = &[
    "ids",
    "names",
    "refusal",
    "finding",
    "host",
    "fabric",
    "library",
    "data",
    "memory",
    "faults",
    "network",
    "transport",
    "mpi",
    "collectives",
    "workloads",
    "rma",
    "split_barrier",
    "diagnosis",
    "program",
    "run",
    "replay",
    "trial",
];

/// What goes into a run and what comes out. They hold a type of every layer, and every layer may name them.
const RECORDS: &[&str] = &["job", "outcome"];

/// Plain values that lower layers may name too: faults select by the first three, and the packet model refuses
/// a run by the last.
const VALUES: &[&str] = &["AlgorithmSpec", "Collective", "NetworkModel", "Demand"];

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

/// The files under `folder`, tests left out.
fn files(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths
        .filter(|path| path.file_stem().is_some_and(|stem| stem != "tests" && stem != "rig"))
        .flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] })
        .filter(|path| path.extension().is_some_and(|extension| extension == "rs"))
        .collect()
}

/// The text of a file without its comments and tests.
fn code(file: &Path) -> String {
    let text = fs::read_to_string(file).unwrap();
    let lines = text.lines().take_while(|&line| line != "mod tests {");
    lines.filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n")
}

fn first_word(text: &str) -> &str {
    text.trim_start().split(|letter: char| !letter.is_alphanumeric() && letter != '_').next().unwrap()
}

/// The first names of the path or the group of paths that `text` begins with: `a` and `D` for `{a::{b, c}, D}`.
fn heads(text: &str) -> Vec<&str> {
    if !text.starts_with('{') {
        return vec![first_word(text)];
    }
    let (mut heads, mut depth) = (Vec::new(), 0);
    for (at, letter) in text.char_indices() {
        depth += i32::from(letter == '{') - i32::from(letter == '}');
        match (letter, depth) {
            (_, 0) => break,
            ('{' | ',', 1) => heads.push(first_word(&text[at + 1..])),
            _ => {}
        }
    }
    heads.into_iter().filter(|head| !head.is_empty()).collect()
}

/// The names of the crate's root that a file uses. To export one under a second path is no use of it.
fn root_names(file: &Path) -> Vec<String> {
    let depth =
        file.strip_prefix(root()).unwrap().components().count() - usize::from(file.ends_with("mod.rs"));
    let code = code(file).replace("pub use crate::", "").replace(&"super::".repeat(depth), "crate::");
    code.split("crate::").skip(1).flat_map(heads).map(str::to_owned).collect()
}

/// The names that the root takes in after `keyword`, each with its module.
fn imports(keyword: &str) -> BTreeMap<String, String> {
    let code = code(&root().join("lib.rs"));
    let paths = code.split(keyword).skip(1).map(|path| path.split_once("::").unwrap());
    paths
        .flat_map(|(module, rest)| heads(rest).into_iter().map(|name| (name.into(), module.into())))
        .collect()
}

#[test]
fn no_module_names_one_above_it() {
    let (homes, mut wrongs) = (imports("use "), Vec::new());
    let height = |module: &str| {
        LAYERS
            .iter()
            .position(|&layer| layer == module)
            .unwrap_or_else(|| panic!("`{module}` is in no layer"))
    };
    for file in files(&root()) {
        let module = first_word(file.strip_prefix(root()).unwrap().to_str().unwrap());
        if module == "lib" || RECORDS.contains(&module) {
            continue;
        }
        let own_height = height(module);
        for name in root_names(&file).iter().filter(|name| !VALUES.contains(&name.as_str())) {
            let home = homes.get(name).unwrap_or(name).as_str();
            if !RECORDS.contains(&home) && height(home) > own_height {
                wrongs.push(format!("{} names {name} of {home}", file.display()));
            }
        }
    }
    assert_eq!(wrongs.join("\n"), "");
}

#[test]
fn algorithms_use_only_what_is_public() {
    let public = imports("pub use ");
    for file in files(&root().join("collectives/algorithms")) {
        let code = code(&file);
        let private =
            root_names(&file).into_iter().find(|name| name != "collectives" && !public.contains_key(name));
        assert_eq!(private, None, "in {}", file.display());
        let leaves_the_folder =
            code.split("collectives::").skip(1).any(|rest| !rest.starts_with("algorithms"));
        assert!(
            !leaves_the_folder && !code.contains(".world()") && !code.contains(".shared"),
            "{}",
            file.display()
        );
    }
}

#[test]
fn every_path_of_a_group_is_seen() {
    assert_eq!(heads("{\n    a::{b, c},\n    D, e::F,\n};\nuse g::{h, i};"), ["a", "D", "e"]);
    assert_eq!(heads("a::b(c, d)"), ["a"]);
}
