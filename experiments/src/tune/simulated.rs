//! Tunes by simulation alone.

use collsim_models::{AlgorithmSpec, selection::CallKind};
use collsim_sim_core::InputError;

use super::{result::Tuning, search::Search};
use crate::compare::{Case, Observer};

/// Searches the library's algorithms, or those of them in `algorithms`, in all `cases`. The cases share a
/// library and may be of several collectives. The file may break the kinds of call that are `absent`.
pub fn tune(
    cases: &[Case],
    algorithms: &[AlgorithmSpec],
    absent: &[CallKind],
    observer: Observer,
) -> Result<Tuning, InputError> {
    let (mut search, mut searched) = (Search::new(cases, algorithms, absent, observer)?, Vec::new());
    for field in search.fields(cases, algorithms)? {
        let decided = search.overrides.len();
        match field.searched_split {
            Some(split) => search.improve_split(split, &field)?,
            None => search.improve(&field.draws, &field.stock, &field.flat)?,
        }
        let between = search.check_between(&field, decided)?;
        search.runner.check_memory()?;
        searched.push((field, between));
    }
    Tuning::new(&search, &searched, None)
}
