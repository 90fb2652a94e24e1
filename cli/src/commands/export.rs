//! `collsim export` writes a collective as a GOAL schedule.

use std::{path::PathBuf, process::ExitCode};

use collsim_experiments::write_whole;
use collsim_models::Collective;
use collsim_sim_core::InputError;
use serde_json::json;

use super::Context;
use crate::{
    failure::Failure,
    files::{self, FileKind, of_kind},
    options::ScenarioOptions,
    output,
    render::count,
};

const EXAMPLES: &str = "\
Examples:
  collsim export allreduce --ranks 64 --size 1MiB --algorithm ring \\
      --out ring.goal
  collsim export bcast --ranks 16 --size 8B --library mpich-4.0 \\
      --messages-only";

/// The settings that change when messages arrive, which a schedule does not say.
const TIMING: &[&str] = &[
    "loggops",
    "routing",
    "routes",
    "model",
    "transport",
    "connections",
    "cold",
    "node_memory",
    "noise",
    "shuffle",
    "matches",
];

/// Write a collective as a GOAL schedule, for LogGOPSim or for `collsim run`
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// A collective, or a scenario (.ron) that runs one
    collective: String,
    /// The file to write [default: standard output]
    #[arg(long, value_name = "FILE.goal")]
    out: Option<PathBuf>,
    /// Leave out the calcs that stand for the algorithm's copies and reductions
    #[arg(long)]
    messages_only: bool,
    #[command(flatten)]
    options: ScenarioOptions,
}

pub(super) fn run(args: Args, context: &Context) -> Result<ExitCode, Failure> {
    if context.json && args.out.is_none() {
        return Err(InputError::new("a schedule cannot be printed as JSON")
            .fix("add --out FILE.goal")
            .into());
    }
    let scenario = args.options.scenario(&args.collective)?;
    files::admit_outputs(
        of_kind(FileKind::Schedule, &args.out),
        &[scenario.files(), vec![args.collective.into()]].concat(),
    )?;
    let workload = scenario.workload.as_deref().unwrap_or_default();
    workload.parse::<Collective>()?;
    let mut export = scenario.prepare(&context.registry)?.export()?;
    export.local_work = !args.messages_only;
    let outcome = &export.outcome;
    let mut warnings: Vec<_> = outcome.warnings.iter().map(|warning| warning.text.clone()).collect();
    let idle = TIMING.iter().filter(|&name| scenario.entries().iter().any(|(set, _)| set == name));
    warnings.extend(idle.map(|name| format!("`{name}` is not part of a schedule: give it to `collsim run`")));
    warnings.iter().for_each(output::warn);
    let Some(file) = args.out else { return output::print(&export).map(|()| ExitCode::SUCCESS) };
    write_whole(&file, export.to_string().as_bytes())?;
    let json = json!({
        "file": file.display().to_string(),
        "ranks": outcome.ranks,
        "messages": outcome.messages,
        "bytes": outcome.bytes.0,
        "algorithms": outcome.algorithms,
        "warnings": warnings,
    });
    context.print(&output::Versioned::new(json), || {
        let (ranks, messages) = (count(outcome.ranks, "rank"), count(outcome.messages, "message"));
        format!("wrote {}: {ranks}, {messages}, {}", file.display(), outcome.bytes)
    })
}
