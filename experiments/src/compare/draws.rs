//! Checks whether a winner still wins when the counts, and whatever else is random, are drawn again.

use collsim_models::AlgorithmSpec;
use collsim_sim_core::InputError;

use super::{Case, Measurement, Ranking, Runner, ranking::Draw, robustness, slowdown};

/// A rival that is slower than this in the first draw is not run again. The library's choice always is, since
/// another draw may take it across one of its thresholds.
const WITHIN_REACH: f64 = 4.0;

impl Draw {
    /// The library's own choice, if it could be run.
    pub fn native(&self) -> Option<&Measurement> {
        self.algorithms.iter().find(|measurement| measurement.algorithm.is_native())
    }
}

/// Adds the further draws to each point, and an upset for each in which its winner loses.
pub(super) fn redraw(cases: &[Case], points: &mut [Ranking], runner: &Runner) -> Result<(), InputError> {
    let mut draws = Vec::new();
    for (index, (case, point)) in cases.iter().zip(&*points).enumerate() {
        let mut field = robustness::contenders(point, WITHIN_REACH);
        if field.is_empty() {
            continue;
        }
        if !field.iter().any(AlgorithmSpec::is_native) {
            field.push(AlgorithmSpec::default());
        }
        draws.extend(case.redraws()?.into_iter().map(|case| (index, case, field.clone())));
    }
    let trials: Vec<_> =
        draws.iter().flat_map(|(_, case, field)| field.iter().map(move |spec| (case, spec))).collect();
    let measure = |&(case, spec): &(&Case, &AlgorithmSpec)| {
        Some(Measurement::new(case, spec, &runner.simulate(&case.with(spec).ok()?).ok()?))
    };
    let mut measured = runner.each(&trials, measure).into_iter();
    for (index, case, field) in &draws {
        let (point, seed) = (&mut points[*index], case.native.job.seed);
        let measured: Vec<_> = measured.by_ref().take(field.len()).collect();
        let times: Vec<_> = measured.iter().map(|measurement| measurement.as_ref()?.time()).collect();
        let upset = robustness::upset((1.0, 1.0), field, &times);
        point.upsets.extend(upset.map(|upset| super::Upset { seed: Some(seed), ..upset }));
        let mut draw =
            Draw { seed, algorithms: measured.into_iter().flatten().collect(), native_slowdown: None };
        let native = draw.native().and_then(Measurement::time);
        draw.native_slowdown =
            native.zip(times.into_iter().flatten().min()).map(|(own, least)| slowdown(own, least));
        point.draws.push(draw);
    }
    Ok(())
}
