//! Trying the candidates of one collective after another.

use collsim_models::{
    Collective, Outcome, Verdict,
    selection::{Choice, Lookup, Override, Selection, TuningFormat},
};
use collsim_sim_core::{Bytes, InputError, Time};

use super::{
    candidates::suits,
    cover::{Sample, cover},
    time_of,
};
use crate::compare::{Case, Runner, slowdown};

/// A candidate's run is cut off at this multiple of the simulated time that the library's choice took.
const PATIENCE: f64 = 1.25;

/// The allgatherv that ends in a bcast of one element.
const GATHER_THEN_BCAST: &str = "openmpi:default";

pub(super) struct Search<'a> {
    pub(super) format: TuningFormat,
    pub(super) runner: Runner<'a>,
    /// What has been decided so far.
    pub(super) overrides: Vec<Override>,
}

/// A case that a rule has to serve, and its run without that rule.
struct Point<'a> {
    case: &'a Case,
    baseline: &'a Outcome,
    /// Where the rule stands in the file.
    lookup: Lookup,
    /// The size of the call that the rule is for.
    size: Bytes,
}

impl Search<'_> {
    /// Runs that have to complete.
    pub(super) fn run_under(
        &self,
        cases: &[&Case],
        selection: &Selection,
    ) -> Result<Vec<Outcome>, InputError> {
        let run = |case: &&Case| {
            let outcome = self.run(case, selection, Time::NEVER).map_err(|error| error.at(case))?;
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
        cases: &[&Case],
        stock: &[Outcome],
        candidates: &[Choice],
    ) -> Result<(), InputError> {
        let so_far = self.format.apply(&self.overrides)?;
        let rerun = (!self.overrides.is_empty()).then(|| self.run_under(cases, &so_far)).transpose()?;
        let mut points = Vec::new();
        for (case, baseline) in cases.iter().zip(rerun.as_deref().unwrap_or(stock)) {
            let mut call = case.problem().clone();
            call.nodes = baseline.machine.nodes;
            points.push(Point { case, baseline, lookup: self.format.lookup(&call), size: call.size() });
        }
        let callers: Vec<_> =
            points.iter().filter_map(|point| Some((caller(point.case)?, point.lookup, point.size))).collect();
        let baselines =
            self.run_under(&callers.iter().map(|caller| &caller.0).collect::<Vec<_>>(), &so_far)?;
        for (&(ref case, lookup, size), baseline) in callers.iter().zip(&baselines) {
            points.push(Point { case, baseline, lookup, size });
        }
        // The rules for the step between nodes are the narrower ones, so they have to come first.
        let (split, whole): (Vec<_>, _) = points.into_iter().partition(|point| point.lookup.between_nodes);
        let found = [self.winners(&split, candidates)?, self.winners(&whole, candidates)?];
        self.overrides.extend(found.concat());
        Ok(())
    }

    /// Runs each candidate at each of the `points`, on top of what has been decided. The first point tells
    /// what the rules are for.
    fn winners(&self, points: &[Point], candidates: &[Choice]) -> Result<Vec<Override>, InputError> {
        let Some(first) = points.first().filter(|_| !candidates.is_empty()) else { return Ok(Vec::new()) };
        let everywhere = |choice: Choice| {
            let mut change = Override::everywhere(first.case.collective(), choice);
            change.between_nodes = first.lookup.between_nodes;
            change
        };
        let with = |&choice| self.format.apply(&[&self.overrides[..], &[everywhere(choice)]].concat());
        let selections: Vec<Selection> = candidates.iter().map(with).collect::<Result<_, _>>()?;
        let trials = candidates.iter().zip(&selections);
        let runs: Vec<_> =
            points.iter().flat_map(|point| trials.clone().map(move |trial| (point, trial))).collect();
        let ratios = self.runner.each(&runs, |&(Point { case, baseline, size, .. }, (choice, selection))| {
            suits(choice, *size).then_some(())?;
            let outcome = self.run(case, selection, baseline.end.scaled(PATIENCE)).ok()?;
            Some(slowdown(time_of(&outcome)?, time_of(baseline)?))
        });
        let by_point = points.iter().zip(ratios.chunks(candidates.len()));
        let samples: Vec<_> = by_point
            .map(|(point, ratios)| Sample { lookup: point.lookup, ratios: ratios.to_vec() })
            .collect();
        let overrides = cover(&samples).into_iter().map(|region| {
            let mut change = everywhere(candidates[region.candidate]);
            (change.ranks, change.sizes) = (region.ranks, region.sizes);
            change
        });
        Ok(overrides.collect())
    }

    fn run(&self, case: &Case, selection: &Selection, limit: Time) -> Result<Outcome, InputError> {
        let mut run = case.native.clone();
        run.job.selection = Some(selection.clone());
        run.job.limits.time = run.job.limits.time.min(limit);
        self.runner.simulate(&run)
    }
}

/// The largest allgatherv that would follow the rule for `bcast`, if the library has any do so. Its message
/// cannot be cut, so a pipeline that suits the program's own bcast can make it several times slower.
fn caller(bcast: &Case) -> Option<Case> {
    let (call, stock) = (bcast.problem(), Selection::of(bcast.native.job.library));
    let block = (call.collective == Collective::Bcast).then(|| call.size().0 / u64::from(call.ranks()))?;
    // A rule reaches down to 0.7 times its size.
    [block, block / 10 * 7]
        .into_iter()
        .filter(|&block| block > 0)
        .filter_map(|block| bcast.other_call(Collective::Allgatherv, Bytes(block)).ok())
        .find(|caller| stock.choose(caller.problem()).algorithm == GATHER_THEN_BCAST)
}
