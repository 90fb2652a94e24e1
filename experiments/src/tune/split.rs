//! Tunes a collective that the library splits by node, where a second file decides which calls it splits and how.
//!
//! Rules reach such a call only through its steps, so those are tuned first, for each way of splitting it. The fastest
//! way is then chosen at each point, and has to hold against the flat algorithms. Rules that end up unused are dropped.

use collsim_models::{
    Outcome, Problem,
    selection::{Lookup, Override, SplitFormat},
};
use collsim_sim_core::InputError;

use super::{
    field::Field,
    search::{Point, Search, caller, covers_any, placed},
};
use crate::compare::{Case, time_of};

impl Search<'_> {
    /// As [`Self::improve`], which tries the `flat` candidates with the split turned off. Before that it tries the `ways`
    /// of [`SplitFormat::ways`].
    pub(super) fn improve_split(&mut self, form: SplitFormat, field: &Field) -> Result<(), InputError> {
        let (before, decided) = (self.run_under(&field.draws, &self.selection()?)?, self.overrides.len());
        self.improve_steps(form, field)?;
        for &way in &field.ways {
            let forced = self.overrides.len();
            self.overrides.push(Override::everywhere(field.collective, way).of_split());
            self.improve_steps(form, field)?;
            self.overrides.remove(forced);
        }
        self.choose_ways(form, field)?;
        self.improve(&field.draws, &field.stock, &field.flat)?;
        self.drop_idle_and_harmful(form, decided, &field.draws, &before)
    }

    /// The rules for one step after another, of the calls that are split.
    fn improve_steps(&mut self, form: SplitFormat, field: &Field) -> Result<(), InputError> {
        let selection = self.selection()?;
        let steps_of = |(case, outcome): (&Case, &Outcome)| {
            let mut steps = form.steps(&selection, &placed(case, outcome), outcome.machine.ranks_per_node);
            steps.retain(|step| step.ranks() < case.problem().ranks());
            (!steps.is_empty()).then(|| (case.clone(), steps))
        };
        let (split, steps): (Vec<Case>, Vec<Vec<Problem>>) = field.runs().filter_map(steps_of).unzip();
        for (index, first) in steps.first().into_iter().flatten().enumerate() {
            if steps[0][..index].contains(first) {
                continue;
            }
            let baselines = self.run_under(&split, &self.selection()?)?;
            let runs = split.iter().zip(&baselines).zip(&steps);
            let points: Vec<_> =
                runs.map(|((case, baseline), steps)| self.point(case, baseline, &steps[index])).collect();
            let found = self.winners(&points, &self.candidates_for_step(first.collective))?;
            self.overrides.extend(found);
        }
        Ok(())
    }

    fn choose_ways(&mut self, form: SplitFormat, field: &Field) -> Result<(), InputError> {
        let lookup = |(case, outcome): (&Case, _)| Some((case.clone(), form.lookup(&placed(case, outcome))?));
        let own: Vec<(Case, Lookup)> = field.runs().filter_map(lookup).collect();
        let callers = own.iter().filter(|(case, _)| !case.is_redrawn);
        let callers = callers.filter_map(|(case, lookup)| Some((caller(case)?, *lookup)));
        let (split, lookups): (Vec<Case>, Vec<Lookup>) = own.iter().cloned().chain(callers).unzip();
        let baselines = self.run_under(&split, &self.selection()?)?;
        let (collective, runs) = (field.collective, split.iter().zip(&baselines).zip(lookups));
        let point = |((case, baseline), lookup)| Point {
            case,
            baseline,
            collective,
            lookup,
            size: Case::size(case),
            unsplits: false,
        };
        let found = self.winners(&runs.map(point).collect::<Vec<_>>(), &field.ways)?;
        self.overrides.extend(found);
        Ok(())
    }

    /// Looks at the overrides after the first `decided`. A rule for one way can also reach another, so any that reaches a
    /// case which has become slower than `before` is dropped too.
    fn drop_idle_and_harmful(
        &mut self,
        form: SplitFormat,
        decided: usize,
        cases: &[Case],
        before: &[Outcome],
    ) -> Result<(), InputError> {
        let format = self.safety.format;
        loop {
            let (selection, count) = (self.selection()?, self.overrides.len());
            let after = self.run_under(cases, &selection)?;
            let (mut used, mut harmed) = (Vec::new(), Vec::new());
            for ((case, before), after) in cases.iter().zip(before).zip(&after) {
                let call = placed(case, before);
                let steps = form.steps(&selection, &call, before.machine.ranks_per_node);
                let rules = steps.iter().map(|step| (step.collective, format.lookup(step)));
                let lookups = rules.chain(form.lookup(&call).map(|lookup| (call.collective, lookup)));
                if time_of(after) > time_of(before) { &mut harmed } else { &mut used }.extend(lookups);
            }
            let mut own = self.overrides.split_off(decided);
            own.retain(|change| !covers_any(change, &harmed));
            // One that lies between the points stays if the same choice is in use at one of them.
            let in_use: Vec<_> = own
                .iter()
                .filter(|change| covers_any(change, &used))
                .map(|change| (change.collective, change.choice))
                .collect();
            own.retain(|change| in_use.contains(&(change.collective, change.choice)));
            self.overrides.extend(own);
            if self.overrides.len() == count {
                return Ok(());
            }
        }
    }
}
