//! How message bodies share the links: three models behind one trait.

mod agenda;
mod backbone;
mod budget;
mod flow;
mod loggp;
mod model;
mod packet;
mod pool;
#[cfg(test)]
mod rig;
mod router;
#[cfg(test)]
mod tests;

use std::{fmt, str::FromStr, sync::Arc};

pub(crate) use backbone::{Backbone, Body};
pub(crate) use budget::admit;
use collsim_sim_core::{InputError, Time};
use collsim_topologies::Cluster;
use model::Network;
pub use packet::PacketCounts;

use crate::fabric::Link;

/// What would end later than the clock reaches ends here, past every time limit, and is not taken for a hang.
const LAST_MOMENT: Time = Time::from_ps(u64::MAX - 1);

/// How closely the network is modelled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum NetworkModel {
    /// Adapters limit, links never do.
    LogGp,
    /// Transfers share each link by max-min fairness.
    #[default]
    Flow,
    /// Packets, buffers and flow control.
    Packet,
}

/// What a model is built from.
struct Wires {
    cluster: Arc<Cluster>,
    link: Link,
    seed: u64,
}

impl NetworkModel {
    /// Every model.
    pub const ALL: &[Self] = &[Self::LogGp, Self::Flow, Self::Packet];

    /// Its name on the command line.
    pub const fn name(self) -> &'static str {
        match self {
            Self::LogGp => "loggp",
            Self::Flow => "flow",
            Self::Packet => "packet",
        }
    }

    fn build(self, wires: Wires) -> Box<dyn Network> {
        match self {
            Self::LogGp => Box::new(loggp::LogGp::new(wires)),
            Self::Flow => Box::new(flow::FlowModel::new(wires)),
            Self::Packet => Box::new(packet::PacketModel::new(wires)),
        }
    }
}

impl fmt::Display for NetworkModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for NetworkModel {
    type Err = InputError;

    fn from_str(text: &str) -> Result<Self, InputError> {
        let known = Self::ALL.iter().copied();
        known
            .clone()
            .find(|model| model.name().eq_ignore_ascii_case(text.trim()))
            .ok_or_else(|| InputError::unknown("network model", text, known.map(Self::name)))
    }
}

collsim_sim_core::serde_as_text!(NetworkModel, "a model such as \"flow\"", |model| model);
