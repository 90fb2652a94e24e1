//! Decides which rules may be written, given the kinds of call that the job is known not to make.

use collsim_models::{
    Collective,
    selection::{CallKind, Choice, Lookup, TuningFormat},
};
use collsim_sim_core::InputError;
use serde::Serialize;

use crate::compare::Case;

/// What a search had to do without, so that a kind of legal call stays right.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Restraint {
    /// The calls that it protects.
    pub kind: CallKind,
    /// How many candidates were left out.
    pub candidates: usize,
    /// Whether all sizes had to have one rule.
    pub one_rule: bool,
}

pub(super) struct Safety {
    pub(super) format: TuningFormat,
    /// The kinds of call that rules may break.
    pub(super) absent: Vec<CallKind>,
}

impl Safety {
    fn threat(&self, kind: Option<CallKind>) -> Option<CallKind> {
        kind.filter(|kind| !self.absent.contains(kind))
    }

    /// Refuses a case whose own call is assumed not to occur.
    pub(super) fn check(&self, case: &Case) -> Result<(), InputError> {
        let Some(kind) = self.absent.iter().find(|kind| kind.includes(case.problem())) else { return Ok(()) };
        let error = InputError::new(format!("this call is one of the {}", kind.describe())).at(case);
        Err(error.fix(format!("leave `{kind}` out of --assume-no")))
    }

    /// Takes the unsafe ones out of `candidates`, and says what the search does without.
    pub(super) fn restrain(&self, collective: Collective, candidates: &mut Vec<Choice>) -> Vec<Restraint> {
        let threats = |choice: &Choice| {
            self.format.broken_by(collective, *choice).into_iter().filter(|kind| !self.absent.contains(kind))
        };
        let restraint = |&kind: &CallKind| Restraint {
            kind,
            candidates: candidates
                .iter()
                .filter(|choice| threats(choice).any(|threat| threat == kind))
                .count(),
            one_rule: self.threat(self.format.broken_by_sizes(collective)) == Some(kind),
        };
        let all = CallKind::ALL.iter().map(restraint);
        let restraints = all.filter(|restraint| restraint.candidates > 0 || restraint.one_rule).collect();
        candidates.retain(|choice| threats(choice).next().is_none());
        restraints
    }

    /// Whether all sizes of `collective` must have one rule, though the file could tell them apart.
    pub(super) fn needs_one_rule(&self, collective: Collective) -> bool {
        self.threat(self.format.broken_by_sizes(collective)).is_some()
    }

    /// Whether `choice` can run every size that a rule at `lookup` would reach.
    pub(super) fn fits(&self, collective: Collective, choice: Choice, lookup: Lookup) -> bool {
        let reach = lookup.size.map_or(u64::MAX, |size| size.saturating_mul(2));
        self.format.size_limit(collective, choice).is_none_or(|limit| reach <= limit)
    }
}
