//! Networks, MPI and its collectives as collsim models them.
//!
//! [`simulate`] runs a [`Workload`] on a [`Job`] and gives an [`Outcome`]. The same inputs give the same
//! outcome on any machine.
//!
//! ```
//! use collsim_models::{Benchmark, Collective, Job, Verdict, simulate};
//! use collsim_sim_core::Bytes;
//!
//! let mut job = Job::new(64);
//! job.force(Collective::Barrier, "dissemination".parse()?);
//! let outcome = simulate(&job, &Benchmark::even(Collective::Barrier, 64, Bytes::ZERO))?;
//! assert_eq!((outcome.verdict, outcome.messages), (Verdict::Completed, 64 * 6));
//! # Ok::<(), collsim_sim_core::InputError>(())
//! ```
//!
//! To add an algorithm, implement [`Algorithm`] over [`Comm`] and add it to the job's [`Registry`].

mod collectives;
mod data;
mod diagnosis;
pub mod fabric;
mod faults;
mod finding;
mod ids;
mod job;
mod library;
mod memory;
mod mpi;
mod names;
mod network;
mod outcome;
pub mod program;
mod refusal;
pub mod replay;
pub mod rma;
mod run;
mod split_barrier;
#[cfg(test)]
mod tests;
mod transport;
mod trial;
mod workloads;

pub use collectives::{
    About, Algorithm, AlgorithmSpec, AlgorithmUse, Call, Collective, Cost, Entry, Estimate, Fallback,
    Parameters, Plan, Planner, Problem, Registry, Steps, selection,
};
pub(crate) use collectives::{Attendance, Meeting, Meetings};
pub use data::{Layout, Span, Verification};
pub(crate) use diagnosis::Source;
pub use diagnosis::{Blocked, WaitEdge, WaitGraph, WaitNode};
pub use fabric::Fabric;
pub use faults::{Fault, FaultKind, Noise};
pub use finding::Finding;
pub(crate) use finding::Findings;
pub use ids::Rank;
pub use job::{Detail, Job, Limits, Progress};
pub use library::Library;
pub use memory::{ConnectionKind, Footprint, MemoryCause};
pub use mpi::{Buffer, Comm, Request};
pub use network::{NetworkModel, PacketCounts};
pub use outcome::{
    LinkUse, Machine, Memory, MemorySample, MpiError, NetworkUse, Outcome, Printed, QueueUse, Times, Traffic,
    Verdict,
};
pub use run::{estimate, simulate};
pub use transport::{CallSpan, ErrorClass, MessageSpan, Status, Timeline};
pub use trial::{Counterexample, try_algorithm};
pub use workloads::{Benchmark, Counts, Demand, Program, Workload};
