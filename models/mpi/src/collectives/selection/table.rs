//! Looks up a library's default choice in the files under `tables/`.

use std::{borrow::Cow, collections::BTreeMap, fmt, sync::LazyLock};

use collsim_input::from_ron;
use collsim_payloads::Layout;
use collsim_sim_core::Bytes;
use collsim_spec::{Collective, Library};
use serde::{Deserialize, de::DeserializeOwned};

use super::condition::{Condition, Quantity};
use crate::collectives::Problem;

/// An algorithm of a library: `ring` to the library, and `openmpi:ring` to collsim.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(from = "String")]
pub(super) struct Name {
    openmpi: String,
    mpich: String,
}

impl From<String> for Name {
    fn from(own: String) -> Self {
        Self { openmpi: format!("openmpi:{own}"), mpich: format!("mpich:{own}") }
    }
}

impl Name {
    pub(super) fn own(&self) -> &str {
        &self.mpich["mpich:".len()..]
    }

    pub(super) fn openmpi(&self) -> &str {
        &self.openmpi
    }

    pub(super) fn mpich(&self) -> &str {
        &self.mpich
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.own())
    }
}

/// The rules of one collective.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Table {
    /// The first that holds decides; the last has no condition.
    pub(super) rules: Vec<Rule>,
    /// What [`Rule::from`] counts, if not [`Quantity::Size`].
    #[serde(default)]
    sized_by: Option<Quantity>,
    /// See [`as_sent`].
    #[serde(default)]
    reads_send_arguments: bool,
    /// If any of these lists holds, a call is split by node before any rule is read.
    #[serde(default)]
    by_node: Vec<Vec<Condition>>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Rule {
    #[serde(default)]
    pub(super) when: Vec<Condition>,
    pub(super) run: Name,
    /// Other algorithms, each from a size upwards.
    #[serde(default)]
    from: BTreeMap<u64, Name>,
    #[serde(default)]
    segment: Option<Bytes>,
}

impl Table {
    pub(super) fn of(library: Library, collective: Collective) -> &'static Self {
        type Tables = LazyLock<BTreeMap<Collective, Table>>;
        static OPENMPI_4_1: Tables = LazyLock::new(|| parse(include_str!("tables/openmpi-4.1.ron")));
        static OPENMPI_4_0: Tables = LazyLock::new(|| parse(include_str!("tables/openmpi-4.0.ron")));
        static MPICH_4_0: Tables = LazyLock::new(|| parse(include_str!("tables/mpich-4.0.ron")));
        let tables = match library {
            Library::OpenMpi41 => &OPENMPI_4_1,
            Library::OpenMpi40 => &OPENMPI_4_0,
            Library::Mpich40 => &MPICH_4_0,
        };
        &tables[&collective]
    }

    /// The algorithm for `call`, and its segment size if the rule has one.
    pub(super) fn choose(&self, call: &Problem) -> (&Name, Option<Bytes>) {
        let call = as_sent(call, self.reads_send_arguments);
        let applies = |rule: &&Rule| Condition::all_hold(&rule.when, &call);
        let rule = self.rules.iter().find(applies).expect("the last rule has no condition");
        let size = self.sized_by.unwrap_or(Quantity::Size).of(&call);
        (rule.from.range(..=size).next_back().map_or(&rule.run, |(_, name)| name), rule.segment)
    }

    pub(super) fn splits_by_node(&self, call: &Problem) -> bool {
        self.by_node.iter().any(|when| Condition::all_hold(when, call))
    }
}

/// The call as a library sees it that `reads_send_arguments` to learn its size.
fn as_sent(call: &Problem, reads_send_arguments: bool) -> Cow<'_, Problem> {
    if reads_send_arguments && sends_nothing(call) {
        Cow::Owned(Problem { layout: Layout::even(call.ranks(), Bytes::ZERO), ..call.clone() })
    } else {
        Cow::Borrowed(call)
    }
}

/// Whether the rank passes 0 and `MPI_DATATYPE_NULL` as its send arguments, as programs do where MPI ignores them.
pub(super) fn sends_nothing(call: &Problem) -> bool {
    if call.collective == Collective::Scatter { call.root_only } else { call.in_place }
}

pub(super) fn parse<T: DeserializeOwned>(text: &str) -> T {
    from_ron(text, "a built-in selection table").unwrap_or_else(|error| panic!("{error}"))
}
