//! Lists the algorithms that MPICH's selection file can name for each collective.

use std::collections::BTreeMap;

use collsim_spec::{Collective, LibraryFile, PerLibrary};
use serde::Deserialize;

use crate::collectives::selection::{
    call_kind::Breaks,
    condition::{Condition, Quantity},
    library_file::entries,
    table::Name,
};

/// All 44 collectives, by name.
pub(super) static CATALOG: PerLibrary<BTreeMap<String, Menu>> =
    PerLibrary::new(|library| entries(library, LibraryFile::Tuning));

/// The name of a collective in the file.
pub(super) fn name_of(collective: Collective, nonblocking: bool) -> String {
    format!("{}{collective}", if nonblocking { "i" } else { "" })
}

/// What a tree can say about one collective.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Menu {
    pub(super) intra: Vec<Name>,
    pub(super) inter: Vec<Name>,
    allcomm: Vec<Name>,
    /// The tests of the call's arguments that are defined; the others abort.
    pub(super) tests: Vec<String>,
    /// The size that is the same on all ranks.
    pub(super) size: Quantity,
    pub(super) needs: BTreeMap<Name, Vec<Condition>>,
    /// What a rule that collsim writes asks for beyond `needs`, since the algorithm gets some other calls wrong.
    pub(super) guards: BTreeMap<Name, Vec<Condition>>,
    /// The algorithms that collsim writes and reads under another name: one that later releases do not know, or one that
    /// differs between the releases under the same name.
    pub(super) renamed: BTreeMap<Name, Name>,
    /// The keys that an algorithm reads from its object in the file, with their defaults.
    pub(super) parameters: BTreeMap<Name, BTreeMap<String, String>>,
    /// The algorithms that can gain by chunks.
    pub(super) segmented: Vec<Name>,
    /// The first release that knows an algorithm, if the library stands for older ones too.
    pub(super) since: BTreeMap<Name, String>,
    /// The algorithms that get a kind of call wrong which no test of the file can tell.
    pub(super) breaks: Breaks,
    not_simulated: Vec<Name>,
}

impl Menu {
    /// Each algorithm with its name in a file, such as `MPIR_Bcast_intra_binomial`.
    pub(super) fn leaves(&'static self, collective: &str) -> impl Iterator<Item = (String, &'static Name)> {
        let (initial, rest) = collective.split_at(1);
        let kinds = [("intra", &self.intra), ("inter", &self.inter), ("allcomm", &self.allcomm)];
        kinds.into_iter().flat_map(move |(kind, names)| {
            names
                .iter()
                .map(move |name| (format!("MPIR_{}{rest}_{kind}_{name}", initial.to_uppercase()), name))
        })
    }

    pub(super) fn is_simulated(&self, algorithm: &Name) -> bool {
        !algorithm.own().starts_with("tsp_") && !self.not_simulated.contains(algorithm)
    }

    pub(super) fn keys(&self, algorithm: &Name) -> impl Iterator<Item = (&str, &str)> + use<'_> {
        self.parameters.get(algorithm).into_iter().flatten().map(|(key, default)| (&**key, &**default))
    }

    pub(super) fn needs(&self, algorithm: &Name) -> &[Condition] {
        self.needs.get(algorithm).map_or(&[], Vec::as_slice)
    }
}
