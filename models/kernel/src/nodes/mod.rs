//! The part that stands for the hardware of the nodes: where each rank sits, the NICs, the memory, and what a message
//! costs there.

mod contexts;
mod costs;
mod inbox;
mod kinds;
mod memory_system;
mod nic;
mod reads;
mod seats;
mod state;

pub(crate) use costs::{NetworkCosts, SHARED_COPY, SharedMemoryCosts};
pub(crate) use memory_system::Reading;
pub use memory_system::Reuse;
pub use nic::QueueUse;
pub use state::Nodes;
