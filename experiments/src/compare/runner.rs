//! Many runs at once, within the host's memory.

use collsim_models::Outcome;
use collsim_sim_core::InputError;
use rayon::prelude::*;

use crate::{Run, admission::Admission};

/// News of a comparison or a search, from any thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Progress {
    /// This many more runs are about to start.
    Planned(usize),
    /// One has ended.
    Finished,
}

/// Who is told of [`Progress`].
pub type Observer<'a> = &'a (dyn Fn(Progress) + Sync);

pub(crate) struct Runner<'a> {
    observer: Observer<'a>,
    admission: Admission,
}

impl<'a> Runner<'a> {
    pub(crate) fn new(observer: Observer<'a>) -> Self {
        Self { observer, admission: Admission::new(None) }
    }

    /// The `work` of each item, in their order, on the current rayon pool.
    pub(crate) fn each<T: Sync, R: Send>(&self, items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
        (self.observer)(Progress::Planned(items.len()));
        let observed = |item| {
            let result = work(item);
            (self.observer)(Progress::Finished);
            result
        };
        // Runs differ widely in length, so they are handed out one by one.
        items.par_iter().with_max_len(1).map(observed).collect()
    }

    pub(crate) fn simulate(&self, run: &Run) -> Result<Outcome, InputError> {
        self.admission.simulate(run)
    }
}
