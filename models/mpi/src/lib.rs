//! MPI as collsim models it: communicators, collectives and the libraries' choice among them, windows, the diagnosis of
//! a run, and its main loop.
//!
//! A front end, such as Lua or the replay of traces, is a [`Workload`] in a crate of its own. It sees a run only through
//! the [`Comm`] of each rank. Users get all of this through the crate `collsim-models`, whose page is the guide.

// Clippy takes this exception only at the root of a crate.
#![cfg_attr(test, allow(clippy::disallowed_macros, reason = "the ranks of a test run on its thread"))]

mod collectives;
mod comm;
mod diagnosis;
mod host;
mod job;
mod outcome;
mod profile;
pub mod rma;
mod run;
mod split_barrier;
#[cfg(test)]
mod tests;
mod trial;
mod workloads;

pub use collectives::{
    About, Algorithm, AlgorithmUse, Call, CallerBuffers, Contents, Cost, Entry, Estimate, Fallback, Plan,
    Planner, Problem, Registry, Steps, selection,
};
pub(crate) use collectives::{Instance, Instances};
pub use collsim_faults::{Fault, FaultKind, Noise};
pub use collsim_kernel::protocol::steering::{Choice, Matching, Pick};
pub use collsim_kernel::{
    Annotations, ByCause, CallSpan, Cause, Contention, CriticalPath, Epoch, EpochKind, Holdup, Listing,
    MemorySample, MessageSpan, Phase, Purpose, QueueUse, RankTime, Slowest, Status, Step, StepSpan, Timeline,
    WorkSpan,
};
pub use collsim_network::{LoadSample, NetworkModel, PacketCounts};
pub use collsim_payloads::{Datatype, Layout, Span, Verification};
pub use collsim_spec::{
    AlgorithmSpec, Collective, ConnectionKind, EagerLimits, ErrorClass, Fabric, Finding, Footprint, Library,
    LibraryFamily, MemoryCause, Parameters, Rank, Reach, Transport, fabric,
};
pub use comm::{Buffer, Comm, MessageBuffer, Operation, PollLimits, Printed, Request, Source};
pub use diagnosis::{Blocked, WaitEdge, WaitGraph, WaitNode};
pub use host::{Growth, HostMemory};
pub use job::{Detail, Job, Limits, Progress};
pub use outcome::{LinkUse, Machine, Memory, MpiError, NetworkUse, Outcome, Times, Traffic, Verdict};
pub use profile::{CallShape, CollectiveSample, ProfileRow};
pub use run::{algorithm_for, estimate, simulate};
pub use trial::{Counterexample, small_calls, try_algorithm};
pub use workloads::{Benchmark, Bundling, Counts, Demand, Launch, Program, Workload};

/// Rises with each release in which the same job and workload may give another outcome.
pub const MODEL_VERSION: u32 = 3;

/// What only the front ends of collsim need beside a [`Comm`].
pub mod front_end {
    pub use collsim_kernel::{
        Awaiting, Envelope, RequestId, TraceEvent, protocol::Probed, shared_memory::Reuse,
    };
    pub use collsim_spec::Findings;

    pub use crate::{
        collectives::Restriction,
        comm::{FailedPoll, Place, Pollers, Repeats, Streak},
    };
}
