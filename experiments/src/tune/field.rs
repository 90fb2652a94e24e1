//! Gathers what a search of one collective starts from: its cases, their runs without any rule, and the candidates.

use collsim_models::{
    AlgorithmSpec, Collective, Outcome,
    selection::{Choice, Selection, SplitFormat},
};
use collsim_sim_core::InputError;

use super::{
    candidates::candidates,
    safety::Restraint,
    search::{Search, placed},
};
use crate::compare::Case;

pub(super) struct Field {
    pub collective: Collective,
    /// Each case, followed by its further draws. Last come the in-place twins of those that no rule by size reaches in place.
    pub draws: Vec<Case>,
    /// Where those twins begin.
    pub first_twin: usize,
    /// The run of each draw under the library's own choice.
    pub stock: Vec<Outcome>,
    /// The second file, if it governs any of the cases.
    pub split: Option<SplitFormat>,
    /// The same, if the steps and the ways of the split are to be searched too.
    pub searched_split: Option<SplitFormat>,
    pub ways: Vec<Choice>,
    pub flat: Vec<Choice>,
    pub restraints: Vec<Restraint>,
}

impl Field {
    /// The field of those `cases` that are of `collective`, among the `algorithms` or else all.
    pub(super) fn new(
        search: &Search,
        cases: &[Case],
        collective: Collective,
        algorithms: &[AlgorithmSpec],
    ) -> Result<Self, InputError> {
        let (format, library) = (search.safety.format, search.library);
        let own = || cases.iter().filter(|case| case.collective() == collective);
        let mut draws = Vec::new();
        for case in own() {
            draws.push(case.clone());
            draws.extend(case.redraws()?);
        }
        let first_twin = draws.len();
        let has_own_rule = |case: &&Case| {
            let mut twin = case.problem().clone();
            twin.in_place = true;
            collective.allows_in_place()
                && format.broken_by_sizes(collective).is_none()
                && format.lookup(&twin) != format.lookup(case.problem())
        };
        for case in own().filter(has_own_rule) {
            draws.push(case.in_place()?);
        }
        let stock = search.run_under(&draws, &Selection::of(library))?;
        let is_split = |split: &SplitFormat| {
            draws.iter().zip(&stock).any(|(case, run)| split.lookup(&placed(case, run)).is_some())
        };
        let split = format.split().filter(is_split);
        // A list of algorithms leaves the steps and the ways of a split alone.
        let searched_split = split.filter(|_| algorithms.is_empty());
        let ways = searched_split.map(|split| split.ways(collective)).unwrap_or_default();
        let mut all = [candidates(library, collective, algorithms), ways.clone()].concat();
        let restraints = search.safety.restrain(collective, &mut all);
        let (ways, flat) = all.iter().partition(|choice| ways.contains(choice));
        Ok(Self { collective, draws, first_twin, stock, split, searched_split, ways, flat, restraints })
    }

    pub(super) fn runs(&self) -> impl Iterator<Item = (&Case, &Outcome)> + Clone {
        self.draws.iter().zip(&self.stock)
    }
}
