//! Lists what Open MPI's rules can say about each collective, and which calls they can break.

use std::collections::BTreeMap;

use collsim_spec::{Collective, Library, LibraryFile, OpenMpiRelease, PerLibrary};
use serde::Deserialize;

use crate::collectives::{
    Problem,
    selection::{
        CallKind,
        call_kind::Breaks,
        condition::{Condition, Quantity},
        library_file::entries,
        table::{Name, sends_nothing},
    },
};

/// The collectives, in the order of their ids.
pub(super) const COLLECTIVE_IDS: [&str; 22] = [
    "allgather",
    "allgatherv",
    "allreduce",
    "alltoall",
    "alltoallv",
    "alltoallw",
    "barrier",
    "bcast",
    "exscan",
    "gather",
    "gatherv",
    "reduce",
    "reduce_scatter",
    "reduce_scatter_block",
    "scan",
    "scatter",
    "scatterv",
    "neighbor_allgather",
    "neighbor_allgatherv",
    "neighbor_alltoall",
    "neighbor_alltoallv",
    "neighbor_alltoallw",
];

pub(super) fn release(library: Library) -> OpenMpiRelease {
    library.profile().open_mpi.expect("the profile of an Open MPI says which release it is")
}

/// What rules can say about one collective.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Menu {
    /// What a rule's message size counts.
    pub(super) size: Quantity,
    reads_send_arguments: bool,
    pub(super) algorithms: Vec<Name>,
    /// What an algorithm needs so as not to fail.
    pub(super) needs: BTreeMap<Name, Vec<Condition>>,
    pub(super) segmented: Vec<Name>,
    pub(super) chained: Vec<Name>,
    pub(super) breaks: Breaks,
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
        static MENUS: PerLibrary<BTreeMap<Collective, Menu>> =
            PerLibrary::new(|library| entries(library, LibraryFile::Tuning));
        MENUS.of(library).get(&collective)
    }

    /// Why the library would fail `call` under the algorithm of that `name`, if it would.
    pub(super) fn check(&self, name: &Name, call: &Problem) -> Result<(), String> {
        if self.needs.get(name).is_some_and(|needs| !Condition::all_hold(needs, call)) {
            let (operation, ranks) = (call.collective.mpi_name(), call.ranks());
            return Err(format!("{operation} would fail: this line runs `{name}` on {ranks} ranks"));
        }
        Ok(())
    }

    pub(super) fn size_of(&self, call: &Problem) -> u64 {
        if self.reads_send_arguments && sends_nothing(call) { 0 } else { self.size.of(call) }
    }
}
