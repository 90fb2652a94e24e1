//! `collsim deploy` writes an algorithm as a C file for the profiling interface.

use std::{ops::RangeInclusive, path::PathBuf, process::ExitCode};

use collsim_experiments::{
    deploy::{Rule, source},
    rank_list, size_list, split_list, write_whole,
};
use collsim_models::AlgorithmSpec;
use collsim_sim_core::InputError;
use serde_json::json;

use super::Context;
use crate::{
    failure::Failure,
    files::{self, FileKind},
    output::Versioned,
    render,
};

const EXAMPLES: &str = "\
Here a range such as 2048..8192 holds every number between its ends. Other calls go to the library.

Examples:
  collsim deploy allgatherv --algorithm two_level --ranks 2048..8192 \\
      --size 1KiB..64KiB --out two_level.c
  collsim deploy allgather allgatherv --algorithm hypercube --out hypercube.c";

/// Write a C file that gives a real program an allgather or allgatherv which its MPI library lacks
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// allgather, allgatherv or both
    #[arg(required = true, value_name = "COLLECTIVE")]
    collectives: Vec<String>,
    /// bruck, hypercube, recursive_doubling, ring, two_level, or pipelined_ring, which is mpich:ring of allgatherv
    #[arg(long, value_name = "NAME")]
    algorithm: String,
    /// Use the algorithm on communicators of these sizes [default: all]
    #[arg(long, value_name = "RANGES")]
    ranks: Option<String>,
    /// Use the algorithm if a rank's mean block has one of these sizes [default: all]
    #[arg(long, value_name = "RANGES")]
    size: Option<String>,
    /// The file to write
    #[arg(long, value_name = "FILE.c", value_parser = |text: &str| files::path_ending_in(text, &["c"]))]
    out: PathBuf,
}

/// One for each item of the list in `text`, or `all` without one.
fn ranges<T: Copy>(
    text: Option<&str>,
    all: RangeInclusive<T>,
    list: impl Fn(&str) -> Result<Vec<T>, InputError>,
) -> Result<Vec<RangeInclusive<T>>, InputError> {
    let Some(text) = text else { return Ok(vec![all]) };
    // Only the whole list shows a slip such as 1,024.
    list(text)?;
    split_list(text)
        .into_iter()
        .map(|item| list(item).map(|values| values[0]..=values[values.len() - 1]))
        .collect()
}

pub(super) fn run(args: Args, context: &Context) -> Result<ExitCode, Failure> {
    files::admit_outputs([(&args.out, FileKind::Code)], [])?;
    let algorithm: AlgorithmSpec =
        args.algorithm.parse().map_err(|error: InputError| error.at("algorithm"))?;
    let bytes = |text: &str| Ok(size_list(text)?.into_iter().map(|size| size.0).collect());
    let mut rules = Vec::new();
    for name in args.collectives.iter().flat_map(|list| split_list(list)) {
        let mut rule = Rule::new(name.parse()?, &algorithm)?;
        let all_ranks = ranges(args.ranks.as_deref(), rule.ranks.clone(), rank_list)
            .map_err(|error| error.at("ranks"))?;
        let all_sizes =
            ranges(args.size.as_deref(), rule.sizes.clone(), bytes).map_err(|error| error.at("size"))?;
        for (ranks, sizes) in
            all_ranks.iter().flat_map(|ranks| all_sizes.iter().map(move |sizes| (ranks, sizes)))
        {
            (rule.ranks, rule.sizes) = (ranks.clone(), sizes.clone());
            rules.push(rule.clone());
        }
    }
    if rules.is_empty() {
        return Err(InputError::new("no collective is named").fix("give allgather or allgatherv").into());
    }
    write_whole(&args.out, source(&rules).as_bytes())?;
    let report = json!({ "file": args.out.display().to_string(), "rules": rules });
    context.print(&Versioned::new(report), || render::cluster::code(&rules, &args.out))
}
