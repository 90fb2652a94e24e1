//! The parameters and plain values that all models of collsim share: ranks and nodes, fabrics, libraries, the names
//! of collectives and algorithms, and findings.

mod algorithm;
mod collective;
mod connections;
mod error_class;
pub mod fabric;
mod finding;
mod ids;
mod json;
mod library;
mod memory;
mod transport;

pub use algorithm::{AlgorithmSpec, Parameters, TreeKind};
pub use collective::Collective;
pub use collsim_sim_core::{named_enum, refuse};
pub use connections::{ConnectionKind, ConnectionMemory};
pub use error_class::ErrorClass;
pub use fabric::Fabric;
pub use finding::{Finding, Findings};
pub use ids::{Node, Rank, Table};
pub use json::{byte_count, nanoseconds};
pub use library::{Library, LibraryFamily, LibraryFile, LibraryProfile, OpenMpiRelease, PerLibrary};
pub use memory::{Footprint, MemoryCause};
pub use transport::{EagerLimits, Reach, Transport};
