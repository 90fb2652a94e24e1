//! Checks whether a winner still wins on a fabric whose figures are a little off.

use collsim_models::{AlgorithmSpec, Fabric};
use collsim_sim_core::Time;

use super::{
    Case, Measurement, Ranking, Runner,
    case::one_of_each,
    ranking::{TIE, Upset},
    slowdown, time_of,
};

/// By how much latency and bandwidth are taken to be off, in either direction.
pub const MISESTIMATE: f64 = 0.25;

const LOW: f64 = 1.0 - MISESTIMATE;
const HIGH: f64 = 1.0 + MISESTIMATE;

/// Factors on latency and on bandwidth.
const CORNERS: [(f64, f64); 4] = [(LOW, LOW), (LOW, HIGH), (HIGH, LOW), (HIGH, HIGH)];

/// A rival that is slower than this cannot catch up: at best its time shrinks by `LOW`, while the winner's
/// grows by as much.
pub(super) const WITHIN_REACH: f64 = 1.0 / (LOW * LOW);

pub(super) fn find_upsets(cases: &[Case], points: &mut [Ranking], runner: &Runner) {
    let contenders: Vec<_> = points.iter().map(contenders).collect();
    let mut trials = Vec::new();
    for (case, specs) in cases.iter().zip(&contenders) {
        trials.extend(
            CORNERS.into_iter().flat_map(|corner| specs.iter().map(move |spec| (case, corner, spec))),
        );
    }
    let times = runner.each(&trials, |&(case, (latency, bandwidth), spec)| {
        let mut run = case.with(spec).ok()?;
        misestimate(&mut run.job.fabric, latency, bandwidth);
        time_of(&runner.simulate(&run).ok()?)
    });
    let mut times = times.into_iter();
    for (point, specs) in points.iter_mut().zip(&contenders) {
        for corner in CORNERS {
            let times: Vec<_> = times.by_ref().take(specs.len()).collect();
            point.upsets.extend(upset(corner, specs, &times));
        }
    }
}

/// The winner and then its rivals within reach, each algorithm under one name, if there is a contest.
fn contenders(point: &Ranking) -> Vec<AlgorithmSpec> {
    let is_in_reach = |own: &&Measurement| {
        point.slowdown_of(&own.algorithm).is_some_and(|slowdown| slowdown <= WITHIN_REACH)
    };
    let all = one_of_each(point.algorithms.iter().filter(is_in_reach), Measurement::equals);
    // A winner that loses a draw is known to be unsure.
    if all.len() > 1 && point.upsets.is_empty() { all } else { Vec::new() }
}

pub(super) fn upset(
    corner: (f64, f64),
    contenders: &[AlgorithmSpec],
    times: &[Option<Time>],
) -> Option<Upset> {
    let finishers = times.iter().zip(contenders).filter_map(|(time, spec)| Some(((*time)?, spec)));
    let (least, winner) = finishers.min_by_key(|&(time, _)| time)?;
    let slowdown = times[0].map(|time| slowdown(time, least));
    let upset = Upset {
        latency_factor: corner.0,
        bandwidth_factor: corner.1,
        seed: None,
        winner: winner.clone(),
        slowdown,
    };
    slowdown.is_none_or(|slowdown| slowdown > TIE).then_some(upset)
}

pub(super) fn misestimate(fabric: &mut Fabric, latency: f64, bandwidth: f64) {
    let Fabric {
        link,
        network,
        shared_memory,
        across_caches,
        across_sockets,
        node,
        software,
        connections,
        ..
    } = fabric;
    let mut times = vec![
        &mut link.latency,
        &mut link.hop_latency,
        &mut link.message_gap,
        &mut link.chiplet_gap,
        &mut connections.miss_gap,
        &mut link.stalls.shortest,
        &mut link.stalls.longest,
        &mut node.latency,
        &mut software.single_copy,
        &mut software.request_scan,
        &mut software.datatype,
        &mut software.datatype_block,
        &mut software.registration,
    ];
    let mut rates = vec![&mut link.rate, &mut node.memory_rate, &mut node.cache_rate, &mut node.copy_rate];
    rates.extend([&mut node.remote_rate, &mut node.socket_rate, &mut node.pin_rate]);
    for step in
        [&mut network.steps, &mut shared_memory.steps, across_caches, across_sockets].into_iter().flatten()
    {
        times.extend([&mut step.send, &mut step.receive, &mut step.delay]);
        rates.extend(
            [&mut step.send_copy, &mut step.receive_copy, &mut step.stream, &mut step.copied_stream]
                .into_iter()
                .flatten(),
        );
    }
    times.into_iter().for_each(|time| *time = time.scaled(latency));
    rates.into_iter().for_each(|rate| *rate = rate.scaled(bandwidth));
}
