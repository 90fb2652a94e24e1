//! The settings of one run, as a user gives them.

mod files;
mod idle;
mod nodes;
mod prepare;
mod programs;
mod value;
mod workload;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use collsim_input::{from_ron, has_extension, read_text, unique_map};
use collsim_models::{
    AlgorithmSpec, Collective, ConnectionKind, Counts, Fault, Library, NetworkModel, Noise, Transport,
    fabric::LogGops,
    rma::{Component, Synchronisation},
};
use collsim_sim_core::{Bytes, InputError, Time, check_format};
use collsim_topologies::{MapBy, Placement, Routing, TopologySpec};
pub use nodes::Nodes;
pub use prepare::Run;
pub use programs::Hosting;
use serde::{Deserialize, Serialize};
use value::Slot;
pub(crate) use value::Value;
pub(crate) use workload::is_source;

const FORMAT: u32 = 1;

fn is_unset(slot: &impl Slot) -> bool {
    slot.texts().is_empty()
}

macro_rules! settings {
    ($($(#[$doc:meta])* $name:ident: $type:ty,)*) => {
        /// The settings of one run. A scenario file is this in RON, and each field is also an option.
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        #[non_exhaustive]
        pub struct Scenario {
            $($(#[$doc])* #[serde(skip_serializing_if = "is_unset")] pub $name: $type,)*
            /// Whether and where it may start a compiled or Python program. It is no setting.
            #[serde(skip)]
            pub hosting: Hosting,
        }

        impl Scenario {
            /// The names of the settings.
            pub const SETTINGS: &[&str] = &[$(stringify!($name)),*];

            /// Gives a setting the value of an option. A list gains an item, or is emptied by `none`, and a
            /// table gains an entry `key=value`.
            pub fn set(&mut self, name: &str, text: &str) -> Result<(), InputError> {
                match name.replace('-', "_").as_str() {
                    $(stringify!($name) => self.$name.put(text).map_err(|error| error.at(stringify!($name))),)*
                    _ => Err(InputError::unknown("setting", name, Self::SETTINGS)),
                }
            }

            /// All that is set, as the names and texts that [`Self::set`] takes.
            pub fn entries(&self) -> Vec<(&'static str, String)> {
                let mut entries = Vec::new();
                $(entries.extend(self.$name.texts().into_iter().map(|text| (stringify!($name), text)));)*
                entries
            }
        }
    };
}

settings! {
    /// The version of the file format.
    format: Option<u32>,
    /// A line that reports show.
    title: Option<String>,
    /// A collective, a one-sided benchmark, or the file of a program, a schedule or a trace.
    workload: Option<String>,
    /// The number of ranks.
    ranks: Option<u32>,
    /// Nodes fill in rank order up to this number.
    ranks_per_node: Option<u32>,
    /// One rank's block, or the whole vector of a bcast, reduce, allreduce or scan.
    size: Option<Bytes>,
    /// The bytes of each rank in a v-collective.
    counts: Option<Counts>,
    /// The root of the collective.
    root: Option<u32>,
    /// The size of one element.
    element: Option<Bytes>,
    /// Whether the operation of a reduction is commutative.
    commutative: Option<bool>,
    /// Whether the call passes `MPI_IN_PLACE`.
    in_place: Option<bool>,
    /// Whether only the root of a scatter passes a send count and type.
    root_only: Option<bool>,
    /// Whether the root passes a block as one element of a derived datatype.
    mixed_datatypes: Option<bool>,
    /// The timed calls after one to warm up.
    iterations: Option<u32>,
    /// How a one-sided benchmark synchronises.
    synchronisation: Option<Synchronisation>,
    /// The operations in each epoch of a one-sided bandwidth benchmark.
    operations: Option<u32>,
    /// Whether a one-sided benchmark asserts `MPI_MODE_NOCHECK`.
    nocheck: Option<bool>,
    /// The algorithm of the collective, or in a program that of every collective which has one of this name.
    algorithm: Option<AlgorithmSpec>,
    /// The algorithms of single collectives.
    #[serde(deserialize_with = "unique_map")]
    force: BTreeMap<Collective, AlgorithmSpec>,
    /// The `params` of a rank program.
    #[serde(deserialize_with = "unique_map")]
    params: BTreeMap<String, String>,
    /// The arguments of a compiled or Python program, quoted as in a shell.
    arguments: Option<String>,
    /// The files and folders that such a program reads, for the runs that get a working folder of their own.
    inputs: Vec<PathBuf>,
    /// How long its work between two calls takes: `none`, `measured`, or a file of recorded times.
    compute: Option<String>,
    /// A factor on those times.
    compute_scale: Option<f64>,
    /// The most time that one of its ranks may take on the host without communicating.
    max_compute: Option<Time>,
    /// The MPI library.
    library: Option<Library>,
    /// Open MPI's point-to-point layer.
    transport: Option<Transport>,
    /// That library's own tuning file.
    tuning: Option<PathBuf>,
    /// Which component serves windows.
    one_sided: Option<Component>,
    /// A preset or a fabric file.
    fabric: Option<String>,
    /// What differs from its node, and any classes of node.
    node: Option<Nodes>,
    /// LogGOPS parameters in place of the fabric's.
    loggops: Option<LogGops>,
    /// The switches and cables.
    topology: Option<TopologySpec>,
    /// How routes are chosen.
    routing: Option<Routing>,
    /// A file or folder of forwarding tables.
    routes: Option<PathBuf>,
    /// Which rank runs where.
    placement: Option<Placement>,
    /// How the ranks of a node take its cores.
    map_by: Option<MapBy>,
    /// A hostfile, in place of a placement.
    hostfile: Option<PathBuf>,
    /// How closely the network is modelled.
    model: Option<NetworkModel>,
    /// Whether the transport keeps a connection for each peer.
    connections: Option<ConnectionKind>,
    /// Whether connections must first be set up.
    cold: Option<bool>,
    /// The memory of a node.
    node_memory: Option<Bytes>,
    /// What goes wrong.
    faults: Vec<Fault>,
    /// What disturbs the timing.
    noise: Vec<Noise>,
    /// Whether the seed also varies when ranks start and messages arrive.
    shuffle: Option<bool>,
    /// Whose message each wildcard takes, in turn: ranks of the world, or `later`.
    matches: Option<String>,
    /// Decides every random draw.
    seed: Option<u64>,
    /// The most messages to simulate.
    max_messages: Option<u64>,
    /// The most simulated time.
    max_time: Option<Time>,
}

impl Scenario {
    /// The scenario in a `.ron` file, or else one with `workload` as its only setting. Only the latter may start a
    /// compiled or Python program, since the caller has named it.
    pub fn open(workload: &str) -> Result<Self, InputError> {
        let path = Path::new(workload);
        if !has_extension(path, "ron") {
            let mut scenario = Self { workload: Some(workload.to_owned()), ..Self::default() };
            scenario.hosting.allows_programs = true;
            return Ok(scenario);
        }
        let mut scenario = Self::from_text(&read_text(path)?, workload)?;
        let folder = path.parent().unwrap_or(Path::new(""));
        scenario.rebase(folder);
        scenario.add_named_inputs(&scenario.arguments.clone().unwrap_or_default(), folder);
        Ok(scenario)
    }

    /// The scenario in the text of a file. `origin` names it in errors.
    pub fn from_text(text: &str, origin: &str) -> Result<Self, InputError> {
        let scenario: Self = from_ron(&format!("{text}\n"), origin)?;
        check_format(scenario.format.unwrap_or(FORMAT), FORMAT).map_err(|error| error.at(origin))?;
        Ok(scenario)
    }

    /// The collective that the workload names, if it names one.
    pub fn collective(&self) -> Option<Collective> {
        self.workload.as_ref()?.parse().ok()
    }
}
