//! Finds the sizes at which one algorithm takes the lead from another.

use std::collections::BTreeMap;

use collsim_models::AlgorithmSpec;
use serde::Serialize;

use super::{Ranking, ranking::TIE};

/// A direction in the grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Axis {
    /// Growing sizes in bytes, on a fixed number of ranks.
    Size,
    /// Growing rank counts, at a fixed size.
    Ranks,
}

/// A change of the winner between two neighbouring points.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Crossover {
    /// What grows.
    pub along: Axis,
    /// The value of the other axis.
    pub at: u64,
    /// The last value at which `from` leads, and the first at which `to` does.
    pub between: [u64; 2],
    /// The winner before.
    pub from: AlgorithmSpec,
    /// The winner after.
    pub to: AlgorithmSpec,
}

pub(super) fn find(points: &[Ranking]) -> Vec<Crossover> {
    let mut crossovers = Vec::new();
    for along in [Axis::Size, Axis::Ranks] {
        let mut lines: BTreeMap<u64, BTreeMap<u64, &Ranking>> = BTreeMap::new();
        for point in points.iter().filter(|point| point.winner().is_some()) {
            let (ranks, size) = (point.ranks.into(), point.size_bytes);
            let (fixed, growing) = if along == Axis::Size { (ranks, size) } else { (size, ranks) };
            lines.entry(fixed).or_default().insert(growing, point);
        }
        for (at, line) in lines {
            for [before, after] in reigns(&line).array_windows() {
                let (from, to) = (before.leaders[0].clone(), after.leaders[0].clone());
                crossovers.push(Crossover { along, at, between: [before.last, after.first], from, to });
            }
        }
    }
    crossovers
}

/// A stretch of a line, and the algorithms that win or tie all along it.
struct Reign<'a> {
    first: u64,
    last: u64,
    leaders: Vec<&'a AlgorithmSpec>,
}

/// The fewest reigns that cover `line`, so that a tie is no crossover.
fn reigns<'a>(line: &BTreeMap<u64, &'a Ranking>) -> Vec<Reign<'a>> {
    let mut reigns: Vec<Reign> = Vec::new();
    for (&value, point) in line {
        let leads = |spec: &&AlgorithmSpec| point.slowdown_of(spec).is_some_and(|slowdown| slowdown <= TIE);
        match reigns.last_mut().filter(|reign| reign.leaders.iter().any(leads)) {
            Some(reign) => {
                reign.leaders.retain(leads);
                reign.last = value;
            }
            None => {
                let mut leaders: Vec<_> =
                    point.algorithms.iter().map(|m| &m.algorithm).filter(leads).collect();
                // The library's choice is no one algorithm, and would hide the crossovers that it follows.
                if leaders.len() > 1 {
                    leaders.retain(|spec| !spec.is_native());
                }
                reigns.push(Reign { first: value, last: value, leaders });
            }
        }
    }
    reigns
}
