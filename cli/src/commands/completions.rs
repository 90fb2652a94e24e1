//! What a shell and `man` need to know of the command line.

use std::process::ExitCode;

use clap::CommandFactory;

use crate::{Cli, failure::Failure, output};

/// Print the completion script for a shell
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  collsim completions bash > ~/.local/share/bash-completion/completions/collsim"
)]
pub(crate) struct Args {
    /// The shell
    shell: clap_complete::Shell,
}

pub(super) fn script(args: Args) -> Result<ExitCode, Failure> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "collsim", &mut script);
    output::print(String::from_utf8_lossy(&script)).map(|()| ExitCode::SUCCESS)
}

/// One page, in which each subcommand has a section.
pub(super) fn manual_page() -> Result<ExitCode, Failure> {
    let mut command = Cli::command().disable_help_subcommand(true);
    command.build();
    let mut page = Vec::new();
    clap_mangen::Man::new(command.clone()).render(&mut page)?;
    for subcommand in command.get_subcommands() {
        let part = clap_mangen::Man::new(subcommand.clone());
        page.extend(format!(".SH \"COLLSIM {}\"\n", subcommand.get_name().to_uppercase()).bytes());
        let mut sections = Vec::new();
        part.render_synopsis_section(&mut sections)?;
        part.render_description_section(&mut sections)?;
        part.render_options_section(&mut sections)?;
        part.render_extra_section(&mut sections)?;
        page.extend(String::from_utf8_lossy(&sections).replace(".SH ", ".SS ").bytes());
    }
    output::print(String::from_utf8_lossy(&page)).map(|()| ExitCode::SUCCESS)
}
