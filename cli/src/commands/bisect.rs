//! `collsim bisect` finds the smallest rank count or size at which a scenario fails.

use std::{ops::RangeInclusive, process::ExitCode};

use collsim_experiments::{
    bisect::{self, Quantity},
    rank_list, size_list,
};
use collsim_sim_core::InputError;

use super::Context;
use crate::{failure::Failure, options::ScenarioOptions, render, simulation::Simulation};

const EXAMPLES: &str = "\
Give a range to --ranks or to --size.

Examples:
  collsim bisect alltoall --size 8 --algorithm linear \\
      --fault 'CapRequests(most: 100)' --ranks 2..1024
  collsim examples
  collsim bisect examples/send_first.lua --ranks 2 --size 1B..1MiB";

/// Find the smallest rank count or size at which a scenario fails
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// A workload as for `run`
    workload: String,
    #[command(flatten)]
    options: ScenarioOptions,
}

pub(super) fn run(mut args: Args, context: &Context) -> Result<ExitCode, Failure> {
    let (quantity, range) = take_range(&mut args.options)?;
    let scenario = args.options.scenario(&args.workload)?;
    let found = bisect::bisect(&scenario, &context.registry, quantity, range)?;
    let run_at = |value| {
        Simulation::recording(bisect::at(&scenario, quantity, value), |_| Default::default(), context)
    };
    let smallest = found.smallest_failing.filter(|_| !context.json);
    let failure = smallest.map(run_at).transpose()?;
    context.print(&crate::output::Versioned::new(&found), || {
        render::bisection(&found)
            + &failure.map(|run| format!("\n{}", render::simulation(&run))).unwrap_or_default()
    })
}

fn take_range(options: &mut ScenarioOptions) -> Result<(Quantity, RangeInclusive<u64>), InputError> {
    let is_range = |text: &mut String| text.contains("..");
    let (quantity, values): (_, Vec<u64>) =
        match (options.ranks.take_if(is_range), options.size.take_if(is_range)) {
            (Some(ranks), None) => (Quantity::Ranks, rank_list(&ranks)?.into_iter().map(u64::from).collect()),
            (None, Some(sizes)) => {
                (Quantity::Size, size_list(&sizes)?.into_iter().map(|size| size.0).collect())
            }
            _ => {
                return Err(InputError::new("a bisection needs one range")
                    .fix("give --ranks 2..4096 or --size 1B..1MiB"));
            }
        };
    Ok((quantity, values[0]..=values[values.len() - 1]))
}
