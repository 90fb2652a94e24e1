//! Runs every algorithm in every case, and stops those that have lost if only the winners are wanted.

use std::sync::{Mutex, PoisonError};

use collsim_models::{AlgorithmSpec, Outcome, Verdict};
use collsim_sim_core::{InputError, Time};

use super::{Case, Runner, case::DRAWS, robustness::WITHIN_REACH};

/// A run goes on for this much longer than it takes to lose, since events can follow the end of the last rank.
const GRACE: f64 = 1.1;

/// How much of a comparison is wanted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Wanted {
    All,
    Winners,
}

/// The algorithms of one case with their runs, the library's own choice first.
pub(super) type Entrants = Vec<(AlgorithmSpec, Result<Outcome, InputError>)>;

/// The shortest run of a case so far.
struct Best<'a> {
    case: &'a Case,
    end: Mutex<Time>,
}

impl Best<'_> {
    /// When a run has lost. Under other seeds it could make up for more than under another fabric.
    fn limit(&self) -> Time {
        let factor = if self.case.is_random() { DRAWS as f64 } else { WITHIN_REACH };
        self.end.lock().unwrap_or_else(PoisonError::into_inner).scaled(factor)
    }

    /// Whether the run is the best so far.
    fn enter(&self, outcome: &Outcome) -> bool {
        let mut end = self.end.lock().unwrap_or_else(PoisonError::into_inner);
        let leads = outcome.verdict == Verdict::Completed && outcome.end < *end;
        *end = if leads { outcome.end } else { *end };
        leads
    }
}

/// `field` begins with the library's own choice. When a loser is stopped depends on the order in which the threads end,
/// so all that have lost are left out, stopped or not.
pub(super) fn run(cases: &[Case], field: &[AlgorithmSpec], wanted: Wanted, runner: &Runner) -> Vec<Entrants> {
    let bests: Vec<_> = cases.iter().map(|case| Best { case, end: Mutex::new(Time::NEVER) }).collect();
    let may_stop = |spec: &AlgorithmSpec| wanted == Wanted::Winners && !spec.is_native();
    let simulate = |&(best, spec): &(&Best, &AlgorithmSpec)| {
        let mut run = best.case.with(spec)?;
        if may_stop(spec) {
            run.job.limits.time = run.job.limits.time.min(best.limit().scaled(GRACE) + Time::from_us(1));
        }
        let outcome = runner.simulate(&run)?;
        if best.enter(&outcome) || cases.len() == 1 {
            runner.show(best.case, spec, &outcome);
        }
        Ok(outcome)
    };
    // The library's choice sets the first limit.
    let stages = field.split_at(if wanted == Wanted::Winners { 1 } else { 0 });
    let mut all: Vec<Entrants> = cases.iter().map(|_| Vec::new()).collect();
    for specs in <[_; 2]>::from(stages) {
        let trials: Vec<_> =
            bests.iter().flat_map(|best| specs.iter().map(move |spec| (best, spec))).collect();
        let mut outcomes = runner.each(&trials, simulate).into_iter();
        all.iter_mut().for_each(|entrants| entrants.extend(specs.iter().cloned().zip(&mut outcomes)));
    }
    for (entrants, best) in all.iter_mut().zip(&bests) {
        entrants
            .retain(|(spec, run)| !(may_stop(spec) && run.as_ref().is_ok_and(|run| run.end > best.limit())));
    }
    all
}
