//! The memory of the simulated job. It is counted, never allocated.

mod ledger;
mod peers;

pub(crate) use ledger::Ledger;
pub use ledger::{Footprint, MemoryCause};
pub(crate) use peers::Peers;
