//! Prints the gains that a cluster has measured beside the predicted ones.

use collsim_experiments::{
    results,
    tune::{Confirmation, Timed, Trial, TrialVerdict},
};
use collsim_sim_core::Bytes;

use super::{
    Table, count, fact, facts, grouped,
    words::{more, nanoseconds, share, times},
};

const MOST_ROWS: usize = 40;
const MOST_NAMED: usize = 4;

pub(super) fn measured(confirmation: &Confirmation) -> String {
    let Confirmation { release, processor, points, runs, runs_without_simulator, unfinished, .. } =
        confirmation;
    let trials = || points.iter().flat_map(|point| &point.trials);
    let saved = grouped(runs_without_simulator.saturating_sub(*runs) as u64);
    let (runs, all) = (count(*runs as u64, "run"), grouped(*runs_without_simulator as u64));
    let wrong =
        trials().filter(|trial| trial.verdict == TrialVerdict::WrongData).map(|trial| trial.name.as_str());
    let default = points.iter().any(|point| !point.default_is_right).then_some("the library's own choice");
    let wrong: std::collections::BTreeSet<_> = wrong.chain(default).collect();
    [
        table(points),
        fact("measured", &format!("{release} on {processor}")),
        fact("gain", &gain(points)),
        facts("predicted", accuracy(trials())),
        fact(
            "saved",
            &format!("{runs} in place of {all} for every candidate, so the simulator saved {saved}"),
        ),
        facts("warning", wrong.iter().map(|name| format!("{name} gave wrong data"))),
        facts("missing", missing(unfinished)),
    ]
    .concat()
}

/// Every trial if there is room, and else the best at each point.
fn table(points: &[Timed]) -> String {
    let headings = [
        "collective",
        "ranks",
        "size",
        "candidate",
        "native",
        "predicted",
        "measured",
        "95% interval",
        "result",
    ];
    let mut table = Table::new(headings).left_aligned(4);
    let all: Vec<_> =
        points.iter().flat_map(|point| point.trials.iter().map(move |trial| (point, trial))).collect();
    let is_telling = |(point, trial): &(&Timed, &Trial)| {
        trial.written
            || point.trials.iter().all(|other| !other.written) && std::ptr::eq(*trial, &point.trials[0])
    };
    let shown: Vec<_> =
        all.iter().filter(|pair| all.len() <= MOST_ROWS || is_telling(pair)).take(MOST_ROWS).collect();
    for (point, trial) in &shown {
        let result = match trial.verdict {
            _ if trial.written && trial.is_code => "in the C file",
            _ if trial.written => "rule",
            TrialVerdict::Faster => "faster",
            TrialVerdict::WithinNoise => "within the noise",
            TrialVerdict::Slower => "slower",
            TrialVerdict::WrongData => "wrong data",
            TrialVerdict::Unmeasured => "too few repeats",
        };
        table.row([
            format!("{}{}", point.collective, if point.in_place { " in place" } else { "" }),
            grouped(point.ranks.into()),
            Bytes(point.size_bytes).to_string(),
            trial.name.clone(),
            point.default_ns.map(|ns| nanoseconds(ns).to_string()).unwrap_or_default(),
            times(trial.predicted),
            trial.measured.map(times).unwrap_or_default(),
            trial
                .interval
                .map(|[low, high]| format!("{} to {}", times(low), times(high)))
                .unwrap_or_default(),
            result.to_owned(),
        ]);
    }
    format!("{table}{}\n", more(all.len(), shown.len()).map(|rest| rest + "\n").unwrap_or_default())
}

fn gain(points: &[Timed]) -> String {
    let of_point = |point: &Timed| {
        point.trials.iter().filter(|trial| trial.written).filter_map(|trial| trial.measured).reduce(f64::max)
    };
    let gains: Vec<f64> = points.iter().filter_map(of_point).collect();
    let all = count(points.len() as u64, "point");
    match results::median(&gains) {
        Some(median) => format!("at {} of {all}, in the median {}", gains.len(), times(median.value)),
        None => format!("none that a rule can have was measured beyond the noise at {all}"),
    }
}

fn accuracy<'a>(trials: impl Iterator<Item = &'a Trial>) -> Option<String> {
    let errors: Vec<f64> =
        trials.filter_map(|trial| Some((trial.predicted / trial.measured? - 1.0).abs())).collect();
    let median = results::median(&errors)?.value;
    Some(format!("the speedups were off by {} in the median of {}", share(median), errors.len()))
}

fn missing(unfinished: &[String]) -> Option<String> {
    let named = unfinished.iter().take(MOST_NAMED).cloned().chain(more(unfinished.len(), MOST_NAMED));
    let named = named.collect::<Vec<_>>().join(", ");
    (!unfinished.is_empty())
        .then(|| format!("these launches did not finish: {named}. Run the job again to add them"))
}
