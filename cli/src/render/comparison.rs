//! Prints a comparison of algorithms on one screen. The larger the grid, the less is said of each point.

use std::collections::{BTreeMap, BTreeSet};

use collsim_experiments::compare::{Axis, Comparison, Crossover, Draw, Measurement, Ranking, Refusal};
use collsim_sim_core::{Bytes, Time};

use super::{
    Table, confidence, count, fact, facts, failure, grouped,
    words::{self, brief, times},
};
use crate::output::BOLD;

/// A larger grid is drawn as a map.
const MOST_ROWS: usize = 24;
const MOST_CROSSOVERS: usize = 6;

pub(crate) fn comparison(comparison: &Comparison, every_point: bool) -> String {
    let Comparison { collective, points, .. } = comparison;
    let machine = words::machine_of(points);
    let heading = |what: String| format!("{BOLD}{collective}{what}{BOLD:#}: {machine}\n\n");
    let mut parts = Vec::new();
    if every_point || points.len() == 1 {
        parts.extend(points.iter().map(|point| heading(format!(" {}", place(point))) + &ranking(point)));
    }
    if points.len() > 1 {
        let winners = if points.len() <= MOST_ROWS { rows(points) } else { map(points) };
        let uneven = points.iter().any(|point| point.uneven);
        let counts = if uneven { " with uneven counts, by their mean size" } else { "" };
        parts.push(format!("{}{winners}\n{}", heading(counts.into()), findings(comparison)));
    }
    let checked = fact("checked", &words::checked(points.iter().flat_map(|point| &point.algorithms)));
    parts.join("\n")
        + &checked
        + &facts("assumed", &comparison.assumptions)
        + &failure::warnings(&comparison.warnings)
}

pub(super) fn place(point: &Ranking) -> String {
    let size = match point.size() {
        size if point.uneven => format!("with uneven counts of {size} on average, "),
        Bytes::ZERO => String::new(),
        size => format!("of {} ", size.unrounded()),
    };
    format!("{size}on {}", count(point.ranks, "rank"))
}

/// Every algorithm at one point, with the names that gave the same figures in one row.
fn ranking(point: &Ranking) -> String {
    let mut groups: Vec<Vec<&Measurement>> = Vec::new();
    for measurement in &point.algorithms {
        match groups.iter_mut().find(|group| group[0].equals(measurement)) {
            Some(group) => group.push(measurement),
            None => groups.push(vec![measurement]),
        }
    }
    let mut table = Table::new([
        "algorithm",
        "time",
        "likely",
        "of best",
        "messages",
        "sent",
        "memory/rank",
        "memory/node",
    ]);
    let has_ratios = point.algorithms.iter().all(|measurement| measurement.time() != Some(Time::ZERO));
    let mut notes = Vec::new();
    for group in groups {
        let (first, others) = (group[0], &group[1..]);
        let is_native = group.iter().any(|measurement| measurement.algorithm.is_native());
        let name = if first.algorithm.is_native() { brief(&first.ran) } else { name(first) };
        let others: Vec<_> =
            others.iter().filter(|m| !m.algorithm.is_native()).map(|m| self::name(m)).collect();
        notes.extend((!others.is_empty()).then(|| format!("{name} = {}", others.join(" = "))));
        table.row([
            if is_native { format!("{name}  <- native") } else { name },
            time(first) + if point.draws.is_empty() || first.over_seeds.is_some() { "" } else { " once" },
            confidence::likely(first),
            point.slowdown_of(&first.algorithm).filter(|_| has_ratios).map(times).unwrap_or_default(),
            grouped(first.messages),
            Bytes(first.bytes).to_string(),
            Bytes(first.peak_rank_bytes).to_string(),
            Bytes(first.peak_node_bytes).to_string(),
        ]);
    }
    let mut text = format!("{table}\n");
    if let Some((native, slowdown)) = point.native().zip(point.native_slowdown) {
        let loss = match times(slowdown).as_str() {
            "1.00x" => "is as fast as any".to_owned(),
            factor => format!("takes {factor} as long as the fastest"),
        };
        text += &fact("native", &format!("{} {loss}{}", brief(&native.ran), native_over_draws(point)));
    }
    text += &confidence::of_point(point);
    text.extend((!notes.is_empty()).then(|| fact("same", &notes.join("; "))));
    text + &point.refused.iter().map(|refusal| fact("not run", &refusal_text(refusal))).collect::<String>()
}

fn refusal_text(refusal: &Refusal) -> String {
    if refusal.reason.starts_with(&refusal.algorithm.name) {
        refusal.reason.clone()
    } else {
        format!("{}: {}", refusal.algorithm, refusal.reason)
    }
}

/// What was asked for, and the fallback that ran in its place.
fn name(Measurement { algorithm, ran, .. }: &Measurement) -> String {
    if ran.name.eq_ignore_ascii_case(&algorithm.name) {
        brief(ran)
    } else {
        format!("{algorithm} (runs {})", ran.name)
    }
}

pub(super) fn time(measurement: &Measurement) -> String {
    measurement.time().map_or(measurement.verdict.to_string(), |time| time.to_string())
}

/// The library's choice under all seeds, if there are several.
fn native_over_draws(point: &Ranking) -> String {
    if point.draws.is_empty() {
        return String::new();
    }
    let natives = point.draws.iter().filter_map(Draw::native).chain(point.native());
    let names = Vec::from_iter(natives.map(|native| &*native.ran.name).collect::<BTreeSet<_>>());
    let choices = if names.len() > 1 { format!(", as {}", names.join(" or ")) } else { String::new() };
    format!("; over {} seeds {}{choices}", 1 + point.draws.len(), native_loss(point))
}

fn native_loss(point: &Ranking) -> String {
    words::range(point.native_slowdowns(), times).or(point.native().map(time)).unwrap_or("not run".into())
}

/// The winner at each point.
fn rows(points: &[Ranking]) -> String {
    let header = ["ranks", "size", "fastest", "native", "native loses", "time", "likely", "memory/node"];
    let mut table = Table::new(header).left_aligned(4);
    for point in points {
        let native = point.native().map(|native| native.ran.name.clone()).unwrap_or_default();
        let winner = point.winner().map_or("none".into(), |winner| brief(&winner.ran) + mark(point));
        let mut row =
            vec![grouped(point.ranks.into()), point.size().to_string(), winner, native, native_loss(point)];
        row.extend(point.winner().into_iter().flat_map(|winner| {
            [time(winner), confidence::likely(winner), Bytes(winner.peak_node_bytes).to_string()]
        }));
        table.row(row);
    }
    table.to_string()
}

pub(super) fn mark(point: &Ranking) -> &'static str {
    if point.is_settled() { "" } else { "*" }
}

/// A letter for the winner at each point, beside what the library's choice loses there.
fn map(points: &[Ranking]) -> String {
    let (mut winners, mut cells) = (Vec::new(), BTreeMap::new());
    let letter = |index: usize| char::from(b'A' + (index % 26) as u8).to_string().repeat(1 + index / 26);
    for point in points {
        let key = point.winner().map(|winner| brief(&winner.ran)).map_or("-".into(), |name| {
            letter(winners.iter().position(|known| *known == name).unwrap_or_else(|| {
                winners.push(name);
                winners.len() - 1
            }))
        });
        cells.insert((point.size(), point.ranks), format!("{key}{:<1} {}", mark(point), native_loss(point)));
    }
    let ranks: BTreeSet<u32> = points.iter().map(|point| point.ranks).collect();
    let sizes: BTreeSet<Bytes> = points.iter().map(Ranking::size).collect();
    let header = ["size".to_owned()].into_iter().chain(ranks.iter().map(|&ranks| count(ranks, "rank")));
    let mut table = Table::new(header).left_aligned(1 + ranks.len());
    for size in sizes {
        let row = ranks.iter().map(|&ranks| cells.remove(&(size, ranks)).unwrap_or_default());
        table.row([size.to_string()].into_iter().chain(row));
    }
    let key: Vec<_> =
        winners.iter().enumerate().map(|(index, name)| format!("{}={name}", letter(index))).collect();
    let legend = format!("the fastest, and how many times as long native takes: {}", key.join(", "));
    format!("{table}\n{}", fact("key", &legend).trim_end())
}

/// What the grid shows as a whole.
fn findings(Comparison { points, crossovers, .. }: &Comparison) -> String {
    let mut text = String::new();
    let losses = points.iter().filter_map(|point| Some((point.native_slowdowns().reduce(f64::max)?, point)));
    if let Some((worst, point)) = losses.clone().max_by(|a, b| a.0.total_cmp(&b.0)) {
        let close = losses.filter(|&(slowdown, _)| slowdown <= 1.05).count();
        let (total, worst, place) = (points.len(), times(worst), place(point));
        let summary = format!(
            "within 5% of the fastest at {close} of {total} points; at worst {worst}, for a call {place}"
        );
        text += &fact("native", &summary);
    }
    text += &confidence::of_grid(points);
    let lines = crossovers.chunk_by(|a, b| (a.along, a.at) == (b.along, b.at));
    let along_sizes = crossovers.first().is_some_and(|first| first.along == Axis::Size);
    let shown =
        lines.clone().filter(|line| !along_sizes || line[0].along == Axis::Size).take(MOST_CROSSOVERS);
    text += &facts("crossovers", shown.clone().map(crossover_line));
    text += &facts("", words::more(crossovers.len(), shown.map(<[_]>::len).sum()));
    let failed: BTreeSet<_> = points
        .iter()
        .flat_map(|point| {
            let unfinished = point.algorithms.iter().filter(|measurement| measurement.time().is_none());
            unfinished
                .map(|measurement| &measurement.algorithm)
                .chain(point.refused.iter().map(|r| &r.algorithm))
        })
        .map(ToString::to_string)
        .collect();
    let names = Vec::from_iter(failed).join(", ");
    text.extend(
        (!names.is_empty()).then(|| fact("not ranked", &format!("at some points, {names}; --all says why"))),
    );
    text
}

fn crossover_line(line: &[Crossover]) -> String {
    let size = |value: u64| Bytes(value).to_string();
    let ranks = |value: u64| count(value, "rank");
    let (fixed, growing): (_, &dyn Fn(u64) -> String) =
        if line[0].along == Axis::Size { (ranks(line[0].at), &size) } else { (size(line[0].at), &ranks) };
    let steps = line.iter().map(|step| format!(", then {} from {}", step.to, growing(step.between[1])));
    format!("{fixed}: {}{}", line[0].from, steps.collect::<String>())
}
