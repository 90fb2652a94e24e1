//! A machine's parameters: its links, what a message costs on them and in shared memory, and its nodes.

mod check;
mod crowding;
mod distance;
mod loggops;
mod node;
mod node_change;
mod software;
mod stalls;

use std::path::Path;

use collsim_input::{from_ron, from_ron_file};
use collsim_sim_core::{Bytes, InputError, Rate, Time};
pub use distance::Distance;
pub use loggops::LogGops;
pub use node::{NodeSpec, Stated};
pub use node_change::NodeChange;
use serde::{Deserialize, Serialize};
pub use software::Software;
pub use stalls::Stalls;

const FORMAT: u32 = 1;

/// Each name with its text: the preset's own network, and the node and the software that all presets share.
macro_rules! presets {
    ($($name:literal),*) => {
        &[$((
            $name,
            concat!(
                "// Machines named here are published benchmark runs; docs/validation.md credits them.\n",
                "(\n    format: 1,\n",
                include_str!(concat!("presets/", $name, ".ron")),
                include_str!("presets/node.ron"),
                include_str!("presets/software.ron"),
                ")\n"
            ),
        )),*]
    };
}

const PRESETS: &[(&str, &str)] = presets!["edr", "hdr", "ndr", "roce", "opa", "tcp", "tcp-cloud"];

/// A preset, or a fabric file of the same form.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Fabric {
    /// The version of the file format.
    pub format: u32,
    /// What results call it.
    pub name: String,
    /// One line for people.
    #[serde(default)]
    pub summary: String,
    /// Cables, switches and NICs.
    pub link: Link,
    /// Messages between nodes.
    pub network: Channel,
    /// Messages within a node, between cores that share a cache.
    pub shared_memory: Channel,
    /// Its steps between the caches of a socket. Without any, they follow from `node.cross_cache`.
    #[serde(default)]
    pub across_caches: Vec<Step>,
    /// Its steps between sockets. Without any, they follow from `node.cross_socket`.
    #[serde(default)]
    pub across_sockets: Vec<Step>,
    /// Cores and memory.
    pub node: NodeSpec,
    /// The hosts that differ from `node`. A host has the first class that names it.
    #[serde(default)]
    pub node_classes: Vec<NodeChange>,
    /// What it takes to talk to a peer on another node.
    pub connections: Connections,
    /// The work of the library and the operating system.
    #[serde(default = "Software::of_presets")]
    pub software: Software,
}

/// The family of a fabric, which decides how it moves data and how it fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FabricKind {
    /// Lossless, with RDMA. RoCE is of this family.
    InfiniBand,
    /// Lossless, with PSM2.
    OmniPath,
    /// Lossy, and driven by the CPU.
    Tcp,
}

impl FabricKind {
    /// Whether the NIC reads and writes a rank's memory without that rank's CPU.
    pub const fn has_rdma(self) -> bool {
        !matches!(self, Self::Tcp)
    }
}

/// Cables, switches and NICs.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Link {
    /// The family.
    pub kind: FabricKind,
    /// The data rate of one rail in each direction, headers included.
    pub rate: Rate,
    /// The number of parallel networks.
    pub rails: u32,
    /// The largest payload of a packet.
    pub mtu: Bytes,
    /// What each packet adds to its payload.
    pub header: Bytes,
    /// From NIC to NIC, without the switches.
    pub latency: Time,
    /// What each switch adds.
    pub hop_latency: Time,
    /// The least time between two messages through one NIC.
    pub message_gap: Time,
    /// The same on a node with several caches in a socket, where each write of the NIC must first take its line from one
    /// of them.
    #[serde(default)]
    pub chiplet_gap: Time,
    /// The buffer of one switch port.
    pub buffer: Bytes,
    /// The ports of one switch.
    pub switch_radix: u32,
    /// Rare long delays of single messages.
    #[serde(default, alias = "straggling")]
    pub stalls: Stalls,
}

impl Link {
    /// What is left of `raw` for the payload of full packets.
    pub fn payload_rate(&self, raw: Rate) -> Rate {
        raw.scaled(self.mtu.0 as f64 / (self.mtu + self.header).0 as f64)
    }

    /// The payload that a node can send, and receive, over all its rails.
    pub fn node_rate(&self) -> Rate {
        self.payload_rate(self.rate).scaled(self.rails.into())
    }

    /// What one cable stands for if a node uses so many `ports` of the topology: its share of the rails.
    pub fn of_one_port(self, ports: u32) -> Self {
        Self { rails: (self.rails / ports).max(1), ..self }
    }
}

/// What messages cost on one transport.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Channel {
    /// Overrides the library's eager limit.
    #[serde(default)]
    pub eager_limit: Option<Bytes>,
    /// Under UCX: the limit of a blocking send, if that differs from `eager_limit`.
    #[serde(default)]
    pub blocking_eager_limit: Option<Bytes>,
    /// The share by which the CPU time for a message and its first 4 KiB grows with each doubling of a node's
    /// ranks beyond two.
    #[serde(default)]
    pub crowding: f64,
    /// The share of an empty message's CPU time that each such doubling adds to the latency.
    #[serde(default)]
    pub crowding_delay: f64,
    /// The costs by message size, ascending from 0.
    pub steps: Vec<Step>,
}

/// The costs of messages from one size up to the next step's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Step {
    /// The least size.
    pub from: Bytes,
    /// Whether it is for rendezvous alone, so that the step before it lasts at least to the eager limit.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub rendezvous: bool,
    /// The sender's CPU time for each message.
    pub send: Time,
    /// The receiver's CPU time for each message.
    pub receive: Time,
    /// Further latency, which occupies nothing.
    pub delay: Time,
    /// How fast the sender's CPU handles the bytes, if it touches them. In shared memory, a step without it is
    /// a single copy out of the sender's memory.
    pub send_copy: Option<Rate>,
    /// How fast the receiver's CPU handles the bytes, if it touches them.
    pub receive_copy: Option<Rate>,
    /// The most that one pair of ranks gets, if that is less than the link carries.
    pub stream: Option<Rate>,
    /// Between nodes: the same where the CPUs copy a long message piece by piece, if that is less still.
    pub copied_stream: Option<Rate>,
}

/// What it takes to talk to a peer on another node.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Connections {
    /// Memory that a rank needs once it has any such peer.
    pub per_rank: Bytes,
    /// Memory for each peer.
    pub per_peer: Bytes,
    /// In jobs of more ranks than this, the transport keeps no connection for each peer.
    #[serde(default)]
    pub connectionless_above: Option<u32>,
    /// Memory for each peer in such a job.
    #[serde(default)]
    pub per_connectionless_peer: Bytes,
    /// The connections whose contexts one NIC keeps at once. 0 is no limit.
    #[serde(default)]
    pub cached_connections: u16,
    /// How long a packet of any other connection holds the NIC, at least.
    #[serde(default)]
    pub miss_gap: Time,
    /// The RDMA reads whose state the NICs of a node keep at once. 0 is no limit.
    #[serde(default)]
    pub cached_reads: u16,
    /// The share by which each further one takes longer.
    #[serde(default)]
    pub miss_cost: f64,
    /// The time to set up a connection, in a job that starts cold.
    pub setup: Time,
}

impl Fabric {
    /// The names of the presets.
    pub fn presets() -> impl Iterator<Item = &'static str> + Clone {
        PRESETS.iter().map(|&(name, _)| name)
    }

    /// The text of a preset, with the source of each figure.
    pub fn preset_text(name: &str) -> Option<&'static str> {
        PRESETS.iter().find(|(preset, _)| preset.eq_ignore_ascii_case(name.trim())).map(|&(_, text)| text)
    }

    /// The preset of that name, or else the file at that path.
    pub fn load(name: &str) -> Result<Self, InputError> {
        let fabric: Self = match Self::preset_text(name) {
            Some(text) => from_ron(text, name)?,
            None if name.contains(['.', '/']) || Path::new(name).exists() => from_ron_file(Path::new(name))?,
            None => return Err(InputError::unknown("fabric", name, Self::presets())),
        };
        fabric.check().map_err(|error| error.at(name))?;
        Ok(fabric)
    }
}

impl Default for Fabric {
    fn default() -> Self {
        Self::load("edr").expect("the presets are valid")
    }
}
