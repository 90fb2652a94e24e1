//! Opens the schedule or trace that a scenario names as its workload.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use collsim_models::{NetworkModel, Workload, replay::Recording};
use collsim_sim_core::InputError;

use super::Scenario;

/// A recorded workload, and the rank count that it was recorded for.
pub(super) struct Replay {
    pub workload: Arc<dyn Workload>,
    pub ranks: u32,
    /// The model that it runs under unless the scenario names one.
    pub model: NetworkModel,
    /// The settings of its own that it takes.
    pub takes: Vec<&'static str>,
    pub calls_collectives: bool,
}

/// The GOAL schedule or SimGrid trace at `path`.
pub(super) fn open(path: &Path, scenario: &Scenario) -> Result<Replay, InputError> {
    match Recording::open(path)? {
        Recording::Goal(mut goal) => {
            goal.loggops = scenario.loggops.unwrap_or_default();
            for (name, value) in &scenario.params {
                if name != "rules" {
                    return Err(InputError::unknown("parameter of a schedule", name, ["rules"]).at("params"));
                }
                goal.rules = Some(value.parse().map_err(|error: InputError| error.at(name).at("params"))?);
            }
            let (ranks, model) = (goal.ranks(), NetworkModel::LogGp);
            Ok(Replay {
                workload: Arc::new(goal),
                ranks,
                model,
                takes: vec!["params"],
                calls_collectives: false,
            })
        }
        Recording::Trace(mut trace) => {
            for (name, value) in &scenario.params {
                if name != "flops" {
                    return Err(InputError::unknown("parameter of a trace", name, ["flops"]).at("params"));
                }
                trace.set_speed(value).map_err(|error| error.at(name).at("params"))?;
            }
            let (ranks, model) = (trace.ranks(), NetworkModel::default());
            Ok(Replay {
                workload: Arc::new(trace),
                ranks,
                model,
                takes: vec!["params"],
                calls_collectives: true,
            })
        }
        _ => Err(InputError::new("scenarios cannot run this kind of recording").at(path.display())),
    }
}

/// The files that the workload's own file names.
pub(super) fn further_files(scenario: &Scenario) -> Vec<PathBuf> {
    let file = scenario.workload.as_deref().filter(|name| !Scenario::is_builtin(name));
    file.map(|name| Recording::further_files(Path::new(name))).unwrap_or_default()
}
