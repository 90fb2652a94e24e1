//! The lines of the program that stand beside the timeline.

use std::collections::BTreeSet;

use collsim_models::Outcome;
use serde::Serialize;

use crate::{
    draw::text::{abridged, printable},
    run::fold::Folded,
};

/// Of a longer program, only the lines around its calls are shown, and no more than this.
const MOST_LINES: usize = 2_000;
const LINES_AROUND: u32 = 4;
const LONGEST_LINE: usize = 200;

#[derive(Serialize)]
pub(super) struct Listing {
    name: String,
    /// Each with its number.
    lines: Vec<(u32, String)>,
}

/// None if no call has a line in a file that could be read.
pub(super) fn listings(outcome: &Outcome, run: &Folded) -> Vec<Listing> {
    let files = outcome.timeline.as_ref().map_or(&[][..], |timeline| &timeline.annotations.listings);
    let called: BTreeSet<_> = run.calls.iter().filter_map(|call| Some((call.file, call.line?))).collect();
    if called.is_empty() || files.iter().all(|file| file.text.is_empty()) {
        return Vec::new();
    }
    let is_short = files.iter().map(|file| file.text.lines().count()).sum::<usize>() <= MOST_LINES;
    let listing = |(file, index): (&collsim_models::Listing, u32)| {
        let is_wanted = |&(number, _): &(u32, &str)| {
            let around = (index, number.saturating_sub(LINES_AROUND))..=(index, number + LINES_AROUND);
            is_short || called.range(around).next().is_some()
        };
        let most = if is_short { MOST_LINES } else { MOST_LINES / files.len() };
        let lines = (1..).zip(file.text.lines()).filter(is_wanted).take(most);
        let shown = |line| printable(&abridged(line, LONGEST_LINE).replace('\t', "    "));
        Listing {
            name: printable(&file.name),
            lines: lines.map(|(number, text)| (number, shown(text))).collect(),
        }
    };
    files.iter().zip(0..).map(listing).collect()
}
