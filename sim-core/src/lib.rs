//! The deterministic discrete-event core of collsim. It knows nothing of MPI.
//!
//! - [`Time`], [`Bytes`] and [`Rate`] are integers, read and written with their units.
//! - [`EventQueue`] orders events without a global counter, and [`Tasks`] polls the futures that they wake.
//! - [`random`] draws by key, so that no draw depends on another.
//! - [`InputError`] is a user's mistake, with its place and a fix.

#[doc(hidden)]
pub mod cache;
mod error;
mod lookup;
mod memo;
mod names;
mod queue;
pub mod random;
mod range_set;
mod slab;
mod tasks;
mod text_value;
mod units;

pub use error::{InputError, check_format, excerpt, nearest, refuse};
pub use lookup::Lookup;
pub use memo::Memo;
pub use names::spells;
pub use queue::{EventKey, EventQueue};
pub use range_set::RangeSet;
pub use slab::Slab;
pub use tasks::{Task, Tasks};
#[doc(hidden)]
pub use text_value::deserialize_text;
pub use units::{Bytes, Pace, Rate, Time};
