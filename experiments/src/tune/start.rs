//! Checks what a search is asked for, and puts its collectives in order.

use collsim_models::{
    AlgorithmSpec, Collective, Library,
    selection::{CallKind, TuningFormat},
};
use collsim_sim_core::InputError;

use super::{candidates, field::Field, safety::Safety, search::Search};
use crate::compare::{Case, Observer, Runner};

impl<'a> Search<'a> {
    /// For the library of the `cases`, and those of the `absent` kinds of call that matter to it.
    pub(super) fn new(
        cases: &[Case],
        algorithms: &[AlgorithmSpec],
        absent: &[CallKind],
        observer: Observer<'a>,
    ) -> Result<Self, InputError> {
        let library =
            cases.first().ok_or_else(|| InputError::new("there is nothing to tune"))?.native.job.library;
        let format = TuningFormat::of(library);
        candidates::check(library, &inner_first(cases), algorithms)?;
        let is_assumed = |kind: &CallKind| absent.contains(kind) && format.can_break_calls();
        let safety = Safety { format, absent: CallKind::ALL.iter().copied().filter(is_assumed).collect() };
        cases.iter().try_for_each(|case| check(case, library).and_then(|()| safety.check(case)))?;
        Ok(Self { library, safety, runner: Runner::new(observer), overrides: Vec::new() })
    }

    /// One for each collective, in the order in which they are searched.
    pub(super) fn fields(
        &self,
        cases: &[Case],
        algorithms: &[AlgorithmSpec],
    ) -> Result<Vec<Field>, InputError> {
        inner_first(cases)
            .into_iter()
            .map(|collective| Field::new(self, cases, collective, algorithms))
            .collect()
    }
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
