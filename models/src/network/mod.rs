//! How message bodies share the links: three models behind one trait.

mod backbone;
mod loggp;
mod model;

use std::{fmt, str::FromStr, sync::Arc};

pub(crate) use backbone::{Backbone, Body};
use collsim_sim_core::InputError;
use collsim_topologies::Cluster;
use model::Network;

use crate::fabric::Link;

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
pub(crate) struct Wires {
    pub cluster: Arc<Cluster>,
    pub link: Link,
    #[expect(dead_code)]
    pub seed: u64,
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

    pub(crate) fn build(self, wires: Wires) -> Box<dyn Network> {
        Box::new(loggp::LogGp::new(wires))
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
