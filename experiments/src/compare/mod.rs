//! Compares all algorithms of a collective over rank counts and sizes.

mod case;
mod crossover;
mod draws;
mod libraries;
mod program;
mod race;
mod ranking;
mod robustness;
mod runner;
mod survey;
#[cfg(test)]
mod tests;

use collsim_models::{AlgorithmSpec, Collective, Finding, Outcome, Parameters};
use collsim_sim_core::InputError;
use serde::Serialize;

use crate::confidence;
pub use case::{Case, Measurement};
pub(crate) use case::{depends_on_seed, slowdown, time_of};
pub use crossover::{Axis, Crossover};
pub use libraries::{Dependence, LibraryComparison, UnderLibrary, compare_libraries};
pub use program::{CallsInProgram, CollectiveInProgram, ProgramComparison, Replayed, compare_in_program};
use race::Wanted;
pub use ranking::{Draw, Lead, Ranking, Refusal, Upset};
pub use robustness::MISESTIMATE;
pub(crate) use runner::Runner;
pub use runner::{Observer, Progress};
pub use survey::{CallGroup, ProgramGain, Survey};

/// The result of [`compare`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    /// The version of the JSON form.
    pub format: u32,
    /// The operation.
    pub collective: Collective,
    /// One for each case, in their order.
    pub points: Vec<Ranking>,
    /// Where the winner changes.
    pub crossovers: Vec<Crossover>,
    /// What the runs assumed where the input is silent, and what they approximated.
    pub assumptions: Vec<String>,
    /// The first warning of each kind that the library's own choice gave.
    pub warnings: Vec<Finding>,
}

/// Runs `algorithms`, or all that are registered if there are none, in each of the `cases`, which are calls
/// of one collective. The library's own choice always takes part.
pub fn compare(
    cases: &[Case],
    algorithms: &[AlgorithmSpec],
    observer: Observer,
) -> Result<Comparison, InputError> {
    rank(cases, algorithms, Wanted::All, observer)
}

/// The same in less time. It stops each algorithm that can no longer win, and leaves it out of the result. The library's own
/// choice always runs to its end.
pub fn find_winners(
    cases: &[Case],
    algorithms: &[AlgorithmSpec],
    observer: Observer,
) -> Result<Comparison, InputError> {
    rank(cases, algorithms, Wanted::Winners, observer)
}

fn rank(
    cases: &[Case],
    algorithms: &[AlgorithmSpec],
    wanted: Wanted,
    observer: Observer,
) -> Result<Comparison, InputError> {
    let first = cases.first().ok_or_else(|| InputError::new("there is nothing to compare"))?;
    let field = field(first, algorithms)?;
    cases.iter().try_for_each(|case| case.native.check_without_limit())?;
    let runner = Runner::new(observer);
    let entrants = race::run(cases, &field, wanted, &runner);
    let mut points: Vec<_> = cases
        .iter()
        .zip(&entrants)
        .map(|(case, entrants)| Ranking::new(case, entrants))
        .collect::<Result<_, _>>()?;
    draws::redraw(cases, &mut points, &runner)?;
    robustness::find_upsets(cases, &mut points, &runner);
    let assumptions = distinct_assumptions(entrants.iter().flatten().flat_map(|entrant| &entrant.1));
    let warnings = distinct_warnings(entrants.iter().flat_map(|entrants| &entrants[0].1));
    let crossovers = crossover::find(&points);
    Ok(Comparison { format: 1, collective: first.collective(), points, crossovers, assumptions, warnings })
}

/// `native` and then the others. That order settles ties, so the job's library comes before the rest.
fn field(case: &Case, asked: &[AlgorithmSpec]) -> Result<Vec<AlgorithmSpec>, InputError> {
    let mut field = vec![AlgorithmSpec::default()];
    for spec in asked {
        // That an algorithm cannot run a call is a result, and no error.
        case.with(spec)?.check_names()?;
        if !spec.is_native() && !field.contains(spec) {
            field.push(spec.clone());
        }
    }
    if asked.is_empty() {
        let job = &case.native.job;
        let mut names: Vec<_> =
            job.registry.offered(case.collective(), job.library).map(|entry| entry.name()).collect();
        names.sort_by_key(|name| (!name.starts_with(job.library.family()), name.contains(':')));
        field.extend(names.into_iter().map(|name| AlgorithmSpec::new(name, Parameters::default())));
    }
    Ok(field)
}

/// Of those that differ only in their figures, the last stands for all, since a grid grows towards its end.
pub(crate) fn distinct_assumptions<'a>(outcomes: impl Iterator<Item = &'a Outcome>) -> Vec<String> {
    let is_figure = |word: &&str| word.contains(|c: char| c.is_ascii_digit()) || word.chars().count() <= 2;
    let wording = |text: &'a str| text.split(' ').filter(|word| !is_figure(word)).collect::<Vec<_>>();
    let by_run: Vec<_> = outcomes.map(|outcome| &outcome.machine.assumptions).collect();
    let mut kept: Vec<&str> = Vec::new();
    for own in by_run.into_iter().rev() {
        let is_new = |text: &&'a String| !kept.iter().any(|known| wording(known) == wording(text));
        let new: Vec<_> = own.iter().filter(is_new).map(String::as_str).collect();
        kept.extend(new);
    }
    confidence::merge_notes(kept.into_iter().map(String::from).collect())
}

pub(crate) fn distinct_warnings<'a>(outcomes: impl Iterator<Item = &'a Outcome>) -> Vec<Finding> {
    let outcomes: Vec<_> = outcomes.collect();
    let mut warnings: Vec<Finding> = Vec::new();
    for outcome in &outcomes {
        let is_new = |found: &&Finding| match found.kind {
            "no_effect" => {
                !warnings.contains(found) && outcomes.iter().all(|other| other.warnings.contains(found))
            }
            kind => warnings.iter().all(|known| known.kind != kind),
        };
        let new: Vec<_> = outcome.warnings.iter().filter(is_new).cloned().collect();
        warnings.extend(new);
    }
    warnings
}
