//! Writes the tables, figures and page of a finished sweep.

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use collsim_experiments::{
    results,
    sweep::{Folder, Manifest},
    write_whole,
};
use collsim_plots::{
    report::{About, sweep_page},
    sweep::{figure_names, write_figures},
};
use collsim_sim_core::InputError;
use serde_json::json;

use crate::{
    context::Context,
    failure::Failure,
    files::{self, FileKind, of_kind},
    output::{self, Versioned},
    render, stored_figures,
};

#[derive(clap::Args)]
pub(crate) struct Products {
    /// Also write a page with the settings and the figures
    #[arg(long, value_name = "FILE.html", value_parser = files::page_path, help_heading = "Output")]
    pub report: Option<PathBuf>,
}

impl Products {
    /// Refuses if the page, or a file that a sweep may write into `folder`, would replace one of another kind.
    pub(crate) fn check(&self, folder: &Path) -> Result<(), InputError> {
        let fixed = [
            (results::FILE_NAME, FileKind::Results),
            ("summary.csv", FileKind::Summary),
            ("slurm/task.sh", FileKind::JobScript),
            ("slurm/merge.sh", FileKind::JobScript),
        ];
        let figures = figure_names().map(|name| (folder.join(name), FileKind::Figure));
        let own = fixed.into_iter().map(|(name, kind)| (folder.join(name), kind)).chain(figures);
        let there: Vec<_> = own.filter(|(path, _)| path.exists()).collect();
        let there = there.iter().map(|(path, kind)| (path, *kind));
        files::admit_outputs(there.chain(of_kind(FileKind::Page, &self.report)), [])
    }

    /// Writes the tables and the figures of a folder that has all its runs, and prints the comparison.
    pub(crate) fn deliver(&self, folder: &Folder, context: &Context) -> Result<ExitCode, Failure> {
        let results = folder.finish()?;
        let mut files = vec![folder.path().join(results::FILE_NAME), folder.path().join("summary.csv")];
        let about = about(folder.manifest());
        files.extend(write_figures(&results, folder.path())?);
        for (file, options) in &results.origin().figures {
            // The runs are safe, and a figure may ask for a range that the sweep has yet to grow to.
            match stored_figures::draw(&results, file, options) {
                Ok((path, warnings)) => {
                    warnings.iter().for_each(output::warn);
                    files.push(path);
                }
                Err(Failure::Input(error)) => output::warn(error.at("a figure is not drawn")),
                Err(failure) => return Err(failure),
            }
        }
        if let Some(path) = &self.report {
            write_whole(path, sweep_page(&about, &results).as_bytes())?;
            files.push(path.clone());
        }
        let files: Vec<_> = files.iter().map(|file| file.display().to_string()).collect();
        context.print(&Versioned::new(json!({ "runs": results.rows().len(), "files": files })), || {
            format!("{}\n{}", render::sweep(&results), render::hanging("wrote ", &files.join(", ")))
        })
    }
}

fn about(manifest: &Manifest) -> About {
    let given = manifest.settings.iter().map(|(name, value)| format!("{name}: {value}\n"));
    let varied = manifest.vary.iter().map(|(name, values)| format!("{name} varies: {}\n", values.join(", ")));
    let defaults = manifest.defaults.iter().map(|(name, value)| format!("{name}, by default: {value}\n"));
    let title = manifest.settings.iter().find(|(name, _)| name == "title").map(|(_, title)| title.clone());
    let model = [format!("version of the model: {}\n", manifest.model_version)];
    About::new(
        title.unwrap_or_default(),
        given.chain(varied).chain(defaults).chain(model).collect::<String>(),
    )
}
