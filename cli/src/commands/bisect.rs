use std::{ops::RangeInclusive, process::ExitCode};

use collsim_experiments::{
    bisect::{self, Bisection, Quantity},
    rank_list, size_list,
};
use collsim_models::Verdict;
use collsim_sim_core::InputError;

use super::Context;
use crate::{
    failure::Failure,
    options::ScenarioOptions,
    output::{self, WARN},
    render,
};

const EXAMPLES: &str = "\
Give a range to --ranks or to --size.

Examples:
  collsim bisect alltoall --size 8 --algorithm linear --fault 'CapRequests(most: 100)' --ranks 2..1024
  collsim bisect head-to-head.lua --ranks 2 --size 1B..1MiB";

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
    if context.json {
        return output::print_json(&found).map(|()| ExitCode::SUCCESS);
    }
    let mut text = describe(&found);
    if let Some(value) = found.smallest_failing {
        let smallest = bisect::at(&scenario, quantity, value);
        text +=
            &format!("\n{}", render::outcome(&smallest, &smallest.prepare(&context.registry)?.simulate()?));
    }
    output::print(text).map(|()| ExitCode::SUCCESS)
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

fn describe(found: &Bisection) -> String {
    let name = |value: u64| {
        if found.quantity == Quantity::Ranks { render::count(value, "rank") } else { format!("{value} B") }
    };
    let runs = render::count(found.tried.len() as u64, "run");
    let Some(smallest) = found.smallest_failing else {
        return format!("no failure in {runs}; the values between them were not tried\n");
    };
    let mut text = format!("the smallest failure found in {runs} is at {}\n", name(smallest));
    let (below, above) = (found.tried.range(..smallest).rev().take(4), found.tried.range(smallest..).take(5));
    let mut near: Vec<_> = below.chain(above).collect();
    near.sort();
    text.extend(near.into_iter().map(|(&value, verdict)| format!("  {:>16}  {verdict}\n", name(value))));
    if let Some((&passing, _)) =
        found.tried.range(smallest..).find(|(_, verdict)| **verdict == Verdict::Completed)
    {
        text += &format!(
            "{WARN}not monotonic:{WARN:#} {} completes, so an untried smaller value may fail too\n",
            name(passing)
        );
    }
    text
}
