//! The page of a sweep.

use std::collections::BTreeMap;

use collsim_experiments::{
    results::{FILE_NAME, Results, algorithms_run, checks, median},
    sweep::Manifest,
};

use super::{About, html::Html, rivals};
use crate::{
    Unit,
    charts::Failure,
    sweep::{
        FEWEST_FOR_INTERVAL, TIME, describe, setting::Setting, table::Table, try_to_draw, usual_figures,
    },
};

const MOST_POINTS: usize = 1_000;
/// Figures are left out once they would pass this many bytes, so that the page stays under 5 MB.
const MOST_DRAWN: usize = 3_500_000;

/// The page of a sweep: how its runs ended, which rival is the fastest, its figures, a row for each point, and its files.
pub fn sweep_page(about: &About, results: &Results) -> String {
    let table = Table::new(results);
    let mut page = Html::new(&if about.title.is_empty() {
        format!("Sweep: {}", table.title())
    } else {
        about.title.clone()
    });
    let all: Vec<usize> = (0..table.len()).collect();
    let runs = Unit::Count.write(all.len() as f64);
    page.verdict(
        !all.iter().any(|&row| table.has_failed(row)),
        &format!("Of {runs} runs, {}.", endings(&table, &all)),
    );
    let varied = table.independent(&mut Vec::new());
    let mut points: BTreeMap<Vec<usize>, Vec<usize>> = BTreeMap::new();
    for &row in &all {
        points.entry(varied.iter().map(|setting| setting.of_row[row]).collect()).or_default().push(row);
    }
    let why = |(levels, rows): (&Vec<usize>, &Vec<usize>)| {
        let row = *rows.iter().find(|&&row| table.has_failed(row))?;
        let place = if varied.is_empty() { table.title() } else { describe(&varied, levels) };
        let cause = Some(table.text(row, "cause").replace('_', " ")).filter(|cause| !cause.is_empty());
        let cause = cause.map(|cause| format!(" Cause of the first: {cause}.")).unwrap_or_default();
        Some(format!("{place}: {}.{cause}", endings(&table, rows)))
    };
    rivals::add(&mut page, &table, &varied, MOST_POINTS);
    page.list("Where runs fail", points.iter().filter_map(why).collect::<Vec<_>>().into_iter());
    let counted = |(text, given): (&str, usize)| {
        format!("In {} of {runs} runs: {text}", Unit::Count.write(given as f64))
    };
    page.list("Warnings", results.warnings().into_iter().map(counted));
    page.list("What was assumed", results.assumptions().into_iter().map(counted));
    let drawn = show_figures(&mut page, results);
    page.heading("Results");
    tabulate(&mut page, &table, &varied, &points);
    list_files(&mut page, results, drawn);
    page.heading("Settings");
    page.listing(&about.settings);
    page.finish()
}

/// The experiment's own figures and then the usual ones, each with the command that draws it. Gives the name of each
/// one's file, and what it shows.
fn show_figures(page: &mut Html, results: &Results) -> Vec<(String, String)> {
    let folder = &results.origin().folder;
    let source = if folder.as_os_str().is_empty() { FILE_NAME.into() } else { folder.to_string_lossy() };
    let (mut files, mut drawn) = (Vec::new(), 0);
    page.heading("Figures");
    for (file, options) in results.origin().figures.clone().into_iter().chain(usual_figures(results)) {
        let Some(figure) = try_to_draw(&options, results) else { continue };
        let bytes = figure.svg().len();
        if drawn + bytes <= MOST_DRAWN {
            drawn += bytes;
            page.figure(&figure);
        } else {
            page.hint(&format!("{file} is too large for this page."));
        }
        page.listing(&options.command(&source, &folder.join(&file).to_string_lossy()));
        files.push((
            file,
            if figure.title.is_empty() { "A figure of the experiment".into() } else { figure.title },
        ));
    }
    files
}

fn list_files(page: &mut Html, results: &Results, figures: Vec<(String, String)>) {
    const TABLES: [(&str, &str); 3] = [
        (FILE_NAME, "A row for each run"),
        ("summary.csv", "A row for each point, with means, medians and their intervals"),
        (
            Manifest::FILE_NAME,
            "The settings, seeds and versions, from which collsim sweep reproduces the folder",
        ),
    ];
    let folder = &results.origin().folder;
    if folder.as_os_str().is_empty() {
        return;
    }
    let files =
        TABLES.into_iter().map(|(file, content)| (file.to_owned(), content.to_owned())).chain(figures);
    let rows: Vec<_> =
        files.map(|(file, content)| vec![folder.join(file).display().to_string(), content]).collect();
    page.heading("Files");
    page.table(&["File", "Content"], rows.into_iter(), MOST_POINTS);
}

fn tabulate(page: &mut Html, table: &Table, varied: &[&Setting], points: &BTreeMap<Vec<usize>, Vec<usize>>) {
    let repeats = points.values().map(Vec::len).max().unwrap_or(0);
    let timings: &[&str] = match repeats {
        ..=1 => &["Time"],
        2..FEWEST_FOR_INTERVAL => &["Median time", "Range"],
        _ => &["Median time", "95% interval"],
    };
    let ran = |rows: &[usize]| algorithms_run(&table.runs(rows));
    let shows_algorithm = points.values().any(|rows| !ran(rows).is_empty());
    let labels: Vec<String> = varied.iter().map(|setting| setting.label()).collect();
    let header =
        labels.iter().map(String::as_str).chain(timings.iter().copied()).chain(["Runs", "Data check"]);
    let header: Vec<&str> = header.chain(shows_algorithm.then_some("What ran")).collect();
    let time = table.measure(TIME).ok();
    let row = |(levels, rows): (&Vec<usize>, &Vec<usize>)| {
        let completed: Vec<_> = rows.iter().copied().filter(|&row| table.failures[row].is_none()).collect();
        let times = time.as_ref().and_then(|time| timing(&time.of(&completed), repeats));
        let values = varied.iter().zip(levels).map(|(setting, &level)| setting.value(level));
        values
            .chain(times.unwrap_or_default().into_iter().take(timings.len()))
            .chain([endings(table, rows), checks(&table.runs(rows))])
            .chain(shows_algorithm.then(|| ran(rows)))
            .collect()
    };
    page.table(&header, points.iter().map(row), MOST_POINTS);
}

/// The median of the `times` that `repeats` runs gave, and what they show of its spread.
fn timing(times: &[f64], repeats: usize) -> Option<[String; 2]> {
    let (time, write) = (median(times)?, |seconds| Unit::Seconds.write(seconds));
    let bounds = format!("{} to {}", write(time.low), write(time.high));
    let spread = match times.len() {
        1 => "none, from one run".to_owned(),
        count @ ..FEWEST_FOR_INTERVAL if repeats >= FEWEST_FOR_INTERVAL => {
            format!("none; {count} runs range from {bounds}")
        }
        _ => bounds,
    };
    Some([write(time.value), spread])
}

/// Such as `6 completed, 2 hung`.
fn endings(table: &Table, rows: &[usize]) -> String {
    let words = [
        (None, "completed"),
        (Some(Failure::Hang), "hung"),
        (Some(Failure::Abort), "aborted"),
        (Some(Failure::WrongData), "gave wrong data"),
        (Some(Failure::NoResult), "gave no result"),
        (Some(Failure::CannotRun), "could not run"),
    ];
    let count = |ending| rows.iter().filter(|&&row| table.failures[row] == ending).count();
    let counts = words.into_iter().map(|(ending, word)| (count(ending), word)).filter(|entry| entry.0 > 0);
    counts
        .map(|(count, word)| format!("{} {word}", Unit::Count.write(count as f64)))
        .collect::<Vec<_>>()
        .join(", ")
}
