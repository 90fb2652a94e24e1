//! Holds the measured time of one message for each size.

use std::collections::BTreeMap;

use collsim_sim_core::{Bytes, InputError, excerpt};

use super::{
    Table, Test,
    columns::{MEGABYTE, MICROSECOND},
    contents, left_out, median,
};

const LEAST_SIZES: usize = 5;
/// More sizes than this say nothing new, and their noise would pass for protocol switches.
const MOST_SIZES: usize = 64;

/// The median over the runs of a point-to-point benchmark.
#[derive(Clone, Debug, PartialEq)]
pub struct Curve {
    /// Bytes, ascending, and seconds.
    pub(crate) points: Vec<(f64, f64)>,
    /// The pairs that ran at once. Of a bandwidth test, the times are per message of all of them together.
    pub(crate) pairs: u32,
    pub(crate) ranks_per_node: Option<u32>,
    /// The slowest run over the fastest, at the least size.
    pub(crate) spread: f64,
    /// What of its file was not used, and why.
    pub(crate) left_out: Vec<String>,
}

impl Curve {
    /// Half the round trip of a ping-pong. `origin` names the tables' file in errors.
    pub fn latency(tables: &[Table], origin: &str) -> Result<Self, InputError> {
        let curve = Self::of(tables, &Test::Latency, "osu_latency or IMB PingPong")
            .map_err(|error| error.at(origin))?;
        if curve.points[0].0 > 1024.0 {
            let error = InputError::new(format!("the least size is {}", Bytes(curve.points[0].0 as u64)));
            return Err(error.at(origin).fix("measure from 1 KiB or less, so that the latency shows"));
        }
        Ok(curve)
    }

    /// The time per message of a stream.
    pub fn bandwidth(tables: &[Table], origin: &str) -> Result<Self, InputError> {
        Self::of(tables, &Test::Bandwidth, "osu_bw, osu_mbw_mr or IMB Uniband")
            .map_err(|error| error.at(origin))
    }

    fn of(tables: &[Table], test: &Test, benchmarks: &str) -> Result<Self, InputError> {
        let (wanted, fix) = (test.name(), format!("give the output of {benchmarks}"));
        let fits = |table: &&Table| {
            [test, &Test::Numbers].contains(&&table.test)
                || table.test == Test::Times && *test == Test::Latency
        };
        let Some(pairs) = tables.iter().filter(fits).map(|table| table.pairs).min() else {
            let cause = format!("there is no {wanted} table in it, only: {}", contents(tables));
            return Err(InputError::new(cause).fix(fix));
        };
        let runs: Vec<_> = tables.iter().filter(fits).filter(|table| table.pairs == pairs).collect();
        if runs.iter().any(|run| run.test == Test::Times && run.launch.ranks.is_some_and(|ranks| ranks > 2)) {
            return Err(InputError::new("the times are of more than two ranks").fix(fix));
        }
        let mut by_size: BTreeMap<Bytes, Vec<f64>> = BTreeMap::new();
        for (run, row) in runs.iter().flat_map(|run| run.rows.iter().map(move |row| (run, row))) {
            let mut time = row.mean.or(row.max).expect("a row has a time");
            if run.test == Test::Numbers && *test == Test::Bandwidth {
                time = row.bytes.0 as f64 / (time / MICROSECOND * MEGABYTE);
            }
            if time > 0.0 {
                by_size.entry(row.bytes).or_default().push(time);
            }
        }
        if by_size.len() < LEAST_SIZES {
            let cause =
                format!("too few rows: a curve needs {LEAST_SIZES} sizes, and this has {}", by_size.len());
            return Err(InputError::new(cause).fix("let the benchmark run over all its sizes, up to 4 MiB"));
        }
        let least = by_size.values().next().expect("there are sizes").iter().copied();
        let spread = least.clone().fold(0.0, f64::max) / least.fold(f64::MAX, f64::min);
        let points =
            thinned(by_size.into_iter().map(|(bytes, times)| (bytes.0 as f64, median(times))).collect());
        if is_inverted(&points) {
            let other = if *test == Test::Latency { "bandwidth" } else { "latency" };
            let cause = format!("the values change with the size as a {other} does, not a {wanted}");
            return Err(InputError::new(cause).fix(fix));
        }
        let mut left_out = left_out(tables);
        let mut named = std::collections::BTreeSet::new();
        for table in tables.iter().filter(|table| !fits(table) || table.pairs != pairs) {
            if fits(&table) {
                left_out.push(table.passed_over(&format!(
                    "they are of {} pairs, and those of {pairs} are taken",
                    table.pairs
                )));
            } else if matches!(table.test, Test::Other(_)) && named.insert(table.test.name()) {
                left_out.push(
                    table.passed_over(&format!("`{}` is no {wanted} test", excerpt(table.test.name()))),
                );
            }
        }
        Ok(Self {
            points,
            pairs,
            ranks_per_node: runs[0].launch.ranks_per_node.map(|all| runs[0].launch.taking_part(all)),
            spread,
            left_out,
        })
    }

    /// The most bytes a second at any size.
    pub(crate) fn peak_rate(&self) -> f64 {
        self.points.iter().map(|(bytes, time)| bytes / time).fold(0.0, f64::max)
    }

    pub(crate) fn least_time(&self) -> f64 {
        self.points.iter().map(|point| point.1).fold(f64::MAX, f64::min)
    }

    pub(crate) fn largest(&self) -> f64 {
        self.points[self.points.len() - 1].0
    }
}

/// A time is flat for tiny messages and grows for large ones. A bandwidth does the opposite.
fn is_inverted(points: &[(f64, f64)]) -> bool {
    // One slow point decides nothing.
    let steady = |index: usize| points[index].1.min(points.get(index + 1).map_or(f64::MAX, |next| next.1));
    let first = points[usize::from(points[0].0 == 0.0)];
    let last = points[points.len() - 1];
    let tiny = points.iter().position(|point| point.0 >= 8.0 * first.0).filter(|&at| points[at].0 <= 256.0);
    let large =
        points.iter().rposition(|point| point.0 <= last.0 / 4.0).filter(|&at| points[at].0 >= 262_144.0);
    tiny.is_some_and(|at| steady(at) > 5.0 * first.1) || large.is_some_and(|at| last.1 < 1.3 * steady(at))
}

/// The least size, then the medians of ranges of sizes that are evenly spaced on a logarithmic scale.
fn thinned(points: Vec<(f64, f64)>) -> Vec<(f64, f64)> {
    if points.len() <= MOST_SIZES {
        return points;
    }
    let position = |point: &(f64, f64)| libm::log((point.0 + 1.0) / (points[0].0 + 1.0));
    let width = position(&points[points.len() - 1]) / MOST_SIZES as f64;
    let ranges = points[1..].chunk_by(|a, b| (position(a) / width).floor() == (position(b) / width).floor());
    let middle = |range: &[(f64, f64)]| {
        let (sizes, times) = range.iter().copied().unzip();
        (median(sizes).round(), median(times))
    };
    [points[0]].into_iter().chain(ranges.map(middle)).collect()
}
