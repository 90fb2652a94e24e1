//! Lists Intel MPI's algorithms by their numbers.

use std::collections::BTreeMap;

use collsim_sim_core::InputError;
use collsim_spec::{Collective, Library, LibraryFamily, LibraryFile, PerLibrary};
use serde::Deserialize;

use crate::collectives::selection::{
    call_kind::Breaks, condition::Quantity, library_file::entries, table::Name,
};

/// What a variable can say about its collective.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Menu {
    /// What a condition's message size counts.
    pub(super) size: Quantity,
    /// Those that the reference names, from number 1.
    algorithms: Vec<Name>,
    /// Those whose name does not tell their messages.
    not_simulated: Vec<Name>,
    pub(super) breaks: Breaks,
    /// The last number that the library takes.
    pub(super) highest: u64,
}

impl Menu {
    pub(super) fn of(library: Library, collective: Collective) -> &'static Self {
        static MENUS: PerLibrary<BTreeMap<Collective, Menu>> =
            PerLibrary::new(|library| entries(library, LibraryFile::Tuning));
        &MENUS.of(library)[&collective]
    }

    /// The algorithms that have a model, with their numbers.
    pub(super) fn simulated(&self) -> impl Iterator<Item = (u64, &str)> {
        let simulated = (1..).zip(&self.algorithms).filter(|(_, name)| !self.not_simulated.contains(name));
        simulated.map(|(number, name)| (number, name.of(LibraryFamily::IntelMpi)))
    }

    /// The algorithm of that number, or else why it cannot be simulated and which is the nearest that can.
    pub(super) fn algorithm(&self, collective: Collective, number: u64) -> Result<&str, InputError> {
        let nearest = self.simulated().min_by_key(|&(known, _)| known.abs_diff(number));
        if let Some((_, name)) = nearest.filter(|&(known, _)| known == number) {
            return Ok(name);
        }
        let documented = (1..).zip(&self.algorithms).find(|&(known, _)| known == number);
        let cause = match documented {
            Some((_, name)) => format!("collsim has no model of Intel MPI's {collective} {number}, `{name}`"),
            None if (1..=self.highest).contains(&number) => {
                format!("Intel MPI's reference does not say what its {collective} {number} is")
            }
            None => {
                format!("Intel MPI has no {collective} {number}: its numbers run from 1 to {}", self.highest)
            }
        };
        let all: Vec<_> = self.simulated().map(|(number, _)| number.to_string()).collect();
        Err(InputError::new(cause).fix(match nearest {
            Some((number, name)) => {
                format!("the nearest known one is {number}, `{name}`; collsim simulates {}", all.join(", "))
            }
            None => "leave the choice to the library".to_owned(),
        }))
    }
}
