//! How results write quantities in JSON.

use collsim_sim_core::{Bytes, Time};
use serde::Serializer;

/// Writes a size as a number of bytes.
pub fn byte_count<S: Serializer>(bytes: &Bytes, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_u64(bytes.0)
}

/// Writes a time as a number of nanoseconds.
pub fn nanoseconds<S: Serializer>(time: &Time, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_f64(time.as_ns_f64())
}
