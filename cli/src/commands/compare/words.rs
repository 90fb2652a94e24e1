//! Wording that `compare` and `tune` share.

use collsim_models::{AlgorithmSpec, Finding, Machine};
use collsim_sim_core::Bytes;

use crate::render::{count, hanging};

/// A paragraph under a label in the margin.
pub(in crate::commands) fn fact(label: &str, text: &str) -> String {
    hanging(&format!("{label:<11}"), text)
}

/// Several paragraphs under one label.
pub(in crate::commands) fn facts(label: &str, texts: impl Iterator<Item = String>) -> String {
    texts.enumerate().map(|(index, text)| fact(if index == 0 { label } else { "" }, &text)).collect()
}

/// A ratio of times, such as `1.25x`.
pub(in crate::commands) fn times(ratio: f64) -> String {
    let decimals = if ratio < 9.995 { 2 } else { usize::from(ratio < 99.95) };
    format!("{ratio:.decimals$}x")
}

/// The algorithm without the parameters that are switched off.
pub(in crate::commands) fn brief(algorithm: &AlgorithmSpec) -> String {
    let mut parameters = algorithm.parameters;
    parameters.segment.take_if(|segment| *segment == Bytes::ZERO);
    parameters.requests.take_if(|requests| *requests == 0);
    AlgorithmSpec::new(&algorithm.name, parameters).to_string()
}

pub(in crate::commands) fn machine(machine: &Machine) -> String {
    let sharing = count(machine.ranks_per_node, "rank");
    format!("{}, {sharing} a node, {} model, {}", machine.fabric, machine.model, machine.library)
}

pub(in crate::commands) fn warnings(warnings: &[Finding]) -> String {
    warnings.iter().map(|warning| fact("warning", &warning.text)).collect()
}
