//! The algorithms and parameters that a search tries.

use collsim_models::{
    AlgorithmSpec, Collective, Library, Parameters,
    selection::{Choice, Tunable, TuningFormat},
};
use collsim_sim_core::{Bytes, InputError};

/// No segments comes first, so that it wins a tie.
const SEGMENTS: [Bytes; 7] = [
    Bytes::ZERO,
    Bytes::mib(1),
    Bytes::kib(256),
    Bytes::kib(64),
    Bytes::kib(16),
    Bytes::kib(4),
    Bytes::kib(1),
];

/// A single chain is the algorithm `pipeline`.
const FANOUTS: [u32; 3] = [2, 4, 8];

/// Cutting a message finer than this gains nothing over a larger segment, and takes long to simulate.
const MOST_SEGMENTS: u64 = 1024;

/// The choices for `collective`: all that the library has, or those among the `asked`.
pub(super) fn candidates(library: Library, collective: Collective, asked: &[AlgorithmSpec]) -> Vec<Choice> {
    let mut choices = Vec::new();
    for tunable in TuningFormat::of(library).algorithms(collective) {
        if asked.is_empty() {
            choices.extend(variants(tunable, Parameters::default()));
        }
        let fixed = asked.iter().filter(|spec| names(spec, tunable)).map(|spec| spec.parameters);
        choices.extend(fixed.flat_map(|parameters| variants(tunable, parameters)));
    }
    choices
}

/// Every combination of the parameters that are not `fixed`.
fn variants(tunable: Tunable, fixed: Parameters) -> Vec<Choice> {
    fn values<T: Copy>(settable: bool, fixed: Option<T>, all: &[T]) -> Vec<Option<T>> {
        if settable && fixed.is_none() {
            all.iter().copied().map(Some).collect()
        } else {
            vec![fixed.filter(|_| settable)]
        }
    }
    let mut choices = Vec::new();
    for segment in values(tunable.segment, fixed.segment, &SEGMENTS) {
        for fanout in values(tunable.fanout, fixed.fanout, &FANOUTS) {
            let mut choice = tunable.choice;
            (choice.parameters.segment, choice.parameters.fanout) = (segment, fanout);
            choices.push(choice);
        }
    }
    choices
}

/// Whether `choice` is worth a run on messages of `size`.
pub(super) fn suits(choice: &Choice, size: Bytes) -> bool {
    let segment = choice.parameters.segment.unwrap_or_default();
    segment == Bytes::ZERO || (segment < size && size.0 / segment.0 <= MOST_SEGMENTS)
}

/// Whether `spec` names `tunable`, with or without the library's prefix.
fn names(spec: &AlgorithmSpec, tunable: Tunable) -> bool {
    let full = tunable.choice.algorithm;
    [Some(full), full.split(':').nth(1)]
        .into_iter()
        .flatten()
        .any(|name| spec.name.eq_ignore_ascii_case(name))
}

/// Refuses a collective, an algorithm or a parameter that the library's file has no word for.
pub(super) fn check(
    library: Library,
    collectives: &[Collective],
    asked: &[AlgorithmSpec],
) -> Result<(), InputError> {
    let mut tunables = Vec::new();
    for &collective in collectives {
        let own = TuningFormat::of(library).algorithms(collective);
        if own.is_empty() {
            let cause = format!("{library} has one algorithm for {collective}, so there is nothing to tune");
            return Err(InputError::new(cause).fix("leave it out"));
        }
        tunables.extend(own);
    }
    for spec in asked.iter().filter(|spec| !spec.is_native()) {
        let named: Vec<_> = tunables.iter().filter(|&&tunable| names(spec, tunable)).collect();
        if named.is_empty() {
            let known = tunables.iter().map(|tunable| tunable.choice.algorithm);
            let kind = format!("algorithm for a tuning file of {library}:");
            return Err(InputError::unknown(&kind, &spec.name, known).at("algorithm"));
        }
        let can_set = |parameter| match parameter {
            "segment" => named.iter().any(|tunable| tunable.segment),
            "fanout" => named.iter().any(|tunable| tunable.fanout),
            _ => false,
        };
        if let Some((parameter, _)) = spec.parameters.entries().find(|&(parameter, _)| !can_set(parameter)) {
            let cause = format!("a tuning file of {library} cannot set `{parameter}` of {}", spec.name);
            return Err(InputError::new(cause).at("algorithm").fix("leave the parameter out"));
        }
    }
    Ok(())
}
