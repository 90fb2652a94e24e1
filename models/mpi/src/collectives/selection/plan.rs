//! Tells the tuner what each library's tuning file can do, and writes such a file.

use collsim_sim_core::InputError;
use collsim_spec::{
    Collective, Library,
    LibraryFamily::{self, IntelMpi, Mpich, OpenMpi},
};

use super::{
    CallKind, Choice, Selection, SplitFormat,
    finder::{Finder, HAS_SPLIT_FILE},
    intel, mpich, openmpi,
    source::Source,
    table,
    tunable::{Lookup, Override, Tunable},
};
use crate::collectives::{Problem, algorithms::han::HAN_PROBE};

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

    /// The form of the second file, which governs the split by node, if the library has one.
    pub fn split(self) -> Option<SplitFormat> {
        SplitFormat::of(self.0)
    }

    /// How to see whether another component has taken the collectives, which no rule then reaches.
    pub fn rivals(self) -> Option<&'static str> {
        match self.family() {
            Mpich | IntelMpi => None,
            OpenMpi => Some(
                "rules do nothing in a collective that hcoll or UCC takes. Run once with --mca coll_base_verbose 10: either \
                 is in use if a line says `component available: hcoll` or `ucc`. --mca coll ^hcoll,ucc turns both off",
            ),
        }
    }

    /// The algorithms that are worth searching; none if the library takes no rules for `collective`.
    pub fn algorithms(self, collective: Collective) -> Vec<Tunable> {
        match self.family() {
            Mpich => mpich::tunables(self.0, collective),
            IntelMpi => intel::tunables(self.0, collective),
            OpenMpi => openmpi::tunables(self.0, collective),
        }
    }

    /// The number under which the file names `algorithm`, where users know it by that.
    pub fn number_of(self, collective: Collective, algorithm: &str) -> Option<u64> {
        match self.family() {
            IntelMpi => intel::number_of(self.0, collective, algorithm),
            Mpich | OpenMpi => None,
        }
    }

    /// What the library looks up for `call`.
    pub fn lookup(self, call: &Problem) -> Lookup {
        match self.family() {
            Mpich => mpich::lookup(self.0, call),
            IntelMpi => intel::lookup(self.0, call),
            OpenMpi => openmpi::lookup(self.0, call),
        }
    }

    /// Whether any rule can break a legal call.
    pub fn can_break_calls(self) -> bool {
        match self.family() {
            Mpich => mpich::can_break_calls(self.0),
            OpenMpi | IntelMpi => true,
        }
    }

    /// The calls that a rule for `choice` can break, be it in a collective that it calls.
    pub fn broken_by(self, collective: Collective, choice: Choice) -> Vec<CallKind> {
        match self.family() {
            Mpich => mpich::broken_by(self.0, collective, choice),
            IntelMpi => intel::broken_by(self.0, collective, choice),
            OpenMpi => openmpi::broken_by(self.0, collective, choice),
        }
    }

    /// The calls that can break unless all sizes of `collective` have one rule, since their ranks look up
    /// different sizes.
    pub fn broken_by_sizes(self, collective: Collective) -> Option<CallKind> {
        match self.family() {
            Mpich | IntelMpi => None,
            OpenMpi => openmpi::broken_by_sizes(self.0, collective),
        }
    }

    /// The largest [`Lookup::size`] that `choice` can run, if there is one.
    pub fn size_limit(self, collective: Collective, choice: Choice) -> Option<u64> {
        match self.family() {
            Mpich | IntelMpi => None,
            OpenMpi => openmpi::size_limit(self.0, collective, choice),
        }
    }

    /// What a program has to mind once the file has rules for `collective`.
    pub fn caution(self, collective: Collective) -> Option<&'static str> {
        match self.family() {
            Mpich | IntelMpi => None,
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
            OpenMpi | IntelMpi => "#",
        };
        let comment = |remark: &String| format!("{mark} {}\n", remark.replace(char::is_control, " "));
        let (splits, overrides): (Vec<_>, Vec<_>) =
            overrides.iter().cloned().partition(|change| change.of_split);
        let second = self
            .split()
            .filter(|_| !splits.is_empty())
            .map(|split| format!("{HAS_SPLIT_FILE} {}.", split.ending()));
        let (header, overrides): (String, &[Override]) =
            (second.iter().chain(remarks).map(comment).collect(), &overrides);
        match self.family() {
            Mpich => mpich::write(self.0, &header, overrides),
            IntelMpi => intel::write(self.0, &header, overrides),
            OpenMpi => openmpi::write(self.0, &header, overrides),
        }
    }

    /// The choices of the library once it has read the file that [`Self::write`] gives.
    pub fn apply(self, overrides: &[Override]) -> Result<Selection, InputError> {
        let second = self.split().and_then(|split| split.write(overrides)).unwrap_or_default();
        Selection::read(
            self.0,
            &self.write(overrides),
            Finder::Given(&second),
            Source::new("the tuning".into()),
        )
    }

    /// The arguments that make `mpirun` pass the file at `path`, which holds `text`, to every rank.
    pub fn mpirun_arguments<'a>(self, path: &'a str, text: &'a str) -> Vec<&'a str> {
        match self.family() {
            IntelMpi => {
                intel::assignments(text).flat_map(|setting| ["-genv", setting.name, setting.value]).collect()
            }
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

/// The algorithms that `library` splits a blocking `collective` by, and those that its tuning file can name.
pub(in crate::collectives) fn blocking_algorithms(
    library: Library,
    collective: Collective,
) -> Vec<&'static str> {
    let format = TuningFormat::of(library);
    let tunables = format.algorithms(collective).into_iter().map(|tunable| tunable.choice.algorithm);
    let ways = format.split().map(|split| split.ways(collective)).unwrap_or_default();
    let splits = table::splits(library, collective).filter(|&name| name != HAN_PROBE);
    splits.chain(ways.iter().map(|way| way.algorithm)).chain(tunables).collect()
}
