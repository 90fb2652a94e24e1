//! Lists what Open MPI's rules can say about each collective, and which calls they can break.

use std::{collections::BTreeMap, sync::LazyLock};

use collsim_spec::{Collective, Library, Parameters};
use serde::Deserialize;

use crate::collectives::{
    Problem,
    selection::{
        CallKind,
        condition::{Condition, Quantity},
        table::{Name, parse, sends_nothing},
    },
};

pub(super) static CATALOG: LazyLock<Catalog> =
    LazyLock::new(|| parse(include_str!("../tables/openmpi-catalog.ron")));

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Catalog {
    pub(super) collective_ids: Vec<String>,
    pub(super) not_simulated: Vec<String>,
    pub(super) parameters: Parameters,
    pub(super) needs: BTreeMap<Name, Vec<Condition>>,
    pub(super) collectives: BTreeMap<Collective, Menu>,
    before_4_1: BTreeMap<Collective, Menu>,
}

/// What rules can say about one collective.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Menu {
    /// What a rule's message size counts.
    pub(super) size: Quantity,
    reads_send_arguments: bool,
    pub(super) algorithms: Vec<Name>,
    pub(super) segmented: Vec<Name>,
    pub(super) chained: Vec<Name>,
    /// The algorithms that get a kind of call wrong.
    pub(super) breaks: BTreeMap<CallKind, Vec<Name>>,
    /// The calls whose ranks cut segments differently.
    pub(super) segments_break: Option<CallKind>,
    /// The calls whose ranks look up different sizes.
    pub(super) sizes_break: Option<CallKind>,
    /// The algorithms that count all ranks' blocks in an `int`.
    pub(super) overflows: Vec<Name>,
    pub(super) caution: Option<String>,
}

impl Menu {
    pub(super) fn of(library: Library, collective: Collective) -> Option<&'static Self> {
        let is_before_4_1 = match library {
            Library::OpenMpi40 => true,
            Library::OpenMpi41 | Library::Mpich40 => false,
        };
        let older = CATALOG.before_4_1.get(&collective).filter(|_| is_before_4_1);
        older.or_else(|| CATALOG.collectives.get(&collective))
    }

    pub(super) fn size_of(&self, call: &Problem) -> u64 {
        if self.reads_send_arguments && sends_nothing(call) { 0 } else { self.size.of(call) }
    }
}
