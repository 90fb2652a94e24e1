//! Computes the error of simulated against measured times, for one point and for many.

use collsim_sim_core::{Bytes, Time};
use serde::Serialize;

use crate::measured::median;

/// A measured time beside the simulated one.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Agreement {
    /// As the benchmark counts it.
    pub size_bytes: u64,
    /// The median of the runs.
    pub measured_ns: f64,
    /// The simulator's time.
    pub simulated_ns: f64,
    /// Simulated over measured, less one.
    pub error: f64,
}

impl Agreement {
    pub(crate) fn new(size: Bytes, measured_seconds: f64, simulated: Time) -> Self {
        let (measured_ns, simulated_ns) =
            (Time::from_secs_f64(measured_seconds).as_ns_f64(), simulated.as_ns_f64());
        Self { size_bytes: size.0, measured_ns, simulated_ns, error: simulated_ns / measured_ns - 1.0 }
    }
}

/// The errors of many points. Errors and shares are fractions.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// Their number.
    pub points: usize,
    /// The median size of the errors.
    pub median_error: f64,
    /// The median of the signed errors: below zero, the simulator is too fast.
    pub bias: f64,
    /// The error of the point that is off by the largest factor.
    pub worst_error: f64,
    /// The share of points within a factor of two.
    pub within_2x: f64,
}

/// The logarithm of the factor by which a point is off.
pub(super) fn log_error(error: f64) -> f64 {
    libm::log((1.0 + error).max(1e-9)).abs()
}

impl Summary {
    /// Of at least one point.
    pub(crate) fn of<'a>(points: impl IntoIterator<Item = &'a Agreement>) -> Self {
        let errors: Vec<_> = points.into_iter().map(|point| point.error).collect();
        let close = errors.iter().filter(|error| (-0.5..=1.0).contains(*error)).count();
        let worst = errors.iter().copied().max_by(|&a, &b| log_error(a).total_cmp(&log_error(b)));
        Self {
            points: errors.len(),
            median_error: median(errors.iter().map(|error| error.abs()).collect()),
            worst_error: worst.expect("there is a point"),
            within_2x: close as f64 / errors.len() as f64,
            bias: median(errors),
        }
    }
}
