//! The results of a sweep as a comparison.

use std::time::Duration;

use collsim_experiments::{
    results::{Results, Row, Summary},
    sweep::{Forecast, RIVALS},
};
use collsim_models::Verdict;
use collsim_sim_core::{Bytes, Time};

use super::{Table, count, hanging};
use crate::output::{BAD, BOLD, GOOD, WARN};

const MOST_ROWS: usize = 48;
const MOST_WARNINGS: usize = 4;
const MOST_RIVALS: usize = 6;

/// What a sweep will cost.
pub(crate) fn forecast(forecast: &Forecast) -> String {
    const MESSAGES_A_SECOND: u64 = 2_000_000;
    let (runs, points) = (count(forecast.runs as u64, "run"), count(forecast.points as u64, "point"));
    let cost = match forecast.messages {
        0 => "their messages are not known before they run".to_owned(),
        messages => {
            let time = indicatif::HumanDuration(Duration::from_secs(messages.div_ceil(MESSAGES_A_SECOND)));
            format!(
                "{}: about {time} of one core, at an assumed 2 million a second",
                count(messages, "message")
            )
        }
    };
    format!(
        "{runs} at {points}\n{cost}\nabout {} of memory for the largest run",
        Bytes(forecast.largest_run_bytes)
    )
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
    let mut header: Vec<_> =
        keys.iter().map(|key| key.trim_end_matches("_bytes").replace('_', " ")).collect();
    header.extend(rivals.iter().map(|&name| name.to_owned()));
    header.extend(rival.map(|_| "fastest".to_owned()));
    let shows_choice = points.iter().any(|point| native_choice(point).is_some())
        && rival.is_none_or(|rival| rival == "algorithm");
    header.extend(shows_choice.then(|| "native is".to_owned()));

    let key_of = |point: &Summary| keys.iter().map(|key| setting(point.runs[0], key)).collect::<Vec<_>>();
    let rows = distinct(points.iter().map(key_of));
    let mut table = Table::new(header).left_aligned(0);
    for key in rows.iter().take(MOST_ROWS) {
        let line: Vec<_> = points.iter().filter(|point| key_of(point) == *key).collect();
        let of_rival = |name: &&str| {
            line.iter().find(|point| rival.is_none_or(|rival| point.runs[0].text(rival) == *name))
        };
        let mut cells = key.clone();
        cells.extend(rivals.iter().map(|name| of_rival(name).map_or(String::new(), |point| time(point))));
        cells.extend(rival.map(|rival| winner(&line, rival)));
        cells.extend(
            line.iter().find_map(|point| native_choice(point)).filter(|_| shows_choice).map(str::to_owned),
        );
        table.row(cells);
    }
    let more = rows
        .len()
        .checked_sub(MOST_ROWS + 1)
        .map_or(String::new(), |more| format!("and {} in summary.csv\n", count(more as u64 + 1, "more row")));
    format!("{}\n{table}{more}{}", heading(results, &points[0]), warnings(results))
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
            format!("{} {}", setting(first.runs[0], name), name.replace('_', " "))
        }
        _ => setting(first.runs[0], name),
    };
    let fixed: Vec<_> = results.settings().iter().filter(is_worth_saying).map(said).collect();
    let repeats = if first.runs.len() > 1 {
        format!(", mean and 95% interval of {} runs", first.runs.len())
    } else {
        String::new()
    };
    hanging("", &format!("{BOLD}{}{BOLD:#}: time of the slowest rank{repeats}", fixed.join(", ")))
}

fn distinct<T: Ord + Clone>(values: impl Iterator<Item = T>) -> Vec<T> {
    let mut seen = std::collections::BTreeSet::new();
    values.filter(|value| seen.insert(value.clone())).collect()
}

fn setting(row: Row, name: &str) -> String {
    match row.text(name).parse() {
        Ok(bytes) if name.ends_with("_bytes") => Bytes(bytes).unrounded(),
        _ => row.text(name).to_owned(),
    }
}

fn native_choice<'a>(point: &Summary<'a>) -> Option<&'a str> {
    let ran = point.runs[0].text("algorithm_run").split('(').next()?;
    (point.runs[0].text("algorithm") == "native" && !ran.is_empty() && !ran.contains(' ')).then_some(ran)
}

fn time(point: &Summary) -> String {
    let completed = point.mean.map(|mean| {
        let margin = if mean.high > mean.value {
            format!(" ±{:.1}%", (mean.high / mean.value - 1.0) * 100.0)
        } else {
            String::new()
        };
        format!("{}{margin}", Time::from_secs_f64(mean.value / 1e9))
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
    completed.into_iter().chain(failed).collect::<Vec<_>>().join(", ")
}

/// The fastest of those that always completed, and by how much it beats the next.
fn winner(line: &[&Summary], rival: &str) -> String {
    let sound = line.iter().filter(|point| point.share_of(Verdict::Completed).value == 1.0);
    let mut times: Vec<_> =
        sound.filter_map(|point| Some((point.mean?, point.runs[0].text(rival)))).collect();
    times.sort_by(|a, b| a.0.value.total_cmp(&b.0.value));
    match times[..] {
        [] => "none".to_owned(),
        [(_, only)] => format!("{GOOD}{only}{GOOD:#}"),
        [(best, name), (next, _), ..] => match best.lead_over(next) {
            Some(lead) => format!("{GOOD}{name}{GOOD:#} by {lead:.2}x"),
            None => "a tie".to_owned(),
        },
    }
}
