//! Adds up the time that the ranks spend in their calls, by place and size.

use std::{
    cmp::{Reverse, max_by_key},
    collections::BTreeMap,
};

use collsim_mpi::{CallShape, CollectiveSample, Comm, Layout, Problem, ProfileRow};
use collsim_sim_core::{Bytes, Lookup, Time};

use crate::{
    communicators::CallId,
    sites::{Site, Sites},
};

/// What a call adds to the profile.
#[derive(Default)]
pub(crate) struct Visit {
    pub site: Site,
    pub bytes: Bytes,
    pub time: Time,
    /// For a collective, the size of its communicator.
    pub ranks: Option<u32>,
    /// Only one rank of a call gives it.
    pub sample: Option<CollectiveSample>,
    /// How often a poll was repeated without the simulator.
    pub repeats: u64,
}

/// Sizes from a power of two up to the next have one class.
fn class_of(bytes: Bytes) -> Option<u32> {
    bytes.0.checked_ilog2()
}

/// A sum of visits.
struct Sum {
    first: Visit,
    calls: u64,
    bytes: u128,
    samples: BTreeMap<CallShape, CollectiveSample>,
}

impl Sum {
    fn absorb(&mut self, other: Self) {
        for (shape, mut sample) in other.samples {
            if let Some(known) = self.samples.remove(&shape) {
                let calls = known.calls + sample.calls;
                let largest = max_by_key(sample, known, |sample| sample.problem.layout.total());
                sample = CollectiveSample { calls, ..largest };
            }
            self.samples.insert(shape, sample);
        }
        self.first.time += other.first.time;
        self.calls += other.calls;
        self.bytes += other.bytes;
    }
}

#[derive(Default)]
pub(crate) struct Profile {
    places: Lookup<(u32, Option<u32>, Option<u32>), usize>,
    sums: Vec<Sum>,
    /// The open exchanges between all pairs: how many ranks have come, and what they send.
    exchanges: BTreeMap<CallId, (u32, u128)>,
}

impl Profile {
    /// The call with that `number` on `comm` as a whole, if this rank knows it. A root knows all counts, and of an exchange
    /// between all pairs the last rank to come.
    pub(crate) fn whole_call(&mut self, comm: &Comm, number: u64, own: &Problem) -> Option<Problem> {
        if !own.collective.counts_by_pair() {
            return (comm.rank() == own.root).then(|| own.clone());
        }
        let key = CallId::new(comm, number);
        let (entered, bytes) = self.exchanges.remove(&key).unwrap_or_default();
        let (entered, bytes) = (entered + 1, bytes + u128::from(own.layout.total().0));
        if entered < comm.size() {
            self.exchanges.insert(key, (entered, bytes));
            return None;
        }
        let (mut whole, mean) = (own.clone(), bytes.div_ceil(u128::from(entered).pow(2)) as u64);
        whole.layout = Layout::even(entered, Bytes(mean.next_multiple_of(own.element.0)));
        Some(whole)
    }

    pub(crate) fn add(&mut self, mut visit: Visit) {
        let key = (visit.site.number, visit.ranks, class_of(visit.bytes));
        let calls = 1 + visit.repeats;
        let mut samples = BTreeMap::new();
        samples.extend(visit.sample.take().map(|sample| (sample.shape(), sample)));
        let sum = Sum { calls, bytes: u128::from(visit.bytes.0) * u128::from(calls), samples, first: visit };
        let place = *self.places.entry(key).or_insert(self.sums.len());
        match self.sums.get_mut(place) {
            Some(known) => known.absorb(sum),
            None => self.sums.push(sum),
        }
    }

    /// Sites that differ only further up their stacks become one row.
    pub(crate) fn into_rows(self, sites: &Sites) -> Vec<ProfileRow> {
        let mut by_place = BTreeMap::<_, Sum>::new();
        for sum in self.sums {
            let Visit { site, ranks, bytes, .. } = sum.first;
            let place = sites.place(site.number).map(|place| place.with_caller()).unwrap_or_default();
            let key = (place, site.function, ranks, class_of(bytes));
            match by_place.get_mut(&key) {
                Some(known) => known.absorb(sum),
                None => _ = by_place.insert(key, sum),
            }
        }
        let row = |((place, call, ranks, _), Sum { first, calls, bytes, samples }): (_, Sum)| {
            let size_bytes = (bytes / u128::from(calls)) as u64;
            ProfileRow {
                call,
                place,
                ranks,
                size_bytes,
                calls,
                time: first.time,
                samples: samples.into_values().collect(),
            }
        };
        let mut rows: Vec<_> = by_place.into_iter().map(row).collect();
        rows.sort_by_key(|row| Reverse(row.time));
        rows
    }
}
