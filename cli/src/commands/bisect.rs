use std::process::ExitCode;

use super::Context;
use crate::failure::Failure;

#[derive(clap::Args)]
pub(crate) struct Args {}

pub(super) fn run(_args: Args, _context: &Context) -> Result<ExitCode, Failure> {
    Err(Failure::Tool("bisect is not built yet".into()))
}
