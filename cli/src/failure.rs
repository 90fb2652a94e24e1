//! Says why a command did not do its job, and gives each verdict its exit status.

use std::{fmt, io, process::ExitCode};

use collsim_experiments::sweep;
use collsim_models::{Outcome, Verdict};
use collsim_sim_core::InputError;

#[derive(Debug)]
pub(crate) enum Failure {
    /// Bad input, or a refused request.
    Input(InputError),
    /// The tool failed, for example on a full disk.
    Tool(String),
}

impl Failure {
    /// `error` came while doing `what`, such as "write results.csv".
    pub(crate) fn cannot(what: impl fmt::Display, error: impl fmt::Display) -> Self {
        Self::Tool(format!("cannot {what}: {error}"))
    }
}

impl From<InputError> for Failure {
    fn from(error: InputError) -> Self {
        Self::Input(error)
    }
}

impl From<sweep::Error> for Failure {
    fn from(error: sweep::Error) -> Self {
        match error {
            sweep::Error::Input(error) => Self::Input(error),
            sweep::Error::System(text) => Self::Tool(text),
        }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Tool(error.to_string())
    }
}

/// If it `is_strict`, a program that has completed fails by being erroneous.
pub(crate) fn exit_status(outcome: &Outcome, is_strict: bool) -> ExitCode {
    ExitCode::from(match outcome.verdict {
        Verdict::Completed if is_strict && outcome.is_erroneous() => 7,
        Verdict::Completed => 0,
        Verdict::Hang => 3,
        Verdict::WrongData => 5,
        Verdict::BudgetExceeded => 6,
        _ => 4,
    })
}
