//! Expands an experiment into its points, and checks each before anything runs.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
    sync::Arc,
};

use collsim_models::{Collective, Demand, Registry};
use collsim_sim_core::{Bytes, InputError, random::Stream};
use rayon::prelude::*;

use super::{
    Experiment, Scaling,
    experiment::{self, Axis},
};
use crate::{Run, Scenario, refusal::reason};

const MOST_RUNS: u64 = 1_000_000;

/// What a sweep will cost, as far as its algorithms declare it.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Forecast {
    /// The points of the grid that have runs to do.
    pub points: usize,
    /// Those runs.
    pub runs: usize,
    /// The messages of all runs; those of Lua files are not known, unless they declare them.
    pub messages: u64,
    /// The points whose messages are not known.
    pub uncounted_points: usize,
    /// The host memory of the largest run. Without trial runs it is a generous guess.
    pub largest_run_bytes: u64,
    /// The time of all runs on one core of this host, if [trial runs](Sweep::timed_forecast) have shown it.
    pub seconds: Option<f64>,
}

pub(super) struct Point {
    demand: Demand,
    pub(super) memory: Bytes,
    pub(super) files: Vec<PathBuf>,
    is_random: bool,
    /// Whether the seed draws much of its time.
    depends_on_seed: bool,
    warnings: Vec<String>,
    /// Why its algorithm cannot run its first repeat, if it cannot.
    pub(super) refusal: Option<InputError>,
}

/// An experiment that is known to be runnable. Its runs are numbered from 0, with the repeat changing fastest.
pub struct Sweep {
    pub(super) experiment: Experiment,
    pub(super) axes: Vec<Axis>,
    registry: Arc<Registry>,
    pub(super) points: Vec<Point>,
    notes: Vec<String>,
}

impl Sweep {
    /// Refuses the experiment if one of its points is bad input. A point whose algorithm cannot run the call becomes
    /// a marked row, unless no point can run.
    pub fn plan(experiment: Experiment, registry: &Arc<Registry>) -> Result<Self, InputError> {
        let mut axes = experiment.axes()?;
        let notes = experiment.keep_whole_elements(&mut axes)?;
        let points = count_runs(&axes, experiment.repeats.into())? / experiment.repeats as usize;
        let mut sweep = Self { experiment, axes, registry: registry.clone(), points: Vec::new(), notes };
        let checked: Vec<_> = (0..points).into_par_iter().map(|point| sweep.check(point)).collect();
        sweep.points = checked.into_iter().collect::<Result<_, _>>()?;
        if sweep.points.iter().all(|point| point.refusal.is_some())
            && let Some(refusal) = sweep.points[0].refusal.clone()
        {
            return Err(sweep.locate(0, refusal));
        }
        let common = sweep.experiment.common(&sweep.axes);
        for (name, count) in [("faults", common.faults.len()), ("noise", common.noise.len())] {
            if count > 0 && sweep.axes.iter().any(|axis| axis.name == name) {
                sweep.notes.push(format!(
                    "every run also has the scenario's own `{name}`, beside the value that varies"
                ));
            }
        }
        let has_seeds =
            sweep.experiment.scenario.seed.is_some() || sweep.axes.iter().any(|axis| axis.name == "seed");
        let idle = [("repeats", sweep.experiment.repeats > 1), ("seed", has_seeds)];
        for (name, _) in
            idle.iter().filter(|given| given.1 && !sweep.points.iter().any(|point| point.is_random))
        {
            sweep.notes.push(format!("`{name}` has no effect: nothing in these runs is random; add --noise"));
        }
        let has_one_seed = sweep.experiment.repeats == 1 && sweep.axes.iter().all(|axis| axis.name != "seed");
        if has_one_seed && sweep.points.iter().any(|point| point.depends_on_seed) {
            sweep.notes.push(
                "these runs are random, and another seed may have another winner; add --repeats".into(),
            );
        }
        Ok(sweep)
    }

    pub(super) fn prepare(&self, scenario: &Scenario) -> Result<Run, InputError> {
        scenario.prepare(&self.registry).map(Run::without_warning_of_seed)
    }

    fn check(&self, point: usize) -> Result<Point, InputError> {
        let scenario = self.scenario(point, 0)?;
        let run = self.prepare(&scenario).map_err(|error| self.locate(point, error))?;
        let (demand, refusal) = match run.estimate() {
            Ok(demand) => (demand, None),
            Err(error) if self.is_restriction(&scenario, &run) => (Demand::default(), Some(error)),
            Err(error) => return Err(self.locate(point, error)),
        };
        let warnings = run.idle_warnings().map(|warning| warning.text);
        Ok(Point {
            demand,
            memory: crate::admission::host_memory(&run, &demand, None),
            files: scenario.files(),
            is_random: run.is_random(),
            depends_on_seed: crate::compare::depends_on_seed(&scenario, &run.job),
            warnings: warnings.chain(refusal.iter().map(reason)).collect(),
            refusal,
        })
    }

    pub(super) fn locate(&self, point: usize, error: InputError) -> InputError {
        experiment::describe(&self.axes, point).into_iter().fold(error, InputError::at)
    }

    /// The value of each axis at `point`.
    pub(super) fn coordinates(&self, point: usize) -> impl Iterator<Item = (&str, &str)> {
        experiment::coordinates(&self.axes, point)
    }

    /// The scenario at `point` as it was asked for.
    pub(super) fn asked(&self, point: usize) -> Result<Scenario, InputError> {
        self.experiment.at(&self.axes, point)
    }

    /// Whether `run` is refused only because its algorithm cannot run the call: the names are
    /// known, no limit is the cause, and the library's own choice can run it.
    pub(super) fn is_restriction(&self, scenario: &Scenario, run: &Run) -> bool {
        let native = Scenario { algorithm: None, ..scenario.clone() };
        run.problem.is_some()
            && run.check_names().is_ok()
            && run.check_without_limit().is_err()
            && self.prepare(&native).and_then(|native| native.check_without_limit()).is_ok()
    }

    pub(super) fn scenario(&self, point: usize, repeat: u32) -> Result<Scenario, InputError> {
        let mut scenario = self.asked(point)?;
        scenario.seed = Some(seed_of(scenario.seed.unwrap_or(0), repeat));
        if self.experiment.scaling == Scaling::Strong {
            let missing = || {
                InputError::new("strong scaling divides a size among the ranks")
                    .fix("give --size and --ranks")
            };
            let (total, ranks) = scenario.size.zip(scenario.ranks).ok_or_else(missing)?;
            let element = scenario.element_size().0;
            // The size of an alltoall is that of a pair.
            let power = if scenario.collective().is_some_and(Collective::is_all_to_all) { 2 } else { 1 };
            let shares = u64::from(ranks.max(1)).pow(power);
            scenario.size = Some(Bytes(element) * total.0.div_ceil(shares).div_ceil(element));
        }
        Ok(scenario)
    }

    /// The warnings that some runs will give, as far as they are known beforehand.
    pub fn warnings(&self) -> BTreeSet<&str> {
        self.points.iter().flat_map(|point| &point.warnings).map(String::as_str).collect()
    }

    /// What was left out of the grid, and what is repeated in vain or too seldom, in words.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// The number of runs.
    pub fn runs(&self) -> usize {
        self.points.len() * self.experiment.repeats as usize
    }

    pub(super) fn point_of(&self, run: usize) -> usize {
        run / self.experiment.repeats as usize
    }

    /// What a run weighs in a progress bar.
    pub fn weight(&self, run: usize) -> u64 {
        const SET_UP: u64 = 5000;
        self.points[self.point_of(run)].demand.size() + SET_UP
    }

    /// How many of `runs` each point has, if it has any.
    pub(super) fn runs_by_point(&self, runs: &[usize]) -> BTreeMap<usize, u32> {
        let mut counts = BTreeMap::new();
        runs.iter().for_each(|&run| *counts.entry(self.point_of(run)).or_default() += 1);
        counts
    }

    /// What these of its runs will cost.
    pub fn forecast(&self, runs: &[usize]) -> Forecast {
        let points: Vec<_> = self.runs_by_point(runs).into_keys().map(|point| &self.points[point]).collect();
        let messages = runs.iter().map(|&run| self.points[self.point_of(run)].demand.messages);
        Forecast {
            points: points.len(),
            runs: runs.len(),
            messages: messages.fold(0, u64::saturating_add),
            uncounted_points: points
                .iter()
                .filter(|point| point.demand.messages == 0 && point.refusal.is_none())
                .count(),
            largest_run_bytes: points.iter().map(|point| point.memory.0).max().unwrap_or(0),
            seconds: None,
        }
    }
}

/// The number of runs in a grid, unless they are too many.
pub(super) fn count_runs(axes: &[Axis], repeats: u64) -> Result<usize, InputError> {
    match experiment::points(axes).saturating_mul(repeats) {
        runs @ 1..=MOST_RUNS => Ok(runs as usize),
        runs => Err(InputError::new(format!("the sweep has {runs} runs"))
            .fix(format!("give from 1 to {MOST_RUNS}, repeats included"))),
    }
}

/// It depends on nothing that is varied, so that rivals meet the same noise, and it fits a double.
pub(super) fn seed_of(seed: u64, repeat: u32) -> u64 {
    if repeat == 0 { seed } else { Stream::new(seed, "repeats").bits(0, repeat.into()) >> 16 }
}
