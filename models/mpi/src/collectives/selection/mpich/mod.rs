//! MPICH's selection file: a decision tree of nested JSON objects that replaces the built-in one.

mod catalog;
mod compositions;
pub(super) mod device;
mod json;
mod key;
mod parameters;
mod tree;
mod write;

use collsim_spec::{Collective, Library, LibraryFamily};

use catalog::CATALOG;
pub(super) use tree::Tree;
pub(super) use write::write;

use super::{CallKind, Choice, Lookup, Tunable, call_kind::listed, table::Name};
use crate::collectives::Problem;

/// The algorithm that makes a collective of steps within and between nodes.
const BY_NODE: &str = "mpich:smp";

/// `smp` is left out, since the device has split the call by node wherever that pays, and so is `nb`, which
/// runs the same patterns from a schedule, whose own cost has no model.
pub(super) fn tunables(library: Library, collective: Collective) -> Vec<Tunable> {
    let menu = &CATALOG.of(library)[collective.name()];
    let tunable = |name: &'static Name| Tunable {
        segment: menu.segmented.contains(name),
        radix: menu.keys(name).any(|(key, _)| key == "k"),
        tree: menu.keys(name).any(|(key, _)| key == "tree_type"),
        since: menu.since.get(name).map(String::as_str),
        ..Tunable::plain(name.mpich())
    };
    menu.intra.iter().filter(|name| name.mpich() != BY_NODE && menu.is_simulated(name)).map(tunable).collect()
}

pub(super) fn broken_by(library: Library, collective: Collective, choice: Choice) -> Vec<CallKind> {
    listed(&CATALOG.of(library)[collective.name()].breaks, LibraryFamily::Mpich, choice)
}

pub(super) fn can_break_calls(library: Library) -> bool {
    CATALOG.of(library).values().any(|menu| !menu.breaks.is_empty())
}

pub(super) fn lookup(library: Library, call: &Problem) -> Lookup {
    let size = CATALOG.of(library)[call.collective.name()].size.size_of(call);
    Lookup { between_nodes: call.among_leaders, ..Lookup::new(call, size) }
}
