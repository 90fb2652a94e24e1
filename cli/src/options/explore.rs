//! Defines `--explore`, which repeats a scenario under many seeds and matches of its wildcards.

use collsim_experiments::{
    Scenario,
    explore::{self, Exploration, Matchings},
};
use serde::Serialize;

use crate::{context::Context, failure::Failure};

#[derive(clap::Args, Clone, Debug, Default)]
pub(crate) struct Explore {
    /// Run under N seeds of timing and up to N matchings of wildcards, and show the first failure
    #[arg(long, value_name = "N", help_heading = "Run")]
    explore: Option<u32>,
}

/// An exploration, and the command that replays its first failure.
#[derive(Serialize)]
pub(crate) struct Found {
    #[serde(flatten)]
    pub exploration: Exploration,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub matches: Option<Matchings>,
    pub replay: Option<String>,
}

impl Explore {
    pub(crate) fn is_asked(&self) -> bool {
        self.explore.is_some()
    }

    /// Explores, if that was asked for, and turns `scenario` into the first that failed.
    pub(crate) fn search(
        &self,
        scenario: &mut Scenario,
        is_strict: bool,
        context: &Context,
    ) -> Result<Option<Found>, Failure> {
        let Some(runs) = self.explore else { return Ok(None) };
        let shuffled = explore::shuffled(scenario);
        let exploration =
            context.on_threads(|| Ok(explore::over_seeds(&shuffled, runs, is_strict, &context.registry)?))?;
        let matches = explore::over_matches(scenario, runs, is_strict, &context.registry)?;
        let settings = if let Some(seed) = exploration.failing_seed {
            *scenario = shuffled;
            scenario.seed = Some(seed);
            Some(format!("--shuffle --seed {seed}"))
        } else if let Some(failing) = matches.as_ref().and_then(|matches| matches.failing.as_ref()) {
            scenario.matches = Some(failing.clone());
            Some(format!("--matches {failing}"))
        } else {
            None
        };
        let arguments = || std::env::args_os().map(|word| word.to_string_lossy().into_owned());
        let replay = settings.map(|settings| replay_command(arguments(), &settings));
        Ok(Some(Found { exploration, matches, replay }))
    }
}

/// The user's own command, with the `settings` of one run in place of the search. The program may be one with further algorithms.
fn replay_command(mut arguments: impl Iterator<Item = String>, settings: &str) -> String {
    let program = std::path::PathBuf::from(arguments.next().unwrap_or_default());
    let mut words = vec![crate::render::shell_word(program.file_name().unwrap_or_default().as_ref())];
    let quoted = |word: String| crate::render::shell_word(word.as_ref());
    while let Some(word) = arguments.next().filter(|word| word != "--") {
        match word.split('=').next() {
            Some(name)
                if name == "--explore"
                    || settings.split(' ').any(|own| own == name && own.starts_with("--")) =>
            {
                if name == word && name != "--shuffle" {
                    arguments.next();
                }
            }
            _ => words.push(quoted(word)),
        }
    }
    words.push(settings.to_owned());
    let mut of_the_program = arguments.map(quoted).peekable();
    words.extend(of_the_program.peek().map(|_| "--".to_owned()));
    words.extend(of_the_program);
    words.join(" ")
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_replay_keeps_all_but_the_search_and_the_seed() {
        let words =
            ["bin/mine", "run", "my ring.lua", "--explore", "50", "--seed=4", "--ranks", "3", "--shuffle"];
        let command = super::replay_command(words.into_iter().map(String::from), "--shuffle --seed 9");
        assert_eq!(command, "mine run 'my ring.lua' --ranks 3 --shuffle --seed 9");
        let words = ["collsim", "run", "./solver", "--explore=5", "--", "--seed", "1"];
        let command = super::replay_command(words.into_iter().map(String::from), "--shuffle --seed 9");
        assert_eq!(command, "collsim run ./solver --shuffle --seed 9 -- --seed 1");
    }
}
