use std::{cmp::Reverse, collections::BinaryHeap};

use collsim_sim_core::{Rate, Time};
use collsim_topologies::HostId;

/// What the flows of a bundle have in common.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Kind {
    pub from: HostId,
    pub to: HostId,
    pub limit: Rate,
    /// Tells apart the routes between two hosts: the rail, or the fingerprint of an adaptive route.
    pub route: u64,
}

/// Flows that move at one rate, such as those of all ranks of a node to another node.
///
/// One odometer runs for all of them, and each ends at its own reading, so a new rate costs the same
/// however many they are.
#[derive(Default)]
pub(super) struct Bundle {
    pub kind: Option<Kind>,
    /// Whether the solver has yet to hear of flows that came or went.
    pub stale: bool,
    /// The payload of the flows that have ended.
    pub carried: u64,
    /// The bits of the reading at which each flow ends, which are ordered as the readings are.
    ends: BinaryHeap<Reverse<(u64, u32)>>,
    odometer: f64,
    read_at: Time,
    /// Bytes per picosecond.
    rate: f64,
}

impl Bundle {
    pub(super) fn flows(&self) -> u32 {
        self.ends.len() as u32
    }

    fn reading(&self, now: Time) -> f64 {
        self.odometer + self.rate * (now - self.read_at).as_ps() as f64
    }

    /// `set_rate` must follow.
    #[inline]
    pub(super) fn add(&mut self, now: Time, flow: u32, bytes: u64) {
        if self.ends.is_empty() {
            (self.odometer, self.read_at) = (0.0, now);
        }
        self.ends.push(Reverse(((self.reading(now) + bytes as f64).to_bits(), flow)));
    }

    /// Takes out the flow that ends first.
    #[inline]
    pub(super) fn remove_first(&mut self) -> Option<u32> {
        self.ends.pop().map(|Reverse((_, flow))| flow)
    }

    /// From `now` on each flow moves at `rate`. Returns when the first one ends, if ever.
    #[inline]
    pub(super) fn set_rate(&mut self, now: Time, rate: f64) -> Option<Time> {
        let &Reverse((end, _)) = self.ends.peek()?;
        (self.odometer, self.read_at, self.rate) = (self.reading(now), now, rate);
        // Rounds up, but not for the noise of floats, which would part flows that end together.
        let left = Time::from_ps(((f64::from_bits(end) - self.odometer) / rate + 0.99) as u64);
        (rate > 0.0).then(|| (now + left).min(crate::network::LAST_MOMENT))
    }

    /// Each flow, with the bytes that it has yet to move.
    pub(super) fn remainders(&self, now: Time) -> impl Iterator<Item = (u32, u64)> {
        let reading = self.reading(now);
        self.ends
            .iter()
            .map(move |&Reverse((end, flow))| (flow, (f64::from_bits(end) - reading).round() as u64))
    }
}
