//! The grid of cases that `compare` and `tune` work on.

use collsim_experiments::{
    Scenario,
    compare::{Case, Observer, Progress},
    rank_list, size_list, split_list,
};
use collsim_models::{AlgorithmSpec, Collective};
use collsim_sim_core::{Bytes, InputError};

use crate::{commands::Context, options::ScenarioOptions, output, progress};

const DEFAULT_SIZES: &str = "8B..1MiB";
const MOST_POINTS: usize = 2000;

pub(in crate::commands) struct Grid {
    pub cases: Vec<Case>,
    /// Empty for all.
    pub algorithms: Vec<AlgorithmSpec>,
}

impl Grid {
    /// Each of the `workloads` at each rank count and size of the `options`.
    pub(in crate::commands) fn new(
        workloads: &[&str],
        mut options: ScenarioOptions,
        context: &Context,
    ) -> Result<Self, InputError> {
        let ranks = options
            .ranks
            .take()
            .map(|text| rank_list(&text).map_err(|error| error.at("ranks")))
            .transpose()?;
        let sizes =
            options.size.take().map(|text| size_list(&text).map_err(|error| error.at("size"))).transpose()?;
        let listed = options.algorithm.take().unwrap_or_default();
        let algorithms: Result<Vec<AlgorithmSpec>, _> =
            split_list(&listed).into_iter().map(str::parse).collect();
        let mut grid =
            Self { cases: Vec::new(), algorithms: algorithms.map_err(|error| error.at("algorithm"))? };
        let mut scenarios: Vec<_> =
            workloads.iter().map(|name| options.scenario(name)).collect::<Result<_, _>>()?;
        let takes_counts = |scenario: &Scenario| scenario.collective().is_some_and(Collective::takes_counts);
        if scenarios.iter().any(takes_counts) {
            scenarios
                .iter_mut()
                .filter(|scenario| !takes_counts(scenario))
                .for_each(|other| other.counts = None);
        }
        for scenario in scenarios {
            if listed.is_empty() {
                grid.algorithms.extend(scenario.algorithm.clone().filter(|spec| !spec.is_native()));
            }
            let is_sized = scenario.collective() != Some(Collective::Barrier) && scenario.counts.is_none();
            let default_sizes =
                (is_sized && scenario.size.is_none()).then(|| size_list(DEFAULT_SIZES)).transpose()?;
            let ranks = listed_or(ranks.as_deref(), scenario.ranks);
            let sizes = listed_or(sizes.as_deref().or(default_sizes.as_deref()), scenario.size);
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
        let (largest, mut too_small) = (sizes.iter().flatten().max(), None);
        for (&ranks, &size) in ranks.iter().flat_map(|ranks| sizes.iter().map(move |size| (ranks, size))) {
            (scenario.ranks, scenario.size) = (ranks, size);
            let case = Case::new(&scenario, &context.registry)?;
            let call = case.problem();
            if call.layout.is_even()
                && (Bytes(1)..call.element).contains(&call.size())
                && largest >= Some(&call.element)
            {
                too_small = Some((call.collective, call.element));
            } else if self.cases.iter().all(|known| known.problem() != call) {
                self.cases.push(case);
            }
        }
        if let Some((collective, element)) = too_small {
            output::note(format_args!("{collective} leaves out the sizes below one element of {element}"));
        }
        Ok(())
    }
}

/// The values of a list in ascending order, or else the scenario's own.
fn listed_or<T: Copy + Ord>(list: Option<&[T]>, own: Option<T>) -> Vec<Option<T>> {
    let mut values = list.map_or(vec![own], |list| list.iter().copied().map(Some).collect());
    values.sort();
    values
}

/// Does `work` under a progress bar, which only a terminal shows.
pub(in crate::commands) fn with_progress<T>(work: impl FnOnce(Observer) -> T) -> T {
    let bar = progress::bar(0, "simulating".into());
    work(&|news| match news {
        Progress::Planned(runs) => bar.inc_length(runs as u64),
        _ => bar.inc(1),
    })
}
