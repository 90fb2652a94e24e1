//! How message transfers share the links: three models behind one trait.

#![allow(missing_docs, reason = "only other crates of collsim use this one")]

mod agenda;
mod budget;
mod driver;
mod flow;
mod loggp;
mod model;
mod packet;
mod pool;
mod queue;
#[cfg(test)]
mod rig;
mod router;
mod starts;

use std::sync::Arc;

pub use budget::admit_packets;
use collsim_sim_core::Time;
use collsim_spec::{fabric::Link, named_enum};
use collsim_topologies::Cluster;
pub use driver::{LinkChange, NetworkDriver, News, PayloadTransfer};
pub use flow::BATCHING_ERROR;
pub use model::EagerPath;
use model::Network;
pub use packet::PacketCounts;

/// What would end later than the clock reaches ends here, past every time limit, and is not taken for a hang.
const LAST_MOMENT: Time = Time::from_ps(u64::MAX - 1);

named_enum! {
    /// How closely the network is modelled.
    #[derive(Default, PartialOrd, Ord)]
    NetworkModel, "network model" {
        /// NICs limit, links never do.
        LogGp = "loggp",
        /// Transfers share each link by max-min fairness.
        #[default]
        Flow = "flow",
        /// Packets, buffers and flow control.
        Packet = "packet",
    }
}

/// What a model is built from.
struct Wires {
    cluster: Arc<Cluster>,
    link: Link,
    seed: u64,
}

impl NetworkModel {
    fn build(self, wires: Wires) -> Box<dyn Network> {
        match self {
            Self::LogGp => Box::new(loggp::LogGp::new(wires)),
            Self::Flow => Box::new(flow::FlowModel::new(wires)),
            Self::Packet => Box::new(packet::PacketModel::new(wires)),
        }
    }
}
