//! `collsim run` runs one simulation and prints its outcome.

use std::process::ExitCode;

use collsim_models::Outcome;
use collsim_plots::report::run_page;
use serde::Serialize;

use super::Context;
use crate::{
    failure::{Failure, exit_status},
    files,
    options::{Explore, Found, Outputs, ScenarioOptions},
    render,
    simulation::Simulation,
};

const EXAMPLES: &str = "\
Examples:
  collsim run allgatherv --ranks 64 --size 4KiB --algorithm hypercube \\
      --fabric opa
  collsim run barrier --ranks 8 --fault 'SkipCall(ranks: \"2\")' \\
      --report hang.html
  collsim examples
  collsim run examples/send_first.lua --ranks 4 --explore 100
  collsim run examples/ring.c --ranks 8 --detail profile -- 1024";

/// Run one simulation
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// A collective, a one-sided benchmark, a scenario (.ron), a rank program (.lua), an MPI program (.c, .cpp,
    /// .f90, .py or an executable), a GOAL schedule (.goal) or a SimGrid trace
    workload: String,
    #[command(flatten)]
    options: ScenarioOptions,
    #[command(flatten)]
    explore: Explore,
    #[command(flatten)]
    outputs: Outputs,
}

pub(super) fn run(args: Args, context: &Context) -> Result<ExitCode, Failure> {
    let mut scenario = args.options.scenario(&args.workload)?;
    args.outputs.check(&scenario)?;
    let found = args.explore.search(&mut scenario, args.outputs.strict, context)?;
    let mut simulation = args.outputs.simulate(scenario, context)?;
    files::announce(&args.outputs.write(&mut simulation, run_page)?);
    show(&simulation, found.as_ref(), context)
}

/// Prints a run, and after it the exploration that led to it. The status is that of its verdict.
pub(super) fn show(
    simulation: &Simulation,
    found: Option<&Found>,
    context: &Context,
) -> Result<ExitCode, Failure> {
    #[derive(Serialize)]
    struct Json<'a> {
        #[serde(flatten)]
        outcome: &'a Outcome,
        #[serde(skip_serializing_if = "Option::is_none")]
        explore: Option<&'a Found>,
    }
    context.print(&Json { outcome: &simulation.outcome, explore: found }, || {
        let search = found.map(render::exploration);
        render::simulation(simulation) + &search.unwrap_or_default()
    })?;
    Ok(exit_status(&simulation.outcome, simulation.is_strict))
}
