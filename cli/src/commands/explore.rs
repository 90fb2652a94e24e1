//! `--explore`, for the commands that run one scenario.

use collsim_experiments::{
    Scenario,
    explore::{self, Exploration},
};
use collsim_models::Outcome;
use serde::Serialize;

use super::Context;
use crate::{
    failure::Failure,
    output::{self, BOLD},
    render::{self, count, hanging},
};

#[derive(clap::Args, Clone, Debug, Default)]
pub(super) struct Explore {
    /// Run under N seeds of timing and wildcard order, and show the first failure
    #[arg(long, value_name = "N", help_heading = "Run")]
    explore: Option<u32>,
}

/// An exploration, and the command that replays its first failure.
#[derive(Serialize)]
pub(super) struct Found {
    #[serde(flatten)]
    exploration: Exploration,
    replay: Option<String>,
}

impl Explore {
    pub(super) fn is_asked(&self) -> bool {
        self.explore.is_some()
    }

    /// Explores, if that was asked for, and turns `scenario` into the first that failed.
    pub(super) fn search(
        &self,
        scenario: &mut Scenario,
        context: &Context,
    ) -> Result<Option<Found>, Failure> {
        let Some(runs) = self.explore else { return Ok(None) };
        let shuffled = explore::shuffled(scenario);
        let exploration =
            context.on_threads(|| Ok(explore::over_seeds(&shuffled, runs, &context.registry)?))?;
        if exploration.failing_seed.is_some() {
            *scenario = shuffled;
            scenario.seed = exploration.failing_seed;
        }
        let arguments = || std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
        let replay = exploration.failing_seed.map(|seed| replay_command(arguments(), seed));
        Ok(Some(Found { exploration, replay }))
    }
}

/// The user's own command, with one seed in place of the search.
fn replay_command(mut arguments: impl Iterator<Item = String>, seed: u64) -> String {
    let mut words = vec!["collsim".to_owned()];
    while let Some(word) = arguments.next() {
        match word.split('=').next() {
            Some("--explore" | "--seed") if !word.contains('=') => drop(arguments.next()),
            Some("--explore" | "--seed" | "--shuffle") => {}
            _ => words.push(shlex::try_quote(&word).map_or_else(|_| word.clone(), Into::into)),
        }
    }
    format!("{} --shuffle --seed {seed}", words.join(" "))
}

/// `7 of 100 seeds fail (7 hang), the first of them seed 3`.
pub(super) fn tally(exploration: &Exploration) -> String {
    let Exploration { runs, failures, verdicts, .. } = exploration;
    let Some(seed) = exploration.failing_seed else {
        return format!("{} without a failure, which is evidence and no proof", count(*runs, "seed"));
    };
    let ends = verdicts.iter().map(|(verdict, runs)| format!("{runs} {}", verdict.name().replace('_', " ")));
    let share = 100.0 * f64::from(*failures) / f64::from(*runs);
    format!(
        "{failures} of {} failed, or {share:.1}% ({}); the first is seed {seed}",
        count(*runs, "seed"),
        ends.collect::<Vec<_>>().join(", ")
    )
}

/// Prints a run, and after it the exploration that led to it.
pub(super) fn show(
    scenario: &Scenario,
    outcome: &Outcome,
    found: Option<&Found>,
    context: &Context,
) -> Result<(), Failure> {
    #[derive(Serialize)]
    struct Json<'a> {
        #[serde(flatten)]
        outcome: &'a Outcome,
        #[serde(skip_serializing_if = "Option::is_none")]
        explore: Option<&'a Found>,
    }
    if context.json {
        return output::print_json(&Json { outcome, explore: found });
    }
    let mut text = render::outcome(scenario, outcome);
    if let Some(Found { exploration, replay }) = found {
        text += &format!("\n{}", hanging(&format!("{BOLD}explored{BOLD:#}   "), &tally(exploration)));
        text.extend(replay.iter().map(|command| format!("{BOLD}replay{BOLD:#}     {command}\n")));
    }
    output::print(text)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_replay_keeps_all_but_the_search_and_the_seed() {
        let words = ["run", "my ring.lua", "--explore", "50", "--seed=4", "--ranks", "3", "--shuffle"];
        let command = super::replay_command(words.into_iter().map(String::from), 9);
        assert_eq!(command, "collsim run 'my ring.lua' --ranks 3 --shuffle --seed 9");
    }
}
