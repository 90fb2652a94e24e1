//! Arithmetic on floats without the care for cases that the flow model never has, which is most of its cost.

use collsim_sim_core::Time;

/// `f64::min`, which gives `b` if either is NaN.
#[inline]
pub(super) fn lesser(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}

#[inline]
pub(super) fn greater(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

/// In picoseconds. The processor converts only signed numbers, which reach beyond every time limit.
#[inline]
pub(super) fn as_float(time: Time) -> f64 {
    time.as_ps().min(i64::MAX as u64).cast_signed() as f64
}

/// Rounds to the nearest, and takes what is negative as zero.
#[inline]
pub(super) fn picoseconds(count: f64) -> Time {
    // Floats of this size are whole numbers, so the sum's last bits are the rounded count.
    const WHOLE: f64 = (1_u64 << 52) as f64;
    if count < WHOLE {
        return Time::from_ps((greater(count, 0.0) + WHOLE).to_bits().wrapping_sub(WHOLE.to_bits()));
    }
    std::hint::cold_path();
    Time::from_ps(count as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn picoseconds_are_rounded_as_the_standard_library_does() {
        for count in [-3.0, 0.0, 0.49, 0.51, 1e9 + 0.7, 4.5e15, 4.6e15, 1e30, f64::INFINITY, f64::NAN] {
            assert_eq!(picoseconds(count).as_ps(), count.round() as u64, "{count}");
        }
    }
}
