//! Tells apart the reasons for which a run is refused.

use collsim_models::Program;
use collsim_sim_core::InputError;

use crate::Run;

impl Run {
    /// Refuses a name or a parameter of an algorithm that does not exist, whatever the call is.
    pub(crate) fn check_names(&self) -> Result<(), InputError> {
        collsim_models::estimate(&self.job, &Program(|_| async {})).map(drop)
    }

    /// Refuses what no higher limit on the messages would mend.
    pub(crate) fn check_without_limit(&self) -> Result<(), InputError> {
        let mut run = self.clone();
        run.job.limits.messages = u64::MAX;
        run.estimate().map(drop)
    }
}

/// A refusal without its fix.
pub(crate) fn reason(refusal: &InputError) -> String {
    refusal.to_string().lines().next().unwrap_or_default().to_owned()
}
