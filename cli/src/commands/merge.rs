//! `collsim merge` joins the shards of a sweep into one table and its figures.

use std::{path::PathBuf, process::ExitCode};

use collsim_experiments::sweep::{Folder, Manifest};

use super::Context;
use crate::{failure::Failure, options::Products};

const EXAMPLES: &str = "\
Examples:
  collsim sweep barrier --ranks 4..64 --shard 1/2 --out part1
  collsim sweep barrier --ranks 4..64 --shard 2/2 --out part2
  collsim merge part1 part2 --out results";

/// Join the shards of a sweep into results.csv and figures
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// The folders that the shards were written to
    #[arg(required = true, value_name = "DIR")]
    folders: Vec<PathBuf>,
    /// The folder for the results [default: the first]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    products: Products,
}

pub(super) fn run(args: Args, context: &Context) -> Result<ExitCode, Failure> {
    let first = &args.folders[0];
    let out = args.out.as_ref().unwrap_or(first);
    args.products.check(out)?;
    let mut folder = Folder::open(out, Manifest::read(first)?)?;
    args.folders.iter().try_for_each(|other| folder.gather(other))?;
    args.products.deliver(&folder, context)
}
