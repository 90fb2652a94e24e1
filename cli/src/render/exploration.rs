//! Prints the verdicts that one scenario gave under many seeds and matchings.

use std::collections::BTreeMap;

use collsim_experiments::explore::{Exploration, Matchings};

use collsim_models::Verdict;

use super::{count, fact, words};
use crate::{options::Found, output::BOLD};

/// The lines that follow the run which the search led to.
pub(crate) fn exploration(Found { exploration, matches, replay }: &Found) -> String {
    // A command is never folded, so that it can be pasted.
    let replay =
        replay.as_ref().map(|command| format!("{BOLD}replay{BOLD:#}     {command}\n")).unwrap_or_default();
    let matches =
        matches.as_ref().map(|matches| fact(&format!("{BOLD}wildcards{BOLD:#}"), &matchings(matches)));
    let matches = matches.unwrap_or_default();
    format!("\n{}{matches}{replay}", fact(&format!("{BOLD}explored{BOLD:#}"), &tally(exploration)))
}

/// `7 of 100 seeds failed, or 7.0% (93 completed, 7 hang); the first is seed 3`.
pub(crate) fn tally(exploration: &Exploration) -> String {
    let Exploration { runs, failures, erroneous, verdicts, .. } = exploration;
    let Some(seed) = exploration.failing_seed else {
        let rest = match erroneous {
            0 => "which is evidence and no proof".to_owned(),
            _ => format!("but {erroneous} with a warning that --strict takes for one"),
        };
        return format!("{} without a failure, {rest}", count(*runs, "seed"));
    };
    let share = 100.0 * f64::from(*failures) / f64::from(*runs);
    let warned =
        if *erroneous > 0 { format!("; {erroneous} of the completed are erroneous") } else { String::new() };
    format!(
        "{failures} of {} failed, or {share:.1}% ({}{warned}); the first is seed {seed}",
        count(*runs, "seed"),
        ends(verdicts)
    )
}

fn ends(verdicts: &BTreeMap<Verdict, u32>) -> String {
    let ends = verdicts.iter().map(|(&verdict, runs)| format!("{runs} {}", words::verdict(verdict)));
    ends.collect::<Vec<_>>().join(", ")
}

fn matchings(Matchings { tried, complete, failures, verdicts, failing, .. }: &Matchings) -> String {
    let tried = count(*tried, "matching");
    let reach = if *complete { "there is no other" } else { "there may be others" };
    match failing {
        Some(failing) => {
            format!(
                "{failures} of {tried} failed ({}), and {reach}; the first is --matches {failing}",
                ends(verdicts)
            )
        }
        None => format!("{tried} without a failure, and {reach}"),
    }
}
