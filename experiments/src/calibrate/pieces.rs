//! Cuts a curve of times by size into straight pieces.

use std::ops::Range;

/// Bytes and seconds.
pub(super) type Point = (f64, f64);

/// A further piece must lower the sum of the squared relative errors by this much: two points that are 3% off.
const PRICE: f64 = 0.0018;

/// A piece has two parameters. With fewer points than this to a piece on average, pieces follow the noise.
const POINTS_A_PIECE: usize = 4;

/// `fixed + per_byte * bytes`, in seconds.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Piece {
    /// The points that it was fitted to.
    pub points: Range<usize>,
    pub fixed: f64,
    pub per_byte: f64,
}

/// What the protocol and the link allow a piece.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Bounds {
    pub least_fixed: f64,
    pub least_per_byte: f64,
    pub most_per_byte: Option<f64>,
}

/// The pieces of a curve, at the lowest price that keeps them few. `bounds` gives those for a run of points.
pub(super) fn fit(points: &[Point], bounds: impl Fn(&[Point]) -> Bounds) -> Vec<Piece> {
    let prices = std::iter::successors(Some(PRICE), |price| Some(price * 1.3));
    let mut fits = prices.map(|price| fit_at(price, points, &bounds));
    fits.find(|pieces| pieces.len() <= points.len().div_ceil(POINTS_A_PIECE))
        .expect("a high price leaves one piece")
}

/// The pieces with the least sum of squared relative errors and `price` for each.
fn fit_at(price: f64, points: &[Point], bounds: impl Fn(&[Point]) -> Bounds) -> Vec<Piece> {
    // For each number of leading points: the least cost, and the last piece.
    let mut best: Vec<(f64, Option<Piece>)> = vec![(0.0, None)];
    for end in 1..=points.len() {
        let ending_here = (0..end).map(|start| {
            let piece = line(points, start..end, bounds(&points[start..end]));
            let error = |&(bytes, time): &Point| (piece.fixed + piece.per_byte * bytes) / time - 1.0;
            let squares: f64 = points[start..end].iter().map(error).map(|error| error * error).sum();
            (best[start].0 + squares + price, Some(piece))
        });
        best.push(ending_here.min_by(|a, b| a.0.total_cmp(&b.0)).expect("there is a point"));
    }
    let last = best[points.len()].1.clone();
    let mut pieces: Vec<_> =
        std::iter::successors(last, |piece| best[piece.points.start].1.clone()).collect();
    pieces.reverse();
    pieces
}

/// Least squares of the relative error. A single point takes the gentler slope to a neighbour.
fn line(all: &[Point], range: Range<usize>, bounds: Bounds) -> Piece {
    let sum = |term: &dyn Fn(f64, f64) -> f64| -> f64 {
        all[range.clone()].iter().map(|&(bytes, time)| term(bytes, time) / (time * time)).sum()
    };
    let weight = sum(&|_, _| 1.0);
    let (mean_bytes, mean_time) = (sum(&|bytes, _| bytes) / weight, sum(&|_, time| time) / weight);
    let slope = if range.len() > 1 {
        sum(&|bytes, time| (bytes - mean_bytes) * (time - mean_time))
            / sum(&|bytes, _| (bytes - mean_bytes) * (bytes - mean_bytes))
    } else {
        let around = &all[range.start.saturating_sub(1)..all.len().min(range.end + 1)];
        let slopes = around.windows(2).map(|pair| (pair[1].1 - pair[0].1) / (pair[1].0 - pair[0].0));
        slopes.filter(|&slope| slope > 0.0).reduce(f64::min).unwrap_or(f64::MAX / 1e30)
    };
    let bounded = |slope: f64| slope.min(bounds.most_per_byte.unwrap_or(f64::MAX)).max(bounds.least_per_byte);
    let mut per_byte = bounded(if mean_bytes > 0.0 { slope } else { 0.0 });
    let mut fixed = mean_time - per_byte * mean_bytes;
    if fixed < bounds.least_fixed {
        fixed = bounds.least_fixed;
        per_byte = bounded(
            sum(&|bytes, time| bytes * (time - fixed))
                / sum(&|bytes, _| bytes * bytes).max(f64::MIN_POSITIVE),
        );
    }
    Piece { points: range, fixed, per_byte }
}

/// The size from which each piece holds: `first`, then where two lines cross between their points, or else the
/// first size at which the new one was seen.
pub(super) fn starts(points: &[Point], pieces: &[Piece], first: u64) -> Vec<u64> {
    let later = pieces.windows(2).map(|pair| {
        let (before, seen) = (points[pair[0].points.end - 1].0, points[pair[1].points.start].0);
        let crossing = ((pair[1].fixed - pair[0].fixed) / (pair[0].per_byte - pair[1].per_byte)).ceil();
        if crossing > before && crossing < seen { crossing as u64 } else { seen as u64 }
    });
    std::iter::once(first).chain(later).collect()
}
