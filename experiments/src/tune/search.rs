//! Simulates the candidate algorithms of one collective after another, and keeps the best.

use std::collections::BTreeSet;

use collsim_models::{
    Collective, Library, Outcome, Problem, Verdict,
    selection::{Choice, Lookup, Override, Selection},
};
use collsim_sim_core::{Bytes, InputError};

use super::{
    candidates::{candidates, suits},
    cover::{Sample, cover, place},
    safety::Safety,
};
use crate::{
    Run,
    compare::{Case, Runner, slowdown, time_of},
    confidence,
    results::geometric_mean,
};

/// A candidate's run is cut off at this multiple of the simulated time that the library's choice took.
const PATIENCE: f64 = 1.25;

/// One rule for all sizes also reaches those beyond the grid, so it is tried at these too.
const FAR_SIZES: [Bytes; 4] = [Bytes(8), Bytes::kib(1), Bytes::kib(32), Bytes::mib(1)];

/// How many times as long as the library's choice a rule may take where it reaches beyond the points of the grid.
pub(super) const TOLERATED_LOSS: f64 = 1.02;

/// The allgatherv that ends in a bcast of one element.
const GATHER_THEN_BCAST: &str = "openmpi:default";

pub(super) struct Search<'a> {
    pub(super) library: Library,
    pub(super) safety: Safety,
    pub(super) runner: Runner<'a>,
    /// What has been decided so far.
    pub(super) overrides: Vec<Override>,
}

/// A case that a rule has to serve, and its run without that rule.
#[derive(Clone, Copy)]
pub(super) struct Point<'a> {
    pub(super) case: &'a Case,
    pub(super) baseline: &'a Outcome,
    /// The call that the rule is for: that of the case, or one inside it.
    pub(super) collective: Collective,
    /// Where the rule stands in the file.
    pub(super) lookup: Lookup,
    /// The size of that call.
    pub(super) size: Bytes,
    /// Whether the rule takes effect only with the library's split by node turned off.
    pub(super) unsplits: bool,
}

impl Point<'_> {
    /// Whether the library takes the call for an empty one, as Open MPI does in place. One rule then serves all sizes.
    pub(super) fn is_blind(&self) -> bool {
        self.lookup.size == Some(0) && self.case.problem().in_place
    }

    /// A rule of its kind that gives all calls `choice`.
    pub(super) fn everywhere(&self, choice: Choice) -> Override {
        let mut change = Override::everywhere(self.collective, choice);
        (change.between_nodes, change.of_split) = (self.lookup.between_nodes, self.lookup.of_split);
        change
    }
}

/// The `points` by the kind of rule that they need. Those for the step between nodes are the narrower ones, so they have
/// to come first.
pub(super) fn by_level(points: Vec<Point<'_>>) -> [Vec<Point<'_>>; 4] {
    let (split, whole): (Vec<_>, Vec<_>) = points.into_iter().partition(|point| point.lookup.between_nodes);
    let (unsplit, whole): (Vec<_>, Vec<_>) = whole.into_iter().partition(|point| point.unsplits);
    let (blind, whole) = whole.into_iter().partition(Point::is_blind);
    [split, whole, blind, unsplit]
}

/// Whether `change` reaches any of these places in the files.
pub(super) fn covers_any(change: &Override, lookups: &[(Collective, Lookup)]) -> bool {
    lookups.iter().any(|&(collective, lookup)| change.covers(collective, lookup))
}

impl Search<'_> {
    /// The library's choice under what has been decided so far.
    pub(super) fn selection(&self) -> Result<Selection, InputError> {
        self.safety.format.apply(&self.overrides)
    }

    /// All that can safely run a step of a split call.
    pub(super) fn candidates_for_step(&self, collective: Collective) -> Vec<Choice> {
        let mut choices = candidates(self.library, collective, &[]);
        self.safety.restrain(collective, &mut choices);
        choices
    }

    /// Runs that have to complete.
    pub(super) fn run_under(
        &self,
        cases: &[Case],
        selection: &Selection,
    ) -> Result<Vec<Outcome>, InputError> {
        let run = |case: &Case| {
            let outcome = self.run(case, selection).map_err(|error| error.at(case))?;
            if outcome.verdict == Verdict::Completed {
                return Ok(outcome);
            }
            let error = InputError::new(format!("the library's choice ends in {}", outcome.verdict)).at(case);
            Err(error.fix("see why with `collsim run`, and which algorithms complete with `collsim compare`"))
        };
        self.runner.each(cases, run).into_iter().collect()
    }

    /// Adds the overrides for one collective. `stock` holds the runs of its `cases` without any.
    pub(super) fn improve(
        &mut self,
        cases: &[Case],
        stock: &[Outcome],
        candidates: &[Choice],
    ) -> Result<(), InputError> {
        let so_far = self.selection()?;
        let rerun = (!self.overrides.is_empty()).then(|| self.run_under(cases, &so_far)).transpose()?;
        let runs = cases.iter().zip(rerun.as_deref().unwrap_or(stock));
        let mut points: Vec<_> =
            runs.map(|(case, baseline)| self.point(case, baseline, &placed(case, baseline))).collect();
        let (callers, called): (Vec<Case>, Vec<Point>) = points
            .iter()
            .filter(|point| !point.case.is_redrawn)
            .filter_map(|point| Some((caller(point.case)?, *point)))
            .unzip();
        let baselines = self.run_under(&callers, &so_far)?;
        for ((case, baseline), point) in callers.iter().zip(&baselines).zip(called) {
            points.push(Point { case, baseline, ..point });
        }
        let found: Result<Vec<_>, _> =
            by_level(points).iter().map(|points| self.winners(points, candidates)).collect();
        self.overrides.extend(found?.concat());
        Ok(())
    }

    /// The point at which a rule for `call` serves `case`.
    pub(super) fn point<'a>(&self, case: &'a Case, baseline: &'a Outcome, call: &Problem) -> Point<'a> {
        let (format, collective) = (self.safety.format, call.collective);
        let mut lookup = format.lookup(call);
        lookup.size.take_if(|_| self.safety.needs_one_rule(collective));
        let unsplits = format.split().is_some_and(|split| split.lookup(call).is_some());
        Point { case, baseline, collective, lookup, size: call.size(), unsplits }
    }

    /// The rules for those `candidates` that lead by enough in simulation. The first of the `points` tells what the
    /// rules are for.
    pub(super) fn winners(
        &self,
        points: &[Point],
        candidates: &[Choice],
    ) -> Result<Vec<Override>, InputError> {
        if points.is_empty() || candidates.is_empty() {
            return Ok(Vec::new());
        }
        self.rules(points, candidates, &self.ratios(points, candidates)?, confidence::trusted_lead())
    }

    /// `rule`, and whatever else it needs to take effect at `point`.
    pub(super) fn entries(&self, point: &Point, rule: Override) -> Vec<Override> {
        let off = self.safety.format.split().filter(|_| point.unsplits).map(|split| split.off_for(&rule));
        [rule].into_iter().chain(off).collect()
    }

    /// The library's choice with each of the `candidates` forced at `point`, on top of what has been decided.
    fn forced(&self, point: &Point, candidates: &[Choice]) -> Result<Vec<Selection>, InputError> {
        let with = |&choice| {
            self.safety
                .format
                .apply(&[&self.overrides[..], &self.entries(point, point.everywhere(choice))].concat())
        };
        candidates.iter().map(with).collect()
    }

    /// At each of the `points`, each candidate's simulated time over that of the baseline. Neither list is empty.
    pub(super) fn ratios(
        &self,
        points: &[Point],
        candidates: &[Choice],
    ) -> Result<Vec<Vec<Option<f64>>>, InputError> {
        let selections = self.forced(&points[0], candidates)?;
        let trials = candidates.iter().zip(&selections);
        let runs: Vec<_> =
            points.iter().flat_map(|point| trials.clone().map(move |trial| (point, trial))).collect();
        let ratios = self.runner.each(&runs, |&(point, (choice, selection))| {
            (suits(choice, point.size) && self.safety.fits(points[0].collective, *choice, point.lookup))
                .then_some(())?;
            let outcome = self.trial(under(point.case, selection), point.baseline)?;
            let ratio = slowdown(time_of(&outcome)?, time_of(point.baseline)?);
            if ratio * confidence::trusted_lead() < 1.0 && !point.case.is_redrawn {
                self.runner.show(point.case, choice.algorithm, &outcome);
            }
            Some(ratio)
        });
        Ok(ratios.chunks(candidates.len()).map(<[_]>::to_vec).collect())
    }

    /// The rules for those `candidates` whose `ratios` show more than the `least_lead`.
    pub(super) fn rules(
        &self,
        points: &[Point],
        candidates: &[Choice],
        ratios: &[Vec<Option<f64>>],
        least_lead: f64,
    ) -> Result<Vec<Override>, InputError> {
        let (first, by_point) = (&points[0], points.iter().zip(ratios).collect::<Vec<_>>());
        let of_case = |draws: &[(&Point, &Vec<Option<f64>>)]| {
            let of = |candidate: usize| over_draws(draws.iter().map(|(_, ratios)| ratios[candidate]));
            (draws.iter().map(|(point, _)| point.lookup).collect(), (0..candidates.len()).map(of).collect())
        };
        let mut samples = place(by_point.chunk_by(|_, next| next.0.case.is_redrawn).map(of_case).collect());
        if self.safety.needs_one_rule(first.collective) && !first.lookup.of_split || first.is_blind() {
            self.try_far_sizes(points, &self.forced(first, candidates)?, &mut samples)?;
        }
        let overrides = cover(&samples, least_lead).into_iter().map(|region| {
            let mut change = first.everywhere(candidates[region.candidate]);
            (change.ranks, change.sizes) = (region.ranks, region.sizes);
            change
        });
        Ok(overrides.flat_map(|rule| self.entries(first, rule)).collect())
    }

    /// Strikes from the `samples` of the `points` those candidates that lose beyond the grid.
    fn try_far_sizes(
        &self,
        points: &[Point],
        selections: &[Selection],
        samples: &mut [Sample],
    ) -> Result<(), InputError> {
        let so_far = self.selection()?;
        let counts: BTreeSet<u32> = points.iter().map(|point| point.lookup.ranks).collect();
        for ranks in counts {
            let row: Vec<_> = points.iter().filter(|point| point.lookup.ranks == ranks).collect();
            let mut own: Vec<_> = samples.iter_mut().filter(|sample| sample.lookup.ranks == ranks).collect();
            let is_far = |&size: &Bytes| {
                row.iter().all(|p| p.case.size() < size) || row.iter().all(|p| p.case.size() > size)
            };
            for size in FAR_SIZES.into_iter().filter(is_far) {
                let is_left = |&candidate: &usize| {
                    let mut ratios = own.iter().map(|sample| sample.ratios[candidate]);
                    ratios.all(|ratio| ratio.is_some_and(|ratio| ratio <= 1.0))
                };
                let gains =
                    |&candidate: &usize| own.iter().any(|sample| sample.ratios[candidate] < Some(1.0));
                let left: Vec<_> = (0..selections.len()).filter(is_left).filter(gains).collect();
                if left.is_empty() {
                    break;
                }
                let case = row[0].case.other_call(row[0].case.collective(), size)?;
                let baseline = self.run(&case, &so_far).ok();
                let ratios =
                    self.runner.each(&left, |&at| self.ratio(&case, &selections[at], baseline.as_ref()?));
                for (&candidate, ratio) in left.iter().zip(ratios) {
                    if ratio.is_none_or(|ratio| ratio > TOLERATED_LOSS) {
                        own.iter_mut().for_each(|sample| sample.ratios[candidate] = None);
                    }
                }
            }
        }
        Ok(())
    }

    /// The time under `selection` over that of `baseline`, unless it is far longer or the run fails.
    pub(super) fn ratio(&self, case: &Case, selection: &Selection, baseline: &Outcome) -> Option<f64> {
        self.ratio_of(under(case, selection), baseline)
    }

    /// The same for any `run`.
    pub(super) fn ratio_of(&self, run: Run, baseline: &Outcome) -> Option<f64> {
        Some(slowdown(time_of(&self.trial(run, baseline)?)?, time_of(baseline)?))
    }

    /// Stops `run` once it has lost against `baseline`.
    fn trial(&self, mut run: Run, baseline: &Outcome) -> Option<Outcome> {
        run.job.limits.time = run.job.limits.time.min(baseline.end.scaled(PATIENCE));
        self.runner.simulate(&run).ok()
    }

    pub(super) fn run(&self, case: &Case, selection: &Selection) -> Result<Outcome, InputError> {
        self.runner.simulate(&under(case, selection))
    }
}

fn under(case: &Case, selection: &Selection) -> Run {
    let mut run = case.native.clone();
    run.job.selection = Some(selection.clone());
    run
}

/// The call of `case`, on the nodes of one of its runs.
pub(super) fn placed(case: &Case, run: &Outcome) -> Problem {
    case.problem().on_nodes(run.machine.nodes, run.machine.ranks_per_node)
}

/// One ratio for all draws of a case: the mean, or the worst if the candidate loses in any.
fn over_draws(ratios: impl Iterator<Item = Option<f64>>) -> Option<f64> {
    let ratios: Vec<f64> = ratios.collect::<Option<_>>()?;
    let worst = ratios.iter().copied().fold(0.0, f64::max);
    Some(if worst > 1.0 || ratios.len() == 1 { worst } else { geometric_mean(&ratios) })
}

/// The largest allgatherv that would follow the rule for `bcast`, if the library has any do so. Its message
/// cannot be cut, so a pipeline that suits the program's own bcast can make it several times slower.
pub(super) fn caller(bcast: &Case) -> Option<Case> {
    let (call, stock) = (bcast.problem(), Selection::of(bcast.native.job.library));
    let block = (call.collective == Collective::Bcast).then(|| call.size().0 / u64::from(call.ranks()))?;
    // A rule reaches down to 0.7 times its size.
    [block, block / 10 * 7]
        .into_iter()
        .filter(|&block| block > 0)
        .filter_map(|block| bcast.other_call(Collective::Allgatherv, Bytes(block)).ok())
        .find(|caller| stock.choose(caller.problem()).algorithm == GATHER_THEN_BCAST)
}
