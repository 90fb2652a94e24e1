//! `collsim calibrate` fits a fabric file to a machine's benchmarks.

use std::{
    path::{self, Path, PathBuf},
    process::ExitCode,
};

use collsim_experiments::{
    Nodes,
    calibrate::{Calibration, Measurements},
    measure::{Description, Findings},
    measured::{self, Curve, Table},
    validate::Validation,
    write_whole,
};
use collsim_models::{Fabric, Library};
use collsim_plots::accuracy;
use collsim_sim_core::InputError;
use serde::Serialize;

use super::Context;
use crate::{
    failure::Failure,
    files::{self, FileKind, of_kind},
    options::Jobs,
    output::{self, Versioned},
    render,
};

const FABRIC: &str = "fabric.ron";
const SCENARIO: &str = "cluster.ron";

const EXAMPLES: &str = "\
With a folder from `collsim measure`, it also writes the scenario DIR/cluster.ron, and reports the
error on the collectives that the job has timed.

Examples:
  collsim examples
  collsim calibrate --base edr --latency examples/cluster/latency.out \\
      --bandwidth examples/cluster/bandwidth.out --out mine.ron
  collsim calibrate --base mine.ron \\
      --collectives examples/cluster/allreduce.out --ranks 64 \\
      --ranks-per-node 4 --out better.ron";

/// Fit a fabric file to a machine's benchmarks
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// A folder from `collsim measure` whose job has run. Options override what the job has found
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
    /// A preset such as edr or hdr, or a fabric file, which supplies the values that were not measured
    #[arg(long, value_name = "NAME|FILE", required_unless_present = "folder")]
    base: Option<String>,
    /// A ping-pong between two nodes: osu_latency, IMB PingPong, or a CSV of bytes and microseconds
    #[arg(long, value_name = "FILE")]
    latency: Option<PathBuf>,
    /// A stream between nodes: osu_bw, osu_mbw_mr, IMB Uniband, or a CSV of bytes and MB/s
    #[arg(long, value_name = "FILE")]
    bandwidth: Option<PathBuf>,
    /// A ping-pong between two cores that share their last-level cache
    #[arg(long, value_name = "FILE")]
    intra_node: Option<PathBuf>,
    /// A ping-pong between two cores of one socket that do not share a cache
    #[arg(long, value_name = "FILE")]
    across_caches: Option<PathBuf>,
    /// A ping-pong between two sockets
    #[arg(long, value_name = "FILE")]
    across_sockets: Option<PathBuf>,
    /// Node(sockets: 2, numa_domains: 8, cores: 128, cores_per_l3: 4), or hwloc's XML [default: the base's]
    #[arg(long, value_name = "VALUE|FILE")]
    node: Option<String>,
    /// The adapters that a node uses [default: from the base and the curves]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=64))]
    rails: Option<u32>,
    /// The rate of one rail, such as 100Gb/s, if one pair cannot fill it [default: from the base and the curves]
    #[arg(long, value_name = "RATE")]
    link_rate: Option<String>,
    /// The library that ran the benchmarks [default: openmpi-4.1]
    #[arg(long, value_name = "NAME")]
    library: Option<String>,
    /// Measured collectives, to fit the node's parameters; a third or more are held out to report the error;
    /// repeatable
    #[arg(long, value_name = "FILE", num_args = 1..)]
    collectives: Vec<PathBuf>,
    /// The fabric file to write [default: DIR/fabric.ron]
    #[arg(long, value_name = "FABRIC.ron", required_unless_present = "folder")]
    out: Option<PathBuf>,
    /// Where to draw measured against simulated ping-pong: .svg, .png or .pdf [default: FABRIC.fit.svg]
    #[arg(long, value_name = "FIGURE", value_parser = files::figure_path)]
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
        [&self.latency, &self.intra_node, &self.across_caches, &self.across_sockets]
            .iter()
            .any(|file| file.is_some())
            || self.folder.is_some()
    }

    fn inputs(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.latency, &self.bandwidth, &self.intra_node, &self.across_caches, &self.across_sockets]
            .into_iter()
            .flatten()
            .chain(&self.collectives)
    }

    fn check(&self) -> Result<(), InputError> {
        let has_figures = self.link_rate.is_some() || self.rails.is_some() || self.node.is_some();
        let (cause, fix) = if self.inputs().next().is_none() && !has_figures && self.folder.is_none() {
            (
                "there is nothing to fit to",
                "add a curve such as --latency, or --collectives, --link-rate or --node",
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

    fn nodes(&self) -> Result<Option<Nodes>, InputError> {
        self.node.as_deref().map(str::parse).transpose()
    }

    fn library(&self) -> Result<Option<Library>, InputError> {
        self.library.as_deref().map(str::parse).transpose()
    }

    /// What is `known`, with the options over it.
    fn measurements(&self, known: Measurements) -> Result<Measurements, InputError> {
        let mut measured = known;
        measured.latency = curve(&self.latency, Curve::latency)?.or(measured.latency);
        measured.bandwidth = curve(&self.bandwidth, Curve::bandwidth)?.or(measured.bandwidth);
        measured.intra_node = curve(&self.intra_node, Curve::latency)?.or(measured.intra_node);
        measured.across_caches = curve(&self.across_caches, Curve::latency)?.or(measured.across_caches);
        measured.across_sockets = curve(&self.across_sockets, Curve::latency)?.or(measured.across_sockets);
        measured.describe_nodes(self.nodes()?.as_ref().map(Nodes::read).transpose()?.unwrap_or_default());
        measured.rails = self.rails.or(measured.rails);
        let link_rate = self.link_rate.as_deref().map(str::parse).transpose();
        measured.link_rate =
            link_rate.map_err(|error: InputError| error.at("link-rate"))?.or(measured.link_rate);
        measured.library = self.library()?.unwrap_or(measured.library);
        Ok(measured)
    }

    /// Fits a fabric called `name` to the options, and to the `findings` of a folder if there is one.
    fn calibrate(&self, name: &str, findings: Option<&mut Findings>) -> Result<Calibration, InputError> {
        let Some(findings) = findings else {
            let base = Fabric::load(self.base.as_deref().expect("clap asks for a base or a folder"))?;
            return Calibration::new(name, &base, &self.measurements(Measurements::default())?);
        };
        findings.measurements = self.measurements(findings.measurements.clone())?;
        findings.calibrate(name, &Fabric::load(self.base.as_deref().unwrap_or(findings.description.base))?)
    }
}

#[derive(Serialize)]
struct Report<'a> {
    #[serde(flatten)]
    calibration: &'a Calibration,
    /// This and the next two come with a folder.
    cluster: Option<&'a Description>,
    checked: Option<&'a Validation>,
    scenario: Option<String>,
}

pub(super) fn run(args: Args, context: &Context) -> Result<ExitCode, Failure> {
    args.check()?;
    let library = args.library()?;
    let mut findings = args.folder.as_deref().map(|folder| Findings::read(folder, library)).transpose()?;
    let folder = args.folder.clone().unwrap_or_default();
    let out = args.out.clone().unwrap_or_else(|| folder.join(FABRIC));
    // A device such as /dev/stdout has no place beside it.
    let is_file = out.metadata().map_or(true, |found| found.is_file());
    let beside = (args.has_ping_pong() && is_file).then(|| out.with_extension("fit.svg"));
    let mut figure_file = args.plot.clone().or(beside);
    let mut named = args.jobs.files()?;
    named.extend(args.nodes()?.iter().flat_map(Nodes::files).cloned());
    let outputs = of_kind(FileKind::Fabric, [&out]).chain(of_kind(FileKind::Figure, &figure_file));
    files::admit_outputs(outputs, args.inputs().chain(&named))?;
    let named_after = args.out.clone().map_or_else(|| folder.canonicalize(), Ok)?;
    let name = named_after.file_stem().unwrap_or_default().to_string_lossy();
    let mut calibration = args.calibrate(&name, findings.as_mut())?;
    if !args.collectives.is_empty() {
        let found = findings.as_ref().map(|findings| findings.description.library.to_string());
        let (points, setup) = args.jobs.read(&args.collectives, &found.or(args.library.clone()), context)?;
        calibration.fit_node(&points, &setup)?;
    }
    let checked = findings.as_ref().map(|findings| findings.validate(&calibration.fabric, &context.registry));
    let checked = checked.transpose()?.flatten();
    write_whole(&out, calibration.text().as_bytes())?;
    figure_file.take_if(|_| calibration.curves.is_empty());
    files::save_figure(figure_file.as_ref(), || accuracy::ping_pong(&calibration))?;
    let fabric = args.out.as_deref().map_or(Ok(FABRIC.into()), path::absolute)?;
    let scenario =
        findings.as_ref().map(|findings| write_scenario(findings, &folder, &fabric)).transpose()?.flatten();
    calibration.warnings.iter().for_each(output::warn);
    checked
        .iter()
        .flat_map(|checked| &checked.failed)
        .for_each(|cause| output::warn(format_args!("left out: {cause}")));
    let written: Vec<_> = [&out].into_iter().chain(&figure_file).chain(&scenario).collect();
    let cluster = findings.as_ref().map(|findings| &findings.description);
    let (checked, scenario) =
        (checked.as_ref(), cluster.map(|_| folder.join(SCENARIO).display().to_string()));
    context.print(&Versioned::new(Report { calibration: &calibration, cluster, checked, scenario }), || {
        let head = cluster.map(|cluster| render::cluster::description(cluster, &calibration.fabric));
        head.unwrap_or_default() + &render::accuracy::calibration(&calibration, checked, &written)
    })
}

/// Gives its path, unless another scenario is there. The user is asked to edit it, so that one stays.
fn write_scenario(findings: &Findings, folder: &Path, fabric: &Path) -> Result<Option<PathBuf>, Failure> {
    let (path, text) = (folder.join(SCENARIO), findings.scenario(&fabric.to_string_lossy()));
    if files::check_unedited(&path, &text).is_err() {
        output::warn(format_args!(
            "{} differs from what would be written, and is kept; remove it to get a new one",
            path.display()
        ));
        return Ok(None);
    }
    write_whole(&path, text.as_bytes())?;
    Ok(Some(path))
}
