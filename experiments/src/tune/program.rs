//! Tunes a library for the calls that a compiled program makes.

use collsim_models::selection::TuningFormat;
use collsim_sim_core::InputError;

use super::{launch, result::Tuning};
use crate::compare::{Case, Survey};

/// The calls in `surveys`, which are of one program on several rank counts. Collectives for which the library has no
/// choice are left out.
pub fn calls_of_program(surveys: &[Survey]) -> Result<Vec<Case>, InputError> {
    let mut cases: Vec<Case> = Vec::new();
    for case in surveys.iter().flat_map(|survey| &survey.groups).map(|group| &group.case) {
        let job = &case.native.job;
        let has_choice = !TuningFormat::of(job.library).algorithms(case.collective()).is_empty();
        let is_it = |known: &Case| {
            known.problem() == case.problem() && known.native.job.ranks_per_node == job.ranks_per_node
        };
        if has_choice && !cases.iter().any(is_it) {
            cases.push(case.clone());
        }
    }
    if cases.is_empty() {
        let cause = "the library has one algorithm for each collective that the program calls, so there is nothing to tune";
        return Err(InputError::new(cause).fix("see what other algorithms would gain with `collsim compare`"));
    }
    cases.sort_by_key(|case| (case.collective(), case.problem().ranks(), case.size()));
    Ok(cases)
}

impl Tuning {
    /// The same for the whole program of the `surveys`, even if all its collectives run on parts of it.
    pub fn for_program(mut self, surveys: &[Survey]) -> Result<Self, InputError> {
        if let Some(largest) = surveys.iter().max_by_key(|survey| survey.outcome.ranks) {
            self.machine = largest.outcome.machine.clone();
            self.launch_arguments = launch::arguments(&largest.job)?;
        }
        Ok(self)
    }
}
