//! Describes the job that measurements were made with, so that it can be simulated.

use std::sync::Arc;

use collsim_models::Registry;

use crate::Scenario;

/// What all simulated points share.
#[derive(Clone)]
pub struct Setup {
    pub(super) scenario: Scenario,
    pub(super) registry: Arc<Registry>,
}

impl Setup {
    /// `scenario` has the library, the topology and the like.
    pub fn new(scenario: Scenario, registry: &Arc<Registry>) -> Self {
        Self { scenario, registry: registry.clone() }
    }
}
