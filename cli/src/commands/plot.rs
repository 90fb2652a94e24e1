//! `collsim plot` draws a figure from the results of a sweep.

use std::{path::PathBuf, process::ExitCode};

use collsim_experiments::results::Results;
use collsim_plots::{
    Size,
    sweep::{Choice, Kind},
};

use super::Context;
use crate::{
    failure::Failure,
    files::{self, FileKind},
    output,
};

const EXAMPLES: &str = "\
Examples:
  collsim sweep allgatherv --ranks 16..64 --size 8B,64KiB \\
      --algorithm native,hypercube --out results
  collsim plot results --out scaling.pdf --size one-column
  collsim plot results --out speedup.png --kind speedup \\
      --baseline algorithm=native --size slide
  collsim examples
  collsim plot results --out measured.svg --where size=64KiB \\
      --overlay examples/measured.csv";

/// Draw a figure from the results of a sweep
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// A sweep's folder, or its results.csv
    #[arg(value_name = "DIR|CSV")]
    results: PathBuf,
    /// The figure's file: .svg, .png or .pdf
    #[arg(long, value_name = "FIGURE", value_parser = files::figure_path)]
    out: PathBuf,
    /// scaling, speedup, bandwidth, best, memory or hangs
    #[arg(long, default_value = "scaling")]
    kind: Kind,
    /// one-column, two-column or slide
    #[arg(long, visible_alias = "figure-size", default_value = "two-column")]
    size: Size,
    /// The setting along the x axis, such as ranks or size
    #[arg(long, value_name = "SETTING")]
    x: Option<String>,
    /// The result to draw, such as time_max or peak_node; for `best` the second setting, for `hangs` a verdict
    #[arg(long, value_name = "COLUMN")]
    y: Option<String>,
    /// The settings that tell lines, or the rivals of `best`, apart
    #[arg(long, value_name = "SETTINGS", value_delimiter = ',')]
    series: Vec<String>,
    /// The settings that tell panels apart
    #[arg(long, value_name = "SETTINGS", value_delimiter = ',')]
    panels: Vec<String>,
    /// Draw only these runs; repeatable, and several values of one setting are alternatives
    #[arg(long = "where", value_name = "SETTING=VALUE")]
    only: Vec<String>,
    /// What `speedup` compares with [default: the first series, or else the first x]
    #[arg(long, value_name = "SETTING=VALUE")]
    baseline: Option<String>,
    /// Add measured points from a table with columns such as ranks, size, algorithm and time_us
    #[arg(long, value_name = "FILE.csv")]
    overlay: Option<PathBuf>,
    /// The title, or "" for none [default: the settings that all runs share]
    #[arg(long)]
    title: Option<String>,
    /// Axes to draw linear and not logarithmic
    #[arg(long, value_name = "AXES", value_delimiter = ',', value_parser = ["x", "y"])]
    linear: Vec<String>,
}

pub(super) fn run(args: Args, context: &Context) -> Result<ExitCode, Failure> {
    files::admit_outputs([(&args.out, FileKind::Figure)], args.overlay.iter().chain([&args.results]))?;
    let mut choice = Choice::default();
    (choice.kind, choice.size, choice.title) = (args.kind, args.size, args.title);
    (choice.x, choice.y, choice.series, choice.panels) = (args.x, args.y, args.series, args.panels);
    (choice.only, choice.baseline, choice.overlay) = (args.only, args.baseline, args.overlay);
    [choice.linear_x, choice.linear_y] = ["x", "y"].map(|axis| args.linear.iter().any(|given| given == axis));
    let (figure, caveats) = choice.draw(&Results::read(&args.results)?)?;
    files::save_figure(Some(&args.out), || figure)?;
    files::announce(&[&args.out]);
    if context.json {
        output::print_json(&output::Versioned::new(
            serde_json::json!({"figure": args.out.to_string_lossy(), "warnings": caveats}),
        ))?;
    }
    caveats.into_iter().for_each(output::warn);
    Ok(ExitCode::SUCCESS)
}
