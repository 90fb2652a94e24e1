//! MPI as a rank sees it: communicators, point-to-point calls and local work, as futures.

mod audit;
mod communicator;
mod front_end;
mod handle;
mod local;
mod point_to_point;
mod polling;
mod requests;
mod runtime;
mod source;
mod time;
mod transcript;
mod user_data;

pub(crate) use audit::Audit;
pub(crate) use communicator::{CommKey, Communicator, Context, Group};
pub use handle::Comm;
pub use local::{Buffer, MessageBuffer};
pub use point_to_point::Request;
pub use polling::{FailedPoll, Pollers, Repeats, Streak};
pub(crate) use runtime::Runtime;
pub use source::Source;
pub(crate) use transcript::Transcript;
pub use user_data::Operation;
