//! Cluster topologies, their routes, and the placement of ranks on them.
//!
//! A [`TopologySpec`] says what the user asked for. [`Cluster::build`] sizes it to a job, and gives the
//! [`Topology`] with a [`RankMap`]. Generated topologies route by arithmetic and hold no table.
//!
//! ```
//! use collsim_topologies::{HostId, Needs, Topology};
//!
//! let mut needs = Needs::default();
//! needs.hosts = 64;
//! let tree = Topology::build(&"FatTree(hosts_per_leaf: 16, uplinks: 4)".parse()?, &needs)?;
//! let mut path = Vec::new();
//! tree.route(HostId(0), HostId(21), &mut path)?;
//! assert_eq!(tree.link_name(path[1]), "leaf0 -> spine1");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod build;
mod divisor;
mod export;
mod generate;
mod graph;
mod host_list;
mod ids;
mod import;
mod names;
mod nesting;
mod placement;
mod route;
mod routing;
mod source;
mod spec;
mod summary;
mod survey;
mod topology;
mod wiring;
mod words;

pub use build::Needs;
pub use generate::{DragonflySpec, FatTreeSpec, GridSpec, HypercubeSpec};
pub use ids::{Device, HostId, LinkId, LinkMask, SwitchId};
pub use import::{GraphSpec, NodeLayout};
pub use nesting::Nesting;
pub use placement::{Cluster, Launcher, ListedHosts, MapBy, Placement, RankMap};
pub use routing::{RouteFault, RouteFaultKind, Routing};
pub use spec::{SlurmSpec, TopologySpec};
pub use summary::{SlowLink, Summary};
pub use survey::Oversubscription;
pub use topology::Topology;
pub use wiring::Trip;

/// The most hosts that a job can have on a generated topology.
pub const MAX_HOSTS: u32 = 1 << 24;
