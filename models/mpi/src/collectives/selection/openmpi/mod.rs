//! Open MPI's rules file: for each collective, blocks by rank count, and in each block rules by message size.

mod catalog;
pub(super) mod han;
mod mca;
mod numbers;
mod read;
mod settings;
mod write;

use std::collections::BTreeMap;

use collsim_sim_core::{Bytes, InputError};
use collsim_spec::{Collective, Library, LibraryFamily::OpenMpi, Parameters};

use catalog::Menu;
pub(super) use mca::holds_parameters;
pub(super) use settings::Settings;
pub(super) use write::write;

use super::{
    CallKind, Choice, Lookup, Tunable,
    call_kind::listed,
    source::Source,
    table::{Name, choice, is_among},
};
use crate::collectives::Problem;

/// A file that has been read.
#[derive(Debug)]
struct RulesFile {
    library: Library,
    collectives: BTreeMap<Collective, (&'static Menu, Vec<Block>)>,
}

#[derive(Debug)]
struct Block {
    from_ranks: u64,
    rules: Vec<Rule>,
}

#[derive(Debug)]
struct Rule {
    line: usize,
    from_size: u64,
    /// `None` leaves the choice to the library.
    algorithm: Option<&'static Name>,
    /// Why a call that reaches it fails: its number is one that this release does not know.
    refusal: Option<InputError>,
    parameters: Parameters,
}

impl RulesFile {
    fn choose(&self, call: &Problem, source: &Source) -> Result<Option<Choice>, InputError> {
        let Some(rule) = self.rule_for(call) else { return Ok(None) };
        let Some(name) = rule.algorithm else { return rule.refusal.clone().map_or(Ok(None), Err) };
        let (menu, _) = self.collectives[&call.collective];
        let fix = "follow its block with one that starts at 3 ranks";
        menu.check(name, call).map_err(|cause| source.error(rule.line, cause).fix(fix))?;
        Ok(Some(choice(self.library, name, rule.parameters)))
    }

    /// The library stops at the first block or rule that starts too high, and takes the first block even then.
    fn rule_for(&self, call: &Problem) -> Option<&Rule> {
        let (menu, blocks) = self.collectives.get(&call.collective)?;
        let reached = blocks.iter().take_while(|block| block.from_ranks <= call.ranks().into());
        let size = menu.size_of(call);
        reached.last().or(blocks.first())?.rules.iter().take_while(|rule| rule.from_size <= size).last()
    }
}

pub(super) fn tunables(library: Library, collective: Collective) -> Vec<Tunable> {
    let Some(menu) = Menu::of(library, collective) else { return Vec::new() };
    let tunable = |name: &'static Name| Tunable {
        segment: menu.segmented.contains(name),
        fanout: menu.chained.contains(name),
        ..Tunable::plain(name.openmpi())
    };
    menu.algorithms.iter().map(tunable).collect()
}

pub(super) fn lookup(library: Library, call: &Problem) -> Lookup {
    let sized = Menu::of(library, call.collective).filter(|menu| menu.size.follows_size());
    Lookup::new(call, sized.map(|menu| menu.size_of(call)))
}

pub(super) fn broken_by(library: Library, collective: Collective, choice: Choice) -> Vec<CallKind> {
    let Some(menu) = Menu::of(library, collective) else { return Vec::new() };
    let is_segmented = choice.parameters.segment.is_some_and(|segment| segment > Bytes::ZERO);
    let named = listed(&menu.breaks, OpenMpi, choice);
    let is_broken =
        |kind: &CallKind| named.contains(kind) || is_segmented && menu.segments_break == Some(*kind);
    CallKind::ALL.iter().copied().filter(is_broken).chain(han::broken_by(collective, choice)).collect()
}

pub(super) fn broken_by_sizes(library: Library, collective: Collective) -> Option<CallKind> {
    Menu::of(library, collective)?.sizes_break
}

pub(super) fn size_limit(library: Library, collective: Collective, choice: Choice) -> Option<u64> {
    is_among(&Menu::of(library, collective)?.overflows, OpenMpi, choice).then_some(i32::MAX as u64)
}

pub(super) fn caution(library: Library, collective: Collective) -> Option<&'static str> {
    Menu::of(library, collective)?.caution.as_deref()
}
