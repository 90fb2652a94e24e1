//! Prints the results of a sweep as a comparison.

use std::{path::Path, time::Duration};

use collsim_experiments::{
    results::{
        Lead, Results, Row, Summary, algorithms_run, checks, fallback, fastest, native_choice, stand_in,
    },
    sweep::{Forecast, RIVALS},
};
use collsim_models::Verdict;
use collsim_sim_core::Bytes;

use super::{
    Table, count, fact, hanging,
    words::{distinct, nanoseconds},
};
use crate::output::{BAD, BOLD, GOOD, WARN};

const MOST_ROWS: usize = 48;
const MOST_WARNINGS: usize = 4;
const MOST_ASSUMPTIONS: usize = 8;
const MOST_RIVALS: usize = 6;

/// What a sweep will cost.
pub(crate) fn forecast(forecast: &Forecast) -> String {
    if forecast.runs == 0 {
        return "no run is left to do".to_owned();
    }
    let (runs, points) = (count(forecast.runs as u64, "run"), count(forecast.points as u64, "point"));
    let messages = match forecast.messages {
        0 => "their messages are not known before they run".to_owned(),
        messages if forecast.uncounted_points > 0 => {
            format!(
                "at least {}; at {} none are declared",
                count(messages, "message"),
                count(forecast.uncounted_points as u64, "point")
            )
        }
        messages => count(messages, "message"),
    };
    let time = forecast.seconds.map_or(
        "their time is not known: no short trial run was possible".to_owned(),
        |seconds| {
            let time = indicatif::HumanDuration(Duration::from_secs(seconds.ceil().min(1e12) as u64));
            format!("about {time} of one core, scaled from short trial runs")
        },
    );
    let memory = Bytes(forecast.largest_run_bytes);
    format!("{runs} at {points}\n{messages}\n{time}\nabout {memory} of memory for the largest run")
}

/// A row for each point, with the values of one setting side by side where that reads better.
pub(crate) fn sweep(results: &Results) -> String {
    let points = results.summaries();
    let mut keys = results.varied();
    let rivals_of = |setting: &str| distinct(points.iter().map(|point| point.runs[0].text(setting)));
    let is_rival = |setting: &&str| keys.contains(setting) && rivals_of(setting).len() <= MOST_RIVALS;
    let rival = RIVALS.iter().copied().find(is_rival);
    keys.retain(|&key| Some(key) != rival);
    let rivals = rival.map_or(vec!["time"], rivals_of);
    let names = &results.origin().names;
    let title = |key: &&str| {
        let stem = key.trim_end_matches("_bytes");
        names.get(stem).cloned().unwrap_or_else(|| stem.replace('_', " "))
    };
    let mut header: Vec<_> = keys.iter().map(title).collect();
    header.extend(
        rivals.iter().map(|&text| rival.map_or(text.to_owned(), |rival| value(results, rival, text))),
    );
    header.extend(rival.map(|_| "fastest".to_owned()));
    let shows_choice = !native_choice(&results.rows().collect::<Vec<_>>()).is_empty();
    header.extend(shows_choice.then(|| "native is".to_owned()));
    let levels = distinct(points.iter().map(|point| checks(&point.runs)).filter(|level| !level.is_empty()));
    header.extend((levels.len() > 1).then(|| "data check".to_owned()));

    let key_of =
        |point: &Summary| keys.iter().map(|key| point.runs[0].text(key).to_owned()).collect::<Vec<_>>();
    let rows = distinct(points.iter().map(key_of));
    let mut table = Table::new(header).left_aligned(0);
    for key in rows.iter().take(MOST_ROWS) {
        let line: Vec<_> = points.iter().filter(|point| key_of(point) == *key).collect();
        let of_rival = |name: &&str| {
            line.iter().find(|point| rival.is_none_or(|rival| point.runs[0].text(rival) == *name))
        };
        let mut cells: Vec<_> = keys.iter().zip(key).map(|(name, text)| value(results, name, text)).collect();
        cells.extend(rivals.iter().map(|name| of_rival(name).map_or(String::new(), |point| time(point))));
        cells.extend(rival.map(|rival| winner(results, &line, rival)));
        cells.extend(shows_choice.then(|| native_choice(&runs_of(&line))));
        cells.extend((levels.len() > 1).then(|| checks(&runs_of(&line))));
        table.row(cells);
    }
    let more = rows
        .len()
        .checked_sub(MOST_ROWS + 1)
        .map_or(String::new(), |more| format!("and {} in summary.csv\n", count(more as u64 + 1, "more row")));
    format!("{}\n{table}{more}\n{}{}", heading(results, &points[0]), basis(results), warnings(results))
}

/// The further settings of all runs, how closely their data was checked, and what they assumed.
fn basis(results: &Results) -> String {
    let runs: Vec<_> = results.rows().collect();
    let levels = Some(checks(&runs)).filter(|levels| !levels.is_empty());
    let assumed = results.assumptions().into_iter().map(|(text, given)| match runs.len() {
        all if given == all => fact("assumed", text),
        all => fact("assumed", &format!("in {given} of {all} runs: {text}")),
    });
    let more = (assumed.len() > MOST_ASSUMPTIONS).then(|| fact("", "results.csv has further assumptions"));
    let conditions = results.origin().describe_conditions().map(|text| fact("with", &text));
    conditions.unwrap_or_default()
        + &fact("data check", levels.as_deref().unwrap_or("none"))
        + &assumed.take(MOST_ASSUMPTIONS).chain(more).collect::<String>()
}

/// Each distinct warning of the runs once.
fn warnings(results: &Results) -> String {
    let texts = results.warnings();
    let line = |(text, runs): &(&str, usize)| {
        hanging(
            &format!("{WARN}warning{WARN:#} "),
            &format!("in {runs} of {}: {text}", count(results.rows().len() as u64, "run")),
        )
    };
    let more = (texts.len() > MOST_WARNINGS).then(|| "results.csv has further warnings\n".to_owned());
    texts.iter().take(MOST_WARNINGS).map(line).chain(more).collect()
}

fn heading(results: &Results, first: &Summary) -> String {
    let varied = results.varied();
    let is_worth_saying = |name: &&String| {
        !varied.contains(&name.as_str())
            && !matches!(
                (name.as_str(), first.runs[0].text(name)),
                ("size_bytes", "0") | ("ranks_per_node", "1")
            )
    };
    let said = |name: &String| match name.as_str() {
        "ranks" | "ranks_per_node" | "model" => {
            format!("{} {}", first.runs[0].text(name), name.replace('_', " "))
        }
        _ => value(results, name, first.runs[0].text(name)),
    };
    let fixed: Vec<_> = results.settings().iter().filter(is_worth_saying).map(said).collect();
    let repeats = if first.runs.len() > 1 {
        format!(", mean and 95% interval of {} runs", first.runs.len())
    } else {
        String::new()
    };
    hanging("", &format!("{BOLD}{}{BOLD:#}: time of the slowest rank{repeats}", fixed.join(", ")))
}

/// The `text` of a setting's `column`, under the name that the experiment gives it, if any.
fn value(results: &Results, column: &str, text: &str) -> String {
    let size = text.parse().ok().filter(|_| column.ends_with("_bytes")).map(Bytes);
    let name_of = |text: &str| {
        results.origin().names.iter().find_map(|(old, new)| {
            let of_column =
                old.split_once('=').filter(|(name, _)| *name == column.trim_end_matches("_bytes"));
            let old = of_column.map_or(&**old, |(_, old)| old).trim();
            // A file is named from the experiment's folder, and stands in the table with its whole path.
            let is_meant = Path::new(text).ends_with(old) || size.is_some() && old.parse().ok() == size;
            (is_meant && !old.is_empty()).then_some(new)
        })
    };
    let with_parameters =
        || text.split_once('(').and_then(|(own, rest)| Some(format!("{} ({rest}", name_of(own)?)));
    let usual = || size.map_or(text.to_owned(), |size| size.unrounded());
    name_of(text).cloned().or_else(with_parameters).unwrap_or_else(usual)
}

fn runs_of<'a>(points: &[&Summary<'a>]) -> Vec<Row<'a>> {
    points.iter().flat_map(|point| point.runs.iter().copied()).collect()
}

fn time(point: &Summary) -> String {
    let completed = point.mean.map(|mean| {
        let margin = if mean.high > mean.value {
            format!(" ±{:.1}%", (mean.high / mean.value - 1.0) * 100.0)
        } else {
            String::new()
        };
        let has_fallen_back = point.runs.iter().any(|&run| fallback(run).is_some());
        let ran =
            if has_fallen_back { format!(" (ran {})", algorithms_run(&point.runs)) } else { String::new() };
        format!("{}{margin}{ran}", nanoseconds(mean.value))
    });
    let failed = [Verdict::Hang, Verdict::Abort, Verdict::WrongData, Verdict::BudgetExceeded]
        .into_iter()
        .filter_map(|verdict| {
            let share = point.share_of(verdict);
            let bounds =
                format!(" {:.0}% ({:.0}-{:.0}%)", share.value * 100.0, share.low * 100.0, share.high * 100.0);
            (share.value > 0.0)
                .then(|| format!("{BAD}{verdict}{BAD:#}{}", if point.runs.len() > 1 { &bounds } else { "" }))
        });
    let refused = match point.cannot_run() {
        0 => None,
        all if all == point.runs.len() => Some("cannot run".to_owned()),
        some => Some(format!("cannot run {some} of {}", point.runs.len())),
    };
    completed.into_iter().chain(failed).chain(refused).collect::<Vec<_>>().join(", ")
}

/// The fastest of those that always completed, and by how much it beats the next.
fn winner(results: &Results, line: &[&Summary], rival: &str) -> String {
    let rivals: Vec<_> = line.iter().map(|point| &point.runs[..]).collect();
    let name = |best: usize| {
        let ran = stand_in(rivals[best]).filter(|_| rival == "algorithm");
        format!(
            "{GOOD}{}{GOOD:#}",
            value(results, rival, ran.as_deref().unwrap_or(rivals[best][0].text(rival)))
        )
    };
    match fastest(&rivals) {
        Some((best, Lead::By(lead))) => format!("{} by {lead:.2}x", name(best)),
        Some((best, Lead::NoTime)) => format!("{} in no time", name(best)),
        Some((best, Lead::Alone)) => name(best),
        Some((best, Lead::Tie)) if line.len() > 2 => format!("{} in a tie", name(best)),
        Some((_, Lead::Tie)) => "a tie".to_owned(),
        None => "none".to_owned(),
    }
}
