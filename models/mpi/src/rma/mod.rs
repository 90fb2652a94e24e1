//! One-sided communication: windows, their epochs, and the operations within them.
//!
//! ```
//! use collsim_mpi::rma::{Asserts, LockKind, Op, Place};
//! use collsim_mpi::{Comm, Job, Program, Verdict, simulate};
//! use collsim_sim_core::Bytes;
//!
//! async fn draw_a_ticket(world: Comm) -> collsim_mpi::rma::Result<i64> {
//!     let window = world.win_allocate(Bytes(8)).await?;
//!     window.lock(0, LockKind::Shared, Asserts::NONE).await?;
//!     let ticket = window.fetch_and_op(Place::new(0, Bytes::ZERO), Op::Sum, 1).await?;
//!     window.unlock(0).await?;
//!     let ticket = window.value_of(&ticket).await;
//!     window.free().await?;
//!     Ok(ticket)
//! }
//!
//! let program = Program(|world| async { assert!(draw_a_ticket(world).await.unwrap() < 4) });
//! assert_eq!(simulate(&Job::new(4), &program)?.verdict, Verdict::Completed);
//! # Ok::<(), collsim_sim_core::InputError>(())
//! ```
//!
//! The protocols act only on what their messages bring. The checks and explanations look at all ranks, and
//! change nothing that a rank can see.

mod arguments;
mod audit;
mod awaited;
mod benchmark;
mod completion;
mod component;
mod conflicts;
mod epochs;
mod error;
mod explain;
mod fence;
mod in_order;
mod lock;
mod lock_queue;
mod message;
mod operations;
mod order;
mod payload;
mod protocol;
mod pscw;
mod spin;
mod state;
#[cfg(test)]
pub(crate) mod tests;
mod transfer;
mod window;

pub use arguments::{Asserts, LockKind, Op, Place};
pub(crate) use audit::{find_hang_causes, find_open_epochs};
pub use benchmark::{BenchmarkKind, OneSidedBenchmark, Synchronisation};
pub use component::Component;
pub use error::{Error, Result};
pub use operations::{Fetched, Started};
pub use payload::{Effect, Payload};
pub(crate) use spin::skipped_rounds;
pub(crate) use state::Windows;
pub use window::Window;

pub use crate::split_barrier::{BarrierForm, BarrierName};
