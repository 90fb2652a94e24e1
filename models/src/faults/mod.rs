//! Faults and noise. Each changes a rule, a value or a route, and the protocols do the rest.
//!
//! This layer only decides what a fault does to a given message, call or piece of work. The transport and the
//! collectives ask it, and act on the answer.

mod calls;
mod catalogue;
mod check;
mod cores;
mod crashes;
mod detours;
mod injector;
mod links;
mod mailbox;
mod messages;
mod naming;
mod noise;
mod noise_trace;
mod resources;
mod retries;
mod routes;
mod rule;

pub(crate) use calls::Caller;
pub use catalogue::{Fault, FaultKind};
pub(crate) use catalogue::{Spec, WhenFull};
pub(crate) use cores::Cores;
pub(crate) use injector::Injector;
pub(crate) use links::LinkChange;
pub(crate) use mailbox::Reading;
pub(crate) use messages::Sighting;
pub use noise::Noise;
pub(crate) use resources::Shortage;
pub(crate) use retries::{Loss, Passage};
