//! Runs many simulations at once, within the host's memory.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use collsim_models::Outcome;
use collsim_sim_core::{InputError, Time};
use rayon::prelude::*;

use super::{Case, time_of};
use crate::{Run, admission::Admission, host::has_outgrown};

/// News of a comparison or a search, from any thread.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Progress {
    /// This many more runs are about to start.
    Planned(usize),
    /// One has ended.
    Finished,
    /// A result that may matter, ahead of all others.
    Timed {
        /// The call, in words.
        case: String,
        /// What ran.
        algorithm: String,
        /// The time of the slowest rank.
        time: Time,
    },
}

/// Who is told of [`Progress`].
pub type Observer<'a> = &'a (dyn Fn(Progress) + Sync);

pub(crate) struct Runner<'a> {
    observer: Observer<'a>,
    admission: Admission,
    was_short_of_memory: AtomicBool,
}

impl<'a> Runner<'a> {
    pub(crate) fn new(observer: Observer<'a>) -> Self {
        Self { observer, admission: Admission::new(None), was_short_of_memory: AtomicBool::new(false) }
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
        let outcome = self.admission.simulate(run)?;
        self.was_short_of_memory.fetch_or(has_outgrown(&outcome), Relaxed);
        Ok(outcome)
    }

    /// Tells the observer the time of a run, if it has completed.
    pub(crate) fn show(&self, case: &Case, algorithm: impl ToString, outcome: &Outcome) {
        if let Some(time) = time_of(outcome) {
            (self.observer)(Progress::Timed {
                case: case.to_string(),
                algorithm: algorithm.to_string(),
                time,
            });
        }
    }

    /// Refuses if a run has outgrown the host, since what is chosen from the others would depend on the host.
    pub(crate) fn check_memory(&self) -> Result<(), InputError> {
        if !self.was_short_of_memory.load(Relaxed) {
            return Ok(());
        }
        Err(InputError::new("an algorithm needs more memory to simulate than this host gives").fix(
            "use fewer ranks or a host with more memory, or name the algorithms to try with --algorithm",
        ))
    }
}
