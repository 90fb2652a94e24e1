//! Expands an experiment into its points, and checks each before anything runs.

use std::{collections::BTreeSet, path::PathBuf, sync::Arc};

use collsim_models::Registry;
use collsim_sim_core::{Bytes, InputError, random::Stream};
use rayon::prelude::*;

use super::{
    Experiment, Scaling,
    experiment::{self, Axis},
};
use crate::{Run, Scenario};

const MOST_RUNS: u64 = 1_000_000;

/// What a sweep will cost, as far as its algorithms declare it.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Forecast {
    /// The points of the grid.
    pub points: usize,
    /// The points times the repeats.
    pub runs: usize,
    /// The messages of all runs; those of Lua files are not known, unless they declare them.
    pub messages: u64,
    /// A generous guess at the host memory of the largest run.
    pub largest_run_bytes: u64,
    /// The time of all runs on one core of this host, if [trial runs](Sweep::timed_forecast) have shown it.
    pub seconds: Option<f64>,
}

pub(super) struct Point {
    messages: u64,
    pub(super) memory: Bytes,
    pub(super) files: Vec<PathBuf>,
    is_random: bool,
    warnings: Vec<String>,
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
    /// Refuses the experiment if any of its points would be refused.
    pub fn plan(experiment: Experiment, registry: &Arc<Registry>) -> Result<Self, InputError> {
        let mut axes = experiment.axes()?;
        let notes = experiment.keep_whole_elements(&mut axes)?;
        let points = axes.iter().fold(1u64, |points, axis| points.saturating_mul(axis.values.len() as u64));
        let runs = points.saturating_mul(experiment.repeats.into());
        if !(1..=MOST_RUNS).contains(&runs) {
            return Err(InputError::new(format!("the sweep has {runs} runs"))
                .fix(format!("give from 1 to {MOST_RUNS}, repeats included")));
        }
        let mut sweep = Self { experiment, axes, registry: registry.clone(), points: Vec::new(), notes };
        let checked: Vec<_> = (0..points as usize).into_par_iter().map(|point| sweep.check(point)).collect();
        sweep.points = checked.into_iter().collect::<Result<_, _>>()?;
        let has_seeds =
            sweep.experiment.scenario.seed.is_some() || sweep.axes.iter().any(|axis| axis.name == "seed");
        let idle = [("repeats", sweep.experiment.repeats > 1), ("seed", has_seeds)];
        for (name, _) in
            idle.iter().filter(|given| given.1 && !sweep.points.iter().any(|point| point.is_random))
        {
            sweep.notes.push(format!("`{name}` has no effect: nothing in these runs is random; add --noise"));
        }
        Ok(sweep)
    }

    pub(super) fn prepare(&self, scenario: &Scenario) -> Result<Run, InputError> {
        scenario.prepare(&self.registry).map(Run::without_warning_of_seed)
    }

    fn check(&self, point: usize) -> Result<Point, InputError> {
        let scenario = self.scenario(point, 0)?;
        let run = self.prepare(&scenario).map_err(|error| self.locate(point, error))?;
        let demand = run.estimate().map_err(|error| self.locate(point, error))?;
        Ok(Point {
            messages: demand.messages,
            memory: crate::admission::host_memory(&run, &demand),
            files: scenario.files(),
            is_random: run.is_random(),
            warnings: run.idle_warnings().map(|warning| warning.text).collect(),
        })
    }

    pub(super) fn locate(&self, point: usize, error: InputError) -> InputError {
        let place: Vec<_> = self.coordinates(point).map(|(name, value)| format!("{name} {value}")).collect();
        if place.is_empty() { error } else { error.at(format_args!("with {}", place.join(", "))) }
    }

    /// The value of each axis at `point`.
    pub(super) fn coordinates(&self, point: usize) -> impl Iterator<Item = (&str, &str)> {
        self.axes.iter().enumerate().map(move |(index, axis)| {
            let stride: usize = self.axes[index + 1..].iter().map(|inner| inner.values.len()).product();
            (axis.name.as_str(), axis.values[point / stride % axis.values.len()].as_str())
        })
    }

    /// The scenario at `point` as it was asked for.
    pub(super) fn asked(&self, point: usize) -> Result<Scenario, InputError> {
        let mut scenario = self.experiment.scenario.clone();
        self.coordinates(point)
            .try_for_each(|(name, value)| experiment::assign(&mut scenario, name, value))?;
        Ok(scenario)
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
            scenario.size = Some(Bytes(element) * total.0.div_ceil(ranks.max(1).into()).div_ceil(element));
        }
        Ok(scenario)
    }

    /// The warnings that some runs will give, as far as they are known beforehand.
    pub fn warnings(&self) -> BTreeSet<&str> {
        self.points.iter().flat_map(|point| &point.warnings).map(String::as_str).collect()
    }

    /// What was left out of the grid, and what is repeated in vain, in words.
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
        self.points[self.point_of(run)].messages + SET_UP
    }

    /// What it will cost.
    pub fn forecast(&self) -> Forecast {
        let messages = self.points.iter().fold(0u64, |sum, point| sum.saturating_add(point.messages));
        Forecast {
            points: self.points.len(),
            runs: self.runs(),
            messages: messages.saturating_mul(self.experiment.repeats.into()),
            largest_run_bytes: self.points.iter().map(|point| point.memory.0).max().unwrap_or(0),
            seconds: None,
        }
    }
}

/// It depends on nothing that is varied, so that rivals meet the same noise, and it fits a double.
pub(super) fn seed_of(seed: u64, repeat: u32) -> u64 {
    if repeat == 0 { seed } else { Stream::new(seed, "repeats").bits(0, repeat.into()) >> 16 }
}
