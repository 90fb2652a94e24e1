//! Turns times on a grid into the ranges in which an algorithm replaces the library's choice.
//!
//! A tuning file speaks of ranges, and a grid has only points. Each point speaks for the sizes within a factor
//! of √2 of it. Between two points, in size or in ranks, an algorithm has to do well at both. Beyond the grid
//! the library keeps its choice.

use std::{
    cmp::Ordering,
    collections::{BTreeMap, BTreeSet},
    ops::RangeInclusive,
};

use collsim_models::selection::Lookup;

use crate::results::geometric_mean;

/// Up to this size, as the file counts it, a call costs about as much as one of a single byte.
const TINY: u64 = 64;

/// The candidates' times at one point of the grid.
#[derive(Clone, Debug)]
pub(super) struct Sample {
    pub(super) lookup: Lookup,
    /// For each candidate, its time over that of the library's choice; `None` if it did not complete.
    pub(super) ratios: Vec<Option<f64>>,
}

/// Where a candidate is to run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Region {
    pub(super) ranks: RangeInclusive<u32>,
    pub(super) sizes: RangeInclusive<u64>,
    pub(super) candidate: usize,
}

/// For one rank count: from each size up to the next, the samples that speak for it.
type Witnesses<'a> = BTreeMap<u64, Vec<&'a Sample>>;

/// The samples of cases, each given as the lookups of its draws and its ratios. A case stands at its median draw, so
/// that neighbours do not interleave. At the ends of the grid it also speaks for its outlying draws.
pub(super) fn place(mut cases: Vec<(Vec<Lookup>, Vec<Option<f64>>)>) -> Vec<Sample> {
    cases.iter_mut().for_each(|(lookups, _)| lookups.sort());
    let medians: Vec<Lookup> = cases.iter().map(|(lookups, _)| lookups[lookups.len() / 2]).collect();
    let mut samples = Vec::new();
    for ((lookups, ratios), median) in cases.into_iter().zip(&medians) {
        let row = || medians.iter().filter(|other| other.ranks == median.ranks);
        let speaks = |lookup: &Lookup| match lookup.cmp(median) {
            Ordering::Less => row().min() == Some(median),
            Ordering::Equal => true,
            Ordering::Greater => row().max() == Some(median),
        };
        samples.extend(
            lookups.into_iter().filter(speaks).map(|lookup| Sample { lookup, ratios: ratios.clone() }),
        );
    }
    samples
}

/// Regions that do not overlap, ascending by ranks and then by size. A candidate replaces the library's choice
/// only if that takes over `least_lead` times as long on average.
pub(super) fn cover(samples: &[Sample], least_lead: f64) -> Vec<Region> {
    let counts: BTreeSet<u32> = samples.iter().map(|sample| sample.lookup.ranks).collect();
    let rows: Vec<(u32, Witnesses)> = counts
        .into_iter()
        .map(|ranks| (ranks, witnesses(samples.iter().filter(|sample| sample.lookup.ranks == ranks))))
        .collect();
    let mut regions = Vec::new();
    for (index, (ranks, row)) in rows.iter().enumerate() {
        regions.extend(winners(*ranks..=*ranks, &[row], least_lead));
        if let Some((next_ranks, next_row)) = rows.get(index + 1).filter(|(next, _)| *next > ranks + 1) {
            regions.extend(winners(ranks + 1..=next_ranks - 1, &[row, next_row], least_lead));
        }
    }
    regions
}

fn witnesses<'a>(samples: impl Iterator<Item = &'a Sample>) -> Witnesses<'a> {
    let mut by_size: BTreeMap<Option<u64>, Vec<&Sample>> = BTreeMap::new();
    samples.for_each(|sample| by_size.entry(sample.lookup.size).or_default().push(sample));
    if let Some(all) = by_size.remove(&None) {
        return Witnesses::from([(0, all)]);
    }
    let points: Vec<_> = by_size.into_iter().filter_map(|(size, samples)| Some((size?, samples))).collect();
    // The first size above the geometric mean.
    let between = |low: u64, high: u64| (u128::from(low) * u128::from(high)).isqrt() as u64 + 1;
    let mut row = Witnesses::new();
    for (index, (size, samples)) in points.iter().enumerate() {
        let start = between(*size, size / 2).min(*size);
        let end = between(*size, size.saturating_mul(2));
        match index.checked_sub(1).map(|before| &points[before]) {
            None => row.insert(if *size <= TINY { start.min(1) } else { start }, samples.clone()),
            Some((before, _)) => row.insert(start.max(between(*before, *size)), samples.clone()),
        };
        match points.get(index + 1) {
            None => drop(row.insert(end, Vec::new())),
            Some((next, _)) if *size > 0 && between(*size, *next) <= end => {}
            Some((_, further)) => drop(row.insert(end, [samples.as_slice(), further].concat())),
        }
    }
    row
}

/// The best candidate at each size that all `rows` speak for.
fn winners(ranks: RangeInclusive<u32>, rows: &[&Witnesses], least_lead: f64) -> Vec<Region> {
    let starts: BTreeSet<u64> = rows.iter().flat_map(|row| row.keys().copied()).collect();
    let ends = starts.iter().skip(1).map(|next| next - 1).chain([u64::MAX]);
    let mut regions: Vec<Region> = Vec::new();
    for (&start, end) in starts.iter().zip(ends) {
        let speaking = rows.iter().map(|row| Some(row.range(..=start).next_back()?.1.as_slice()));
        let speaking: Option<Vec<_>> =
            speaking.map(|row| row.filter(|samples| !samples.is_empty())).collect();
        let Some(candidate) = speaking.and_then(|samples| best(&samples.concat(), least_lead)) else {
            continue;
        };
        match regions.last_mut() {
            Some(last) if last.candidate == candidate && last.sizes.end() + 1 == start => {
                last.sizes = *last.sizes.start()..=end;
            }
            _ => regions.push(Region { ranks: ranks.clone(), sizes: start..=end, candidate }),
        }
    }
    regions
}

/// The candidate with the least mean time among those that lose at none of the `samples`. Of equals the first
/// wins, so the plainer ones should come first.
fn best(samples: &[&Sample], least_lead: f64) -> Option<usize> {
    let mean_ratio = |candidate: usize| {
        let ratios = samples.iter().map(|sample| sample.ratios[candidate].filter(|&ratio| ratio <= 1.0));
        Some((candidate, geometric_mean(&ratios.collect::<Option<Vec<_>>>()?)))
    };
    let gaining =
        (0..samples[0].ratios.len()).filter_map(mean_ratio).filter(|&(_, ratio)| ratio * least_lead < 1.0);
    gaining.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(candidate, _)| candidate)
}
