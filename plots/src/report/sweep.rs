//! The page of a sweep.

use std::collections::BTreeMap;

use collsim_experiments::results::{Results, median};

use super::{About, html::Html};
use crate::{
    Unit,
    charts::Failure,
    sweep::{FEWEST_FOR_INTERVAL, TIME, table::Table, usual_figures},
};

const MOST_POINTS: usize = 1_000;
/// Figures are left out once they would pass this many bytes, so that the page stays under 5 MB.
const MOST_DRAWN: usize = 3_500_000;

/// The page of a sweep: how its runs ended, its figures, and a row for each point.
pub fn sweep_page(about: &About, results: &Results) -> String {
    let table = Table::new(results);
    let mut page = Html::new(&if about.title.is_empty() {
        format!("Sweep: {}", table.title())
    } else {
        about.title.clone()
    });
    page.prose(&about.story);
    let all: Vec<usize> = (0..table.len()).collect();
    let runs = Unit::Count.write(all.len() as f64);
    page.verdict(
        table.failures.iter().all(Option::is_none),
        &format!("Of {runs} runs, {}.", endings(&table, &all)),
    );
    let varied = table.independent(&mut Vec::new());
    let mut points: BTreeMap<Vec<usize>, Vec<usize>> = BTreeMap::new();
    for &row in &all {
        points.entry(varied.iter().map(|setting| setting.of_row[row]).collect()).or_default().push(row);
    }
    let values = |levels: &[usize]| -> Vec<String> {
        varied.iter().zip(levels).map(|(s, &level)| s.value(level)).collect()
    };
    let why = |(levels, rows): (&Vec<usize>, &Vec<usize>)| {
        let row = *rows.iter().find(|&&row| table.failures[row].is_some())?;
        let place: Vec<String> =
            varied.iter().zip(levels).map(|(setting, &level)| setting.phrase(level)).collect();
        let place = if place.is_empty() { table.title() } else { place.join(", ") };
        let cause = Some(table.text(row, "cause").replace('_', " ")).filter(|cause| !cause.is_empty());
        let cause = cause.map(|cause| format!(" Cause of the first: {cause}.")).unwrap_or_default();
        Some(format!("{place}: {}.{cause}", endings(&table, rows)))
    };
    page.list("Where runs fail", points.iter().filter_map(why).collect::<Vec<_>>().into_iter());
    page.heading("Figures");
    let mut drawn = 0;
    for (name, figure) in usual_figures(&table, None) {
        drawn += figure.svg().len();
        if drawn <= MOST_DRAWN {
            page.figure(&figure)
        } else {
            page.hint(&format!("{name}.svg is too large for this page."))
        }
    }
    page.heading("Results");
    let labels: Vec<String> = varied.iter().map(|setting| setting.label()).collect();
    let has_enough = points.values().any(|rows| rows.len() >= FEWEST_FOR_INTERVAL);
    let spread = if has_enough { "95% interval" } else { "Range" };
    let header: Vec<&str> =
        labels.iter().map(String::as_str).chain(["Time (median)", spread, "Runs"]).collect();
    let time = table.measure(TIME).ok();
    let row = |(levels, rows): (&Vec<usize>, &Vec<usize>)| {
        let estimate = time.as_ref().and_then(|time| median(&time.of(rows)));
        let write = |seconds| Unit::Seconds.write(seconds);
        let interval = estimate
            .filter(|_| rows.len() > 1)
            .map(|ends| format!("{} to {}", write(ends.low), write(ends.high)));
        let results = [estimate.map(|estimate| write(estimate.value)), interval, Some(endings(&table, rows))];
        values(levels).into_iter().chain(results.map(Option::unwrap_or_default)).collect()
    };
    page.table(&header, points.iter().map(row), MOST_POINTS);
    page.heading("Settings");
    page.listing(&about.settings);
    page.finish()
}

/// Such as `6 completed, 2 hung`.
fn endings(table: &Table, rows: &[usize]) -> String {
    let words = [
        (None, "completed"),
        (Some(Failure::Hang), "hung"),
        (Some(Failure::Abort), "aborted"),
        (Some(Failure::WrongData), "gave wrong data"),
        (Some(Failure::NoResult), "gave no result"),
    ];
    let count = |ending| rows.iter().filter(|&&row| table.failures[row] == ending).count();
    let counts = words.into_iter().map(|(ending, word)| (count(ending), word)).filter(|entry| entry.0 > 0);
    counts
        .map(|(count, word)| format!("{} {word}", Unit::Count.write(count as f64)))
        .collect::<Vec<_>>()
        .join(", ")
}
