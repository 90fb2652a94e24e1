//! Searches for a library's best algorithms on a machine, and writes the file that makes the library use them.
//!
//! Every candidate is simulated through a tuning file of its own, and so is the result, so a prediction holds
//! for what the file really says: with the library's guards, fallbacks and inner calls. Only those candidates take part
//! that keep every legal call right, but for the kinds of call that the user has ruled out.

mod between;
mod candidates;
mod confirm;
mod cover;
mod field;
mod launch;
mod program;
mod result;
mod safety;
mod search;
mod simulated;
mod split;
mod start;
#[cfg(test)]
mod tests;

pub use between::Between;
pub use confirm::{
    rules::tune_measured,
    shortlist::{Request, Shortlist, shortlist},
    verdict::{Confirmation, Timed, Trial, TrialVerdict},
};
pub use program::calls_of_program;
pub use result::{Gain, Gains, Tuning};
pub use safety::Restraint;
pub use simulated::tune;
