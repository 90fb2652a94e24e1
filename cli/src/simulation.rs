//! Runs one scenario, and keeps all that is needed to report on it.

use collsim_experiments::Scenario;
use collsim_models::{Detail, Fabric, Outcome};
use collsim_sim_core::InputError;

use crate::{context::Context, progress};

pub(crate) struct Simulation {
    pub scenario: Scenario,
    pub outcome: Outcome,
    /// With the scenario's nodes.
    pub fabric: Fabric,
    /// Whether the load of every link was asked for.
    pub lists_links: bool,
    /// Whether the whole profile was asked for.
    pub lists_profile: bool,
    /// Whether an erroneous program fails even if it completes.
    pub is_strict: bool,
    idle_settings: Vec<&'static str>,
}

impl Simulation {
    /// `detail` says what to record of a job of that many ranks.
    pub(crate) fn recording(
        scenario: Scenario,
        detail: impl FnOnce(u32) -> Detail,
        context: &Context,
    ) -> Result<Self, InputError> {
        let mut run = progress::spin("reading", || scenario.prepare(&context.registry))?;
        (run.job.detail, run.job.threads) = (detail(run.job.ranks), context.threads);
        // A bar would get in the way of the program's own output.
        let outcome =
            if scenario.hosting.echo.is_some() { run.simulate() } else { progress::watch(&mut run) }?;
        Ok(Self {
            scenario,
            outcome,
            lists_links: false,
            lists_profile: false,
            is_strict: false,
            idle_settings: run.idle_settings().collect(),
            fabric: run.job.fabric,
        })
    }

    /// Whether the setting, if it was given, had an effect.
    pub(crate) fn heeded(&self, setting: &str) -> bool {
        !self.idle_settings.contains(&setting)
    }
}
