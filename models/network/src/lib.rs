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
mod ports;
mod queue;
#[cfg(test)]
mod rig;
mod router;
mod watch;

pub use budget::admit_packets;
use collsim_spec::named_enum;
pub use driver::{LinkChange, NetworkDriver, News, PayloadTransfer};
pub use flow::BATCHING_ERROR;
pub use model::{EagerPath, PacketCounts};
use model::{Network, Wires};
pub use watch::{Bottleneck, LinkWatch, LoadSample};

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

impl NetworkModel {
    fn build(self, wires: Wires) -> Box<dyn Network> {
        match self {
            Self::LogGp => Box::new(loggp::LogGp::new(wires)),
            Self::Flow => Box::new(flow::FlowModel::new(wires)),
            Self::Packet => Box::new(packet::PacketModel::new(wires)),
        }
    }
}
