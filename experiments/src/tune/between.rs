//! Simulates rank counts between those of the grid, and withdraws the rules that lose there.
//!
//! A grid is mostly of powers of two, which flatter some algorithms. So the probes are the counts that do not: one node
//! more than a doubling, and one rank less than the next point.

use std::{collections::BTreeSet, f64::consts::SQRT_2, ops::RangeInclusive};

use collsim_models::{
    Collective,
    selection::{Lookup, Override, Selection},
};
use collsim_sim_core::InputError;
use serde::Serialize;

use super::{
    field::Field,
    search::{Search, TOLERATED_LOSS, caller, covers_any},
};
use crate::compare::Case;

/// What was simulated between the rank counts of the grid.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Between {
    /// The rank counts.
    pub ranks: BTreeSet<u32>,
    /// The points at which a rule lost, and was withdrawn.
    pub withdrawn: usize,
}

/// Each call of the `field` on the rank counts up to the next of the grid.
pub(super) fn probes(field: &Field) -> Vec<Case> {
    let counts: BTreeSet<u32> = field.draws.iter().map(|case| case.problem().ranks()).collect();
    let mut probes = Vec::new();
    for (case, run) in field.runs().filter(|(case, _)| !case.is_redrawn) {
        let (own, node) = (run.ranks, run.machine.ranks_per_node);
        let Some(&next) = counts.range(own + 1..).next() else { continue };
        let doublings = std::iter::successors(Some(own), |ranks| ranks.checked_mul(2));
        let above = doublings.map(|ranks| ranks.saturating_add(node)).take_while(|&ranks| ranks < next);
        let between: BTreeSet<u32> = above.chain([next - 1]).filter(|&ranks| ranks > own).collect();
        // A list of counts is for one number of ranks.
        probes.extend(between.into_iter().filter_map(|ranks| case.on_ranks(ranks).ok()));
    }
    probes
}

/// The places in the files at which the library looks for a call.
type Lookups = Vec<(Collective, Lookup)>;

impl Search<'_> {
    /// Tries the overrides after the first `decided`, which are those for the `field`.
    pub(super) fn check_between(&mut self, field: &Field, decided: usize) -> Result<Between, InputError> {
        let tuned = self.selection()?;
        let mut probes: Vec<_> =
            probes(field).into_iter().map(|case| (self.lookups(&case, &tuned), case)).collect();
        probes.retain(|(lookups, _)| {
            self.overrides[decided..].iter().any(|change| covers_any(change, lookups))
        });
        let ranks = probes.iter().map(|(_, case)| case.problem().ranks()).collect();
        let of_grid: Lookups = field.draws.iter().flat_map(|case| self.lookups(case, &tuned)).collect();
        let withdrawn = self.withdraw_where_slower(&probes, decided, &of_grid)?;
        Ok(Between { ranks, withdrawn })
    }

    /// Withdraws the rules for a bcast that slow the allgatherv which ends in it.
    pub(super) fn check_callers(&mut self, field: &Field, decided: usize) -> Result<(), InputError> {
        let tuned = self.selection()?;
        let own = field.draws.iter().filter(|case| !case.is_redrawn);
        let callers: Vec<_> =
            own.filter_map(|case| Some((self.lookups(case, &tuned), caller(case)?))).collect();
        self.withdraw_where_slower(&callers, decided, &Vec::new()).map(drop)
    }

    fn lookups(&self, case: &Case, selection: &Selection) -> Lookups {
        let (format, Ok(cluster)) = (self.safety.format, case.native.job.cluster()) else {
            return Vec::new();
        };
        let per_node = cluster.ranks.max_ranks_per_node();
        let call = case.problem().on_nodes(cluster.ranks.nodes(), per_node);
        let mut lookups = vec![(call.collective, format.lookup(&call))];
        if let Some((form, lookup)) = format.split().and_then(|form| Some((form, form.lookup(&call)?))) {
            let steps = form.steps(selection, &call, per_node);
            lookups.extend(steps.iter().map(|step| (step.collective, format.lookup(step))));
            lookups.push((call.collective, lookup));
        }
        for (collective, lookup) in &mut lookups {
            lookup.size.take_if(|_| !lookup.of_split && self.safety.needs_one_rule(*collective));
        }
        lookups
    }

    /// Gives the number of `probes` that lost a rule. One that also serves a call of the `spared` stays.
    fn withdraw_where_slower(
        &mut self,
        probes: &[(Lookups, Case)],
        decided: usize,
        spared: &Lookups,
    ) -> Result<usize, InputError> {
        let (without, with) = (self.safety.format.apply(&self.overrides[..decided])?, self.selection()?);
        let holds = self.runner.each(probes, |(_, case)| {
            let baseline = self.run(case, &without).ok();
            let ratio = baseline.and_then(|baseline| self.ratio(case, &with, &baseline));
            ratio.is_some_and(|ratio| ratio <= TOLERATED_LOSS)
        });
        let judged = || probes.iter().zip(&holds);
        let (mut own, mut withdrawn) = (self.overrides.split_off(decided), 0);
        for ((lookups, _), _) in judged().filter(|(_, holds)| !**holds) {
            let cut = |change: &Override| {
                let lost = lookups.iter().find(|&&(collective, lookup)| change.covers(collective, lookup));
                let Some(&(collective, lost)) = lost.filter(|_| !covers_any(change, spared)) else {
                    return vec![change.clone()];
                };
                let held = judged().filter(|(_, holds)| **holds).flat_map(|((lookups, _), _)| lookups);
                let held = held.filter(|(other, at)| {
                    (*other, at.ranks, at.of_split) == (collective, lost.ranks, lost.of_split)
                });
                let held: Vec<u64> = held.filter_map(|(_, at)| at.size).collect();
                let parts =
                    lost.size.map(|size| without_size(&change.sizes, size, &held)).unwrap_or_default();
                let part = |sizes| {
                    let mut part = change.clone();
                    part.sizes = sizes;
                    part
                };
                parts.into_iter().map(part).collect()
            };
            let rest: Vec<_> = own.iter().flat_map(cut).collect();
            withdrawn += usize::from(rest != own);
            own = rest;
        }
        self.overrides.extend(own);
        Ok(withdrawn)
    }
}

/// What stays of `sizes` if a rule has `lost` at one of them: as far as the nearest at which it `held` speak for it.
fn without_size(sizes: &RangeInclusive<u64>, lost: u64, held: &[u64]) -> Vec<RangeInclusive<u64>> {
    let held = || held.iter().copied().filter(|size| sizes.contains(size));
    let below = held().filter(|&size| size < lost).max();
    let above = held().filter(|&size| size > lost).min();
    let lower = below.map(|size| *sizes.start()..=((size as f64 * SQRT_2) as u64).min(lost - 1));
    let upper = above.map(|size| ((size as f64 / SQRT_2) as u64).max(lost) + 1..=*sizes.end());
    lower.into_iter().chain(upper).collect()
}
