//! Feeds fuzzer input to the readers of RON files, options and tuning files.

use std::sync::{Arc, LazyLock};

use collsim_experiments::{Scenario, rank_list, size_list, sweep::Experiment};
use collsim_input::read_text;
use collsim_models::{Benchmark, Collective, Library, Registry, selection::Selection};
use collsim_sim_core::Bytes;

use crate::{
    clusters::MOST_LINKS,
    files::Files,
    workloads::{MOST_MESSAGES, MOST_RANKS, digest},
};

pub(crate) static REGISTRY: LazyLock<Arc<Registry>> = LazyLock::new(Arc::default);

/// A scenario or an experiment, then the fabric file `fabric.ron`.
pub fn scenario(input: &[u8]) -> Option<String> {
    let files = Files::new(input, &["input.ron", "fabric.ron"]);
    let experiment = Experiment::open(&files.name("input.ron")).ok()?;
    for list in experiment.vary.values() {
        let _ = (rank_list(list), size_list(list));
    }
    run(experiment.scenario, &files)
}

/// An option on each line, as its name and its value, then the file `table` with counts or a trace of noise.
pub fn options(input: &[u8]) -> Option<String> {
    let files = Files::new(input, &["options", "table"]);
    let text = read_text(&files.path("options")).ok()?;
    let mut scenario = Scenario::default();
    for (name, value) in text.lines().filter_map(|line| line.split_once(' ')) {
        let _ = (rank_list(value), size_list(value), scenario.set(name, value));
    }
    scenario.rebase(&files.path(""));
    run(scenario, &files)
}

fn run(mut scenario: Scenario, files: &Files) -> Option<String> {
    let is_small = scenario.ranks.is_none_or(|ranks| ranks <= MOST_RANKS);
    if !is_small || !files.hold(&scenario.files()) {
        return None;
    }
    scenario.max_messages = Some(MOST_MESSAGES);
    let run = scenario.prepare(&REGISTRY).ok()?;
    let is_small = run.job.cluster().ok()?.topology.link_count() <= MOST_LINKS;
    is_small.then(|| run.simulate().ok())?.as_ref().map(digest)
}

/// A tuning file, for each library.
pub fn tuning(input: &[u8]) -> Option<String> {
    let files = Files::new(input, &["rules"]);
    let mut chosen = Vec::new();
    for &library in Library::ALL {
        let Ok(selection) = Selection::with_tuning(library, &files.path("rules")) else { continue };
        for &collective in Collective::ALL {
            for (ranks, size) in [(1, 0), (7, 8), (64, 1 << 20)] {
                let problem = Benchmark::even(collective, ranks, Bytes(size)).problem;
                let algorithm = selection.choose(&problem).algorithm;
                assert!(REGISTRY.find(collective, algorithm).is_ok());
                chosen.extend(selection.check(&problem).ok().map(|()| algorithm));
            }
        }
    }
    (!chosen.is_empty()).then(|| chosen.join(" "))
}
