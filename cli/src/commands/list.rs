//! `collsim list` prints the algorithms, fabrics or faults that there are.

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use collsim_models::Fabric;
use collsim_sim_core::InputError;
use serde_json::json;

use super::Context;
use crate::{failure::Failure, files, render::catalogue};

const EXAMPLES: &str = "\
Examples:
  collsim list algorithms allgatherv
  collsim list faults DropRoute
  collsim list fabrics edr --out mine.ron";

/// List the algorithms, fabrics or faults that there are
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// What to list
    what: Kind,
    /// A collective, fabric or fault to show in full
    name: Option<String>,
    /// Write the named fabric into a new file, to edit
    #[arg(long, value_name = "FABRIC.ron", requires = "name")]
    out: Option<PathBuf>,
}

#[derive(clap::ValueEnum, Clone, Copy)]
enum Kind {
    Algorithms,
    Fabrics,
    Faults,
}

pub(super) fn run(args: Args, context: &Context) -> Result<ExitCode, Failure> {
    if args.out.is_some() && !matches!(args.what, Kind::Fabrics) {
        return Err(InputError::new("only a fabric has a file").at("out").fix("leave it out").into());
    }
    let (text, json) = match (args.what, args.name) {
        (Kind::Algorithms, None) => catalogue::all_algorithms(&context.registry),
        (Kind::Algorithms, Some(name)) => catalogue::algorithms_of(name.parse()?, &context.registry),
        (Kind::Faults, None) => catalogue::all_faults(),
        (Kind::Faults, Some(name)) => catalogue::fault(&name)?,
        (Kind::Fabrics, None) => catalogue::fabrics()?,
        (Kind::Fabrics, Some(name)) => return fabric(&name, args.out, context),
    };
    context.print(&json, || text)
}

fn fabric(name: &str, out: Option<PathBuf>, context: &Context) -> Result<ExitCode, Failure> {
    let text =
        Fabric::preset_text(name).ok_or_else(|| InputError::unknown("fabric", name, Fabric::presets()))?;
    let Some(file) = out else { return context.print(&json!(Fabric::load(name)?), || text) };
    let written = files::hand_out(Path::new(""), &[(file, text)])?;
    context.print(&json!({ "files": written }), || format!("wrote {}", written[0]))
}
