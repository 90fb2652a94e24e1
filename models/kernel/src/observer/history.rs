//! The memory of one rank or node over time.

use collsim_sim_core::Time;
use collsim_spec::{Footprint, nanoseconds};
use serde::Serialize;

const MOST_SAMPLES: usize = 400;

/// What a rank or a node holds from one time on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct MemorySample {
    /// From when.
    #[serde(rename = "time_ns", serialize_with = "nanoseconds")]
    pub time: Time,
    /// How much.
    pub by_cause: Footprint,
}

/// Memory over time in a bounded number of samples, each the peak of its stretch of time.
#[derive(Default)]
pub(crate) struct History {
    samples: Vec<MemorySample>,
    /// The length of a stretch is `2^shift` picoseconds.
    shift: u32,
    latest: Option<MemorySample>,
}

impl History {
    pub(crate) fn note(&mut self, time: Time, by_cause: Footprint) {
        // The ranks of a node do not act in time order.
        let time = self.latest.map_or(time, |latest| latest.time.max(time));
        let sample = MemorySample { time, by_cause };
        // What was held at the end of a stretch lasts until the next change, so it opens the next stretch.
        if let Some(lasting) =
            self.latest.replace(sample).filter(|last| self.stretch(last.time) < self.stretch(time))
        {
            let next = Time::from_ps((self.stretch(lasting.time) + 1) << self.shift);
            if self.samples.last().is_some_and(|peak| peak.by_cause != lasting.by_cause) {
                self.add(MemorySample { time: next, ..lasting });
            }
        }
        self.add(sample);
        while self.samples.len() > MOST_SAMPLES {
            self.shift += 1;
            std::mem::take(&mut self.samples).into_iter().for_each(|sample| self.add(sample));
        }
    }

    fn stretch(&self, time: Time) -> u64 {
        time.as_ps() >> self.shift
    }

    fn add(&mut self, sample: MemorySample) {
        let (stretch, shift) = (self.stretch(sample.time), self.shift);
        match self.samples.last_mut().filter(|last| last.time.as_ps() >> shift == stretch) {
            Some(peak) if sample.by_cause.total() > peak.by_cause.total() => peak.by_cause = sample.by_cause,
            Some(_) => {}
            None => self.samples.push(sample),
        }
    }

    pub(crate) fn into_samples(mut self) -> Vec<MemorySample> {
        self.samples.extend(self.latest);
        self.samples.dedup_by_key(|sample| sample.by_cause);
        self.samples
    }
}
