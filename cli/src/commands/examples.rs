//! `collsim examples` writes the manual's example files into a folder.

use std::{path::PathBuf, process::ExitCode};

use collsim_experiments::examples::FILES;
use serde_json::json;

use super::Context;
use crate::{failure::Failure, files};

const EXAMPLES: &str = "\
Examples:
  collsim examples
  collsim sweep examples/ready/epochs.ron --out epochs";

/// Write the manual's example files: programs, ready experiments and a small cluster
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// The folder, which is made if need be; no file in it is overwritten
    #[arg(default_value = "examples")]
    dir: PathBuf,
}

pub(super) fn run(args: Args, context: &Context) -> Result<ExitCode, Failure> {
    let paths = files::hand_out(&args.dir, FILES)?;
    context.print(&json!({ "files": paths }), || {
        format!("wrote {} files; {} lists them", paths.len(), args.dir.join("README.md").display())
    })
}
