//! What went wrong in a run, and why.

use collsim_models::{Finding, Outcome};

use super::hanging;
use crate::output::{BAD, BOLD, WARN};

/// The error, the causes, the blocked ranks and the warnings; empty if there are none.
pub(super) fn explanation(outcome: &Outcome) -> String {
    let mut text = String::new();
    if let Some(error) = &outcome.error {
        let place = format!("{} on rank {} in {}: {}", error.class, error.rank, error.call, error.text);
        text += &hanging(&format!("{BAD}error{BAD:#}      "), &place);
    }
    text.extend(outcome.causes.iter().map(|cause| finding(&format!("{BAD}cause{BAD:#}      "), cause)));
    for group in &outcome.blocked {
        let line =
            format!("ranks {} in {}, for {}", group.ranks.abridged(), group.call, group.waits_for.abridged());
        text += &hanging(&format!("{BOLD}blocked{BOLD:#}    "), &line);
    }
    text.extend(
        outcome.warnings.iter().map(|warning| finding(&format!("{WARN}warning{WARN:#}    "), warning)),
    );
    text
}

fn finding(label: &str, finding: &Finding) -> String {
    let fix = finding.fix.iter().map(|fix| hanging("           fix: ", fix));
    [hanging(label, &finding.text)].into_iter().chain(fix).collect()
}
