//! Prints the smallest failure that a bisection found, among its neighbours.

use collsim_experiments::bisect::{Bisection, Quantity};
use collsim_models::Verdict;

use super::count;
use crate::output::WARN;

pub(crate) fn bisection(found: &Bisection) -> String {
    let name = |value: u64| {
        if found.quantity == Quantity::Ranks { count(value, "rank") } else { format!("{value} B") }
    };
    let runs = count(found.tried.len() as u64, "run");
    let Some(smallest) = found.smallest_failing else {
        return format!("no failure in {runs}; the values between them were not tried\n");
    };
    let mut text = format!("the smallest failure found in {runs} is at {}\n", name(smallest));
    let (below, above) = (found.tried.range(..smallest).rev().take(4), found.tried.range(smallest..).take(5));
    let mut near: Vec<_> = below.chain(above).collect();
    near.sort();
    text.extend(near.into_iter().map(|(&value, verdict)| format!("  {:>16}  {verdict}\n", name(value))));
    if let Some((&passing, _)) =
        found.tried.range(smallest..).find(|(_, verdict)| **verdict == Verdict::Completed)
    {
        text += &format!(
            "{WARN}not monotonic:{WARN:#} {} completes, so an untried smaller value may fail too\n",
            name(passing)
        );
    }
    text
}
