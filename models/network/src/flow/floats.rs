//! Compares floats without the care for NaN, which the flow model never has and which is most of the cost.

/// `f64::min`, which gives `b` if either is NaN.
#[inline]
pub(super) fn lesser(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}

#[inline]
pub(super) fn greater(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}
