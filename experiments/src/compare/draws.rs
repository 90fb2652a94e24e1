//! Draws the counts, and whatever else is random, again, so that no ranking rests on one seed.

use collsim_models::AlgorithmSpec;
use collsim_sim_core::{InputError, Time};

use super::{
    Case, Measurement, Ranking, Runner, Upset,
    case::one_of_each,
    ranking::{Draw, find, native_slowdown},
    robustness,
};

impl Draw {
    fn new(case: &Case, algorithms: Vec<Measurement>) -> Self {
        Self { seed: case.native.job.seed, native_slowdown: native_slowdown(&algorithms), algorithms }
    }

    /// The library's own choice, if it could be run.
    pub fn native(&self) -> Option<&Measurement> {
        find(&self.algorithms, &AlgorithmSpec::default())
    }

    fn time_of(&self, algorithm: &AlgorithmSpec) -> Option<Time> {
        find(&self.algorithms, algorithm)?.time()
    }
}

/// Adds the further draws to each point, and ranks it by the mean over all.
pub(super) fn redraw(cases: &[Case], points: &mut [Ranking], runner: &Runner) -> Result<(), InputError> {
    let mut draws = Vec::new();
    for (index, (case, point)) in cases.iter().zip(&*points).enumerate() {
        let field = one_of_each(point.algorithms.iter().filter(|own| own.time().is_some()), are_alike);
        draws.extend(case.redraws()?.into_iter().map(|case| (index, case, field.clone())));
    }
    let trials: Vec<_> =
        draws.iter().flat_map(|(_, case, field)| field.iter().map(move |spec| (case, spec))).collect();
    let measure = |&(case, spec): &(&Case, &AlgorithmSpec)| {
        Some(Measurement::new(case, spec, &runner.simulate(&case.with(spec).ok()?).ok()?))
    };
    let mut measured = runner.each(&trials, measure).into_iter();
    for (index, case, field) in &draws {
        points[*index].draws.push(Draw::new(case, measured.by_ref().take(field.len()).flatten().collect()));
    }
    for (case, point) in cases.iter().zip(points).filter(|(_, point)| !point.draws.is_empty()) {
        let first = Draw::new(case, point.algorithms.clone());
        rank_by_mean(point, &first);
        point.upsets =
            [&first].into_iter().chain(&point.draws).filter_map(|draw| upset(point, draw)).collect();
    }
    Ok(())
}

/// The library's choice is no name of one algorithm, since another draw may take it across a threshold.
fn are_alike(one: &Measurement, other: &Measurement) -> bool {
    one.equals(other) && one.algorithm.is_native() == other.algorithm.is_native()
}

fn rank_by_mean(point: &mut Ranking, first: &Draw) {
    for own in &mut point.algorithms {
        let over_seeds = |alike: &Measurement| {
            let draws = [first].into_iter().chain(&point.draws);
            let times: Vec<Time> = draws.map(|draw| draw.time_of(&alike.algorithm)).collect::<Option<_>>()?;
            let mean = times.iter().fold(Time::ZERO, |sum, &time| sum + time / times.len() as u64);
            let mut spread = alike.times?;
            (spread.min, spread.mean, spread.max) = (*times.iter().min()?, mean, *times.iter().max()?);
            Some(spread)
        };
        let times = first.algorithms.iter().filter(|other| are_alike(other, own)).find_map(over_seeds);
        own.spread_over(times);
    }
    point.rank();
}

/// The winner of a draw, if it is not that of the point.
fn upset(point: &Ranking, draw: &Draw) -> Option<Upset> {
    let winner = point.winner()?;
    let ran = |own: &&Measurement| find(&draw.algorithms, &own.algorithm).is_some();
    let stand_in = point.algorithms.iter().filter(|own| own.equals(winner)).find(ran).unwrap_or(winner);
    let others = draw.algorithms.iter().map(|own| own.algorithm.clone());
    let field: Vec<_> = [stand_in.algorithm.clone()].into_iter().chain(others).collect();
    let times: Vec<_> = field.iter().map(|spec| draw.time_of(spec)).collect();
    Some(Upset { seed: Some(draw.seed), ..robustness::upset((1.0, 1.0), &field, &times)? })
}
