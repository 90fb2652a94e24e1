//! MPICH's selection file: a decision tree of nested JSON objects that replaces the built-in one.

mod json;
mod key;
mod tree;
mod write;

use std::{collections::BTreeMap, sync::LazyLock};

use collsim_payloads::Layout;
use collsim_spec::{Collective, Library};
use serde::Deserialize;

pub(super) use tree::Tree;
pub(super) use write::write;

use super::{
    Choice, Lookup, Tunable,
    condition::{Condition, Quantity},
    table::{Name, Table, parse},
};
use crate::collectives::Problem;

/// The algorithm that makes a collective of steps within and between nodes.
pub(super) const BY_NODE: &str = "mpich:smp";

/// All 44 collectives, by name.
static CATALOG: LazyLock<BTreeMap<String, Menu>> =
    LazyLock::new(|| parse(include_str!("../tables/mpich-catalog.ron")));

/// What a tree can say about one collective.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Menu {
    intra: Vec<Name>,
    inter: Vec<Name>,
    allcomm: Vec<Name>,
    /// The tests of the call's arguments that are defined; the others abort.
    tests: Vec<String>,
    /// The size that is the same on all ranks.
    size: Quantity,
    needs: BTreeMap<Name, Vec<Condition>>,
    /// What a rule that collsim writes asks for beyond `needs`, since the algorithm gets some other calls wrong.
    guards: BTreeMap<Name, Vec<Condition>>,
    /// The names that MPICH 4.1 and later do not know, each with one that sends the same messages in all versions.
    renamed: BTreeMap<Name, Name>,
}

impl Menu {
    /// Each algorithm with its name in a file, such as `MPIR_Bcast_intra_binomial`.
    fn leaves(&'static self, collective: &str) -> impl Iterator<Item = (String, &'static Name)> {
        let (initial, rest) = collective.split_at(1);
        let kinds = [("intra", &self.intra), ("inter", &self.inter), ("allcomm", &self.allcomm)];
        kinds.into_iter().flat_map(move |(kind, names)| {
            names
                .iter()
                .map(move |name| (format!("MPIR_{}{rest}_{kind}_{name}", initial.to_uppercase()), name))
        })
    }

    fn needs(&self, algorithm: &Name) -> &[Condition] {
        self.needs.get(algorithm).map_or(&[], Vec::as_slice)
    }
}

/// `smp` is left out, since the device has split the call by node wherever that pays, and so is `nb`, which
/// runs the same patterns from a schedule whose cost has no model.
pub(super) fn tunables(collective: Collective) -> Vec<Tunable> {
    let flat = CATALOG[collective.name()].intra.iter().filter(|name| name.mpich() != BY_NODE);
    flat.map(|name| Tunable { choice: Choice::plain(name.mpich()), segment: false, fanout: false }).collect()
}

pub(super) fn lookup(call: &Problem) -> Lookup {
    let between_nodes = Table::of(Library::Mpich40, call.collective).splits_by_node(call);
    let leaders =
        between_nodes.then(|| Problem { layout: Layout::even(call.nodes, call.size()), ..call.clone() });
    let call = leaders.as_ref().unwrap_or(call);
    let size = CATALOG[call.collective.name()].size;
    Lookup { between_nodes, ranks: call.ranks(), size: size.follows_size().then(|| size.of(call)) }
}
