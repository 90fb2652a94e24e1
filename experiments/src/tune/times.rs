//! Takes the time from a simulated call, and averages ratios of such times.

use collsim_models::{Outcome, Verdict};
use collsim_sim_core::Time;

pub(super) fn time_of(outcome: &Outcome) -> Option<Time> {
    outcome.time.filter(|_| outcome.verdict == Verdict::Completed).map(|times| times.max)
}

pub(super) fn geometric_mean(values: &[f64]) -> f64 {
    libm::exp(values.iter().map(|&value| libm::log(value)).sum::<f64>() / values.len() as f64)
}
