//! The part that pairs messages with receives: the open requests, the posted receives and the unexpected messages.

mod index;
mod queues;
mod request;
mod state;

pub(crate) use index::Found;
pub use queues::{Queue, Queues};
pub use request::{Awaiting, RequestKind};
pub(crate) use request::{Request, Stage};
pub(crate) use state::Ending;
pub use state::Matcher;
