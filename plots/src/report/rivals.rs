//! The part of a sweep's page that says which rival is the fastest at each point, and by how much.

use std::collections::BTreeMap;

use collsim_experiments::{
    results::{Lead, Row, fastest, mean, native_choice},
    sweep::RIVALS,
};

use super::html::Html;
use crate::{
    Unit,
    sweep::{TIME, setting::Setting, table::Table},
};

/// With more rivals, their times are left to the table of all points.
const MOST_COLUMNS: usize = 6;

/// The runs of each rival at one point.
struct Contest<'a> {
    runs: Vec<Vec<Row<'a>>>,
    winner: Option<(usize, Lead)>,
}

impl Contest<'_> {
    /// The names of the `winner` and of those that it does not beat.
    fn tied_with(&self, winner: usize, rival: &Setting) -> String {
        let ties = |&level: &usize| {
            level == winner
                || matches!(fastest(&[&self.runs[winner], &self.runs[level]]), Some((_, Lead::Tie)))
        };
        (0..self.runs.len()).filter(ties).map(|level| rival.value(level)).collect::<Vec<_>>().join(", ")
    }
}

/// Adds the section, if rivals vary. Its table has at most `most_rows`.
pub(super) fn add(page: &mut Html, table: &Table, varied: &[&Setting], most_rows: usize) {
    let named = |name: &&str| varied.iter().copied().find(|setting| setting.name == *name);
    let Some(rival) = RIVALS.iter().find_map(named) else { return };
    let others: Vec<&Setting> = varied.iter().copied().filter(|setting| setting.name != rival.name).collect();
    let mut points = BTreeMap::<Vec<usize>, Vec<Vec<usize>>>::new();
    for row in 0..table.len() {
        let point = points.entry(others.iter().map(|setting| setting.of_row[row]).collect());
        point.or_insert_with(|| vec![Vec::new(); rival.levels.len()])[rival.of_row[row]].push(row);
    }
    let contest = |rows: &Vec<Vec<usize>>| {
        let runs: Vec<_> = rows.iter().map(|rows| table.runs(rows)).collect();
        Contest { winner: fastest(&runs), runs }
    };
    let contests: Vec<_> = points.values().map(contest).collect();
    let timed = 0..if rival.levels.len() <= MOST_COLUMNS { rival.levels.len() } else { 0 };
    let native = |contest: &Contest| native_choice(&contest.runs.concat());
    let has_native = contests.iter().any(|contest| !native(contest).is_empty());
    let mut header: Vec<String> = others.iter().map(|setting| setting.label()).collect();
    header.extend(timed.clone().map(|level| rival.value(level)));
    header.extend(
        ["Fastest", "Lead"].into_iter().chain(has_native.then_some("What native ran")).map(String::from),
    );
    let row = |(levels, contest): (&Vec<usize>, &Contest)| {
        let mut cells: Vec<_> =
            others.iter().zip(levels).map(|(setting, &level)| setting.value(level)).collect();
        cells.extend(timed.clone().map(|level| mean_time(&contest.runs[level])));
        cells.extend(match contest.winner {
            Some((winner, Lead::By(factor))) => [rival.value(winner), times(factor)],
            Some((winner, Lead::NoTime)) => [rival.value(winner), "it takes no time".into()],
            Some((winner, Lead::Alone)) => [rival.value(winner), "no other completed".into()],
            Some((winner, Lead::Tie)) => [contest.tied_with(winner, rival), "a tie".into()],
            None => ["none".into(), String::new()],
        });
        cells.extend(has_native.then(|| native(contest)));
        cells
    };
    page.heading("Which is the fastest");
    page.prose(&tally(rival, &contests));
    page.table(
        &header.iter().map(String::as_str).collect::<Vec<_>>(),
        points.keys().zip(&contests).map(row),
        most_rows,
    );
    let has_repeats = contests.iter().flat_map(|contest| &contest.runs).any(|runs| runs.len() > 1);
    page.hint(if has_repeats {
        "Times are those of the slowest rank, as the mean of the repeats. The lead is how many times as long the next \
         takes. Rivals are compared repeat by repeat, and tie unless the 95% interval of the lead lies above 0.5%."
    } else {
        "Times are those of the slowest rank. The lead is how many times as long the next takes; within 0.5% they tie."
    });
}

fn times(factor: f64) -> String {
    format!("{factor:.2}×")
}

fn mean_time(runs: &[Row]) -> String {
    let completed = runs.iter().filter(|run| run.has_completed());
    let times: Vec<f64> = completed.filter_map(|run| run.number(TIME)).collect();
    match mean(&times).map(|mean| Unit::Seconds.write(mean.value / 1e9)) {
        Some(time) if times.len() == runs.len() => time,
        Some(time) => format!("{time} in {} of {} runs", times.len(), runs.len()),
        None => runs.first().map_or(String::new(), |run| run.text("verdict").replace('_', " ")),
    }
}

/// A sentence for each rival that wins somewhere, and one for the ties.
fn tally(rival: &Setting, contests: &[Contest]) -> String {
    let at = |count: usize| match contests.len() {
        1 => String::new(),
        all if count == all => format!(" at all {all} points"),
        all => format!(" at {count} of {all} points"),
    };
    let winners = || contests.iter().filter_map(|contest| contest.winner);
    let sentence = |level: usize| {
        let wins: Vec<_> = winners().filter(|&(winner, lead)| winner == level && lead != Lead::Tie).collect();
        let factors =
            wins.iter().filter_map(|win| if let Lead::By(factor) = win.1 { Some(factor) } else { None });
        let [least, most] = [f64::min, f64::max].map(|pick| factors.clone().reduce(pick).map(times));
        let lead = match least.zip(most) {
            Some((least, most)) if least == most => format!(", by {least}"),
            Some((least, most)) => format!(", by {least} to {most}"),
            None => String::new(),
        };
        let alone = match wins.iter().filter(|win| win.1 == Lead::Alone).count() {
            0 => String::new(),
            alone if alone == wins.len() => ", where no other completed".to_owned(),
            alone => format!("; at {alone} of them no other completed"),
        };
        (!wins.is_empty())
            .then(|| format!("{} is the fastest{}{lead}{alone}.", rival.value(level), at(wins.len())))
    };
    let ties = winners().filter(|winner| winner.1 == Lead::Tie).count();
    let ties = (ties > 0).then(|| format!("There is a tie{}.", at(ties)));
    (0..rival.levels.len()).filter_map(sentence).chain(ties).collect::<Vec<_>>().join(" ")
}
