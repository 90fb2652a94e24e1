use std::process::ExitCode;

use collsim_experiments::Scenario;
use collsim_models::{Detail, Outcome};

use super::Context;
use crate::{
    artifacts::Artifacts,
    failure::{Failure, exit_status},
    options::ScenarioOptions,
    output, render,
};

const EXAMPLES: &str = "\
Examples:
  collsim run allgatherv --ranks 64 --size 4KiB --algorithm hypercube --fabric opa
  collsim run barrier --ranks 8 --fault 'SkipCall(ranks: \"2\")' --report hang.html
  collsim run program.lua --ranks 4 --explore 100";

/// Run one simulation
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// A collective, a one-sided benchmark, a scenario (.ron), a rank program (.lua), a GOAL schedule (.goal)
    /// or a SimGrid trace
    workload: String,
    #[command(flatten)]
    options: ScenarioOptions,
    #[command(flatten)]
    outputs: Outputs,
}

/// What to give of a run beside its summary.
#[derive(clap::Args, Clone, Debug, Default)]
pub(super) struct Outputs {
    /// Add to the result
    #[arg(long, value_name = "LIST", value_delimiter = ',', help_heading = "Output")]
    detail: Vec<Part>,
    #[command(flatten)]
    artifacts: Artifacts,
}

#[derive(clap::ValueEnum, Clone, Copy, Debug, PartialEq, Eq)]
enum Part {
    /// When each rank finished
    Ranks,
    /// Messages and bytes for each pair of ranks
    Traffic,
    /// The load of every link
    Links,
    /// The memory of the fullest rank and node over time
    Memory,
}

impl Outputs {
    fn detail(&self) -> Detail {
        let mut detail = Detail::default();
        detail.ranks = self.detail.contains(&Part::Ranks);
        detail.traffic = self.detail.contains(&Part::Traffic);
        detail.links = self.detail.contains(&Part::Links);
        detail.memory = self.detail.contains(&Part::Memory);
        detail
    }

    /// Runs `scenario` and writes the files that were asked for. `story` goes into the report.
    pub(super) fn simulate(
        &self,
        scenario: &Scenario,
        story: Option<&str>,
        context: &Context,
    ) -> Result<Outcome, Failure> {
        self.artifacts.check()?;
        let mut run = scenario.prepare(&context.registry)?;
        let asked = self.detail();
        run.job.detail = asked;
        self.artifacts.request(&mut run.job.detail);
        let mut outcome = run.simulate()?;
        self.artifacts.write(scenario, &outcome, story)?;
        outcome.keep_only(asked);
        Ok(outcome)
    }
}

pub(super) fn run(args: Args, context: &Context) -> Result<ExitCode, Failure> {
    let scenario = args.options.scenario(&args.workload)?;
    let outcome = args.outputs.simulate(&scenario, None, context)?;
    if context.json {
        output::print_json(&outcome)?;
    } else {
        output::print(render::outcome(&scenario, &outcome))?;
    }
    Ok(exit_status(outcome.verdict))
}
