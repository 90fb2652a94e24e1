use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use collsim_experiments::{
    calibrate::{Calibration, Measurements},
    measured::{self, Curve, Table},
    write_whole,
};
use collsim_models::Fabric;
use collsim_plots::{Figure, Size, charts};
use collsim_sim_core::{Bytes, InputError};

use super::{
    Context,
    validate::{Jobs, Target, Versioned, summaries, times_by_size, warn},
};
use crate::{failure::Failure, output, render::hanging};

const EXAMPLES: &str = "\
Examples:
  collsim calibrate --base edr --latency osu_latency.out --bandwidth osu_bw.out --intra-node shm.out --out mine.ron
  collsim calibrate --base tcp --latency pingpong.csv --link-rate 25Gb/s --out mine.ron --plot fit.svg
  collsim calibrate --base mine.ron --collectives imb.out --ranks-per-node 28 --out better.ron";

/// Fit a fabric file to a machine's benchmarks
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// edr, opa, tcp or a fabric file, for all that the measurements do not show
    #[arg(long, value_name = "NAME|FILE")]
    base: String,
    /// A ping-pong between two nodes: osu_latency, IMB PingPong, or a CSV of bytes and microseconds
    #[arg(long, value_name = "FILE")]
    latency: Option<PathBuf>,
    /// A stream between nodes: osu_bw, osu_mbw_mr, IMB Uniband, or a CSV of bytes and MB/s
    #[arg(long, value_name = "FILE")]
    bandwidth: Option<PathBuf>,
    /// A ping-pong between two cores of one socket
    #[arg(long, value_name = "FILE")]
    intra_node: Option<PathBuf>,
    /// The rate of one rail, such as 100Gb/s, if one pair cannot fill it [default: from the base and the curves]
    #[arg(long, value_name = "RATE")]
    link_rate: Option<String>,
    /// The library that ran the benchmarks [default: openmpi-4.1]
    #[arg(long, value_name = "NAME")]
    library: Option<String>,
    /// Measured collectives, to fit the node's parameters; a third or more are held out to report the error
    #[arg(long, value_name = "FILE", num_args = 1..)]
    collectives: Vec<PathBuf>,
    /// The fabric file to write
    #[arg(long, value_name = "FABRIC.ron")]
    out: PathBuf,
    /// Where to draw measured against simulated ping-pong: .svg, .png or .pdf [default: FABRIC.fit.svg]
    #[arg(long, value_name = "FIGURE")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    jobs: Jobs,
}

type Reader = fn(&[Table], &str) -> Result<Curve, InputError>;

fn curve(file: &Option<PathBuf>, reader: Reader) -> Result<Option<Curve>, InputError> {
    file.as_deref().map(|file| reader(&measured::read(file)?, &file.display().to_string())).transpose()
}

impl Args {
    fn has_ping_pong(&self) -> bool {
        self.latency.is_some() || self.intra_node.is_some()
    }

    fn check(&self) -> Result<(), InputError> {
        let mut inputs =
            [&self.latency, &self.bandwidth, &self.intra_node].into_iter().flatten().chain(&self.collectives);
        let is_out = |file: &Path| {
            file.canonicalize().is_ok_and(|file| self.out.canonicalize().is_ok_and(|out| out == file))
        };
        let (cause, fix) = if inputs.clone().next().is_none() && self.link_rate.is_none() {
            ("there is nothing to fit to", "add --latency, --bandwidth, --intra-node or --collectives")
        } else if inputs.any(|file| is_out(file)) || self.plot.as_ref() == Some(&self.out) {
            (
                "--out names a file that is also measurements or the figure",
                "give the fabric a name of its own",
            )
        } else if self.collectives.is_empty() && self.jobs != Jobs::default() {
            ("options for measured collectives are given, but no such file", "add --collectives FILE")
        } else if self.plot.is_some() && !self.has_ping_pong() {
            (
                "there is no ping-pong to draw",
                "add --latency or --intra-node; `collsim validate` draws collectives",
            )
        } else {
            return Ok(());
        };
        Err(InputError::new(cause).fix(fix))
    }

    fn measurements(&self) -> Result<Measurements, InputError> {
        let mut measured = Measurements::default();
        measured.latency = curve(&self.latency, Curve::latency)?;
        measured.bandwidth = curve(&self.bandwidth, Curve::bandwidth)?;
        measured.intra_node = curve(&self.intra_node, Curve::latency)?;
        let link_rate = self.link_rate.as_deref().map(str::parse).transpose();
        measured.link_rate = link_rate.map_err(|error: InputError| error.at("link-rate"))?;
        measured.library = self.library.as_deref().map(str::parse).transpose()?.unwrap_or_default();
        Ok(measured)
    }
}

fn figure(calibration: &Calibration) -> Figure {
    let mut chart = times_by_size(format!("Ping-pong on {}, one way", calibration.fabric.name));
    for curve in &calibration.curves {
        for point in &curve.points {
            let size = point.size_bytes as f64;
            chart.add("", curve.name, charts::Point::new(size, point.simulated_ns / 1e9));
            chart.add_measured("", curve.name, size, point.measured_ns / 1e9);
        }
    }
    chart.draw(Size::TwoColumn)
}

fn report(calibration: &Calibration, written: &[&PathBuf]) -> String {
    let mut rows: Vec<_> =
        calibration.curves.iter().map(|curve| (format!("ping-pong {}", curve.name), curve.error)).collect();
    if let Some(fit) = &calibration.collectives {
        rows.push(("collectives, fitted".into(), fit.fitted));
        rows.push(("collectives held out, before the fit".into(), fit.held_out_before));
        rows.push(("collectives held out, after it".into(), fit.held_out.overall));
    }
    let mut text = if rows.is_empty() {
        String::new()
    } else {
        format!("{}\n\n", summaries("fit", rows).to_string().trim_end())
    };
    for curve in calibration.curves.iter().filter(|curve| !curve.switches.is_empty()) {
        let sizes: Vec<_> = curve.switches.iter().map(|&size| Bytes(size).exact()).collect();
        text += &hanging("pieces  ", &format!("{}: new ones from {}", curve.name, sizes.join(", ")));
    }
    calibration.notes.iter().for_each(|note| text += &hanging("note    ", note));
    written.iter().for_each(|file| text += &hanging("wrote   ", &file.display().to_string()));
    text
}

pub(super) fn run(args: Args, context: &Context) -> Result<ExitCode, Failure> {
    args.check()?;
    // A device such as /dev/stdout has no place beside it.
    let is_file = args.out.metadata().map_or(true, |found| found.is_file());
    let beside = (args.has_ping_pong() && is_file).then(|| args.out.with_extension("fit.svg"));
    let figure_file = args.plot.clone().or(beside);
    let plot = Target::new(&figure_file)?;
    let name = args.out.file_stem().unwrap_or_default().to_string_lossy();
    let mut calibration = Calibration::new(&name, &Fabric::load(&args.base)?, &args.measurements()?)?;
    if !args.collectives.is_empty() {
        let (points, setup) = args.jobs.read(&args.collectives, &args.library, context)?;
        calibration.fit_node(&points, &setup)?;
    }
    write_whole(&args.out, calibration.text().as_bytes())?;
    plot.save(|| figure(&calibration))?;
    calibration.warnings.iter().for_each(|warning| warn(warning));
    if context.json {
        output::print_json(&Versioned::new(&calibration))?;
    } else {
        let written: Vec<_> = [&args.out].into_iter().chain(&figure_file).collect();
        output::print(report(&calibration, &written))?;
    }
    Ok(ExitCode::SUCCESS)
}
