//! Removes the points of a measured curve that fit neither the sizes below them nor those above.
//!
//! A change of protocol is kept by the sizes after it, so its first point lies on their line. A point that lies
//! off the lines of both sides is a disturbance of the measurement.

use collsim_sim_core::Bytes;

use super::{link::LARGE, pieces::Point};
use crate::measured::Curve;

/// A point this much off is an outlier. A jump must be larger than this to move the eager limit.
const LEAST_EXCESS: f64 = 1.12;

/// The time at `bytes` on the line through two points.
pub(super) fn on_line(a: Point, b: Point, bytes: f64) -> f64 {
    a.1 + (b.1 - a.1) / (b.0 - a.0) * (bytes - a.0)
}

/// The factor by which the point at `index`, which is not the first, lies beyond all that its neighbours suggest.
fn excess(points: &[Point], index: usize) -> f64 {
    let ((bytes, time), before) = (points[index], points[index - 1]);
    // Where a side has no second point, a time is taken to be flat for small sizes and proportional for large.
    let from_below = index.checked_sub(2).map_or(before.1, |far| on_line(points[far], before, bytes));
    let Some(&after) = points.get(index + 1) else {
        // The largest message may outgrow a cache, but a link that was full does not become faster.
        return if before.0 >= LARGE { from_below.min(before.1 * bytes / before.0) / time } else { 1.0 };
    };
    let from_above =
        points.get(index + 2).map_or(after.1 * bytes / after.0, |&far| on_line(after, far, bytes));
    let expected = [from_below, from_above, on_line(before, after, bytes)];
    let (low, high) =
        (expected.into_iter().fold(f64::MAX, f64::min), expected.into_iter().fold(0.0, f64::max));
    (time / high).max(low / time)
}

/// Takes the outliers out of the `name`d curve, the worst first, and notes each.
pub(super) fn remove(curve: &mut Curve, name: &str) {
    for _ in 0..curve.points.len() / 6 {
        let excesses = (1..curve.points.len()).map(|index| (excess(&curve.points, index), index));
        let worst = excesses.max_by(|a, b| a.0.total_cmp(&b.0));
        let Some((_, index)) = worst.filter(|worst| worst.0 > LEAST_EXCESS) else { return };
        let size = Bytes(curve.points.remove(index).0 as u64);
        curve.left_out.push(format!(
            "the {name} at {size} is left out of the fit: the sizes around it do not bear it out"
        ));
    }
}
