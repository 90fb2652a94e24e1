//! Writes the completion script for a shell, and the page for `man`.

use std::{io, process::ExitCode};

use crate::{failure::Failure, output};

/// Print the completion script for a shell
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  collsim completions bash > ~/.local/share/bash-completion/completions/collsim"
)]
pub(crate) struct Args {
    /// The shell
    shell: clap_complete::Shell,
}

pub(super) fn script(args: Args, mut command: clap::Command) -> Result<ExitCode, Failure> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "collsim", &mut script);
    output::print(String::from_utf8_lossy(&script)).map(|()| ExitCode::SUCCESS)
}

/// One page, in which each subcommand has a section.
pub(super) fn manual_page(command: clap::Command) -> Result<ExitCode, Failure> {
    let mut command = command.disable_help_subcommand(true);
    command.build();
    let mut page = Vec::new();
    clap_mangen::Man::new(command.clone()).render(&mut page)?;
    add_sections(&command, "COLLSIM", &mut page)?;
    output::print(String::from_utf8_lossy(&page)).map(|()| ExitCode::SUCCESS)
}

/// A section for each subcommand of `command`, and for each of theirs.
fn add_sections(command: &clap::Command, title: &str, page: &mut Vec<u8>) -> io::Result<()> {
    for subcommand in command.get_subcommands() {
        let title = format!("{title} {}", subcommand.get_name().to_uppercase());
        let (part, mut sections) = (clap_mangen::Man::new(subcommand.clone()), Vec::new());
        part.render_synopsis_section(&mut sections)?;
        part.render_description_section(&mut sections)?;
        part.render_options_section(&mut sections)?;
        part.render_extra_section(&mut sections)?;
        let sections = String::from_utf8_lossy(&sections).replace(".SH EXTRA", ".SH EXAMPLES");
        page.extend(format!(".SH \"{title}\"\n{}", sections.replace(".SH ", ".SS ")).bytes());
        add_sections(subcommand, &title, page)?;
    }
    Ok(())
}
