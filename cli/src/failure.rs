//! Why a command did not do its job, and the exit statuses.

use std::{fmt, io, process::ExitCode};

use collsim_experiments::sweep;
use collsim_models::Verdict;
use collsim_sim_core::InputError;

use crate::output::{self, BAD};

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

    pub(crate) fn report(self) -> ExitCode {
        let (text, status) = match self {
            Self::Input(error) => (error.to_string(), 2),
            Self::Tool(text) => (text, 1),
        };
        output::note(format_args!("{BAD}error:{BAD:#} {text}"));
        ExitCode::from(status)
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

pub(crate) fn exit_status(verdict: Verdict) -> ExitCode {
    ExitCode::from(match verdict {
        Verdict::Completed => 0,
        Verdict::Hang => 3,
        Verdict::WrongData => 5,
        Verdict::BudgetExceeded => 6,
        _ => 4,
    })
}
