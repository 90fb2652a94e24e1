//! The memory of the simulated job. It is counted, never allocated.

mod connections;
mod history;
mod ledger;
mod peers;

pub use connections::ConnectionKind;
pub(crate) use connections::ConnectionMemory;
pub(crate) use ledger::{Account, Books, Ledger};
pub use ledger::{Footprint, MemoryCause};
pub(crate) use peers::Peers;
