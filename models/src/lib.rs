//! Networks, MPI and its collectives as collsim models them.
//!
//! [`simulate`] runs a [`Workload`] on a [`Job`] and gives an [`Outcome`]. The job is the machine, the library and
//! what goes wrong; the workload is what the ranks do.
//!
//! ```
//! use collsim_models::{Benchmark, Collective, Fabric, Job, Verdict, simulate};
//! use collsim_sim_core::Bytes;
//!
//! let mut job = Job::new(64);
//! job.ranks_per_node = Some(8);
//! job.fabric = Fabric::load("opa")?;
//! job.force(Collective::Barrier, "dissemination".parse()?);
//! let barrier = Benchmark::even(Collective::Barrier, 64, Bytes::ZERO);
//! let outcome = simulate(&job, &barrier)?;
//! assert_eq!((outcome.verdict, outcome.messages), (Verdict::Completed, 64 * 6));
//!
//! job.faults.push("DropRoute(from: 7, to: 8)".parse()?);
//! let outcome = simulate(&job, &barrier)?;
//! assert_eq!((outcome.verdict, outcome.causes[0].kind), (Verdict::Hang, "lost_message"));
//! # Ok::<(), collsim_sim_core::InputError>(())
//! ```
//!
//! # What a run promises
//!
//! - The same job and workload give the same outcome, on any machine and with any number of threads. Runs share
//!   nothing, so many can go on at once.
//! - A hang, an MPI error or wrong data is a [`Verdict`], with its causes as [`Finding`]s. Only bad input is an
//!   `Err`; [`estimate`] gives the same refusals without running.
//! - Two messages from one rank to another match in the order in which they were sent.
//! - Buffers hold no bytes. A [`Span`] is followed by where its parts came from, and the result of each collective
//!   is checked as closely as its [`Verification`] says.
//!
//! # Workloads
//!
//! | To run | Use |
//! |---|---|
//! | one collective | [`Benchmark`], with a [`Problem`] for roots, uneven blocks and `MPI_IN_PLACE` |
//! | a rank program in Rust | [`Program`]: an async function over a [`Comm`], and [`rma`] for windows |
//! | a rank program in Lua | [`program::LuaProgram`] |
//! | a GOAL schedule or a SimGrid trace | [`replay`] |
//! | puts and gets between pairs | [`rma::OneSidedBenchmark`] |
//!
//! # An algorithm of your own
//!
//! Implement [`Algorithm`]: each rank gets its [`Call`], and sends and receives parts of its buffers.
//! [`try_algorithm`] finds the smallest call that it gets wrong. Once it is in the job's [`Registry`], it can be
//! [forced](Job::force) like a built-in one.
//!
//! ```
//! use collsim_models::{About, Algorithm, Call, Collective, Plan, Steps, try_algorithm};
//!
//! struct Chain;
//!
//! impl Algorithm for Chain {
//!     fn about(&self) -> About {
//!         About::new("each rank passes the vector to the next")
//!     }
//!
//!     fn messages(&self, plan: &Plan) -> u64 {
//!         (plan.ranks() - 1).into()
//!     }
//!
//!     fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
//!         let comm = &call.comm;
//!         Box::pin(async move {
//!             if !call.is_root() {
//!                 comm.recv(call.recv, comm.behind(1)).await;
//!             }
//!             if comm.ahead(1) != call.root {
//!                 comm.send(call.recv, comm.ahead(1)).await;
//!             }
//!         })
//!     }
//! }
//!
//! try_algorithm(Collective::Bcast, Chain).unwrap();
//! ```
//!
//! Types that may grow are `non_exhaustive`: begin with `new` or `default`, and set the fields that you need.

mod collectives;
mod data;
mod diagnosis;
pub mod fabric;
mod faults;
mod finding;
mod host;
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
pub(crate) use collectives::{Meeting, Meetings};
pub use data::{Layout, Span, Verification};
pub(crate) use diagnosis::Source;
pub use diagnosis::{Blocked, WaitEdge, WaitGraph, WaitNode};
pub use fabric::Fabric;
pub use faults::{Fault, FaultKind, Noise};
pub use finding::Finding;
pub(crate) use finding::Findings;
pub use host::{Growth, HostMemory};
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

/// Rises with each release in which the same job and workload may give another outcome.
pub const MODEL_VERSION: u32 = 2;
