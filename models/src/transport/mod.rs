//! Messages between ranks: protocols, matching, and the time and memory that they take.
//!
//! Each rank has a clock of its own, which runs ahead of the event queue while the rank works. An eager
//! message therefore costs one event, its arrival. A rank catches up with the queue only before it uses
//! something that it shares with others.
//!
//! A message's envelope always takes the latency of an idle path through first-in, first-out adapters, so
//! that messages never overtake. Only its body is subject to the network model.

mod active;
mod arrival;
mod bodies;
mod event;
mod express;
mod failure;
mod faulty;
mod fifo;
mod footprint;
mod foresight;
mod journal;
mod local_work;
mod matching;
mod memory_system;
mod node;
mod outbox;
mod parking;
mod progress;
mod rank;
mod record;
mod request;
mod roster;
mod scheduling;
mod send;
mod sleepers;
mod tampering;
mod timing;
mod world;

pub(crate) use active::{Active, Agent, CONTEXT as ACTIVE_CONTEXT};
pub use failure::ErrorClass;
pub(crate) use failure::{Failure, FailureKind};
pub(crate) use foresight::Upper;
pub(crate) use journal::Deed;
pub(crate) use local_work::LocalWork;
pub(crate) use matching::{Envelope, Queue, Queues};
pub(crate) use outbox::{Mail, Part};
pub(crate) use rank::Activity;
pub use record::{CallSpan, MessageSpan, Timeline};
pub use request::Status;
pub(crate) use request::{Awaiting, RequestId, RequestKind};
pub(crate) use roster::Presence;
pub(crate) use scheduling::{TaskId, Turn};
pub(crate) use send::Outgoing;
pub(crate) use world::World;
