//! Looks up a library's default choice in its tables.

use std::{borrow::Cow, collections::BTreeMap, fmt};

use collsim_payloads::Layout;
use collsim_sim_core::Bytes;
use collsim_spec::{Collective, Library, LibraryFamily, LibraryFile, Parameters, PerLibrary};
use serde::Deserialize;

use super::{
    Choice,
    condition::{Condition, Quantity},
    library_file::entries_with_owners,
};
use crate::collectives::Problem;

/// An algorithm of a library: `ring` to the library, and `openmpi:ring` to collsim. A name that has a colon is
/// taken as it is.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(from = "String")]
pub(super) struct Name([String; LibraryFamily::ALL.len()]);

impl From<String> for Name {
    fn from(own: String) -> Self {
        let in_family = |family: LibraryFamily| format!("{}:{own}", family.prefix());
        Self(LibraryFamily::ALL.map(|family| if own.contains(':') { own.clone() } else { in_family(family) }))
    }
}

impl Name {
    pub(super) fn own(&self) -> &str {
        self.0[0].split_once(':').expect("a name has a prefix").1
    }

    pub(super) fn of(&self, family: LibraryFamily) -> &str {
        &self.0[family as usize]
    }

    pub(super) fn openmpi(&self) -> &str {
        self.of(LibraryFamily::OpenMpi)
    }

    pub(super) fn mpich(&self) -> &str {
        self.of(LibraryFamily::Mpich)
    }
}

/// Whether `choice` is one of the `names` of a library of that `family`.
pub(super) fn is_among(names: &[Name], family: LibraryFamily, choice: Choice) -> bool {
    names.iter().any(|name| name.of(family) == choice.algorithm)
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
    /// The first that holds decides.
    pub(super) rules: Vec<Rule>,
    /// What [`Rule::from`] counts, if not [`Quantity::Size`].
    #[serde(default)]
    sized_by: Option<Quantity>,
    /// See [`as_sent`].
    #[serde(default)]
    reads_send_arguments: bool,
    /// Whether the library runs its algorithm even if the call moves no data.
    #[serde(default)]
    pub(super) runs_when_empty: bool,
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
    #[serde(default)]
    radix: Option<u32>,
}

impl Rule {
    pub(super) fn parameters(&self) -> Parameters {
        Parameters { segment: self.segment, radix: self.radix, ..Parameters::NONE }
    }
}

/// For each collective its table, and the library in whose file that stands.
type Tables = PerLibrary<BTreeMap<Collective, (Library, Table)>>;

static BY_NODE: Tables = Tables::new(|library| entries_with_owners(library, LibraryFile::ByNode));
static BLOCKING: Tables = Tables::new(|library| entries_with_owners(library, LibraryFile::Blocking));
static NONBLOCKING: Tables = Tables::new(|library| entries_with_owners(library, LibraryFile::Nonblocking));

/// The algorithm by which `library` makes `call` of steps within and between nodes, if it does.
pub(super) fn split_by_node(library: Library, call: &Problem) -> Option<Choice> {
    let (owner, table) =
        BY_NODE.of(library).get(&call.collective).filter(|_| !call.nonblocking && !call.stays_flat)?;
    table.choose(*owner, call)
}

/// The algorithms by which `library` splits any call of `collective`.
pub(super) fn splits(library: Library, collective: Collective) -> impl Iterator<Item = &'static str> {
    let tables = BY_NODE.of(library).get(&collective).into_iter();
    tables.flat_map(|(owner, table)| table.rules.iter().map(|rule| rule.run.of(owner.profile().family)))
}

/// The table for the blocking or the `nonblocking` form of `collective`, and the library in whose file it stands.
pub(super) fn table_for(
    library: Library,
    collective: Collective,
    nonblocking: bool,
) -> &'static (Library, Table) {
    &if nonblocking { &NONBLOCKING } else { &BLOCKING }.of(library)[&collective]
}

/// What `library` runs by default for a call that it does not split by node.
pub(super) fn default_choice(library: Library, call: &Problem) -> Choice {
    let (owner, table) = table_for(library, call.collective, call.nonblocking);
    table.choose(*owner, call).expect("the last rule has no condition")
}

/// `name`, with the `parameters` of a rule and, for the others, those that `library` always passes.
pub(super) fn choice(library: Library, name: &'static Name, parameters: Parameters) -> Choice {
    let profile = library.profile();
    Choice { algorithm: name.of(profile.family), parameters: parameters.or(profile.parameters) }
}

impl Table {
    fn choose(&'static self, owner: Library, call: &Problem) -> Option<Choice> {
        let call = as_sent(call, self.reads_send_arguments);
        let rule = self.rules.iter().find(|rule| Condition::all_hold(&rule.when, &call))?;
        let size = self.sized_by.unwrap_or(Quantity::Size).of(&call);
        let name = rule.from.range(..=size).next_back().map_or(&rule.run, |(_, name)| name);
        Some(choice(owner, name, rule.parameters()))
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
