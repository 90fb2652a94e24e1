//! Decides what faults and noise do to a message, a call or a core. Each changes a rule, a value or a route, and the
//! protocols do the rest.
//!
//! This layer only decides what a fault does to a given message, call or piece of work. The transport and the
//! collectives ask it, and act on the answer.

#![allow(missing_docs, reason = "only other crates of collsim use this one")]

mod calls;
mod catalogue;
mod check;
mod conditions;
mod cores;
mod crashes;
mod cycle;
mod detours;
mod injector;
mod links;
mod mailbox;
mod messages;
mod naming;
mod noise;
mod noise_trace;
mod pauses;
mod resources;
mod retries;
mod routes;
mod rule;

pub use calls::Caller;
pub use catalogue::{Fault, FaultKind, Mode, Spec, WhenFull};
pub use conditions::Conditions;
pub use cores::Cores;
pub use injector::{Injector, Loss};
pub use mailbox::MailboxRead;
pub use messages::{Impairments, Outgoing};
pub use noise::Noise;
pub use resources::Shortage;
pub use retries::Delivery;
