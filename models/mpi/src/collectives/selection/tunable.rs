//! Describes what a tuning file can change, and the changes that one is written from.

use std::ops::RangeInclusive;

use collsim_spec::Collective;

use super::Choice;
use crate::collectives::Problem;

/// What a library looks up in its tuning file for a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Lookup {
    /// Whether it is for the step between the nodes of a call that the library has split.
    pub between_nodes: bool,
    /// Whether it is for the file that governs the split by node, and not for the rules.
    pub of_split: bool,
    /// The size of the communicator.
    pub ranks: u32,
    /// The message size as the file counts it, or `None` if the file cannot tell sizes apart.
    pub size: Option<u64>,
}

impl Lookup {
    /// That of `call` in the rules.
    pub(super) fn new(call: &Problem, size: Option<u64>) -> Self {
        Self { between_nodes: false, of_split: false, ranks: call.ranks(), size }
    }
}

/// An algorithm that a tuning file can name, and the parameters that the file can give it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tunable {
    /// The algorithm, with no parameter set.
    pub choice: Choice,
    /// Whether the file sets its segment size.
    pub segment: bool,
    /// Whether the file sets its number of chains.
    pub fanout: bool,
    /// Whether the file sets its radix.
    pub radix: bool,
    /// Whether the file sets its kind of tree.
    pub tree: bool,
    /// The first release that knows it, if the library stands for older ones too.
    pub since: Option<&'static str>,
}

impl Tunable {
    pub(super) fn plain(algorithm: &'static str) -> Self {
        Self {
            choice: Choice::plain(algorithm),
            segment: false,
            fanout: false,
            radix: false,
            tree: false,
            since: None,
        }
    }
}

/// A choice that replaces the library's own in a range of [`Lookup`]s.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Override {
    /// The operation.
    pub collective: Collective,
    /// Whether it applies only with one rank on each node; see [`Lookup::between_nodes`].
    pub between_nodes: bool,
    /// Whether it replaces a split by node; see [`Lookup::of_split`].
    pub of_split: bool,
    /// The sizes of communicator.
    pub ranks: RangeInclusive<u32>,
    /// The message sizes, as [`Lookup::size`] counts them.
    pub sizes: RangeInclusive<u64>,
    /// What runs.
    pub choice: Choice,
}

impl Override {
    /// `choice` for every call of `collective`.
    pub fn everywhere(collective: Collective, choice: Choice) -> Self {
        Self {
            collective,
            between_nodes: false,
            of_split: false,
            ranks: 0..=u32::MAX,
            sizes: 0..=u64::MAX,
            choice,
        }
    }

    /// The same, in place of the library's split by node.
    pub fn of_split(self) -> Self {
        Self { of_split: true, ..self }
    }

    /// Whether a call of `collective` with this `lookup` lies in its range.
    pub fn covers(&self, collective: Collective, lookup: Lookup) -> bool {
        (self.collective, self.of_split) == (collective, lookup.of_split)
            && self.ranks.contains(&lookup.ranks)
            && lookup.size.is_none_or(|size| self.sizes.contains(&size))
    }
}
