use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use collsim_experiments::{
    Scenario, measured, rank_list, size_list,
    validate::{Comparison, Point, Selection, Setup, Statistic, Summary, Validation},
};
use collsim_models::Fabric;
use collsim_plots::{Axis, Figure, Format, Size, Unit, charts};
use collsim_sim_core::{Bytes, InputError, Time};

use super::Context;
use crate::{
    failure::Failure,
    output::{self, WARN},
    render::{Table, count},
};

const EXAMPLES: &str = "\
Examples:
  collsim validate osu_allreduce.out --fabric mine.ron --ranks 64 --ranks-per-node 16
  collsim validate imb/*.out --fabric mine.ron --library mpich-4.0 --ranks-per-node 28 --plot errors.svg";

/// Compare a fabric's predictions with measured collectives
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// Output of the OSU or Intel MPI Benchmarks, or CSV
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// edr, opa, tcp or a fabric file
    #[arg(long, value_name = "NAME|FILE")]
    fabric: String,
    /// The library that ran the benchmarks [default: openmpi-4.1]
    #[arg(long, value_name = "NAME")]
    library: Option<String>,
    /// Draw simulated against measured time: .svg, .png or .pdf
    #[arg(long, value_name = "FIGURE")]
    plot: Option<PathBuf>,
    /// Draw both times by size, with a panel for each collective and algorithm
    #[arg(long, value_name = "FIGURE")]
    curves: Option<PathBuf>,
    #[command(flatten)]
    jobs: Jobs,
}

/// How the measured collectives were run.
#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "Measured collectives")]
pub(super) struct Jobs {
    /// The collective, where a file does not name it; else the only one to take
    #[arg(long, value_name = "NAME")]
    collective: Option<String>,
    /// The number of ranks, where a file does not give it; else those to take
    #[arg(long, value_name = "LIST")]
    ranks: Option<String>,
    /// The ranks on each node [default: as the file says]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    ranks_per_node: Option<u32>,
    /// The sizes to take, such as 8B..1MiB [default: all]
    #[arg(long, value_name = "LIST")]
    size: Option<String>,
    /// The algorithm that was forced [default: as the file says, or native]
    #[arg(long, value_name = "NAME")]
    algorithm: Option<String>,
    /// Which time over the ranks to compare [default: max where a file has it]
    #[arg(long, value_parser = ["mean", "max"])]
    statistic: Option<String>,
    /// The library's tuning file, if one was in use
    #[arg(long, value_name = "FILE")]
    tuning: Option<String>,
    /// The machine's switches and cables [default: a non-blocking fat tree]
    #[arg(long, value_name = "VALUE|FILE")]
    topology: Option<String>,
    /// loggp, flow or packet [default: flow]
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
}

impl Jobs {
    /// The points of `files`, and how to simulate them.
    pub(super) fn read(
        &self,
        files: &[PathBuf],
        library: &Option<String>,
        context: &Context,
    ) -> Result<(Vec<Point>, Setup), InputError> {
        let mut scenario = Scenario::default();
        for (name, text) in [
            ("library", library),
            ("tuning", &self.tuning),
            ("topology", &self.topology),
            ("model", &self.model),
        ] {
            text.iter().try_for_each(|text| scenario.set(name, text))?;
        }
        let mut selection = Selection::default();
        selection.collective = self.collective.as_deref().map(str::parse).transpose()?;
        selection.algorithm = self.algorithm.as_deref().map(str::parse).transpose()?;
        selection.ranks = self.ranks.as_deref().map(rank_list).transpose()?.unwrap_or_default();
        selection.sizes = self.size.as_deref().map(size_list).transpose()?.unwrap_or_default();
        selection.ranks_per_node = self.ranks_per_node;
        selection.statistic =
            self.statistic.as_ref().map(|name| if name == "max" { Statistic::Max } else { Statistic::Mean });
        let tables = files.iter().map(|file| measured::read(file)).collect::<Result<Vec<_>, _>>()?.concat();
        let setup = Setup::new(scenario, &context.registry);
        let (points, remarks) = selection.points(&tables, &setup)?;
        remarks.iter().for_each(|remark| warn(remark));
        Ok((points, setup))
    }
}

pub(super) fn warn(text: &str) {
    output::note(format_args!("{WARN}warning:{WARN:#} {text}"));
}

/// A figure that was asked for. Its name is checked before the work.
pub(super) struct Target<'a>(Option<(&'a Path, Format)>);

impl<'a> Target<'a> {
    pub(super) fn new(path: &'a Option<PathBuf>) -> Result<Self, InputError> {
        Ok(Self(path.as_deref().map(|path| Format::of_path(path).map(|format| (path, format))).transpose()?))
    }

    pub(super) fn save(self, draw: impl FnOnce() -> Figure) -> Result<(), Failure> {
        Ok(self.0.map_or(Ok(()), |(path, format)| draw().save(path, format))?)
    }
}

pub(super) fn times_by_size(title: String) -> charts::Lines {
    charts::Lines::new(title, Axis::log("Message size", Unit::Bytes), Axis::log("Time", Unit::Seconds))
}

fn percent(share: f64) -> String {
    format!("{:+.1}%", share * 100.0)
}

/// A row for each summary, under the heading `subject`.
pub(super) fn summaries(subject: &str, rows: impl IntoIterator<Item = (String, Summary)>) -> Table {
    let mut table = Table::new([subject, "points", "median error", "bias", "worst", "within 2x"]);
    for (name, summary) in rows {
        let (median, close) =
            (format!("{:.1}%", summary.median_error * 100.0), format!("{:.0}%", summary.within_2x * 100.0));
        table.row([
            name,
            summary.points.to_string(),
            median,
            percent(summary.bias),
            percent(summary.worst_error),
            close,
        ]);
    }
    table
}

fn report(validation: &Validation) -> String {
    let headings = [
        "collective",
        "algorithm",
        "ranks",
        "per node",
        "size",
        "of ranks",
        "measured",
        "simulated",
        "error",
    ];
    let mut points = Table::new(headings).left_aligned(2);
    for Comparison { case, agreement, .. } in &validation.points {
        let time = |ns: f64| Time::from_secs_f64(ns / 1e9).to_string();
        points.row([
            case.collective.to_string(),
            case.algorithm.clone(),
            case.ranks.to_string(),
            case.ranks_per_node.to_string(),
            Bytes(agreement.size_bytes).to_string(),
            if case.statistic == Statistic::Max { "max" } else { "mean" }.to_owned(),
            time(agreement.measured_ns),
            time(agreement.simulated_ns),
            percent(agreement.error),
        ]);
    }
    let parts =
        validation.by_collective.iter().map(|(collective, &summary)| (collective.to_string(), summary));
    let all = (parts.len() > 1).then(|| ("all".to_owned(), validation.overall));
    let mut text =
        format!("{}\n\n{}", points.to_string().trim_end(), summaries("collective", parts.chain(all)));
    if validation.pairs > 0 {
        let pairs = count(validation.pairs as u64, "pair");
        text += &format!(
            "\n{} of {pairs} of clearly different algorithms are in the measured order",
            validation.pairs_in_order
        );
    }
    text
}

fn scatter(validation: &Validation, fabric: &Fabric) -> Figure {
    let mut chart = charts::Agreement::new(format!("Collectives on {}", fabric.name), "time", Unit::Seconds);
    for Comparison { case, agreement, .. } in &validation.points {
        chart.add(case.collective.name(), agreement.measured_ns / 1e9, agreement.simulated_ns / 1e9);
    }
    chart.draw(Size::TwoColumn)
}

fn curves(validation: &Validation, fabric: &Fabric) -> Figure {
    let mut chart = times_by_size(format!("Collectives on {}", fabric.name));
    for Comparison { case, agreement, .. } in &validation.points {
        let panel = format!("{}, {}", case.collective, case.algorithm);
        let series = format!("{}, {} a node", count(case.ranks, "rank"), case.ranks_per_node);
        let size = agreement.size_bytes as f64;
        chart.add(&panel, &series, charts::Point::new(size, agreement.simulated_ns / 1e9));
        chart.add_measured(&panel, &series, size, agreement.measured_ns / 1e9);
    }
    chart.draw(Size::TwoColumn)
}

pub(super) fn run(args: Args, context: &Context) -> Result<ExitCode, Failure> {
    let (plot, by_size) = (Target::new(&args.plot)?, Target::new(&args.curves)?);
    let fabric = Fabric::load(&args.fabric)?;
    let (points, setup) = args.jobs.read(&args.files, &args.library, context)?;
    let validation = setup.validate(&fabric, &points)?;
    validation.failed.iter().for_each(|cause| warn(&format!("left out: {cause}")));
    plot.save(|| scatter(&validation, &fabric))?;
    by_size.save(|| curves(&validation, &fabric))?;
    if context.json {
        output::print_json(&Versioned::new(&validation))?;
    } else {
        output::print(report(&validation))?;
    }
    Ok(ExitCode::SUCCESS)
}

/// A result with the version of its JSON.
#[derive(serde::Serialize)]
pub(super) struct Versioned<T> {
    format: u32,
    #[serde(flatten)]
    result: T,
}

impl<T> Versioned<T> {
    pub(super) fn new(result: T) -> Self {
        Self { format: 1, result }
    }
}
