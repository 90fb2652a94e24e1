//! The files that a run can write beside its result.

use collsim_experiments::Scenario;
use collsim_models::{Detail, Outcome};

use crate::failure::Failure;

#[derive(clap::Args, Clone, Debug, Default)]
pub(crate) struct Artifacts {}

impl Artifacts {
    pub(crate) fn check(&self) -> Result<(), Failure> {
        Ok(())
    }

    pub(crate) fn request(&self, _detail: &mut Detail) {}

    pub(crate) fn write(
        &self,
        _scenario: &Scenario,
        _outcome: &Outcome,
        _story: Option<&str>,
    ) -> Result<(), Failure> {
        Ok(())
    }
}
