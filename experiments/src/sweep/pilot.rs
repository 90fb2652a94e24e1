//! Estimates how long a sweep will take and how much memory, from short trial runs on this host.
#![allow(clippy::disallowed_types, reason = "the clock times the simulator, and no result depends on it")]

use std::{collections::BTreeMap, time::Instant};

use collsim_models::{AlgorithmSpec, Demand, Progress, Verdict, algorithm_for};
use collsim_sim_core::Bytes;

use super::{Forecast, Sweep};
use crate::{Scenario, admission::host_memory};

/// The seconds that all trials should take together.
const BUDGET: f64 = 2.0;
/// Of more kinds of run, this many stand for all.
const MOST_KINDS: usize = 32;
const MOST_MESSAGES: u64 = 1_000_000;
const FEWEST_RANKS: u32 = 16;
/// A message gets dearer by this power of the run's memory, which outgrows the processor's caches. That is 1.5 times for 16
/// times the memory, as in the large jobs of `docs/speed.md`.
const DEARER_BY: f64 = 0.15;
/// What the process holds without any run.
const AT_REST: Bytes = Bytes::mib(20);

/// What a run cost.
#[derive(Clone, Copy)]
struct Trial {
    ranks: f64,
    seconds: f64,
    /// Its [`work`], or 0.
    work: f64,
    /// Whether that is runs of data. They are gone through in order, so they do not get dearer with the memory.
    is_bundled: bool,
    /// The most messages and requests that were open at once.
    open: f64,
    memory: Bytes,
}

/// What the time of a run grows with: its messages, or the runs of data in them if they carry many.
fn work(demand: &Demand) -> f64 {
    demand.bundled.map_or(demand.size(), |bundled| bundled.runs_sent) as f64
}

impl Sweep {
    /// The forecast with its time. This simulates for a few seconds.
    pub fn timed_forecast(&self, runs: &[usize]) -> Forecast {
        let (forecast, repeats) = (self.forecast(runs), self.runs_by_point(runs));
        // The points of a kind differ only in their ranks, and run the same algorithm.
        let mut kinds = BTreeMap::<(Vec<_>, _), Vec<(usize, u32)>>::new();
        for (point, repeats) in repeats.into_iter().filter(|&(point, _)| self.points[point].refusal.is_none())
        {
            let kind = self.coordinates(point).filter(|(name, _)| *name != "ranks").collect();
            let algorithm = self.scenario(point, 0).ok().and_then(|scenario| self.native_choice(&scenario));
            kinds
                .entry((kind, algorithm.map(|algorithm| algorithm.name)))
                .or_default()
                .push((point, repeats));
        }
        let kinds: Vec<_> = kinds.into_values().collect();
        let count = kinds.len().min(MOST_KINDS);
        // The offset keeps the sample from falling in step with an axis.
        let sample =
            (0..count).map(|index| &kinds[index * kinds.len() / count + index % (kinds.len() / count)]);
        let costs: Option<Vec<_>> =
            sample.map(|points| self.costs_of(points, BUDGET / count as f64)).collect();
        let Some(costs) = costs.map(|costs| costs.concat()) else { return forecast };
        let copies = kinds.len() as f64 / count.max(1) as f64;
        let memory = costs.iter().map(|cost| cost.1.0).max().filter(|_| count == kinds.len());
        Forecast {
            seconds: Some(costs.iter().map(|cost| cost.0).fold(0.0, |sum, seconds| sum + seconds) * copies),
            largest_run_bytes: memory.unwrap_or(forecast.largest_run_bytes) + AT_REST.0,
            ..forecast
        }
    }

    /// Tries the largest of `points` on ever more ranks for about `budget` seconds, and scales that to the memory of each and
    /// the seconds of as many runs as stand beside it.
    fn costs_of(&self, points: &[(usize, u32)], budget: f64) -> Option<Vec<(f64, Bytes)>> {
        let scenarios: Vec<_> =
            points.iter().map(|&(point, _)| self.scenario(point, 0).ok()).collect::<Option<_>>()?;
        // A dry run starts no program.
        let largest =
            scenarios.iter().max_by_key(|scenario| scenario.ranks).filter(|one| !one.starts_a_program())?;
        let halves = std::iter::successors(Some(largest.ranks), |ranks| {
            ranks.filter(|&ranks| ranks >= 2 * FEWEST_RANKS).map(|ranks| Some(ranks / 2))
        });
        let (mut trials, algorithm) = (Vec::new(), self.native_choice(largest));
        for ranks in halves.collect::<Vec<_>>().into_iter().rev() {
            // On fewer ranks the library may choose an algorithm with other costs.
            let smaller = Scenario { ranks, ..largest.clone() };
            let alike =
                algorithm.clone().map(|chosen| Scenario { algorithm: Some(chosen), ..smaller.clone() });
            trials.extend(alike.and_then(|alike| self.trial(&alike)).or_else(|| self.trial(&smaller)));
            // The first is nearly all setting up, which takes long for a large topology file.
            if let [first, .., last] = &trials[..]
                && last.seconds > (budget / 4.0).max(2.0 * first.seconds)
            {
                break;
            }
        }
        let scaled = |(scenario, &(_, repeats)): (&Scenario, &(usize, u32))| {
            let run = self.prepare(scenario).ok()?;
            let demand = run.estimate().ok()?;
            let ranks = run.job.ranks.into();
            let memory = host_memory(&run, &demand, Some(open_at(&trials, ranks)? as u64));
            Some((scale(&trials, ranks, work(&demand), memory)? * f64::from(repeats), memory))
        };
        scenarios.iter().zip(points).map(scaled).collect()
    }

    /// The library's algorithm for a collective that leaves the choice to it.
    fn native_choice(&self, scenario: &Scenario) -> Option<AlgorithmSpec> {
        let run = self.prepare(scenario).ok()?;
        let is_native = run.job.algorithms.iter().all(|(_, spec)| spec.is_native());
        algorithm_for(&run.job, run.problem.as_ref().filter(|_| is_native)?)
    }

    fn trial(&self, scenario: &Scenario) -> Option<Trial> {
        let mut run = self.prepare(scenario).ok()?;
        run.job.limits.messages = run.job.limits.messages.min(MOST_MESSAGES);
        (run.job.progress, run.job.threads) = (Progress::counting(), 1);
        let (demand, start) = (run.estimate().ok()?, Instant::now());
        let outcome = run.simulate().ok()?;
        let (ranks, seconds) = (f64::from(run.job.ranks), start.elapsed().as_secs_f64());
        let open = run.job.progress.most_open();
        let memory = host_memory(&run, &demand, Some(open));
        let is_bundled = demand.bundled.is_some();
        let trial = Trial { ranks, seconds, work: work(&demand), is_bundled, open: open as f64, memory };
        (outcome.verdict != Verdict::BudgetExceeded).then_some(trial)
    }
}

/// The first of `trials`, which are in the order of their ranks, that has so many, or else the last.
fn nearest(trials: &[Trial], ranks: f64) -> Option<&Trial> {
    trials.iter().find(|trial| trial.ranks >= ranks).or(trials.last())
}

/// A `figure` on so many `ranks`, if it grows by the power of the ranks that the last trials show, up to the `highest`.
fn extrapolate(trials: &[Trial], ranks: f64, figure: fn(&Trial) -> f64, highest: f64) -> Option<f64> {
    let near = nearest(trials, ranks)?;
    let power = match trials {
        [.., before, last] => libm::log(figure(last) / figure(before)) / libm::log(last.ranks / before.ranks),
        _ => 1.0,
    };
    Some(figure(near) * libm::pow(ranks / near.ranks, power.clamp(1.0, highest)))
}

/// The most messages and requests that a run has open at once.
fn open_at(trials: &[Trial], ranks: f64) -> Option<f64> {
    extrapolate(trials, ranks, |trial| trial.open.max(1.0), 2.0)
}

/// The time of a run. It grows with the work and the memory where the work is known, and else as the trials did.
fn scale(trials: &[Trial], ranks: f64, work: f64, memory: Bytes) -> Option<f64> {
    let near = nearest(trials, ranks)?;
    if work > 0.0 && near.work > 0.0 {
        let growth = if near.is_bundled { 1.0 } else { memory.0 as f64 / near.memory.0.max(1) as f64 };
        let dearer = libm::pow(growth.max(1.0), DEARER_BY);
        return Some(near.seconds * (work / near.work).max(ranks / near.ranks) * dearer);
    }
    extrapolate(trials, ranks, |trial| trial.seconds, 2.5)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn costs_grow_with_the_messages_or_as_the_trials_did() {
        let trials = |work| {
            [(16.0, 1.0), (32.0, 4.0)].map(|(ranks, seconds)| Trial {
                ranks,
                seconds,
                work,
                is_bundled: false,
                open: ranks * ranks,
                memory: Bytes(1),
            })
        };
        assert_eq!(scale(&trials(10.0), 64.0, 50.0, Bytes(1)), Some(20.0));
        assert_eq!(scale(&trials(10.0), 64.0, 50.0, Bytes(16)).map(f64::round), Some(30.0));
        assert_eq!(scale(&trials(0.0), 128.0, 0.0, Bytes(1)), Some(64.0));
        assert_eq!(scale(&trials(0.0), 16.0, 0.0, Bytes(1)), Some(1.0));
        assert_eq!(open_at(&trials(0.0), 128.0).map(f64::round), Some(128.0 * 128.0));
        assert_eq!(scale(&[], 16.0, 0.0, Bytes(1)), None);
    }
}
