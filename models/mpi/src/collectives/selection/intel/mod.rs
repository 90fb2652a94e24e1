//! Intel MPI's variables `I_MPI_ADJUST_<COLLECTIVE>`: algorithms by number, each for ranges of sizes and rank counts.

mod catalog;
mod read;
mod write;

use std::{collections::BTreeMap, ops::RangeInclusive};

use collsim_sim_core::InputError;
use collsim_spec::{Collective, Library, LibraryFamily, Parameters};

use catalog::Menu;
pub(super) use read::assignments;
pub(super) use write::write;

use super::{CallKind, Choice, Lookup, Tunable, call_kind::listed, source::Source};
use crate::collectives::Problem;

pub(super) const PREFIX: &str = "I_MPI_ADJUST_";

/// The variables that a file sets.
#[derive(Debug)]
pub(super) struct Settings {
    library: Library,
    /// Each with its line.
    rules: BTreeMap<Collective, (usize, Vec<Rule>)>,
    radixes: BTreeMap<Collective, u32>,
}

#[derive(Debug)]
struct Rule {
    /// Zero leaves the choice to the library.
    number: u64,
    sizes: RangeInclusive<u64>,
    ranks: RangeInclusive<u64>,
}

impl Settings {
    /// A variable is taken to reach the program's blocking calls, and not the steps inside them.
    pub(super) fn choose(&self, call: &Problem, source: &Source) -> Result<Option<Choice>, InputError> {
        let Some((line, rules)) =
            self.rules.get(&call.collective).filter(|_| !call.nonblocking && !call.is_step)
        else {
            return Ok(None);
        };
        let Lookup { ranks, size, .. } = lookup(self.library, call);
        let holds = |rule: &&Rule| {
            rule.ranks.contains(&ranks.into()) && size.is_none_or(|size| rule.sizes.contains(&size))
        };
        let Some(rule) = rules.iter().find(holds).filter(|rule| rule.number > 0) else { return Ok(None) };
        let algorithm = Menu::of(self.library, call.collective).algorithm(call.collective, rule.number);
        let parameters =
            Parameters { radix: self.radixes.get(&call.collective).copied(), ..Parameters::NONE };
        Ok(Some(Choice {
            algorithm: algorithm.map_err(|error| error.at_line(&source.name, *line))?,
            parameters,
        }))
    }
}

/// The algorithm that a name such as `intel:8` stands for. `None` if the name has another form.
pub fn by_number(collective: Collective, name: &str) -> Option<Result<&'static str, InputError>> {
    let (prefix, number) = name.split_once(':')?;
    let is_meant = |library: &&Library| {
        library.profile().family == LibraryFamily::IntelMpi
            && [library.family(), library.name()].iter().any(|known| prefix.eq_ignore_ascii_case(known))
    };
    let (number, &library) = (number.trim().parse().ok()?, Library::ALL.iter().find(is_meant)?);
    Some(Menu::of(library, collective).algorithm(collective, number))
}

pub(super) fn number_of(library: Library, collective: Collective, algorithm: &str) -> Option<u64> {
    Menu::of(library, collective).simulated().find(|&(_, name)| name == algorithm).map(|(number, _)| number)
}

pub(super) fn tunables(library: Library, collective: Collective) -> Vec<Tunable> {
    Menu::of(library, collective).simulated().map(|(_, name)| Tunable::plain(name)).collect()
}

pub(super) fn lookup(library: Library, call: &Problem) -> Lookup {
    Lookup::new(call, Menu::of(library, call.collective).size.size_of(call))
}

pub(super) fn broken_by(library: Library, collective: Collective, choice: Choice) -> Vec<CallKind> {
    listed(&Menu::of(library, collective).breaks, LibraryFamily::IntelMpi, choice)
}
