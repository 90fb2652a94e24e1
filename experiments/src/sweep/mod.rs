//! Runs a grid of simulations, and saves each result as it comes.
//!
//! An [`Experiment`] says what to vary. [`Sweep::plan`] checks every point of it before anything is written,
//! and a [`Folder`] keeps each finished run, so that a sweep can be resumed, widened, split into shards and
//! merged. The results depend on none of that.

mod execute;
mod experiment;
mod folder;
mod growth;
mod inputs;
mod journal;
mod manifest;
mod pilot;
mod plan;
mod row;
mod shard;
pub mod slurm;
mod stored;
mod workplaces;

use std::{fmt, io, path::Path};

use collsim_sim_core::InputError;
pub use experiment::{Experiment, Scaling};
pub use folder::Folder;
pub use manifest::Manifest;
pub use plan::{Forecast, Sweep};
pub use shard::Shard;
pub use stored::read_results;

pub use crate::admission::Admission;

/// The settings whose values are usually set side by side, the likeliest first.
pub const RIVALS: &[&str] = &["algorithm", "synchronisation", "library", "fabric", "model"];

/// Why a sweep has stopped.
#[derive(Debug)]
pub enum Error {
    /// Bad input, or a refused request.
    Input(InputError),
    /// The machine failed it, for example with a full disk.
    System(String),
}

impl Error {
    /// For an error that names its file itself.
    fn unsaved(error: io::Error) -> Self {
        Self::System(format!("{error}\n  fix: make room or allow it; the same command goes on from here"))
    }

    fn writing(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |error| Self::unsaved(io::Error::other(format!("cannot write {}: {error}", path.display())))
    }
}

impl From<InputError> for Error {
    fn from(error: InputError) -> Self {
        Self::Input(error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Input(error) => error.fmt(f),
            Self::System(text) => f.write_str(text),
        }
    }
}

impl std::error::Error for Error {}
