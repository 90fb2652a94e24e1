//! Writes a selection file for MPICH.
//!
//! The overrides go before the library's own rules, each guarded by what its algorithm needs. MPICH never
//! leaves a branch that it has entered, so that list becomes a tree in which every branch ends in an algorithm.

use std::{collections::BTreeMap, sync::LazyLock};

use collsim_spec::{Library, Parameters};
use serde_json::{Map, Value};

use super::{
    catalog::{CATALOG, Menu},
    key::{self, MAX_LIMIT},
    parameters,
};
use crate::collectives::selection::{
    Override,
    condition::{Condition, Fact, Quantity},
    library_file::parse,
    table::{Name, Table, table_for},
};

static NOT_SIMULATED: LazyLock<BTreeMap<String, Table>> =
    LazyLock::new(|| parse(include_str!("not-simulated.ron"), "not-simulated.ron"));

pub(in crate::collectives::selection) fn write(
    library: Library,
    header: &str,
    overrides: &[Override],
) -> String {
    let (mut collectives, mut header) = (Map::new(), header.to_owned());
    for (collective, menu) in CATALOG.of(library) {
        let table = NOT_SIMULATED.get(collective).unwrap_or_else(|| {
            let started = collective.strip_prefix('i');
            let simulated =
                started.unwrap_or(collective).parse().expect("the other collectives are simulated");
            &table_for(library, simulated, started.is_some()).1
        });
        let own = overrides.iter().filter(|change| change.collective.name() == collective);
        let stock =
            table.rules.iter().map(|rule| Rule::new(rule.when.iter().copied(), &rule.run, rule.parameters()));
        let rules: Vec<Rule> = own.filter_map(|change| Rule::guarded(change, menu)).chain(stock).collect();
        for (name, release) in
            menu.since.iter().filter(|(name, _)| rules.iter().any(|rule| rule.algorithm == *name))
        {
            header += &format!(
                "// Only for MPICH {release} or later: older ones do not know {collective}'s {name}.\n"
            );
        }
        let leaf = |rule: &Rule| {
            let written = menu.renamed.get(rule.algorithm).unwrap_or(rule.algorithm);
            let (leaf, _) =
                menu.leaves(collective).find(|&(_, name)| name == written).expect("it is in the catalog");
            Map::from_iter([(
                format!("algorithm={leaf}"),
                parameters::write(menu, written, rule.parameters).into(),
            )])
        };
        collectives.insert(format!("collective={collective}"), tree(&rules, &leaf).into());
    }
    finish(&header, collectives)
}

/// The text of a whole file.
pub(super) fn finish(header: &str, collectives: Map<String, Value>) -> String {
    let text = format!("{header}{:#}\n", Value::from(collectives));
    // MPICH maps the file and reads up to a zero byte, which a file that fills its last page lacks.
    if text.len().is_multiple_of(4096) { text + "\n" } else { text }
}

/// The tests for the ranks and sizes of an override. `None` if it starts beyond the numbers that MPICH can read.
pub(super) fn bounds(change: &Override, size: Quantity) -> Option<Vec<Condition>> {
    let ranks =
        (Quantity::Ranks, (*change.ranks.start()).into(), (*change.ranks.end()).into(), u32::MAX.into());
    let sizes = (size, *change.sizes.start(), *change.sizes.end(), u64::MAX);
    let mut conditions = Vec::new();
    for (quantity, first, last, open) in [ranks, sizes].into_iter().filter(|row| row.0 != Quantity::Nothing) {
        if first > MAX_LIMIT {
            return None;
        }
        conditions.extend(first.checked_sub(1).map(|before| Condition::Above(quantity, before)));
        conditions.extend((last < open).then_some(Condition::AtMost(quantity, last.min(MAX_LIMIT))));
    }
    Some(conditions)
}

/// An algorithm, and the answers that lead to it. Each question is an `Is` or an `AtMost`; `<` is avoided,
/// since its meaning depends on where it stands.
#[derive(Clone)]
pub(super) struct Rule {
    answers: Vec<(Condition, bool)>,
    pub(super) algorithm: &'static Name,
    parameters: Parameters,
}

impl Rule {
    pub(super) fn new(
        conditions: impl Iterator<Item = Condition>,
        algorithm: &'static Name,
        parameters: Parameters,
    ) -> Self {
        let answer = |condition| match condition {
            Condition::Not(fact) => (Condition::Is(fact), false),
            Condition::Above(quantity, limit) => (Condition::AtMost(quantity, limit), false),
            Condition::Below(quantity, limit) => (Condition::AtMost(quantity, limit - 1), true),
            other => (other, true),
        };
        Self { answers: conditions.map(answer).collect(), algorithm, parameters }
    }

    fn guarded(change: &Override, menu: &'static Menu) -> Option<Self> {
        let algorithm = menu.intra.iter().find(|name| name.mpich() == change.choice.algorithm);
        let algorithm = algorithm.expect("the library has the algorithm");
        let mut conditions = vec![Condition::Not(Fact::Intercommunicator)];
        conditions.extend(change.between_nodes.then_some(Condition::AtMost(Quantity::RanksPerNode, 1)));
        conditions.extend(bounds(change, menu.size)?);
        conditions.extend(menu.guards.get(algorithm).into_iter().flatten());
        Some(Self::new(
            conditions.into_iter().chain(menu.needs(algorithm).iter().copied()),
            algorithm,
            change.choice.parameters,
        ))
    }

    /// What is left to ask once `question` has its `answer`, or `None` if the rule can no longer apply.
    fn given(&self, question: Condition, answer: bool) -> Option<Self> {
        let is_settled = |other: Condition| match (question, other) {
            (Condition::AtMost(known, bound), Condition::AtMost(asked, limit)) if known == asked => {
                if answer { bound <= limit } else { bound >= limit }
            }
            _ => question == other,
        };
        if self.answers.iter().any(|&(other, wanted)| is_settled(other) && wanted != answer) {
            return None;
        }
        let answers = self.answers.iter().copied().filter(|&(other, _)| !is_settled(other)).collect();
        Some(Self { answers, ..*self })
    }
}

pub(super) fn tree(rules: &[Rule], leaf: &dyn Fn(&Rule) -> Map<String, Value>) -> Map<String, Value> {
    let Some(&(question, _)) = rules[0].answers.first() else {
        return leaf(&rules[0]);
    };
    let [yes, no] = [true, false].map(|answer| {
        tree(&rules.iter().filter_map(|rule| rule.given(question, answer)).collect::<Vec<_>>(), leaf)
    });
    if yes == no {
        return yes;
    }
    let (test, otherwise) = key::spell(question);
    let mut branches = Map::from_iter([(test, yes.into())]);
    // Tests of one quantity stand side by side, since MPICH limits the depth.
    if no.contains_key(otherwise) {
        branches.extend(no);
    } else {
        branches.insert(otherwise.into(), no.into());
    }
    branches
}
