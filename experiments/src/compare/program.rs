//! Compares the algorithms on the calls that a compiled program makes: each call on its own, and all of them in a replay.

use collsim_models::{AlgorithmSpec, Collective, Finding, Machine, Outcome, Verdict, program::LuaAlgorithm};
use collsim_sim_core::{InputError, Time};
use serde::Serialize;

use super::{CallGroup, Observer, Ranking, Runner, Survey, compare, ranking::find, time_of};

/// How many algorithms of a collective are tried in a replay, beside the library's own choice.
const MOST_REPLAYS: usize = 4;

/// The result of [`compare_in_program`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ProgramComparison {
    /// The number of ranks.
    pub ranks: u32,
    /// What the program ran on.
    pub machine: Machine,
    /// The collectives that it calls, the longest first.
    pub collectives: Vec<CollectiveInProgram>,
    /// Those of the program's own run.
    pub warnings: Vec<Finding>,
}

/// The algorithms of one collective of a program.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CollectiveInProgram {
    /// The operation.
    pub collective: Collective,
    /// Its calls, by the size of their communicator and of their data.
    pub points: Vec<CallsInProgram>,
    /// The whole program with one algorithm for all of them, fastest first. Empty if it is too long to replay.
    pub replays: Vec<Replayed>,
}

/// Calls that are alike.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CallsInProgram {
    /// How many the program makes.
    pub calls: u64,
    /// Where it makes them.
    pub places: Vec<String>,
    /// Their part of its time in MPI, waiting included.
    pub share: f64,
    /// The algorithms in one such call on its own.
    #[serde(flatten)]
    pub ranking: Ranking,
}

/// All calls of a program, with one collective forced to one algorithm.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Replayed {
    /// That algorithm.
    pub algorithm: AlgorithmSpec,
    /// How the replay ended.
    pub verdict: Verdict,
    /// The time of the slowest rank, if it completed.
    pub time_ns: Option<f64>,
}

/// Tries `algorithms`, or all that are registered if there are none, each on those collectives that have it.
pub fn compare_in_program(
    survey: &Survey,
    algorithms: &[AlgorithmSpec],
    observer: Observer,
) -> Result<ProgramComparison, InputError> {
    let Outcome { ranks, machine, warnings, profile, .. } = &survey.outcome;
    let in_mpi = profile.iter().map(|row| row.time).sum::<Time>().max(Time::from_ps(1));
    let runner = Runner::new(observer);
    let replay = |collective: Option<Collective>, algorithm: &AlgorithmSpec| {
        let run = survey
            .replay(|scenario| scenario.force.extend(collective.map(|own| (own, algorithm.clone()))))?;
        let outcome = run.and_then(|run| runner.simulate(&run)).ok()?;
        let time_ns = time_of(&outcome).map(Time::as_ns_f64);
        Some(Replayed { algorithm: algorithm.clone(), verdict: outcome.verdict, time_ns })
    };
    let native = replay(None, &AlgorithmSpec::default());
    let mut by_collective: Vec<_> =
        survey.groups.chunk_by(|a, b| a.case.collective() == b.case.collective()).collect();
    by_collective
        .sort_by_key(|groups| std::cmp::Reverse(groups.iter().map(|group| group.time).sum::<Time>()));
    if let Some(idle) = algorithms.iter().find(|spec| !survey.groups.iter().any(|group| serves(spec, group)))
    {
        let error = InputError::new(format!("no collective that the program calls has `{}`", idle.name))
            .at("algorithm");
        return Err(error.fix("see their names with `collsim list algorithms`, or leave --algorithm out"));
    }
    let mut collectives = Vec::new();
    for groups in by_collective {
        let collective = groups[0].case.collective();
        let own: Vec<_> = algorithms.iter().filter(|spec| serves(spec, &groups[0])).cloned().collect();
        if own.is_empty() && !algorithms.is_empty() {
            continue;
        }
        let cases: Vec<_> = groups.iter().map(|group| group.case.clone()).collect();
        let point = |(group, ranking): (&CallGroup, _)| {
            let share = group.time.as_secs_f64() / in_mpi.as_secs_f64();
            CallsInProgram { calls: group.calls, places: group.places.clone(), share, ranking }
        };
        let points: Vec<_> = groups.iter().zip(compare(&cases, &own, observer)?.points).map(point).collect();
        let tried = runner.each(&most_promising(&points), |algorithm| replay(Some(collective), algorithm));
        let mut replays: Vec<_> = native.iter().cloned().chain(tried.into_iter().flatten()).collect();
        replays.sort_by(|a, b| a.time_ns.unwrap_or(f64::MAX).total_cmp(&b.time_ns.unwrap_or(f64::MAX)));
        collectives.push(CollectiveInProgram { collective, points, replays });
    }
    Ok(ProgramComparison { ranks: *ranks, machine: machine.clone(), collectives, warnings: warnings.clone() })
}

fn serves(algorithm: &AlgorithmSpec, group: &CallGroup) -> bool {
    let collective = group.case.collective();
    if algorithm.is_script() {
        // One that cannot be read is refused where it is run.
        return LuaAlgorithm::from_spec(algorithm)
            .map_or(true, |script| script.collectives().contains(&collective));
    }
    algorithm.is_native() || group.case.native.job.registry.find(collective, &algorithm.name).is_ok()
}

/// Those that take least for all the calls on their own. Of names for one algorithm only the first counts.
fn most_promising(points: &[CallsInProgram]) -> Vec<AlgorithmSpec> {
    let total = |algorithm: &AlgorithmSpec| {
        let of_point =
            |point: &CallsInProgram| Some(find(&point.ranking.algorithms, algorithm)?.time()? * point.calls);
        points.iter().map(of_point).sum::<Option<Time>>()
    };
    let names =
        points[0].ranking.algorithms.iter().map(|own| &own.algorithm).filter(|name| !name.is_native());
    let mut totals: Vec<_> = names.filter_map(|name| Some((total(name)?, name))).collect();
    totals.sort_by_key(|&(total, _)| total);
    totals.dedup_by_key(|&mut (total, _)| total);
    totals.into_iter().take(MOST_REPLAYS).map(|(_, name)| name.clone()).collect()
}
