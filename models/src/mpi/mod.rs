//! MPI as a rank sees it: communicators, point-to-point calls and local work, as futures.

mod audit;
mod comm;
mod communicator;
mod local;
mod point_to_point;
mod polling;
mod runtime;
mod time;
mod waiting;

pub(crate) use audit::Audit;
pub use comm::Comm;
pub(crate) use communicator::{CommKey, Communicator, Context, Group};
pub use local::Buffer;
pub(crate) use local::MessageBuffer;
pub use point_to_point::Request;
pub(crate) use polling::{FailedPoll, PollLimits, Pollers, Repeats, Streak};
pub(crate) use runtime::Runtime;
