//! What a tuning file can change, and the changes that one is written from.

use std::ops::RangeInclusive;

use collsim_sim_core::InputError;
use collsim_spec::{
    Collective, Library,
    LibraryFamily::{self, Mpich, OpenMpi},
};

use super::{CallKind, Choice, Selection, mpich, openmpi};
use crate::collectives::Problem;

/// What a library looks up in its tuning file for a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Lookup {
    /// Whether the library splits the call by node first, so that this describes the step between nodes.
    pub between_nodes: bool,
    /// The size of the communicator.
    pub ranks: u32,
    /// The message size as the file counts it, or `None` if the file cannot tell sizes apart.
    pub size: Option<u64>,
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
}

/// A choice that replaces the library's own in a range of [`Lookup`]s.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Override {
    /// The operation.
    pub collective: Collective,
    /// Whether it applies only with one rank on each node; see [`Lookup::between_nodes`].
    pub between_nodes: bool,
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
        Self { collective, between_nodes: false, ranks: 0..=u32::MAX, sizes: 0..=u64::MAX, choice }
    }
}

/// The form of a library's tuning file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TuningFormat(Library);

impl TuningFormat {
    /// The form that `library` reads.
    pub fn of(library: Library) -> Self {
        Self(library)
    }

    fn family(self) -> LibraryFamily {
        self.0.profile().family
    }

    /// The algorithms that are worth searching; none if the library takes no rules for `collective`.
    pub fn algorithms(self, collective: Collective) -> Vec<Tunable> {
        match self.family() {
            Mpich => mpich::tunables(collective),
            OpenMpi => openmpi::tunables(self.0, collective),
        }
    }

    /// What the library looks up for `call`.
    pub fn lookup(self, call: &Problem) -> Lookup {
        match self.family() {
            Mpich => mpich::lookup(call),
            OpenMpi => openmpi::lookup(self.0, call),
        }
    }

    /// Whether any rule can break a legal call. MPICH's are written under the tests that their algorithms need.
    pub fn can_break_calls(self) -> bool {
        match self.family() {
            Mpich => false,
            OpenMpi => true,
        }
    }

    /// The calls that a rule for `choice` can break, be it in a collective that it calls.
    pub fn broken_by(self, collective: Collective, choice: Choice) -> Vec<CallKind> {
        match self.family() {
            Mpich => Vec::new(),
            OpenMpi => openmpi::broken_by(self.0, collective, choice),
        }
    }

    /// The calls that can break unless all sizes of `collective` have one rule, since their ranks look up
    /// different sizes.
    pub fn broken_by_sizes(self, collective: Collective) -> Option<CallKind> {
        match self.family() {
            Mpich => None,
            OpenMpi => openmpi::broken_by_sizes(self.0, collective),
        }
    }

    /// The largest [`Lookup::size`] that `choice` can run, if there is one.
    pub fn size_limit(self, collective: Collective, choice: Choice) -> Option<u64> {
        match self.family() {
            Mpich => None,
            OpenMpi => openmpi::size_limit(self.0, collective, choice),
        }
    }

    /// What a program has to mind once the file has rules for `collective`.
    pub fn caution(self, collective: Collective) -> Option<&'static str> {
        match self.family() {
            Mpich => None,
            OpenMpi => openmpi::caution(self.0, collective),
        }
    }

    /// A file that makes the `overrides` and leaves every other call to the library's own choice. Where they
    /// overlap, the first wins.
    ///
    /// # Panics
    /// If a choice is not among [`Self::algorithms`].
    pub fn write(self, overrides: &[Override]) -> String {
        self.write_with(&[], overrides)
    }

    /// As [`Self::write`], under a header of `remarks` that the library skips.
    pub fn write_with(self, remarks: &[String], overrides: &[Override]) -> String {
        let mark = match self.family() {
            Mpich => "//",
            OpenMpi => "#",
        };
        let comment = |remark: &String| format!("{mark} {}\n", remark.replace(char::is_control, " "));
        let header: String = remarks.iter().map(comment).collect();
        match self.family() {
            Mpich => mpich::write(&header, overrides),
            OpenMpi => openmpi::write(self.0, &header, overrides),
        }
    }

    /// The choices of the library once it has read the file that [`Self::write`] gives.
    pub fn apply(self, overrides: &[Override]) -> Result<Selection, InputError> {
        Selection::with_tuning_text(self.0, &self.write(overrides), "the tuning")
    }

    /// The arguments that make `mpirun` pass the file at `path` to every rank.
    pub fn mpirun_arguments(self, path: &str) -> Vec<&str> {
        match self.family() {
            Mpich => vec!["-genv", "MPIR_CVAR_COLL_SELECTION_TUNING_JSON_FILE", path],
            OpenMpi => vec![
                "--mca",
                "coll_tuned_use_dynamic_rules",
                "1",
                "--mca",
                "coll_tuned_dynamic_rules_filename",
                path,
            ],
        }
    }
}
