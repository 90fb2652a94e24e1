//! The rank as a process: its channel to the simulator, its clock, its stack and its end. Nothing here knows MPI's objects.

pub mod channel;
pub mod clock;
mod company;
mod global;
pub mod heap;
mod leave;
mod libc_time;
pub mod life;
mod next;
mod output;
pub mod python;
pub mod shared_memory;
pub mod sites;
mod stack;
mod sys;
mod timeouts;
pub mod turn;

pub use global::Global;
pub use libc_time::bring_rank_to_thread;
pub use sys::read_own_memory;
