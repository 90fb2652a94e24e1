//! Runs one scenario under many seeds and matches of its wildcards, to find the failures that depend on timing or on chance.

mod matches;
#[cfg(test)]
mod oracle;
#[cfg(test)]
mod tests;

use std::{collections::BTreeMap, sync::Arc};

use collsim_models::{Registry, Verdict};
use collsim_sim_core::InputError;
pub use matches::{Matchings, over_matches};
use rayon::prelude::*;
use serde::Serialize;

use crate::{Scenario, admission::Admission};

/// The most seeds of one exploration.
const MOST_SEEDS: u32 = 1_000_000;

/// How a scenario ended under consecutive seeds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Exploration {
    /// The first seed, which is the scenario's own.
    pub first_seed: u64,
    /// The number of seeds.
    pub runs: u32,
    /// How many runs did not complete, or in a strict search were erroneous.
    pub failures: u32,
    /// How many completed, with a warning that the program is erroneous.
    pub erroneous: u32,
    /// How many ended in each way.
    pub verdicts: BTreeMap<Verdict, u32>,
    /// The seed of the first run that failed. One that proved a failure goes before one that only
    /// ran out of budget.
    pub failing_seed: Option<u64>,
}

/// `scenario`, with the timing of its calls and messages, and so the order of its wildcard matches, left to
/// the seed.
pub fn shuffled(scenario: &Scenario) -> Scenario {
    Scenario { shuffle: Some(true), ..scenario.clone() }
}

/// Runs `scenario` under `runs` seeds from its own on, in parallel. Setting a seed replays its run. If the search
/// `is_strict`, an erroneous program fails even if it completes.
pub fn over_seeds(
    scenario: &Scenario,
    runs: u32,
    is_strict: bool,
    registry: &Arc<Registry>,
) -> Result<Exploration, InputError> {
    if !(1..=MOST_SEEDS).contains(&runs) {
        let error = InputError::new(format!("cannot explore {runs} seeds"));
        return Err(error.fix(format!("give from 1 to {MOST_SEEDS}")));
    }
    let first_seed = scenario.seed.unwrap_or(0);
    let seed = |run: u32| first_seed.wrapping_add(run.into());
    let admission = Admission::new(None);
    let verdict_of = |run| {
        let scenario = Scenario { seed: Some(seed(run)), ..scenario.clone() };
        admission
            .simulate(&scenario.prepare(registry)?)
            .map(|outcome| (outcome.verdict, outcome.is_erroneous()))
    };
    // Bad input shows in the first run, before all the others are begun.
    let mut ends = vec![Ok(verdict_of(0)?)];
    ends.par_extend((1..runs).into_par_iter().map(verdict_of));
    let ends = ends.into_iter().collect::<Result<Vec<_>, _>>()?;
    let mut verdicts = BTreeMap::new();
    ends.iter().for_each(|&(verdict, _)| *verdicts.entry(verdict).or_default() += 1);
    let erroneous = ends.iter().filter(|(_, is_erroneous)| *is_erroneous).count() as u32;
    let failed =
        ends.iter().zip(0..).filter(|&(&(verdict, is_erroneous), _)| fails(verdict, is_erroneous, is_strict));
    let first = failed.clone().min_by_key(|((verdict, _), _)| {
        (*verdict == Verdict::BudgetExceeded, *verdict == Verdict::Completed)
    });
    let failing_seed = first.map(|(_, run)| seed(run));
    Ok(Exploration { first_seed, runs, failures: failed.count() as u32, erroneous, verdicts, failing_seed })
}

/// Whether a search counts a run as a failure.
fn fails(verdict: Verdict, is_erroneous: bool, is_strict: bool) -> bool {
    verdict != Verdict::Completed || is_strict && is_erroneous
}
