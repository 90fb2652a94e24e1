//! The search for a library's best algorithms on a machine, and the file that makes the library use them.
//!
//! Every candidate is simulated through a tuning file of its own, and so is the result, so a prediction holds
//! for what the file really says: with the library's guards, fallbacks and inner calls.

mod candidates;
mod cover;
mod search;
#[cfg(test)]
mod tests;

use collsim_models::{
    AlgorithmSpec, Collective, Finding, Library, Machine, Outcome, Verdict,
    selection::{Selection, TuningFormat},
};
use collsim_sim_core::{InputError, Time};
use serde::Serialize;

use crate::compare::{Case, Measurement, Observer, Runner, distinct_warnings, slowdown};
use search::Search;

/// The result of [`tune`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Tuning {
    /// The version of the JSON form.
    pub format: u32,
    /// Whose file it is.
    pub library: Library,
    /// The text of the file.
    #[serde(skip)]
    pub text: String,
    /// What the last case ran on.
    pub machine: Machine,
    /// The geometric mean of the speedups at all points.
    pub speedup: f64,
    /// The gains for each collective.
    pub collectives: Vec<Gains>,
    /// The first warning of each kind that the runs gave.
    pub warnings: Vec<Finding>,
}

/// What the file does for one collective.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Gains {
    /// The operation.
    pub collective: Collective,
    /// How many combinations of algorithm and parameters were searched.
    pub candidates: usize,
    /// The geometric mean of the speedups at its points.
    pub speedup: f64,
    /// What a program has to mind under the file's rules for it.
    pub caution: Option<&'static str>,
    /// One for each of its cases, in their order.
    pub points: Vec<Gain>,
}

/// What the file does in one [`Case`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Gain {
    /// The number of ranks.
    pub ranks: u32,
    /// The size of the call; of uneven counts their mean.
    pub size_bytes: u64,
    /// The run without the file.
    pub before: Measurement,
    /// The run with it.
    pub after: Measurement,
    /// The time before over the time after.
    pub speedup: f64,
}

/// Searches the library's algorithms, or those of them in `algorithms`, in all `cases`. The cases share a
/// library and may be of several collectives.
pub fn tune(cases: &[Case], algorithms: &[AlgorithmSpec], observer: Observer) -> Result<Tuning, InputError> {
    let library =
        cases.first().ok_or_else(|| InputError::new("there is nothing to tune"))?.native.job.library;
    let collectives = inner_first(cases);
    candidates::check(library, &collectives, algorithms)?;
    cases.iter().try_for_each(|case| check(case, library))?;
    let format = TuningFormat::of(library);
    let mut search = Search { format, runner: Runner::new(observer), overrides: Vec::new() };
    let mut searched = Vec::new();
    for collective in collectives {
        let cases: Vec<&Case> = cases.iter().filter(|case| case.collective() == collective).collect();
        let candidates = candidates::candidates(library, collective, algorithms);
        let before = search.run_under(&cases, &Selection::of(library))?;
        search.improve(&cases, &before, &candidates)?;
        searched.push((cases, before, candidates.len()));
    }
    let (tuned, mut all_gains) = (format.apply(&search.overrides)?, Vec::new());
    for (cases, before, candidates) in &searched {
        let (collective, after) = (cases[0].collective(), search.run_under(cases, &tuned)?);
        let points: Vec<_> =
            (0..cases.len()).map(|at| Gain::new(cases[at], &before[at], &after[at])).collect();
        let has_rules = search.overrides.iter().any(|change| change.collective == collective);
        let caution = format.caution(collective).filter(|_| has_rules);
        all_gains.push(Gains {
            collective,
            candidates: *candidates,
            speedup: mean_speedup(&points),
            caution,
            points,
        });
    }
    let stock = || searched.iter().flat_map(|(_, before, _)| before);
    Ok(Tuning {
        format: 1,
        library,
        text: format.write(&search.overrides),
        machine: stock().next_back().map(|outcome| outcome.machine.clone()).unwrap_or_default(),
        speedup: mean_speedup(all_gains.iter().flat_map(|gains| &gains.points)),
        collectives: all_gains,
        warnings: distinct_warnings(stock()),
    })
}

/// The collectives of `cases`. Those that other collectives call come first, so that their callers are judged
/// with the new rules in place.
fn inner_first(cases: &[Case]) -> Vec<Collective> {
    let mut collectives: Vec<_> = cases.iter().map(Case::collective).collect();
    collectives
        .sort_by_key(|&c| (!matches!(c, Collective::Bcast | Collective::Gather | Collective::Reduce), c));
    collectives.dedup();
    collectives
}

fn check(case: &Case, library: Library) -> Result<(), InputError> {
    if case.native.job.library != library {
        return Err(InputError::new("a tuning file is for one library").fix("tune each library by itself"));
    }
    if case.native.job.selection.is_some() {
        let error = InputError::new("a search starts from the library's own choice").at("tuning");
        return Err(error.fix("leave it out, and name all collectives that the new file is to tune"));
    }
    case.native.estimate().map(drop)
}

fn time_of(outcome: &Outcome) -> Option<Time> {
    outcome.time.filter(|_| outcome.verdict == Verdict::Completed).map(|times| times.max)
}

impl Gain {
    fn new(case: &Case, before: &Outcome, after: &Outcome) -> Self {
        let speedup =
            time_of(before).zip(time_of(after)).map_or(1.0, |(before, after)| slowdown(before, after));
        let [before, after] =
            [before, after].map(|outcome| Measurement::new(case, &AlgorithmSpec::default(), outcome));
        Self { ranks: case.problem().ranks(), size_bytes: case.size().0, before, after, speedup }
    }
}

fn mean_speedup<'a>(points: impl IntoIterator<Item = &'a Gain>) -> f64 {
    geometric_mean(&points.into_iter().map(|point| point.speedup).collect::<Vec<_>>())
}

fn geometric_mean(values: &[f64]) -> f64 {
    libm::exp(values.iter().map(|&value| libm::log(value)).sum::<f64>() / values.len() as f64)
}
