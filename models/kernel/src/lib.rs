//! The simulation kernel of collsim: it moves messages between ranks, and charges them time and memory.
//!
//! A [`Kernel`] is made of parts, and each part alone changes its own state. What takes several parts, such as a send,
//! is a function over the kernel in one of the public modules. `docs/architecture.md` follows a message through them.
//!
//! Each rank has a clock of its own, which runs ahead of the event queue while the rank works. An eager message
//! therefore costs one event, its arrival. A rank catches up with the queue only before it uses something that it
//! shares with others.

#![allow(missing_docs, reason = "only other crates of collsim use this one")]

pub mod call;
pub mod cpu;
pub mod dispatch;
mod event;
pub mod failure;
pub mod faults;
mod fifo;
mod kernel;
mod matcher;
pub mod memory;
mod message;
mod nodes;
mod observer;
mod prefetch;
pub mod protocol;
pub mod record;
mod scheduler;
pub mod shared_memory;
mod snapshot;

pub use kernel::{Arrival, Kernel, Setup};
pub use matcher::{Awaiting, Matcher, Queue, Queues, RequestKind};
pub use message::{Envelope, Outgoing, RequestId, SendMode, Status, TaskId};
pub use nodes::Nodes;
pub use nodes::QueueUse;
pub use observer::{Annotations, CallAt, Epoch, EpochKind, Listing, Purpose};
pub use observer::{
    ByCause, CallSpan, Cause, Contention, CriticalPath, Failure, FailureKind, Holdup, Label, Measurements,
    MemorySample, MessageSpan, Observer, Part, Path, Phase, RankTime, Recording, Slowest, Step, StepSpan,
    Timeline, TraceEvent, Trails, WorkSpan,
};
pub use scheduler::{Activity, Partition, RemoteEvents, Scheduler, Turn};
pub use snapshot::{MessageState, RankState, RequestState, Snapshot};
