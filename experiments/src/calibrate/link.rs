//! Fits the rate of the link and the number of rails.

use collsim_models::fabric::{FabricKind, Link};
use collsim_sim_core::{InputError, Rate};

use super::{Calibration, calibration::Source, rounding};
use crate::measured::Curve;

/// A curve that ends below this size has not shown the link's rate.
pub(super) const LARGE: f64 = 262_144.0;
/// A pair may seem this much faster than its link, by the noise of the measurement.
const TOLERANCE: f64 = 1.04;
/// A pair that gets this share of the base's link is taken to have that link.
const FILLED: f64 = 0.8;
const MOST_RAILS: f64 = 8.0;

/// The best rate of a ping-pong, without the three latencies of a large message's handshake.
pub(super) fn rate_of_ping_pong(curve: &Curve) -> f64 {
    let handshake = 3.0 * curve.least_time();
    let large = curve.points.iter().filter(|&&(bytes, time)| bytes >= LARGE && time > 4.0 * handshake);
    large.map(|(bytes, time)| bytes / (time - handshake)).fold(curve.peak_rate(), f64::max)
}

/// The bytes a second that the link lets one pair have. UCX stripes a large message over two rails at the most
/// (`UCX_MAX_RNDV_RAILS`), and the other transports are taken to do the same.
pub(super) fn rate_of_one_pair(link: &Link) -> f64 {
    link.rate.bytes_per_sec() as f64 * f64::from(link.rails.min(2))
}

/// The curve of one pair, and the most that a node was seen to send, from a test of any number of pairs.
pub(super) fn per_pair(stream: &Curve, one_pair: f64) -> (Option<Curve>, f64) {
    let pairs = f64::from(stream.pairs);
    let had_own_links =
        stream.ranks_per_node.map_or(stream.peak_rate() / pairs > 0.75 * one_pair, |ranks| ranks == 1);
    if stream.pairs > 1 && !had_own_links {
        let senders = stream.ranks_per_node.map_or(pairs, |ranks| pairs.min(ranks.into()));
        return (None, stream.peak_rate() * senders / pairs);
    }
    let points = stream.points.iter().map(|&(bytes, time)| (bytes, time * pairs)).collect();
    (Some(Curve { points, pairs: 1, ..stream.clone() }), stream.peak_rate() / pairs)
}

impl Calibration {
    /// `peak` is the most payload that a node was seen to send, and `is_limit` whether its messages were large
    /// enough to fill the link.
    pub(super) fn fit_link(
        &mut self,
        (given, given_rails): (Option<Rate>, Option<u32>),
        peak: f64,
        is_limit: bool,
    ) -> Result<(), InputError> {
        if let Some(rails) = given_rails {
            self.fabric.link.rails = rails;
            self.fabric.check()?;
            self.mark(Source::Given, &["link.rails"]);
        }
        let link = &mut self.fabric.link;
        link.rate = given.unwrap_or(link.rate);
        let share = peak / link.payload_rate(link.rate).bytes_per_sec() as f64;
        let rails = (share / TOLERANCE).ceil().max(1.0);
        let seen = format!("the curves reach {}", rounding::rate(peak));
        let is_slower = is_limit && share < FILLED;
        // Ethernet comes in many rates and seldom in rails.
        let is_other = link.kind == FabricKind::Tcp && (is_limit || share > 1.0) || is_slower || rails > 4.0;
        if given.is_none() && is_other {
            rounding::scale(&mut link.rate, share);
            link.rails = given_rails.unwrap_or(1);
            self.notes.push(format!(
                "{seen}, which is taken as a link of {}; give --link-rate if one pair cannot fill the link",
                link.rate.in_bits()
            ));
            self.mark(Source::Fitted, &["link.rate"]);
            self.sources.entry("link.rails".into()).or_insert(Source::Fitted);
            return Ok(());
        }
        if rails > MOST_RAILS.max(link.rails.into()) {
            let cause = format!("{seen}, more than {MOST_RAILS} rails of {} carry", link.rate.in_bits());
            return Err(InputError::new(cause).at("link-rate").fix("Gb/s is bits and GB/s is bytes"));
        }
        if is_limit && given_rails.is_none() || rails > link.rails.into() {
            self.warnings
                .extend(given_rails.map(|given| format!("{seen}, more than the {given} given rails carry")));
            link.rails = rails as u32;
            if rails > 1.0 {
                let hint = if given.is_none() { "; give --link-rate if it is one faster link" } else { "" };
                self.notes
                    .push(format!("{seen}, which needs {rails} rails of {}{hint}", link.rate.in_bits()));
            }
            self.mark(Source::Fitted, &["link.rails"]);
        }
        if given.is_some() {
            self.mark(Source::Given, &["link.rate"]);
        }
        Ok(())
    }
}
