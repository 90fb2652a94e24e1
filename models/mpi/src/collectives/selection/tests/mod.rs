//! Gives the tests of the selection their sample calls.

mod defaults;
mod files;
mod intel;
mod legal_calls;
mod mpich_device;
mod mpich_parameters;
mod round_trip;
mod settings;

use collsim_payloads::Layout;
use collsim_sim_core::{Bytes, InputError};
use collsim_spec::{Collective, Library};

use super::{Finder, Selection, Source};
use crate::collectives::Problem;

const LIBRARIES: [Library; 5] =
    [Library::OpenMpi41, Library::OpenMpi40, Library::Mpich40, Library::Mpich43, Library::IntelMpi];

fn call(collective: Collective, ranks: u32, size: u64) -> Problem {
    Problem::new(collective, Layout::even(ranks, Bytes(size)))
}

/// The choices of `library` under a tuning file `f` with that `text`.
fn from_text(library: Library, text: &str) -> Result<Selection, InputError> {
    Selection::read(library, text, Finder::Beside("f".as_ref()), Source::new("f".to_owned()))
}

/// The chosen algorithm without the library's prefix.
fn chosen(selection: &Selection, call: &Problem) -> &'static str {
    selection.choose(call).algorithm.split_once(':').expect("names have a prefix").1
}

/// Calls on both sides of most thresholds, of every kind.
fn sample_calls(collective: Collective) -> Vec<Problem> {
    let mut calls = Vec::new();
    for ranks in [1, 2, 3, 7, 8, 9, 16, 100, 5000] {
        for size in [0, 8, 16, 256, 264, 2048, 2056, 12288, 12296, 32768, 32776, 524_288, 1 << 24] {
            let plain = call(collective, ranks, size);
            calls.push(Problem { commutative: false, ..plain.clone() });
            calls.push(Problem { in_place: true, ..plain.clone() });
            calls.push(Problem { nodes: ranks.div_ceil(4), ..plain.clone() });
            calls.push(plain);
        }
    }
    calls
}
