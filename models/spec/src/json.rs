//! How results write quantities in JSON.

use collsim_sim_core::Time;
use serde::Serializer;

/// Writes a time as a number of nanoseconds.
pub fn nanoseconds<S: Serializer>(time: &Time, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_f64(time.as_ns_f64())
}
