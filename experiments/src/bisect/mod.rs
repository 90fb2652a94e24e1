//! Searches for the smallest rank count or size at which a scenario fails.

use std::{collections::BTreeMap, ops::RangeInclusive, sync::Arc};

use collsim_models::{Registry, Verdict};
use collsim_sim_core::{Bytes, InputError};
use serde::Serialize;

use crate::Scenario;

/// How many values on each side of the answer are tried as well.
const NEIGHBOURS: u64 = 4;

/// What a bisection varies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Quantity {
    /// The rank count.
    Ranks,
    /// The size in bytes.
    Size,
}

/// What a bisection has found.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Bisection {
    /// What was varied.
    pub quantity: Quantity,
    /// The smallest value that was seen to fail, if any was.
    pub smallest_failing: Option<u64>,
    /// Whether every larger value that was tried failed too.
    pub monotonic: bool,
    /// Each value that was tried, with its verdict.
    pub tried: BTreeMap<u64, Verdict>,
}

/// Searches `range` for the smallest value at which `scenario` does not complete.
pub fn bisect(
    scenario: &Scenario,
    registry: &Arc<Registry>,
    quantity: Quantity,
    range: RangeInclusive<u64>,
) -> Result<Bisection, InputError> {
    // A reduction takes only whole elements.
    let step = match quantity {
        Quantity::Ranks => 1,
        Quantity::Size => {
            at(scenario, quantity, 0).prepare(registry)?.problem.map_or(1, |problem| problem.element.0.max(1))
        }
    };
    let steps = range.start().div_ceil(step)..=range.end() / step;
    if steps.is_empty() {
        return Err(InputError::new("the range holds no value to try").fix("put the smaller end first"));
    }
    let verdict = |steps: u64| {
        at(scenario, quantity, steps * step).prepare(registry)?.simulate().map(|outcome| outcome.verdict)
    };
    let tried: BTreeMap<_, _> =
        search(steps, verdict)?.into_iter().map(|(steps, verdict)| (steps * step, verdict)).collect();
    let smallest_failing =
        tried.iter().find(|(_, verdict)| **verdict != Verdict::Completed).map(|(&value, _)| value);
    let monotonic = tried.values().is_sorted_by_key(|&verdict| verdict != Verdict::Completed);
    Ok(Bisection { quantity, smallest_failing, monotonic, tried })
}

/// `scenario` with the quantity at `value`.
pub fn at(scenario: &Scenario, quantity: Quantity, value: u64) -> Scenario {
    match quantity {
        Quantity::Ranks => Scenario { ranks: Some(value.try_into().unwrap_or(u32::MAX)), ..scenario.clone() },
        Quantity::Size => Scenario { size: Some(Bytes(value)), ..scenario.clone() },
    }
}

/// Doubles up to a failure, so that small runs come first, halves the gap below it, and tries the neighbours.
/// Each doubling also tries the value after it, since powers of two often fare differently.
fn search<E>(
    range: RangeInclusive<u64>,
    verdict: impl Fn(u64) -> Result<Verdict, E>,
) -> Result<BTreeMap<u64, Verdict>, E> {
    let (first, last) = range.clone().into_inner();
    let doubling = std::iter::successors(Some(first), |&value| {
        (value < last).then(|| value.saturating_mul(2).clamp(1, last))
    });
    let mut ladder = doubling.flat_map(|value| [value, value.saturating_add(1).min(last)]);
    let mut tried = BTreeMap::new();
    loop {
        let failing =
            tried.iter().find(|(_, verdict)| **verdict != Verdict::Completed).map(|(&value, _)| value);
        let is_new = |value: &u64| range.contains(value) && !tried.contains_key(value);
        let next = match failing {
            None => ladder.find(is_new),
            Some(failing) => {
                let middle =
                    tried.range(..failing).next_back().map(|(&passing, _)| u64::midpoint(passing, failing));
                middle
                    .into_iter()
                    .chain(failing.saturating_sub(NEIGHBOURS)..=failing.saturating_add(NEIGHBOURS))
                    .find(is_new)
            }
        };
        let Some(value) = next else { return Ok(tried) };
        tried.insert(value, verdict(value)?);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn smallest(fails: impl Fn(u64) -> bool) -> (Option<u64>, usize) {
        let tried = search(1..=100_000, |value| {
            Ok::<_, ()>(if fails(value) { Verdict::Hang } else { Verdict::Completed })
        })
        .unwrap();
        (tried.keys().copied().find(|&value| fails(value)), tried.len())
    }

    #[test]
    fn a_threshold_is_found_exactly_in_few_runs() {
        for threshold in [1, 2, 4041, 65_481, 100_000] {
            let (found, runs) = smallest(|value| value >= threshold);
            assert!(found == Some(threshold) && runs < 60, "{found:?} in {runs} runs");
        }
        assert_eq!(smallest(|_| false).0, None);
    }

    #[test]
    fn neighbours_reveal_a_failure_that_is_not_monotonic() {
        assert_eq!(smallest(|value| value > 600 && value % 3 == 0).0, Some(603));
        assert_eq!(smallest(|value| value > 20 && !value.is_power_of_two()).0, Some(21));
    }
}
