//! Follows the progress of flows that share a route and a rate.

use collsim_sim_core::{Rate, Time};
use collsim_topologies::HostId;

use crate::{model::LAST_MOMENT, queue::NearlySorted};

/// What the flows of a bundle have in common.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Kind {
    pub from: HostId,
    pub to: HostId,
    pub limit: Rate,
    /// Tells apart the routes between two hosts: the rail, or the fingerprint of an adaptive route.
    pub route: u64,
}

/// The bits of the reading at which a flow ends, which are ordered as the readings are, and that flow.
type End = (u64, u32);

/// Flows that move at one rate, such as those of all ranks of a node to another node.
///
/// One odometer runs for all of them, and each ends at its own reading, so a new rate costs the same
/// however many they are. All that it needs is in the first cache line.
#[derive(Default)]
#[repr(C, align(64))]
pub(super) struct Bundle {
    /// Whether the solver has yet to hear of flows that came or went.
    pub stale: bool,
    /// Whether it is the one that rests at its first link.
    pub rests: bool,
    flows: u32,
    /// The flow that ends first, if there is any. Most bundles have no others.
    first: End,
    odometer: f64,
    read_at: Time,
    /// Bytes per picosecond.
    rate: f64,
    others: NearlySorted<End>,
}

impl Bundle {
    pub(super) fn flows(&self) -> u32 {
        self.flows
    }

    fn reading(&self, now: Time) -> f64 {
        self.odometer + self.rate * (now - self.read_at).as_ps_f64()
    }

    /// `set_rate` must follow.
    #[inline]
    pub(super) fn add(&mut self, now: Time, flow: u32, bytes: u64) {
        if self.flows == 0 {
            (self.odometer, self.read_at, self.first) = (0.0, now, ((bytes as f64).to_bits(), flow));
        } else {
            let end = ((self.reading(now) + bytes as f64).to_bits(), flow);
            let later = self.first.max(end);
            self.others.push(later, |last| last.0 <= later.0);
            self.first = self.first.min(end);
        }
        self.flows += 1;
    }

    /// Takes out the flow that ends first, of which there must be one.
    #[inline]
    pub(super) fn remove_first(&mut self) -> u32 {
        let (_, flow) = self.first;
        self.flows -= 1;
        if self.flows > 0 {
            self.first = self.others.pop(|end, other| end < other).expect("the flows are counted");
        }
        flow
    }

    /// When the odometer was last read.
    pub(super) fn read_at(&self) -> Time {
        self.read_at
    }

    /// Reads the odometer, which has stood still for `lost` of the time since the last reading.
    pub(super) fn hold_back(&mut self, now: Time, lost: Time) {
        (self.odometer, self.read_at) = (self.reading(now.saturating_sub(lost).max(self.read_at)), now);
    }

    /// From `now` on each flow moves at `rate`. Returns when the first one ends, or `Time::NEVER`.
    #[inline]
    pub(super) fn set_rate(&mut self, now: Time, rate: f64) -> Time {
        if self.read_at != now {
            (self.odometer, self.read_at) = (self.reading(now), now);
        }
        self.rate = rate;
        // Rounds up, but not for the noise of floats, which would part flows that end together.
        let left = Time::from_ps_f64((f64::from_bits(self.first.0) - self.odometer) / rate + 0.49);
        if rate > 0.0 { (now + left).min(LAST_MOMENT) } else { Time::NEVER }
    }

    /// Each flow, with the bytes that it has yet to move.
    pub(super) fn remainders(&self, now: Time) -> impl Iterator<Item = (u32, u64)> {
        let reading = self.reading(now);
        let ends = (self.flows > 0).then_some(self.first).into_iter().chain(self.others.iter());
        ends.map(move |(end, flow)| (flow, (f64::from_bits(end) - reading).round() as u64))
    }
}
