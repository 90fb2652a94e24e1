//! Makes the calls of a rank's process in the simulation, and answers them.

mod agreement;
mod buffers;
mod collectives;
mod ending;
mod messages;
mod peer;
mod polls;
mod requests;
mod session;
mod spin;
mod turns;
mod types;
mod windows;

pub(crate) use agreement::Agreements;
pub(crate) use peer::Targets;
pub(crate) use session::Session;
pub(crate) use types::Types;
