//! The deterministic discrete-event core of collsim. It knows nothing of MPI.
//!
//! - [`Time`], [`Bytes`] and [`Rate`] are integers, read and written with their units.
//! - [`WindowQueue`] orders events without a global counter, and [`Tasks`] polls the futures that they wake.
//! - [`random`] draws by key, so that no draw depends on another.
//! - [`input`] is the one place where users' files become text and their mistakes become errors.

#[doc(hidden)]
pub mod cache;
pub mod input;
mod lookup;
mod queue;
pub mod random;
mod range_set;
mod slab;
mod tasks;
mod units;

pub use input::InputError;
pub use lookup::Lookup;
pub use queue::{Due, EventKey, WindowQueue};
pub use range_set::RangeSet;
pub use slab::Slab;
pub use tasks::{Task, Tasks};
pub use units::{Bytes, Pace, Rate, Time};
