//! Groups, communicators and their topologies.

mod cartesian;
mod communicator;
mod constructors;
mod graphs;
mod groups;
mod queries;

pub use communicator::{ANY_SOURCE, Communicator, Topology, begin, end};
pub use groups::{Group, PROC_NULL};
