//! Prints the verdicts that one scenario gave under many seeds.

use collsim_experiments::explore::Exploration;

use super::{count, fact, words};
use crate::output::BOLD;

/// The lines that follow the run which the search led to.
pub(crate) fn exploration(exploration: &Exploration, replay: Option<&str>) -> String {
    // A command is never folded, so that it can be pasted.
    let replay = replay.map(|command| format!("{BOLD}replay{BOLD:#}     {command}\n")).unwrap_or_default();
    format!("\n{}{replay}", fact(&format!("{BOLD}explored{BOLD:#}"), &tally(exploration)))
}

/// `7 of 100 seeds failed, or 7.0% (93 completed, 7 hang); the first is seed 3`.
pub(crate) fn tally(exploration: &Exploration) -> String {
    let Exploration { runs, failures, verdicts, .. } = exploration;
    let Some(seed) = exploration.failing_seed else {
        return format!("{} without a failure, which is evidence and no proof", count(*runs, "seed"));
    };
    let ends = verdicts.iter().map(|(&verdict, runs)| format!("{runs} {}", words::verdict(verdict)));
    let share = 100.0 * f64::from(*failures) / f64::from(*runs);
    format!(
        "{failures} of {} failed, or {share:.1}% ({}); the first is seed {seed}",
        count(*runs, "seed"),
        ends.collect::<Vec<_>>().join(", ")
    )
}
