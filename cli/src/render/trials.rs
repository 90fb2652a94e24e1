//! Prints how algorithms have done on all small calls.

use collsim_experiments::{Scenario, verify::Trial};
use collsim_models::Verdict;
use collsim_sim_core::Bytes;

use super::{count, fact, facts, failure, shell_word, words};
use crate::output::{BAD, BOLD, GOOD, WARN};

const MOST_REASONS: usize = 5;

pub(crate) fn trials(trials: &[Trial]) -> String {
    trials.iter().map(trial).collect::<Vec<_>>().join("\n")
}

fn trial(trial: &Trial) -> String {
    let Trial { algorithm, collective, passed, declined, .. } = trial;
    let mut text = format!("{BOLD}{algorithm} for {collective}{BOLD:#}: ");
    match &trial.failure {
        None if *passed == 0 => text += &format!("{WARN}not tried{WARN:#}\n"),
        None => {
            let largest = Some(Bytes(trial.largest_size_bytes)).filter(|&size| size > Bytes::ZERO);
            let reach = largest.map(|size| format!(" of up to {size}")).unwrap_or_default();
            text += &format!("{GOOD}right{GOOD:#} in {}{reach}\n", count(*passed, "call"));
        }
        Some(smallest) => {
            let outcome = &smallest.outcome;
            let verdict = if outcome.verdict == Verdict::Completed {
                "erroneous".into()
            } else {
                words::verdict(outcome.verdict)
            };
            text += &format!(
                "{BAD}{verdict}{BAD:#} on {}, after it got {} right\n\n",
                count(outcome.ranks, "rank"),
                count(*passed, "call")
            );
            text += &failure::explanation(outcome);
            text += &format!("{:width$}{}\n", "again", command(&smallest.scenario), width = super::MARGIN);
        }
    }
    let reasons = declined.iter().map(|(reason, &calls)| format!("{}, since {reason}", count(calls, "call")));
    text += &facts("declined", reasons.take(MOST_REASONS).chain(words::more(declined.len(), MOST_REASONS)));
    if let Some(miscount) = &trial.miscount {
        let (sent, call) = (count(miscount.sent, "message"), command(&miscount.scenario));
        text += &fact(
            &format!("{WARN}warning{WARN:#}"),
            &format!("it declares {} and sends {sent} in `{call}`", miscount.declared),
        );
    }
    text
}

/// The command that runs one of the calls. It has no setting with several values.
fn command(scenario: &Scenario) -> String {
    let word = |(name, value): (&str, String)| match name {
        "workload" => value,
        "in_place" => "--in-place".to_owned(),
        "commutative" => format!("--commutative={value}"),
        _ => format!("--{} {}", name.replace('_', "-"), shell_word(value.as_ref())),
    };
    format!("collsim run {}", scenario.entries().into_iter().map(word).collect::<Vec<_>>().join(" "))
}
