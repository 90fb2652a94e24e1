//! Which algorithm a library runs for a call.

use super::{Parameters, Problem};
use crate::Library;
use collsim_sim_core::InputError;

/// An algorithm and its parameters.
#[derive(Clone, Copy, Debug)]
pub struct Choice {
    /// Its name.
    pub algorithm: &'static str,
    /// Its parameters.
    pub parameters: Parameters,
}

/// A library's way of choosing algorithms.
#[derive(Clone, Debug)]
pub struct Selection;

impl Selection {
    /// The library's default choice.
    pub fn of(_library: Library) -> Self {
        Self
    }

    /// What the library runs.
    pub fn choose(&self, _problem: &Problem) -> Choice {
        Choice { algorithm: "dissemination", parameters: Parameters::default() }
    }

    /// Whether the real job would survive the call.
    pub fn check(&self, _problem: &Problem) -> Result<(), InputError> {
        Ok(())
    }

    /// Remarks on the tuning file.
    pub fn warnings(&self) -> &[String] {
        &[]
    }
}
