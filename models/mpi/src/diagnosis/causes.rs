//! Collects findings in the order of their discovery, and merges those that are alike.

use std::ops::RangeInclusive;

use collsim_sim_core::RangeSet;
use collsim_spec::Finding;

/// Each finding keeps the words of its first case, and the ranks of all.
#[derive(Default)]
pub(super) struct Causes {
    folded: Vec<Folded>,
}

struct Folded {
    variant: &'static str,
    finding: Finding,
    ranks: Vec<RangeInclusive<u32>>,
    cases: u64,
}

impl Causes {
    /// Cases are alike if they have one `kind` and one `variant`, such as the call that they are in.
    /// `describe` gives the text and the fix.
    pub(super) fn note(
        &mut self,
        (kind, variant): (&'static str, &'static str),
        ranks: &RangeSet,
        describe: impl FnOnce() -> (String, Option<String>),
    ) {
        let is_alike = |folded: &Folded| (folded.finding.kind, folded.variant) == (kind, variant);
        let place = self.folded.iter().position(is_alike).unwrap_or_else(|| {
            let (text, fix) = describe();
            let finding = Finding { fix, ..Finding::new(kind, RangeSet::default(), text) };
            self.folded.push(Folded { variant, finding, ranks: Vec::new(), cases: 0 });
            self.folded.len() - 1
        });
        self.folded[place].ranks.extend(ranks.ranges());
        self.folded[place].cases += 1;
    }

    pub(super) fn is_empty(&self) -> bool {
        self.folded.is_empty()
    }

    pub(super) fn finish(self) -> impl Iterator<Item = Finding> {
        self.folded.into_iter().map(|Folded { mut finding, ranks, cases, .. }| {
            match cases {
                1 => {}
                2 => finding.text += " (and one more case like it)",
                _ => finding.text += &format!(" (and {} more cases like it)", cases - 1),
            }
            Finding { ranks: RangeSet::from_ranges(ranks), ..finding }
        })
    }
}
