//! Lists the subcommands and hands each to its file.

mod bisect;
mod calibrate;
mod cc;
mod compare;
mod completions;
mod deploy;
mod examples;
mod explain;
mod export;
mod grade;
mod lesson;
mod list;
mod measure;
mod merge;
mod plot;
mod run;
mod sweep;
mod topology;
mod tune;
mod validate;
mod verify;

use std::process::ExitCode;

use collsim_models::compiled::Language;

use crate::{context::Context, failure::Failure};

/// The help of each command is that of its `Args`.
#[derive(clap::Subcommand)]
pub(crate) enum Command {
    Run(Box<run::Args>),
    Compare(Box<compare::Args>),
    Explain(Box<explain::Args>),
    Verify(Box<verify::Args>),
    Tune(Box<tune::Args>),
    Deploy(deploy::Args),
    Sweep(Box<sweep::Args>),
    Merge(Box<merge::Args>),
    Bisect(Box<bisect::Args>),
    Plot(Box<plot::Args>),
    Measure(measure::Args),
    Calibrate(Box<calibrate::Args>),
    Validate(Box<validate::Args>),
    Topology(Box<topology::Args>),
    Lesson(Box<lesson::Args>),
    Grade(Box<grade::Args>),
    Export(Box<export::Args>),
    /// Compile and link C for `collsim run`, as mpicc does
    Cc(cc::Args),
    /// Compile and link C++ for `collsim run`, as mpicxx does
    #[command(name = "c++")]
    Cxx(cc::Args),
    List(list::Args),
    Examples(examples::Args),
    Completions(completions::Args),
    /// Print the manual page
    #[command(after_help = "Example:\n  collsim man | man -l -")]
    Man,
}

impl Command {
    /// `describe` gives the whole command line, for the completions and the manual page.
    pub(crate) fn run(self, context: &Context, describe: fn() -> clap::Command) -> Result<ExitCode, Failure> {
        match self {
            Self::Run(args) => run::run(*args, context),
            Self::Compare(args) => context.on_threads(|| compare::run(*args, context)),
            Self::Explain(args) => context.on_threads(|| explain::run(*args, context)),
            Self::Verify(args) => context.on_threads(|| verify::run(*args, context)),
            Self::Tune(args) => context.on_threads(|| tune::run(*args, context)),
            Self::Deploy(args) => deploy::run(args, context),
            Self::Measure(args) => measure::run(args, context),
            Self::Sweep(args) => context.on_threads(|| sweep::run(*args, context)),
            Self::Merge(args) => merge::run(*args, context),
            Self::Bisect(args) => context.on_threads(|| bisect::run(*args, context)),
            Self::Plot(args) => plot::run(*args, context),
            Self::Calibrate(args) => context.on_threads(|| calibrate::run(*args, context)),
            Self::Validate(args) => context.on_threads(|| validate::run(*args, context)),
            Self::Topology(args) => topology::run(*args, context),
            Self::Lesson(args) => context.on_threads(|| lesson::run(*args, context)),
            Self::Grade(args) => context.on_threads(|| grade::run(*args, context)),
            Self::Export(args) => export::run(*args, context),
            Self::Cc(args) => cc::run(args, Language::C),
            Self::Cxx(args) => cc::run(args, Language::Cpp),
            Self::List(args) => list::run(args, context),
            Self::Examples(args) => examples::run(args, context),
            Self::Completions(args) => completions::script(args, describe()),
            Self::Man => completions::manual_page(describe()),
        }
    }
}
