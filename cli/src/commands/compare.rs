//! `collsim compare` runs every algorithm of a collective and lists them, fastest first.

use std::process::ExitCode;

use collsim_experiments::{
    compare::{compare, compare_in_program, compare_libraries, find_winners},
    split_list,
};
use collsim_models::Library;
use collsim_sim_core::InputError;
use serde_json::json;

use super::Context;
use crate::{
    failure::Failure,
    options::{Grid, ScenarioOptions, Surveys},
    output::Versioned,
    progress, render,
};

const EXAMPLES: &str = "\
--ranks, --size and --algorithm take lists (16,48,64), and the first two doubling ranges (8B..1MiB, the
default size). One point gives a table of all algorithms, and a grid the winner at each point. With a list
of libraries it shows how much the answer depends on the library.

Examples:
  collsim compare allgatherv --ranks 64 --size 4KiB \\
      --counts 'LogNormal(sigma: 2.0)'
  collsim compare allreduce --ranks 8..32 --size 1KiB..64KiB --fabric opa \\
      --library openmpi-4.1,mpich-4.3
  collsim examples
  collsim compare examples/ring.c --ranks 16 -- 8192";

/// Put every algorithm of a collective side by side, fastest first
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// A collective, a scenario (.ron) of one, or an MPI program, whose own calls are then compared
    collective: String,
    #[command(flatten)]
    options: ScenarioOptions,
    /// Print the table of all algorithms at every point of a grid
    #[arg(long, help_heading = "Output")]
    all: bool,
}

pub(super) fn run(args: Args, context: &Context) -> Result<ExitCode, Failure> {
    let (workload, each) = (&[&*args.collective], for_each_library(args.options)?);
    let surveys = each.iter().map(|options| Surveys::new(workload, options, context));
    if let Some(surveys) = surveys.collect::<Result<Option<Vec<_>>, _>>()? {
        let mut runs = Vec::new();
        for Surveys { runs: own, algorithms } in &surveys {
            for survey in own {
                runs.push(progress::observe(|observer| compare_in_program(survey, algorithms, observer))?);
            }
        }
        return context.print(&Versioned::new(json!({ "workload": args.collective, "runs": runs })), || {
            runs.iter()
                .map(|run| render::program_comparison(&args.collective, run))
                .collect::<Vec<_>>()
                .join("\n")
        });
    }
    let grids = each.into_iter().map(|options| Grid::new(workload, options, context));
    let grids: Vec<_> = grids.collect::<Result<_, _>>()?;
    if let [grid] = &grids[..] {
        let shows_all = args.all || context.json || grid.cases.len() == 1;
        let rank = if shows_all { compare } else { find_winners };
        let comparison = progress::observe(|observer| rank(&grid.cases, &grid.algorithms, observer))?;
        return context.print(&comparison, || render::comparison(&comparison, args.all));
    }
    let cases: Vec<_> = grids.iter().map(|grid| &grid.cases[..]).collect();
    let result = progress::observe(|observer| compare_libraries(&cases, &grids[0].algorithms, observer))?;
    context.print(&result, || render::library_comparison(&result, args.all))
}

/// The `options` once for each library in their list.
fn for_each_library(options: ScenarioOptions) -> Result<Vec<ScenarioOptions>, InputError> {
    let mut libraries: Vec<Library> = Vec::new();
    for name in split_list(options.library.as_deref().unwrap_or_default()) {
        let library = name.parse().map_err(|error: InputError| error.at("library"))?;
        libraries.extend((!libraries.contains(&library)).then_some(library));
    }
    if libraries.is_empty() {
        return Ok(vec![options]);
    }
    let under = |library: &Library| ScenarioOptions { library: Some(library.to_string()), ..options.clone() };
    Ok(libraries.iter().map(under).collect())
}
