use std::process::ExitCode;

use collsim_experiments::Scenario;
use collsim_models::{Detail, Outcome};

use super::{
    Context,
    explore::{Explore, show},
};
use crate::{
    artifacts::Artifacts,
    failure::{Failure, exit_status},
    options::ScenarioOptions,
    progress,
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
    explore: Explore,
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

    /// Runs `scenario`, gathering what the outputs need.
    pub(super) fn simulate(&self, scenario: &Scenario, context: &Context) -> Result<Outcome, Failure> {
        self.artifacts.check()?;
        let mut run = scenario.prepare(&context.registry)?;
        run.job.detail = self.detail();
        self.artifacts.request(&mut run.job.detail);
        run.job.threads = context.threads;
        Ok(progress::watch(&mut run)?)
    }

    /// Writes the files that were asked for, and drops what only they needed. `story` goes into the report.
    pub(super) fn write(
        &self,
        scenario: &Scenario,
        outcome: &mut Outcome,
        story: Option<&str>,
    ) -> Result<(), Failure> {
        self.artifacts.write(scenario, outcome, story)?;
        outcome.keep_only(self.detail());
        Ok(())
    }
}

pub(super) fn run(args: Args, context: &Context) -> Result<ExitCode, Failure> {
    let mut scenario = args.options.scenario(&args.workload)?;
    let found = args.explore.search(&mut scenario, context)?;
    let mut outcome = args.outputs.simulate(&scenario, context)?;
    args.outputs.write(&scenario, &mut outcome, None)?;
    show(&scenario, &outcome, found.as_ref(), context)?;
    Ok(exit_status(outcome.verdict))
}
