use std::{path::PathBuf, process::ExitCode};

use collsim_experiments::{
    results,
    sweep::{Folder, Manifest},
};
use serde_json::json;

use super::Context;
use crate::{failure::Failure, output, render};

/// Join the shards of a sweep into results.csv and figures
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  collsim merge results\n  collsim merge part1 part2 --out results")]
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

/// What a finished sweep gives.
#[derive(clap::Args)]
pub(super) struct Products {
    /// Also write a page with the settings and the figures
    #[arg(long, value_name = "FILE.html", help_heading = "Output")]
    pub report: Option<PathBuf>,
}

pub(super) fn run(args: Args, context: &Context) -> Result<ExitCode, Failure> {
    args.products.check()?;
    let first = &args.folders[0];
    let mut folder = Folder::open(args.out.as_ref().unwrap_or(first), Manifest::read(first)?)?;
    args.folders.iter().try_for_each(|other| folder.gather(other))?;
    args.products.deliver(&folder, context).map(|()| ExitCode::SUCCESS)
}

impl Products {
    pub(super) fn check(&self) -> Result<(), Failure> {
        Ok(())
    }

    /// Writes the tables and the figures of a folder that has all its runs, and prints the comparison.
    pub(super) fn deliver(&self, folder: &Folder, context: &Context) -> Result<(), Failure> {
        let results = folder.finish()?;
        let files = vec![folder.path().join(results::FILE_NAME), folder.path().join("summary.csv")];
        let files: Vec<_> = files.iter().map(|file| file.display().to_string()).collect();
        if context.json {
            return output::print_json(&json!({ "runs": results.rows().len(), "files": files }));
        }
        output::print(format_args!(
            "{}\n{}",
            render::sweep(&results),
            render::hanging("wrote ", &files.join(", "))
        ))
    }
}
