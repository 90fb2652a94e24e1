//! The deterministic discrete-event core of collsim. It knows nothing of MPI.
//!
//! - [`Time`], [`Bytes`] and [`Rate`] are integers, read and written with their units.
//! - [`input`] is the one place where users' files become text and their mistakes become errors.

pub mod input;
mod lookup;
pub mod random;
mod range_set;
mod units;

pub use input::InputError;
pub use lookup::Lookup;
pub use range_set::RangeSet;
pub use units::{Bytes, Pace, Rate, Time};
