//! Symbolic data: buffers hold no bytes, only a description of where each of their parts came from.

mod buffers;
mod content;
mod exchange;
mod layout;
mod payload;
mod runs;
mod span;
mod verification;

pub(crate) use buffers::{BadAccess, Buffers, Operand};
pub(crate) use content::{CORRUPTION_FIX, Content, Kind, Stamp};
pub(crate) use exchange::Exchange;
pub use layout::Layout;
pub(crate) use payload::{Cargo, Parcels, Payload};
pub(crate) use span::BufferId;
pub use span::Span;
pub use verification::Verification;
