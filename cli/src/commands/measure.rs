//! `collsim measure` writes the job that measures a cluster.

use std::{path::PathBuf, process::ExitCode};

use collsim_experiments::measure::{Request, job};
use collsim_sim_core::InputError;
use serde_json::json;

use super::Context;
use crate::{failure::Failure, files, output::Versioned, render};

const EXAMPLES: &str = "\
The folder needs only the cluster's mpicc, and mpirun or Slurm. When its job has run, give it to
`collsim calibrate`.

Examples:
  collsim measure --out mine
  collsim measure --nodes 4 --ranks-per-node 32 --out wider";

/// Write a job that measures your cluster, for `collsim calibrate`
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// The folder to write
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The number of nodes to run collectives on; the point-to-point tests need two [default: 2]
    #[arg(long, value_name = "N")]
    nodes: Option<u32>,
    /// The ranks on each node [default: one for each core]
    #[arg(long, value_name = "N")]
    ranks_per_node: Option<u32>,
    /// The largest message [default: 4MiB]
    #[arg(long, value_name = "SIZE")]
    largest: Option<String>,
}

pub(super) fn run(args: Args, context: &Context) -> Result<ExitCode, Failure> {
    let mut request = Request::default();
    (request.nodes, request.ranks_per_node) = (args.nodes.unwrap_or(request.nodes), args.ranks_per_node);
    let largest = args.largest.as_deref().map(str::parse).transpose();
    request.largest = largest.map_err(|error: InputError| error.at("largest"))?.unwrap_or(request.largest);
    let written = files::hand_out(&args.out, &job(&request)?)?;
    context.print(&Versioned::new(json!({ "nodes": request.nodes, "files": written })), || {
        render::cluster::measuring_job(request.nodes, &args.out)
    })
}
