//! Runs the compiled program that `compare` or `tune` is given, to learn which calls it makes.

use collsim_experiments::compare::Survey;
use collsim_models::AlgorithmSpec;
use collsim_sim_core::InputError;

use super::ScenarioOptions;
use crate::{context::Context, progress};

pub(crate) struct Surveys {
    /// One for each rank count.
    pub runs: Vec<Survey>,
    /// Empty for all.
    pub algorithms: Vec<AlgorithmSpec>,
}

impl Surveys {
    /// `None` unless the `workloads` are such a program.
    pub(crate) fn new(
        workloads: &[&str],
        options: &ScenarioOptions,
        context: &Context,
    ) -> Result<Option<Self>, InputError> {
        let mut options = options.clone();
        let (ranks, algorithms, size) =
            (options.take_ranks()?, options.take_algorithms()?, options.size.take());
        let scenarios: Vec<_> =
            workloads.iter().map(|name| options.scenario(name)).collect::<Result<_, _>>()?;
        let Some(mut scenario) = scenarios.into_iter().find(|scenario| scenario.starts_a_program()) else {
            return Ok(None);
        };
        if workloads.len() > 1 || size.is_some() {
            let error = InputError::new(
                "a program decides by itself which collectives it calls, and with which sizes",
            );
            return Err(error.fix("give the program alone, without --size; its own arguments go after `--`"));
        }
        let mut runs = Vec::new();
        for ranks in ranks.map_or(vec![scenario.ranks], |list| list.into_iter().map(Some).collect()) {
            scenario.ranks = ranks;
            runs.push(progress::spin("running the program", || Survey::of(&scenario, &context.registry))?);
        }
        Ok(Some(Self { runs, algorithms }))
    }
}
