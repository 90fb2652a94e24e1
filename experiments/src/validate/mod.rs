//! Measures how far a fabric's predictions are from measured collectives.

mod points;
mod setup;
mod summary;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use collsim_models::{Collective, Fabric};
use collsim_sim_core::{Bytes, InputError};
pub use points::{Case, Point, Selection, Statistic};
use rayon::prelude::*;
use serde::Serialize;
pub use setup::Setup;
pub use summary::{Agreement, Summary};

use crate::admission::Admission;

/// Two algorithms differ clearly if one was measured to take this many times as long.
const CLEARLY: f64 = 1.5;

/// One point.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    /// What ran.
    #[serde(flatten)]
    pub case: Case,
    /// Its size and times.
    #[serde(flatten)]
    pub agreement: Agreement,
}

/// Every point, and the errors over them.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Validation {
    /// The points that were simulated, of which there is at least one.
    pub points: Vec<Comparison>,
    /// Over all of them.
    pub overall: Summary,
    /// Over those of each collective.
    pub by_collective: BTreeMap<Collective, Summary>,
    /// The pairs of algorithms whose measured times for one call differ by more than half.
    pub pairs: usize,
    /// Those of them that the simulator puts in the measured order.
    pub pairs_in_order: usize,
    /// The points that could not be simulated, each with its cause.
    pub failed: Vec<String>,
}

impl Validation {
    /// The mean logarithm of the factor by which a point is off.
    pub(crate) fn log_error(&self) -> f64 {
        let errors = self.points.iter().map(|point| summary::log_error(point.agreement.error));
        errors.sum::<f64>() / self.points.len() as f64
    }
}

/// For each pair of algorithms that differ clearly, whether the simulator orders them as measured.
fn orders(points: &[Comparison]) -> Vec<bool> {
    let mut rivals: BTreeMap<_, Vec<Agreement>> = BTreeMap::new();
    for Comparison { case, agreement } in points {
        let call = (Case { algorithm: String::new(), ..case.clone() }, agreement.size_bytes);
        rivals.entry(call).or_default().push(*agreement);
    }
    let pairs = rivals
        .values()
        .flat_map(|all| all.iter().flat_map(move |slow| all.iter().map(move |fast| (slow, fast))));
    let clear = pairs.filter(|(slow, fast)| slow.measured_ns > CLEARLY * fast.measured_ns);
    clear.map(|(slow, fast)| slow.simulated_ns > fast.simulated_ns).collect()
}

impl Setup {
    /// Simulates the points as the OSU benchmarks time them. Fails only if none can be simulated.
    pub fn validate(&self, fabric: &Fabric, points: &[Point]) -> Result<Validation, InputError> {
        let admission = Admission::new(None);
        let results: Vec<_> =
            points.par_iter().map(|point| self.compare(fabric, point, &admission)).collect();
        let (mut points, mut failures) = (Vec::new(), Vec::new());
        for result in results {
            match result {
                Ok(point) => points.push(point),
                Err(error) => failures.push(error),
            }
        }
        if points.is_empty() {
            return Err(failures
                .into_iter()
                .next()
                .unwrap_or_else(|| InputError::new("there are no points")));
        }
        let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
        points
            .iter()
            .for_each(|point| groups.entry(point.case.collective).or_default().push(&point.agreement));
        let orders = orders(&points);
        Ok(Validation {
            overall: Summary::of(points.iter().map(|point| &point.agreement)),
            by_collective: groups
                .into_iter()
                .map(|(collective, group)| (collective, Summary::of(group)))
                .collect(),
            pairs: orders.len(),
            pairs_in_order: orders.iter().filter(|&&is_right| is_right).count(),
            failed: failures.iter().map(InputError::to_string).collect(),
            points,
        })
    }

    fn compare(
        &self,
        fabric: &Fabric,
        Point { case, size, seconds }: &Point,
        admission: &Admission,
    ) -> Result<Comparison, InputError> {
        let simulate = || {
            let mut scenario = self.scenario.clone();
            scenario.workload = Some(case.collective.name().to_owned());
            (scenario.ranks, scenario.ranks_per_node) = (Some(case.ranks), Some(case.ranks_per_node));
            (scenario.size, scenario.iterations) = (Some(*size), Some(2));
            scenario.algorithm = Some(case.algorithm.parse()?);
            scenario.map_by = scenario.map_by.or(case.map_by.as_deref().map(str::parse).transpose()?);
            // The benchmarks reduce floats.
            let element = [4, 1].map(Bytes).into_iter().find(|element| size.0.is_multiple_of(element.0));
            scenario.element = element.filter(|_| case.collective.reduces());
            let (element, ranks) = (scenario.element_size(), u64::from(case.ranks));
            let elements = size.0 / element.0;
            if case.is_whole_vector && !case.collective.takes_counts() {
                let too_short = || InputError::new("the vector has fewer elements than there are ranks");
                scenario.size =
                    Some(element * Some(elements / ranks).filter(|&each| each > 0).ok_or_else(too_short)?);
            } else if case.is_whole_vector {
                // The benchmarks deal the elements out, and the first ranks get one more.
                let block =
                    |rank| (element * (elements / ranks + u64::from(rank < elements % ranks))).0.to_string();
                scenario.size = None;
                scenario.set("counts", &(0..ranks).map(block).collect::<Vec<_>>().join(", "))?;
            }
            let mut run = scenario.prepare(&self.registry)?;
            run.job.fabric = fabric.clone();
            let outcome = admission.simulate(&run)?;
            outcome
                .time
                .ok_or_else(|| InputError::new(format!("the simulation ends in {}", outcome.verdict.name())))
        };
        let place = format!("{} of {size} on {} ranks", case.collective, case.ranks);
        let times = simulate().map_err(|error: InputError| error.at(place))?;
        let simulated = if case.statistic == Statistic::Max { times.max } else { times.mean };
        Ok(Comparison { case: case.clone(), agreement: Agreement::new(*size, *seconds, simulated) })
    }
}
