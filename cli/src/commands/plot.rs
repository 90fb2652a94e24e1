//! `collsim plot` draws a figure from the results of a sweep.

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use collsim_experiments::{
    results::{FigureOptions, Results},
    sweep::{Experiment, read_results},
};
use collsim_plots::sweep::Choice;
use collsim_sim_core::InputError;
use serde_json::json;

use super::Context;
use crate::{
    failure::Failure,
    files::{self, FileKind},
    output::{self, Versioned},
    stored_figures,
};

const EXAMPLES: &str = "\
Examples:
  collsim sweep allgatherv --ranks 16..64 --size 8B,64KiB \\
      --algorithm native,hypercube --out results
  collsim plot results --out scaling.pdf --size one-column
  collsim plot results --out speedup.png --kind speedup \\
      --baseline algorithm=native --size slide
  collsim plot results --out paper.pdf --title '' --note '' \\
      --name 'native=Open MPI' --order hypercube --y-limits 1us..1ms --slope 1
  collsim examples
  collsim plot results --out measured.svg --where size=64KiB \\
      --overlay examples/measured.csv";

/// Draw a figure from the results of a sweep
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// A sweep's folder, also one that was stopped, or its results.csv
    #[arg(value_name = "DIR|CSV")]
    results: PathBuf,
    /// The figure's file: .svg, .png or .pdf [default: all figures of the experiment, into the folder]
    #[arg(long, value_name = "FIGURE", value_parser = files::figure_path)]
    out: Option<PathBuf>,
    /// Take the names and the figures from this experiment, and not from the one that made the folder
    #[arg(long, value_name = "FILE.ron")]
    from: Option<String>,
    #[command(flatten)]
    options: Options,
}

/// Each option is the field of its name in [`FigureOptions`].
macro_rules! options {
    ($($heading:literal { $($(#[$attribute:meta])* $name:ident: $type:ident,)* })*) => {
        #[derive(clap::Args)]
        struct Options {
            $($($(#[$attribute])* #[arg(requires = "out", help_heading = $heading)] $name: $type<String>,)*)*
        }

        impl From<Options> for FigureOptions {
            fn from(given: Options) -> Self {
                let mut options = Self::default();
                $($(options.$name = given.$name;)*)*
                options
            }
        }
    };
}

options! {
    "What to draw" {
        /// scaling, speedup, bandwidth, best, memory or hangs [default: scaling]
        #[arg(long)]
        kind: Option,
        /// The setting along the x axis, such as ranks or size
        #[arg(long, value_name = "SETTING")]
        x: Option,
        /// The result to draw, such as time_max or peak_node; for `best` give the second setting, and for
        /// `hangs` a verdict
        #[arg(long, value_name = "COLUMN")]
        y: Option,
        /// The settings that get a line for each value, or whose values compete in `best`
        #[arg(long, value_name = "SETTINGS", value_delimiter = ',')]
        series: Vec,
        /// The settings that get a panel for each value
        #[arg(long, value_name = "SETTINGS", value_delimiter = ',')]
        panels: Vec,
        /// Draw only these runs; repeatable, and several values of one setting are alternatives
        #[arg(long = "where", value_name = "SETTING=VALUE")]
        only: Vec,
        /// What `speedup` compares with [default: the first series of the sweep, or else the first x]
        #[arg(long, value_name = "SETTING=VALUE")]
        baseline: Option,
        /// Add measured points from a table with columns such as ranks, size, algorithm and time_us
        #[arg(long, value_name = "FILE.csv")]
        overlay: Option,
    }
    "How it looks" {
        /// one-column, two-column, slide, or inches such as 3.33x2in [default: two-column]
        #[arg(long, visible_alias = "figure-size")]
        size: Option,
        /// The title, or "" for none [default: what it shows, and the settings that all runs share]
        #[arg(long)]
        title: Option,
        /// The footnote, or "" for none [default: what a point is, and what is left out]
        #[arg(long)]
        note: Option,
        /// Name a value or a setting, as in 'native=Open MPI', size=8B=Small or ranks=P; repeatable
        #[arg(long = "name", value_name = "OLD=NEW")]
        names: Vec,
        /// The series or panels that come first, as in ring,native or size=1MiB,8B; repeatable
        #[arg(long, value_name = "VALUES")]
        order: Vec,
        /// The label of the x axis
        #[arg(long, value_name = "TEXT")]
        x_label: Option,
        /// The label of the y axis
        #[arg(long, value_name = "TEXT")]
        y_label: Option,
        /// The ends of the x axis, such as 16..1024; either may be left out
        #[arg(long, value_name = "LOW..HIGH")]
        x_limits: Option,
        /// The ends of the y axis, such as 1us..1ms or 0.5..2
        #[arg(long, value_name = "LOW..HIGH")]
        y_limits: Option,
        /// The axes to draw linear and not logarithmic: x, y or x,y
        #[arg(long, value_name = "AXES", value_delimiter = ',')]
        linear: Vec,
        /// How the intervals of repeats are drawn: bars, bands or none [default: bands, unless they overlap]
        #[arg(long, value_name = "HOW")]
        intervals: Option,
        /// Add a reference curve: a power of x such as 1 or -1, or log; 1=ideal names it; repeatable
        #[arg(long = "slope", value_name = "POWER", allow_hyphen_values = true)]
        slopes: Vec,
    }
}

pub(super) fn run(args: Args, context: &Context) -> Result<ExitCode, Failure> {
    let choice = Choice::new(&args.options.into())?;
    let outputs = files::of_kind(FileKind::Figure, &args.out);
    files::admit_outputs(outputs, choice.overlay.iter().chain([&args.results]))?;
    let mut results = read_results(&args.results)?;
    if let Some(file) = &args.from {
        let Experiment { names, figures, .. } = Experiment::open(file)?;
        results = results.with_figures(names, figures);
    }
    let (paths, warnings) = match args.out {
        Some(path) => {
            let (figure, warnings) = choice.draw(&results)?;
            files::save_figure(Some(&path), || figure)?;
            (vec![path], warnings)
        }
        None => draw_stored(&results, &args.results)?,
    };
    files::announce(&paths);
    if context.json {
        let names: Vec<_> = paths.iter().map(|path| path.to_string_lossy()).collect();
        output::print_json(&Versioned::new(
            json!({"figure": names[0], "figures": names, "warnings": warnings}),
        ))?;
    }
    warnings.into_iter().for_each(output::warn);
    Ok(ExitCode::SUCCESS)
}

/// Draws every figure of the experiment, and gives their paths and their warnings.
fn draw_stored(results: &Results, source: &Path) -> Result<(Vec<PathBuf>, Vec<String>), Failure> {
    let origin = results.origin();
    if origin.figures.is_empty() {
        let error = InputError::new("no figure is asked for").at(source.display());
        return Err(error.fix("give --out FIGURE, or --from an experiment that has `figures`").into());
    }
    stored_figures::check(&origin.figures, Some(&origin.folder))?;
    let drawn = origin.figures.iter().map(|(file, options)| stored_figures::draw(results, file, options));
    let (paths, warnings): (Vec<_>, Vec<_>) = drawn.collect::<Result<_, _>>()?;
    Ok((paths, warnings.concat()))
}
