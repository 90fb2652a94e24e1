//! Formats numbers and names in the same way for all output.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use collsim_experiments::{
    compare::{Measurement, Ranking},
    explain::three_digits,
};
use collsim_models::{AlgorithmSpec, Fabric, Machine, Verdict, fabric::NodeSpec};
use collsim_sim_core::{Bytes, Time};

/// `1 rank`, `4,096 ranks`.
pub(crate) fn count(number: impl Into<u64>, thing: &str) -> String {
    let number = number.into();
    format!("{} {thing}{}", grouped(number), if number == 1 { "" } else { "s" })
}

/// `4,096`.
pub(super) fn grouped(number: u64) -> String {
    if number < 1000 {
        number.to_string()
    } else {
        format!("{},{:03}", grouped(number / 1000), number % 1000)
    }
}

pub(super) fn verdict(verdict: Verdict) -> String {
    verdict.name().replace('_', " ")
}

/// What follows a list of `all` items that was cut after `shown`, if any are left.
pub(super) fn more(all: usize, shown: usize) -> Option<String> {
    (all > shown).then(|| format!("and {} more, which --json lists", all - shown))
}

/// A path for a command that the user may paste.
pub(crate) fn shell_word(path: &Path) -> String {
    shlex::try_quote(&path.to_string_lossy()).unwrap_or_default().into_owned()
}

/// A ratio of times, such as `1.25x`.
pub(super) fn times(ratio: f64) -> String {
    format!("{}x", three_digits(ratio))
}

/// `82%`.
pub(super) fn share(part: f64) -> String {
    format!("{:.0}%", part * 100.0)
}

/// The algorithm without the parameters that are switched off.
pub(super) fn brief(algorithm: &AlgorithmSpec) -> String {
    let mut parameters = algorithm.parameters;
    parameters.segment.take_if(|segment| *segment == Bytes::ZERO);
    parameters.requests.take_if(|requests| *requests == 0);
    AlgorithmSpec::new(&algorithm.name, parameters).to_string()
}

/// `first to last`, or the one value.
pub(super) fn span(first: String, last: String) -> String {
    if first == last { first } else { format!("{first} to {last}") }
}

/// The least to the greatest of `values`, if there are any.
pub(super) fn range(values: impl Iterator<Item = f64> + Clone, show: fn(f64) -> String) -> Option<String> {
    Some(span(show(values.clone().reduce(f64::min)?), show(values.reduce(f64::max)?)))
}

pub(super) fn nanoseconds(ns: f64) -> Time {
    Time::from_secs_f64(ns / 1e9)
}

/// Each value once, in the order of their first coming.
pub(super) fn distinct<T: Ord + Clone>(values: impl Iterator<Item = T>) -> Vec<T> {
    let mut seen = BTreeSet::new();
    values.filter(|value| seen.insert(value.clone())).collect()
}

/// How closely the data of the runs was checked, and for which algorithms less closely than for the others.
pub(super) fn checked<'a>(runs: impl Iterator<Item = &'a Measurement>) -> String {
    let mut levels = BTreeMap::<_, BTreeSet<&str>>::new();
    for run in runs.filter(|run| run.times.is_some()) {
        levels.entry(run.verification).or_default().insert(&run.ran.name);
    }
    let parts = levels.into_iter().enumerate().map(|(place, (level, names))| match place {
        0 => level.describe().to_owned(),
        _ => format!("in runs of {}, {}", Vec::from_iter(names).join(", "), level.describe()),
    });
    let parts: Vec<_> = parts.collect();
    if parts.is_empty() { "not at all, since no run finished".to_owned() } else { parts.join("; ") }
}

/// `128 ranks`, or `40 to 128 ranks` where the nodes differ.
pub(super) fn ranks_per_node(machine: &Machine) -> String {
    let (fewest, most) = (machine.fewest_ranks_per_node, count(machine.ranks_per_node, "rank"));
    if fewest < machine.ranks_per_node { format!("{} to {most}", grouped(fewest.into())) } else { most }
}

pub(super) fn machine(machine: &Machine) -> String {
    let sharing = ranks_per_node(machine);
    format!("{}, {sharing} a node, {} model, {}", machine.fabric, machine.model, machine.library)
}

/// That of a comparison's largest point.
pub(super) fn machine_of(points: &[Ranking]) -> String {
    points.iter().rev().find_map(|point| point.machine.as_ref()).map(machine).unwrap_or_default()
}

/// A line for the usual node and for each class, or none if the fabric does not know its cores.
pub(super) fn nodes(fabric: &Fabric) -> Vec<String> {
    let classes = fabric.node_classes.iter().enumerate().map(|(index, class)| {
        format!("{}: {}", class.hosts.as_deref().unwrap_or_default(), tree(&fabric.node_in(Some(index))))
    });
    fabric.node.exact_cores.then(|| tree(&fabric.node)).into_iter().chain(classes).collect()
}

fn tree(node: &NodeSpec) -> String {
    let mut parts = vec![count(node.sockets, "socket"), count(node.domains(), "NUMA domain")];
    parts.extend(node.exact_cores.then(|| count(node.cores, "core")));
    parts
        .extend(node.cores_per_l3.filter(|_| node.has_chiplets()).map(|cores| format!("{cores} to a cache")));
    parts.extend((node.speed != 1.0).then(|| format!("speed {}", node.speed)));
    parts.join(", ")
}
