//! Holds a topology between the reading of its file and its building.

use crate::{Topology, TopologySpec, graph::Draft, import::Hostfile};

/// A topology whose file has been read, but which is not yet sized or routed.
pub(crate) enum Source {
    Generated(TopologySpec),
    Hostfile {
        file: Hostfile,
        origin: String,
    },
    Graph {
        draft: Draft,
        title: String,
    },
    /// A file that gives the sizes of a generated shape.
    Built(Box<Topology>),
}
