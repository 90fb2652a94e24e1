//! Goes through the ways in which the wildcard receives and probes of a small job can match, depth first.

use std::{collections::BTreeMap, sync::Arc};

use collsim_models::{Choice, Pick, Rank, Registry, Verdict};
use collsim_sim_core::InputError;
use serde::Serialize;

use crate::Scenario;

/// A larger job has far too many ways.
const MOST_RANKS: u32 = 64;

/// How a scenario ended under each matching that was tried.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Matchings {
    /// How many were tried.
    pub tried: u32,
    /// Whether there is no other.
    pub complete: bool,
    /// How many did not complete, or in a strict search were erroneous.
    pub failures: u32,
    /// How many ended in each way.
    pub verdicts: BTreeMap<Verdict, u32>,
    /// The setting `matches` of the first that failed.
    pub failing: Option<String>,
}

/// A choice on the way to the present run.
struct Fork {
    senders: Vec<Rank>,
    /// The place of the sender that is being tried. The one after the last stands for a later sender.
    place: usize,
    has_later_sender: bool,
}

impl Fork {
    fn pick(&self) -> Pick {
        self.senders.get(self.place).map_or(Pick::Later, |&sender| Pick::From(sender))
    }

    fn is_exhausted(&self) -> bool {
        self.place + 1 >= self.senders.len() + usize::from(self.has_later_sender)
    }
}

/// Tries the matchings of `scenario` in at most `runs` runs. `None` if the job is too large or has no wildcard that matches.
pub fn over_matches(
    scenario: &Scenario,
    runs: u32,
    is_strict: bool,
    registry: &Arc<Registry>,
) -> Result<Option<Matchings>, InputError> {
    let mut run = scenario.prepare(registry)?;
    if run.job.ranks > MOST_RANKS {
        return Ok(None);
    }
    let (mut path, mut found, mut has_seen_all) = (Vec::<Fork>::new(), Matchings::default(), true);
    for _ in 0..runs {
        let given = path.len();
        run.job.matches = Some(path.iter().map(Fork::pick).collect());
        let outcome = run.simulate()?;
        let has_failed = super::fails(outcome.verdict, outcome.is_erroneous(), is_strict);
        let Some(matching) = outcome.matching.filter(|matching| given + matching.choices.len() > 0) else {
            return Ok(None);
        };
        // A run that was cut short, or whose program does not repeat itself, may hide choices.
        has_seen_all &= follow(&mut path, &matching.choices)
            && !matching.is_cut
            && !matches!(outcome.verdict, Verdict::Abort | Verdict::BudgetExceeded);
        if !matching.is_dead_end {
            found.add(outcome.verdict, has_failed, &path[..given.max(1)]);
        }
        while path.pop_if(|fork| fork.is_exhausted()).is_some() {}
        let Some(last) = path.last_mut() else {
            return Ok(Some(Matchings { complete: has_seen_all, ..found }));
        };
        last.place += 1;
    }
    Ok(Some(found))
}

/// Adds what a run has shown to the `path` that it was given. False if it has gone another way.
fn follow(path: &mut Vec<Fork>, choices: &[Choice]) -> bool {
    let is_same = |(fork, choice): (&Fork, &Choice)| fork.senders == choice.senders;
    if choices.len() < path.len() || !path.iter().zip(choices).all(is_same) {
        return false;
    }
    let fork = |choice: &Choice| Fork { senders: choice.senders.clone(), place: 0, has_later_sender: false };
    path.extend(choices[path.len()..].iter().map(fork));
    for (fork, choice) in path.iter_mut().zip(choices) {
        fork.has_later_sender |= choice.has_later_sender;
    }
    true
}

impl Matchings {
    fn add(&mut self, verdict: Verdict, has_failed: bool, path: &[Fork]) {
        self.tried += 1;
        *self.verdicts.entry(verdict).or_default() += 1;
        if has_failed {
            self.failures += 1;
            let word = |fork: &Fork| match fork.pick() {
                Pick::From(sender) => sender.to_string(),
                Pick::Later => "later".to_owned(),
            };
            self.failing.get_or_insert_with(|| path.iter().map(word).collect::<Vec<_>>().join(","));
        }
    }
}
