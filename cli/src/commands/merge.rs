use std::{path::PathBuf, process::ExitCode};

use collsim_experiments::{
    results,
    sweep::{Folder, Manifest},
    write_whole,
};
use collsim_plots::{
    report::{About, sweep_page},
    sweep::write_figures,
};
use serde_json::json;

use super::Context;
use crate::{artifacts, failure::Failure, output, render};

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
    #[arg(long, value_name = "FILE.html", value_parser = artifacts::page_path, help_heading = "Output")]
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
        Ok(self.report.as_deref().map_or(Ok(()), artifacts::check_writable)?)
    }

    /// Writes the tables and the figures of a folder that has all its runs, and prints the comparison.
    pub(super) fn deliver(&self, folder: &Folder, context: &Context) -> Result<(), Failure> {
        let results = folder.finish()?;
        let mut files = vec![folder.path().join(results::FILE_NAME), folder.path().join("summary.csv")];
        let about = about(folder.manifest());
        files.extend(write_figures(
            &results,
            Some(&*about.title).filter(|title| !title.is_empty()),
            folder.path(),
        )?);
        if let Some(path) = &self.report {
            write_whole(path, sweep_page(&about, &results).as_bytes())?;
            files.push(path.clone());
        }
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

fn about(manifest: &Manifest) -> About {
    let given = manifest.settings.iter().map(|(name, value)| format!("{name}: {value}\n"));
    let varied = manifest.vary.iter().map(|(name, values)| format!("{name} varies: {}\n", values.join(", ")));
    let defaults = manifest.defaults.iter().map(|(name, value)| format!("{name}, by default: {value}\n"));
    let title = manifest.settings.iter().find(|(name, _)| name == "title").map(|(_, title)| title.clone());
    About::new(title.unwrap_or_default(), given.chain(varied).chain(defaults).collect::<String>())
}
