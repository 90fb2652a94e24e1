//! The workloads that other simulators have recorded.

use std::path::{Path, PathBuf};

use collsim_models::Workload;
use collsim_sim_core::InputError;

use super::Scenario;

/// A recorded workload, and the rank count that it was recorded for.
pub(super) struct Replay {
    pub workload: std::sync::Arc<dyn Workload>,
    pub ranks: u32,
    /// The model that it runs under unless the scenario names one.
    pub model: collsim_models::NetworkModel,
}

/// The GOAL schedule or SimGrid trace at `path`.
pub(super) fn open(path: &Path, _scenario: &Scenario) -> Result<Replay, InputError> {
    collsim_sim_core::input::read_text(path)?;
    Err(InputError::new("this is no kind of workload that collsim knows").at(path.display()))
}

/// The files that the workload's own file names.
pub(super) fn further_files(_scenario: &Scenario) -> Vec<PathBuf> {
    Vec::new()
}
