//! Tells the tuner what a library's second file can do, which governs the split by node, and writes that file.

use collsim_payloads::Layout;
use collsim_sim_core::Bytes;
use collsim_spec::{Collective, Library, LibraryFamily};

use super::{
    Choice, Lookup, Override, Selection,
    mpich::{self, device},
    openmpi::{self, han},
    table::split_by_node,
};
use crate::collectives::Problem;

/// The form of the file by which a library decides whether to split a call into steps within and between nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SplitFormat(Library, Owner);

/// The part of a library that reads the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Owner {
    Han,
    Ch4,
}

impl SplitFormat {
    /// The form that `library` reads, if it has such a file.
    pub(super) fn of(library: Library) -> Option<Self> {
        match library.profile().family {
            LibraryFamily::OpenMpi => han::is_in(library).then_some(Self(library, Owner::Han)),
            LibraryFamily::Mpich => Some(Self(library, Owner::Ch4)),
            LibraryFamily::IntelMpi => None,
        }
    }

    /// What the file's name adds to that of the tuning file.
    pub fn ending(self) -> &'static str {
        match self.1 {
            Owner::Han => han::ENDING,
            Owner::Ch4 => device::ENDING,
        }
    }

    /// What the file can put in place of the default split of `collective`.
    pub fn ways(self, collective: Collective) -> Vec<Choice> {
        match self.1 {
            Owner::Han => han::alternatives(self.0, collective),
            Owner::Ch4 => device::ways(collective),
        }
    }

    /// What the library looks up in the file for `call`, if the file can change how it is split.
    pub fn lookup(self, call: &Problem) -> Option<Lookup> {
        if self.1 == Owner::Ch4 {
            return device::lookup(self.0, call);
        }
        let size = (call.collective != Collective::Barrier).then(|| call.size().0);
        split_by_node(self.0, call).map(|_| Lookup { of_split: true, ..Lookup::new(call, size) })
    }

    /// The calls for which the library looks up its rules when the program makes `call`, with `per_node` ranks on a node.
    pub fn steps(self, selection: &Selection, call: &Problem, per_node: u32) -> Vec<Problem> {
        match self.1 {
            Owner::Han => han::steps(call, selection.choose(call), per_node),
            Owner::Ch4 => vec![device::step(call, selection.choose(call))],
        }
    }

    /// The entry that turns the split off for just those calls to which `rule` then applies.
    pub fn off_for(self, rule: &Override) -> Override {
        let (fewest, most) = (u64::from(*rule.ranks.start()).max(1), u64::from(*rule.ranks.end()));
        let probe = Problem::new(rule.collective, Layout::even(2, Bytes(8)));
        let of_rules = match self.1 {
            Owner::Han => openmpi::lookup(self.0, &probe),
            Owner::Ch4 => mpich::lookup(self.0, &probe),
        };
        let counts_all_blocks = of_rules.size > Some(8);
        let sizes = match rule.sizes.clone().into_inner() {
            (first, last) if counts_all_blocks && last < u64::MAX => first.div_ceil(fewest)..=last / most,
            (first, last) if counts_all_blocks => first.div_ceil(fewest)..=last,
            (first, last) => first..=last,
        };
        Override { choice: Choice::FLAT, sizes, ..rule.clone() }.of_split()
    }

    /// What a program has to mind wherever `collective` is split.
    pub fn caution(self, collective: Collective) -> Option<&'static str> {
        match self.1 {
            Owner::Han => han::caution(self.0, collective),
            Owner::Ch4 => None,
        }
    }

    /// The file for those `overrides` that are of the split, if any are. Where they overlap, no split wins.
    pub fn write(self, overrides: &[Override]) -> Option<String> {
        let mut own: Vec<_> = overrides.iter().filter(|change| change.of_split).collect();
        own.sort_by_key(|change| change.choice != Choice::FLAT);
        (!own.is_empty()).then(|| match self.1 {
            Owner::Han => han::write(&own),
            Owner::Ch4 => device::write(self.0, &own),
        })
    }

    /// The arguments that make `mpirun` pass the file at `path` to every rank.
    pub fn mpirun_arguments(self, path: &str) -> Vec<&str> {
        if self.1 == Owner::Ch4 {
            return vec!["-genv", "MPIR_CVAR_CH4_COLL_SELECTION_TUNING_JSON_FILE", path];
        }
        vec![
            "--mca",
            "coll_han_use_dynamic_file_rules",
            "1",
            "--mca",
            "coll_han_dynamic_rules_filename",
            path,
        ]
    }
}
