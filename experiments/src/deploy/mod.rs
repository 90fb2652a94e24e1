//! Writes a C file that gives a real program an algorithm which its library lacks, through the profiling interface.

use std::ops::RangeInclusive;

use collsim_models::{AlgorithmSpec, Collective, Parameters};
use collsim_sim_core::{Bytes, InputError};
use serde::Serialize;

/// The file, with [`RULES`] in the place of its table.
const TEMPLATE: &str = include_str!("allgather.c");
const RULES: &str = "@RULES@";

/// The name under which the pipelined ring is simulated, for allgatherv alone.
const PIPELINED_RING: &str = "mpich:ring";

/// The algorithms of the C file, each with the segment that its simulated twin has by default, if it cuts blocks.
const ALGORITHMS: [(&str, Option<Bytes>); 6] = [
    ("bruck", None),
    ("hypercube", Some(Bytes::mib(200))),
    ("pipelined_ring", Some(Bytes::kib(32))),
    ("recursive_doubling", None),
    ("ring", None),
    ("two_level", None),
];

/// The calls that get one algorithm.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Rule {
    /// Allgather or allgatherv.
    pub collective: Collective,
    /// Its name in the file.
    pub algorithm: &'static str,
    /// The sizes of communicator.
    pub ranks: RangeInclusive<u32>,
    /// The mean bytes of a rank's block.
    pub sizes: RangeInclusive<u64>,
    #[serde(skip)]
    segment: Bytes,
}

impl Rule {
    /// `algorithm` for every call of `collective`, or why the file cannot have it.
    pub fn new(collective: Collective, algorithm: &AlgorithmSpec) -> Result<Self, InputError> {
        if algorithms(collective).is_empty() {
            let error = InputError::new(format!("there is no C code for {collective}"));
            return Err(error.fix(
                "deploy allgather or allgatherv, or use one of the library's algorithms with `collsim tune`",
            ));
        }
        let mut name = algorithm.name.to_lowercase().replace('-', "_");
        if name == PIPELINED_RING {
            name = if collective == Collective::Allgatherv { "pipelined_ring" } else { "ring" }.to_owned();
        }
        let Some(&(name, default)) = ALGORITHMS.iter().find(|(known, _)| *known == name) else {
            let known = ALGORITHMS.map(|(name, _)| name);
            return Err(InputError::unknown("algorithm with C code", &algorithm.name, known).at("algorithm"));
        };
        let is_lacking = |parameter: &str| parameter != "segment" || default.is_none();
        if let Some((parameter, _)) =
            algorithm.parameters.entries().find(|(parameter, _)| is_lacking(parameter))
        {
            let error = InputError::new(format!("{name} has no parameter `{parameter}`"));
            return Err(error.at("algorithm").fix("leave it out"));
        }
        let segment = algorithm.parameters.segment.or(default).unwrap_or_default();
        Ok(Self { collective, algorithm: name, ranks: 2..=u32::MAX, sizes: 0..=u64::MAX, segment })
    }

    fn row(&self) -> String {
        let int = |value: u64| if value < i32::MAX as u64 { value.to_string() } else { "INT_MAX".to_owned() };
        let segment = if self.segment == Bytes::ZERO { u64::MAX } else { self.segment.0 };
        let ends = [
            (*self.ranks.start()).into(),
            (*self.ranks.end()).into(),
            *self.sizes.start(),
            *self.sizes.end(),
        ];
        let [collective, algorithm] = [self.collective.name(), self.algorithm].map(str::to_uppercase);
        format!("    {{{collective}, {}, {algorithm}, {}}},\n", ends.map(int).join(", "), int(segment))
    }
}

/// The simulated algorithms of `collective` that there is code for.
pub(crate) fn algorithms(collective: Collective) -> Vec<AlgorithmSpec> {
    let simulated = |name| match (collective, name) {
        (Collective::Allgatherv, "pipelined_ring") => Some(PIPELINED_RING),
        (_, "pipelined_ring") => None,
        (Collective::Allgather | Collective::Allgatherv, name) => Some(name),
        _ => None,
    };
    let names = ALGORITHMS.iter().filter_map(|&(name, _)| simulated(name));
    names.map(|name| AlgorithmSpec::new(name, Parameters::NONE)).collect()
}

/// The file for `rules`, of which there is at least one. Where they overlap, the first wins.
pub fn source(rules: &[Rule]) -> String {
    TEMPLATE.replace(RULES, &rules.iter().map(Rule::row).collect::<String>())
}

/// Whether `text` is such a file, with nothing changed but its rules.
pub fn is_unedited(text: &str) -> bool {
    let (before, after) = TEMPLATE.split_once(RULES).expect("the template has a place for the rules");
    let rows = text.strip_prefix(before).and_then(|rest| rest.strip_suffix(after));
    rows.is_some_and(|rows| rows.lines().all(|row| row.starts_with("    {") && row.ends_with("},")))
}
