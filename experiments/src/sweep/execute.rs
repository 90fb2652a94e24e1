//! Simulates the runs of a sweep on several threads.

use std::path::Path;

use collsim_models::compiled::WorkingFolder;
use collsim_sim_core::InputError;
use rayon::prelude::*;

use super::{Admission, inputs::Inputs, plan::Sweep, row, workplaces};

impl Sweep {
    /// Does `runs` on rayon's threads, and hands each row to `save` as soon as it is there. A compiled program
    /// runs in its workplace in `folder`.
    pub(super) fn execute<E: From<InputError> + Send>(
        &self,
        mut runs: Vec<usize>,
        inputs: &Inputs,
        folder: &Path,
        admission: &Admission,
        save: impl Fn(usize, Vec<String>) -> Result<(), E> + Sync,
    ) -> Result<(), E> {
        // With the long runs first, the threads end together.
        runs.sort_by_key(|&run| std::cmp::Reverse(self.weight(run)));
        runs.into_iter().par_bridge().try_for_each(|run| {
            let (point, repeat) = (self.point_of(run), (run % self.experiment.repeats as usize) as u32);
            let mut scenario = self.scenario(point, repeat)?;
            scenario.hosting.folder = WorkingFolder::Own(workplaces::of_run(folder, run));
            let simulate = || self.prepare(&scenario)?.simulate();
            let outcome = admission.admit(self.points[point].memory, simulate);
            let shared = scenario.files_open_to_program();
            let mut files = self.points[point].files.iter().filter(|file| !shared.contains(file));
            files.try_for_each(|file| inputs.check(file))?;
            let row = match outcome {
                Ok(outcome) => row::cells(self, point, repeat, &scenario, &outcome)?,
                Err(error) => {
                    // Each repeat is asked anew, since random counts may meet a restriction in only some.
                    let refused =
                        self.prepare(&scenario).ok().filter(|run| self.is_restriction(&scenario, run));
                    let refused = refused.ok_or_else(|| self.locate(point, error.clone()))?;
                    row::cannot_run(self, point, repeat, &scenario, &refused, &error)?
                }
            };
            save(run, row)
        })
    }
}
