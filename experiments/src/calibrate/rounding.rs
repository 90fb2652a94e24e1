//! Rounds fitted values to four digits, so that the file reads well and holds exactly what was simulated.

use collsim_sim_core::{Rate, Time};

fn four_digits(value: u64) -> u64 {
    let unit = 10u64.pow(value.checked_ilog10().unwrap_or(0).saturating_sub(3));
    (value.saturating_add(unit / 2) / unit) * unit
}

pub(super) fn time(seconds: f64) -> Time {
    Time::from_ps(four_digits(Time::from_secs_f64(seconds.max(0.0)).as_ps()))
}

pub(super) fn rate(bytes_per_second: f64) -> Rate {
    Rate::from_bytes_per_sec(four_digits(bytes_per_second.min(1e15) as u64))
}

/// The rate of a time per byte, unless that is too short to matter.
pub(super) fn rate_of(per_byte: f64) -> Option<Rate> {
    (per_byte > 1e-13).then(|| rate(1.0 / per_byte))
}

/// In seconds.
pub(super) fn per_byte(rate: Option<Rate>) -> f64 {
    rate.map_or(0.0, |rate| 1.0 / rate.bytes_per_sec() as f64)
}

pub(super) fn scale(value: &mut Rate, factor: f64) {
    *value = rate(value.bytes_per_sec() as f64 * factor);
}
