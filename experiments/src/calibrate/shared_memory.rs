//! Fits the costs of messages within a node to a ping-pong within a socket.

use super::{
    Calibration,
    calibration::Source,
    network::plain_step,
    pieces::{self, Bounds, Point},
    rounding::{rate_of, time},
};
use crate::measured::Curve;

/// The size at which the time drops or stalls as the library turns from two copies to one.
fn single_copy_from(points: &[Point]) -> Option<f64> {
    let gain = |pair: &[Point]| (pair[0].1 / pair[0].0) / (pair[1].1 / pair[1].0);
    let is_switch = |pair: &&[Point]| pair[0].0 >= 8192.0 && pair[1].1 < 1.15 * pair[0].1 && gain(pair) > 1.3;
    points.windows(2).filter(is_switch).max_by(|a, b| gain(a).total_cmp(&gain(b))).map(|pair| pair[1].0)
}

impl Calibration {
    pub(super) fn fit_shared_memory(&mut self, curve: &Curve) {
        let (base, least) = (self.fabric.shared_memory.clone(), curve.least_time());
        let (first, latency) = (base.steps[0], self.fabric.node.latency);
        let scale = least / (first.send + first.receive + latency).as_secs_f64().max(1e-9);
        let (send, receive) = (first.send.as_secs_f64() * scale, first.receive.as_secs_f64() * scale);
        self.fabric.node.latency = time(least - send - receive);
        self.mark(Source::Fitted, &["node.latency"]);

        let usual =
            base.steps[1..].iter().find(|step| step.send_copy.is_none()).map(|step| step.from.0 as f64);
        let switch = single_copy_from(&curve.points).or(usual).unwrap_or(f64::MAX);
        let (two_copies, one_copy) =
            curve.points.split_at(curve.points.partition_point(|point| point.0 < switch));
        // Over small sizes the time may not grow at all, but no copy is much faster than the best that was seen.
        let least_per_byte = 0.5 / curve.peak_rate();
        let bounds = |_: &[Point]| Bounds { least_fixed: least, least_per_byte, most_per_byte: None };
        let mut steps = Vec::new();
        for (points, is_single) in [(two_copies, false), (one_copy, true)] {
            let fitted = pieces::fit(points, bounds);
            let first = if steps.is_empty() { 0 } else { switch as u64 };
            for (piece, from) in fitted.iter().zip(pieces::starts(points, &fitted, first)) {
                let extra = piece.fixed - least;
                let senders = if is_single { 0.0 } else { 0.5 };
                let mut step = plain_step(from, send + extra * senders, receive + extra * (1.0 - senders));
                step.receive_copy = rate_of(piece.per_byte * (1.0 - senders));
                step.send_copy = step.receive_copy.filter(|_| !is_single);
                steps.push(step);
            }
        }
        self.fabric.shared_memory.steps = self.with_larger_steps("shared_memory", steps, &base, curve);
    }
}
