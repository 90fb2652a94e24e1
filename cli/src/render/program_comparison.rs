//! Prints a comparison of algorithms on the calls of a compiled program.

use collsim_experiments::compare::{CollectiveInProgram, ProgramComparison, ProgramGain};
use collsim_sim_core::Time;

use super::{
    Table,
    comparison::mark,
    confidence, count, fact, facts, failure, grouped,
    words::{self, brief, nanoseconds, times},
};
use crate::output::BOLD;

pub(crate) fn program_comparison(name: &str, comparison: &ProgramComparison) -> String {
    let ProgramComparison { ranks, machine, collectives, warnings, .. } = comparison;
    let header =
        ["collective", "place", "fastest", "native", "ranks", "size", "calls", "MPI time", "native loses"];
    let mut table = Table::new(header).left_aligned(4);
    for (own, point) in collectives.iter().flat_map(|own| own.points.iter().map(move |point| (own, point))) {
        let (ranking, place) = (&point.ranking, point.places[0].split(", from ").next().unwrap_or_default());
        table.row([
            own.collective.to_string(),
            if point.places.len() > 1 { format!("{place}, ...") } else { place.to_owned() },
            ranking.winner().map_or("none".into(), |winner| brief(&winner.ran) + mark(ranking)),
            ranking.native().map(|native| native.ran.name.clone()).unwrap_or_default(),
            grouped(ranking.ranks.into()),
            ranking.size().to_string(),
            grouped(point.calls),
            format!("{:.1}%", 100.0 * point.share),
            ranking.native_slowdown.map(times).unwrap_or_default(),
        ]);
    }
    let mut text = format!(
        "{BOLD}{name} on {}{BOLD:#}: {}\n\n{table}\n",
        count(*ranks, "rank"),
        words::machine(machine)
    );
    let native = collectives.iter().flat_map(|own| &own.replays).find(|replay| replay.algorithm.is_native());
    match native.and_then(|native| native.time_ns).map(nanoseconds) {
        Some(native) => {
            text += &fact("replayed", &format!("all its calls take {native} with the library's own choices"));
            text += &facts("", collectives.iter().filter_map(|own| best(own, native)));
        }
        None => {
            text += &fact(
                "replayed",
                "no: the program uses windows, or makes too many calls to keep; try --force in `collsim run`",
            )
        }
    }
    let rankings: Vec<_> =
        collectives.iter().flat_map(|own| &own.points).map(|point| point.ranking.clone()).collect();
    text + &confidence::of_grid(&rankings)
        + &facts("assumed", &machine.assumptions)
        + &failure::warnings(warnings)
}

/// What a tuning file does for the whole of a program.
pub(crate) fn program_gains(gains: &[ProgramGain]) -> String {
    let line = |gain: &ProgramGain| {
        let [before, after] = [gain.before_ns, gain.after_ns].map(nanoseconds);
        let is_slower = gain.after_ns > gain.before_ns && after != before;
        let advice = if is_slower { " That is slower, so do not use it there." } else { "" };
        format!(
            "\nOn {}, the program's calls take {before} without the file and {after} with it.{advice}",
            count(gain.ranks, "rank")
        )
    };
    gains.iter().map(line).collect()
}

/// The best single algorithm for all calls of a collective.
fn best(own: &CollectiveInProgram, native: Time) -> Option<String> {
    let first = own.replays.iter().find(|replay| !replay.algorithm.is_native())?;
    let (time, choice) = (nanoseconds(first.time_ns?), format!("{}={}", own.collective, first.algorithm));
    let gain = times(native.as_secs_f64() / time.as_secs_f64());
    Some(if time < native && gain != "1.00x" {
        format!("{time} with --force {choice}, which is {gain} as fast")
    } else {
        format!("no single algorithm for {} makes that shorter", own.collective)
    })
}
