//! Finds what a timeline marks: the ranks that matter to the verdict, and the epochs, one-sided operations and flawed calls
//! of the rows that are shown.

use collsim_models::{Epoch, MessageSpan, Outcome, Purpose, Rank, Verdict};
use collsim_sim_core::{RangeSet, Time};

use super::fold::Folded;
use crate::charts::annotations::{Annotations, EpochStyle, Flaw};

/// Of each sort in a figure. More would hide the calls.
const MOST_DRAWN: usize = 320;

/// The ranks that a reader should look at first.
#[derive(Default)]
pub(crate) struct Marked {
    pub(crate) ranks: RangeSet,
    /// Why, to follow "marks".
    pub(crate) reason: &'static str,
}

impl Marked {
    /// Those that the causes name, or else the warnings, or else the one that finished last.
    pub(crate) fn of(outcome: &Outcome) -> Self {
        let named = |findings: &[collsim_models::Finding], reason| {
            let findings =
                findings.iter().filter(|finding| finding.kind != "budget" || finding.ranks.len() == 1);
            let failed = outcome.error.iter().map(|error| error.rank.0..=error.rank.0);
            let ranks =
                RangeSet::from_ranges(findings.flat_map(|finding| finding.ranks.ranges()).chain(failed));
            (!ranks.is_empty()).then_some(Self { ranks, reason })
        };
        let found = match outcome.verdict {
            Verdict::Completed => named(&outcome.warnings, "a rank that a warning names").or_else(|| {
                Some(Self {
                    ranks: [slowest(outcome)?.0].into_iter().collect(),
                    reason: "the rank that finished last",
                })
            }),
            _ => named(&outcome.causes, "a rank that the verdict names"),
        };
        found.unwrap_or_default()
    }
}

/// The rank that finished last, unless all finished together.
pub(crate) fn slowest(outcome: &Outcome) -> Option<Rank> {
    let finish = outcome.finish.as_ref().filter(|_| outcome.time.is_some())?;
    let last = finish.iter().max().filter(|&last| finish.iter().any(|time| time < last))?;
    finish.iter().position(|time| time == last).map(|rank| Rank(rank as u32))
}

pub(crate) fn epochs<'a>(outcome: &'a Outcome, run: &Folded) -> Vec<&'a Epoch> {
    let all = outcome.timeline.iter().flat_map(|timeline| &timeline.annotations.epochs);
    let mut shown: Vec<_> = all.filter(|epoch| run.shows(epoch.rank)).collect();
    shown.sort_by_key(|epoch| epoch.start);
    shown
}

/// When the recording stopped, in a run that was too long for it.
pub(crate) fn end_of_recording(outcome: &Outcome) -> Option<Time> {
    let timeline = outcome.timeline.as_ref().filter(|timeline| timeline.truncated)?;
    let (call, message) =
        (timeline.calls.last()?.start, timeline.messages.last().map(|message| message.sent));
    // The longer list is the one that is full.
    Some(message.filter(|_| timeline.messages.len() >= timeline.calls.len()).unwrap_or(call))
}

/// Whether the annotations draw `message`, and so the timeline's own arrows need not.
pub(super) fn is_operation(message: &MessageSpan) -> bool {
    message.purpose != Purpose::Message && message.received.is_some()
}

/// Those of a figure. It marks rows in their `labels`, and adds to `caveats` what a reader must know.
pub(super) fn annotate(
    outcome: &Outcome,
    run: &Folded,
    labels: &mut [String],
    caveats: &mut Vec<String>,
) -> Annotations {
    let place = |rank, time| run.moment(rank, time);
    let marked = Marked::of(outcome);
    if run.shown.iter().any(|rank| marked.ranks.contains(rank.0)) {
        let rows = labels.iter_mut().zip(&run.shown).filter(|(_, rank)| marked.ranks.contains(rank.0));
        rows.for_each(|(label, _)| label.insert_str(0, "▶ "));
        caveats.insert(0, format!("▶ marks {}.", marked.reason));
    }
    let epoch = |epoch: &&Epoch| {
        (EpochStyle::of(epoch.kind), place(epoch.rank, epoch.start), epoch.end.map(Time::as_secs_f64))
    };
    let operations = run.messages.iter().filter(|message| is_operation(message)).filter_map(|message| {
        Some((message.purpose, place(message.from, message.sent), place(message.to, message.received?)))
    });
    let flaws =
        run.calls.iter().filter_map(|call| Some((Flaw::of(call.finding?), place(call.rank, call.start))));
    let mut annotations = Annotations {
        epochs: epochs(outcome, run).iter().map(epoch).collect(),
        operations: operations.collect(),
        flaws: flaws.collect(),
        unrecorded: end_of_recording(outcome).map(Time::as_secs_f64),
    };
    let Annotations { epochs, operations, flaws, .. } = &mut annotations;
    if operations.len() > MOST_DRAWN {
        caveats
            .push(format!("{} messages of windows are too many to draw.", std::mem::take(operations).len()));
    }
    if epochs.len() > MOST_DRAWN {
        caveats.push(format!("{} epochs are too many to draw; only those left open are.", epochs.len()));
        epochs.retain(|epoch| epoch.2.is_none());
    }
    if flaws.len() > MOST_DRAWN {
        caveats.push(format!("Only the first {MOST_DRAWN} of {} calls at fault are marked.", flaws.len()));
        flaws.truncate(MOST_DRAWN);
    }
    annotations
}
