//! Collects what runs say beside their times: what ran, how closely it was checked, and what was assumed.

use std::collections::BTreeMap;

use collsim_models::{Collective, Verdict};

use super::{Results, Row};

/// Each distinct text with how often it comes, in the order of their first coming.
fn tally<'a>(texts: impl Iterator<Item = &'a str>) -> Vec<(&'a str, usize)> {
    let (mut places, mut counts) = (BTreeMap::new(), Vec::new());
    for text in texts.filter(|text| !text.is_empty()) {
        let place = *places.entry(text).or_insert(counts.len());
        counts.resize(counts.len().max(place + 1), (text, 0));
        counts[place].1 += 1;
    }
    counts
}

/// Such as `bruck in 3, ring in 2`, or the one text alone.
fn in_words(mut counts: Vec<(&str, usize)>) -> String {
    counts.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    match counts[..] {
        [(only, _)] => only.to_owned(),
        _ => counts.iter().map(|(text, count)| format!("{text} in {count}")).collect::<Vec<_>>().join(", "),
    }
}

/// The algorithm in that column without its parameters, if the workload is one collective.
fn name<'a>(row: Row<'a>, column: &str) -> &'a str {
    let is_collective = row.text("collective").parse::<Collective>().is_ok();
    let text = if is_collective { row.text(column) } else { "" };
    text.strip_suffix(')').and_then(|open| open.split_once('(')).map_or(text, |parts| parts.0)
}

/// The algorithms that ran in `runs` of one collective, in words.
pub fn algorithms_run(runs: &[Row]) -> String {
    in_words(tally(runs.iter().map(|&run| name(run, "algorithm_run"))))
}

/// What the library chose in those of `runs` that left the choice to it.
pub fn native_choice(runs: &[Row]) -> String {
    algorithms_run(&Vec::from_iter(runs.iter().copied().filter(|run| run.text("algorithm") == "native")))
}

/// The algorithm that ran in place of the one that was asked for, if one did.
pub fn fallback(run: Row<'_>) -> Option<&str> {
    let (asked, ran) = (name(run, "algorithm"), name(run, "algorithm_run"));
    (!["", "native"].contains(&asked) && !ran.is_empty() && ran != asked).then_some(ran)
}

/// What ran instead, if none of `runs` ran the algorithm that was asked for.
pub fn stand_in(runs: &[Row]) -> Option<String> {
    runs.iter().all(|&run| fallback(run).is_some()).then(|| algorithms_run(runs))
}

/// The levels at which the data of `runs` was checked, in words. Runs that did not finish have none.
pub fn checks(runs: &[Row]) -> String {
    let finished =
        runs.iter().filter(|run| matches!(run.verdict(), Some(Verdict::Completed | Verdict::WrongData)));
    in_words(tally(finished.map(|run| run.text("verification"))))
}

/// Each distinct item of a column that lists several, with the number of `runs` that have it.
pub(super) fn items<'a>(runs: impl Iterator<Item = Row<'a>>, column: &str) -> Vec<(&'a str, usize)> {
    tally(runs.flat_map(|run| run.text(column).split(" | ")))
}

impl Results {
    /// Each distinct warning of the runs, in the order of their rows, with the number of runs that gave it.
    pub fn warnings(&self) -> Vec<(&str, usize)> {
        items(self.rows(), "warnings")
    }

    /// The same for what the runs assumed.
    pub fn assumptions(&self) -> Vec<(&str, usize)> {
        items(self.rows(), "assumptions")
    }
}
