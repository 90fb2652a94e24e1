//! Defines the options for the rank counts and sizes that `compare` and `tune` work on.

use collsim_experiments::{Scenario, compare::Case, size_list};
use collsim_models::{AlgorithmSpec, Collective};
use collsim_sim_core::{Bytes, InputError};

use super::ScenarioOptions;
use crate::{context::Context, output};

const DEFAULT_SIZES: &str = "8B..1MiB";
const MOST_POINTS: usize = 2000;

pub(crate) struct Grid {
    pub cases: Vec<Case>,
    /// Empty for all.
    pub algorithms: Vec<AlgorithmSpec>,
}

impl Grid {
    /// Each of the `workloads` at each rank count and size of the `options`.
    pub(crate) fn new(
        workloads: &[&str],
        mut options: ScenarioOptions,
        context: &Context,
    ) -> Result<Self, InputError> {
        let (ranks, sizes) = (options.take_ranks()?, options.take_sizes()?);
        let mut grid = Self { cases: Vec::new(), algorithms: options.take_algorithms()? };
        let is_listed = !grid.algorithms.is_empty();
        let mut scenarios: Vec<_> =
            workloads.iter().map(|name| options.scenario(name)).collect::<Result<_, _>>()?;
        if scenarios.iter().any(|scenario| machine_of(scenario) != machine_of(&scenarios[0])) {
            let advice = "copy the scenario for each collective, or give the machine as options";
            output::warn(format_args!(
                "{} do not run on the same machine: {advice}",
                workloads.join(" and ")
            ));
        }
        if scenarios.iter().any(|scenario| scenario.shuffle == Some(true)) {
            output::warn(
                "`shuffle` makes ranks and messages late by up to 16 ms: for times that vary, use --noise",
            );
        }
        let takes_counts = |scenario: &Scenario| scenario.collective().is_some_and(Collective::takes_counts);
        if scenarios.iter().any(takes_counts) {
            scenarios
                .iter_mut()
                .filter(|scenario| !takes_counts(scenario))
                .for_each(|other| other.counts = None);
        }
        for scenario in scenarios {
            if !is_listed {
                grid.algorithms.extend(scenario.algorithm.clone().filter(|spec| !spec.is_native()));
            }
            let is_sized = scenario.collective() != Some(Collective::Barrier) && scenario.counts.is_none();
            let default_sizes =
                (is_sized && scenario.size.is_none()).then(|| size_list(DEFAULT_SIZES)).transpose()?;
            let ranks = listed_or(ranks.as_deref(), scenario.ranks);
            let mut sizes = sizes.clone().or(default_sizes);
            if let Some(remark) = sizes.as_mut().and_then(|sizes| scenario.keep_whole_elements(sizes)) {
                output::note(remark);
            }
            let sizes = listed_or(sizes.as_deref(), scenario.size);
            grid.add(scenario, &ranks, &sizes, context)?;
        }
        Ok(grid)
    }

    fn add(
        &mut self,
        mut scenario: Scenario,
        ranks: &[Option<u32>],
        sizes: &[Option<Bytes>],
        context: &Context,
    ) -> Result<(), InputError> {
        if ranks.len().saturating_mul(sizes.len()) > MOST_POINTS {
            let error = InputError::new(format!("the grid has more than {MOST_POINTS} points"));
            return Err(error.fix("give fewer rank counts or sizes, or use `collsim sweep`"));
        }
        for (&ranks, &size) in ranks.iter().flat_map(|ranks| sizes.iter().map(move |size| (ranks, size))) {
            (scenario.ranks, scenario.size) = (ranks, size);
            let case = Case::new(&scenario, &context.registry)?;
            if self.cases.iter().all(|known| known.problem() != case.problem()) {
                self.cases.push(case);
            }
        }
        Ok(())
    }
}

/// The settings that a tuning file is made for as a whole.
fn machine_of(scenario: &Scenario) -> Vec<(&'static str, String)> {
    const MACHINE: &[&str] = &[
        "ranks_per_node",
        "library",
        "fabric",
        "node",
        "map_by",
        "loggops",
        "topology",
        "routing",
        "routes",
        "placement",
        "hostfile",
        "model",
    ];
    scenario.entries().into_iter().filter(|(name, _)| MACHINE.contains(name)).collect()
}

/// The values of a list in ascending order, or else the scenario's own.
fn listed_or<T: Copy + Ord>(list: Option<&[T]>, own: Option<T>) -> Vec<Option<T>> {
    let mut values = list.map_or(vec![own], |list| list.iter().copied().map(Some).collect());
    values.sort();
    values
}

#[cfg(test)]
mod tests {
    use collsim_experiments::compare::compare;

    use super::*;
    use crate::render;

    fn grid(workloads: &[&str], ranks: &str, size: &str, counts: Option<&str>) -> Grid {
        let [ranks, size, counts] = [Some(ranks), Some(size), counts].map(|text| text.map(String::from));
        let options = ScenarioOptions { ranks, size, counts, ..ScenarioOptions::default() };
        Grid::new(workloads, options, &Context { registry: Default::default(), json: false, threads: 1 })
            .unwrap()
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
            let text = render::comparison(&compare(&grid.cases, &[], &|_| {}).unwrap(), false);
            assert!(marks.iter().all(|mark| text.contains(mark)) && text.lines().count() <= 40, "{text}");
        }
    }

    #[test]
    fn a_comparison_says_that_nodes_differ_and_how_its_data_was_checked() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("hosts");
        std::fs::write(&file, "a slots=3\nb slots=1\nc slots=2\n").unwrap();
        let [ranks, size, hostfile] = ["6", "8", file.to_str().unwrap()].map(|text| Some(text.to_owned()));
        let options = ScenarioOptions { ranks, size, hostfile, ..ScenarioOptions::default() };
        let context = Context { registry: Default::default(), json: false, threads: 1 };
        let grid = Grid::new(&["bcast"], options, &context).unwrap();
        let text = render::comparison(&compare(&grid.cases, &[], &|_| {}).unwrap(), false);
        for mark in
            ["1 to 3 ranks a node", "memory/node", "checked    exactly", "assumed    the listed hosts"]
        {
            assert!(text.contains(mark), "{text}");
        }
    }

    #[test]
    fn a_heading_says_that_counts_are_uneven() {
        for size in ["64", "64,128"] {
            let grid = grid(&["allgatherv"], "4", size, Some("Zipf(exponent: 1.0)"));
            let text = render::comparison(&compare(&grid.cases, &[], &|_| {}).unwrap(), false);
            assert!(text.lines().next().unwrap().contains("with uneven counts"), "{text}");
        }
    }
}
