//! The timeline of a run as a figure.

use collsim_models::{Outcome, Rank};
use collsim_sim_core::Time;

use super::{
    annotations::{annotate, is_operation},
    fold::Folded,
};
use crate::charts::{Arrow, Ending, Inlay, InlayKind, Span, Timeline};

const MOST_ROWS: u32 = 32;
/// More arrows would hide the calls.
const MOST_ARROWS: usize = 320;
/// Calls that are shorter than this share of the width merge with their like.
const HAIR: f64 = 1.0 / 300.0;

pub(super) fn chart(outcome: &Outcome) -> Option<Timeline> {
    let run = Folded::new(outcome, MOST_ROWS)?;
    let mut caveats = run.caveats();
    let mut arrows = arrows(&run);
    if arrows.len() > MOST_ARROWS {
        caveats.push(format!("{} messages are too many to draw.", arrows.len()));
        arrows.retain(|arrow| arrow.ending != Ending::Received);
        arrows.truncate(MOST_ROWS as usize);
    }
    let inlays = inlays(&run);
    if inlays.iter().any(|inlay| matches!(inlay.kind, InlayKind::Step { number: 2.., .. })) {
        caveats.push(
            "White lines separate the steps of a collective. Any numbers count those of the first row."
                .into(),
        );
    }
    let mut rows: Vec<_> = run.shown.iter().map(|&rank| run.label(rank)).collect();
    let annotations = annotate(outcome, &run, &mut rows, &mut caveats);
    Some(Timeline {
        note: caveats.join(" "),
        rows,
        annotations,
        activities: run.activities().list,
        fate: run.fate(),
        is_cut_off: run.is_cut_off(),
        spans: spans(&run),
        last_calls: run
            .calls
            .iter()
            .filter(|call| call.end.is_none())
            .map(|call| (run.row_of(call.rank), call.call))
            .collect(),
        inlays,
        arrows,
        critical_path: run.path.iter().map(|&(rank, time)| run.moment(rank, time)).collect(),
        end: run.horizon().as_secs_f64(),
    })
}

fn spans(run: &Folded) -> Vec<Span> {
    let hair = HAIR * run.horizon().as_secs_f64();
    let mut activities = run.activities();
    let mut rows: Vec<Vec<Span>> = vec![Vec::new(); run.shown.len()];
    for call in &run.calls {
        let (row, start) = (run.row_of(call.rank), call.start.as_secs_f64());
        let end = call.end.or(run.stopped(call.rank)).map_or(start, |end| end.as_secs_f64());
        let activity = activities.index(call.call);
        if call.end.is_none() && end <= start && run.stopped(call.rank).is_some() {
            continue;
        }
        match rows[row].last_mut() {
            Some(last) if end - last.start < hair => last.end = Some(end),
            _ => rows[row].push(Span { row, activity, start, end: Some(end) }),
        }
    }
    let for_ever = |&rank| {
        Some(Span { row: run.row_of(rank), activity: 0, start: run.stopped(rank)?.as_secs_f64(), end: None })
    };
    rows.into_iter().flatten().chain(run.shown.iter().filter_map(for_ever)).collect()
}

/// The steps, the copies and reductions over them, and the traffic within each row.
fn inlays(run: &Folded) -> Vec<Inlay> {
    let (hair, mut activities) = (HAIR * run.horizon().as_secs_f64(), run.activities());
    let inlay = |rank: Rank, start: Time, end: Time, kind| Inlay {
        row: run.row_of(rank),
        start: start.as_secs_f64(),
        end: end.as_secs_f64(),
        kind,
    };
    let mut calls = run.calls.iter().peekable();
    let mut call_of_row = vec![""; run.shown.len()];
    let steps = run.steps.iter().map(|step| {
        while let Some(call) = calls.next_if(|call| call.start <= step.start) {
            call_of_row[run.row_of(call.rank)] = call.call;
        }
        let activity = activities.index(step.phase.as_deref().unwrap_or(call_of_row[run.row_of(step.rank)]));
        inlay(step.rank, step.start, step.end, InlayKind::Step { number: step.number, activity })
    });
    let work =
        run.work.iter().map(|work| inlay(work.rank, work.start, work.end, InlayKind::Work(work.cause)));
    let within = run.messages.iter().filter(|message| run.row_of(message.from) == run.row_of(message.to));
    let within = within.filter_map(|message| {
        // One that is held back for its receive does not move until then.
        Some(inlay(
            message.to,
            message.cleared.unwrap_or(message.sent),
            message.received?,
            InlayKind::WithinRow,
        ))
    });
    let rows = run.shown.len();
    [
        thinned(steps, rows, hair),
        thinned(work.filter(|work| work.end - work.start > hair / 50.0), rows, hair),
        thinned(within, rows, hair),
    ]
    .concat()
}

/// Joins each of `inlays` to the last of its row, if the two are alike and overlap, or are too short to tell apart.
fn thinned(inlays: impl Iterator<Item = Inlay>, rows: usize, hair: f64) -> Vec<Inlay> {
    let mut rows: Vec<Vec<Inlay>> = vec![Vec::new(); rows];
    for inlay in inlays {
        let row = &mut rows[inlay.row];
        let overlaps =
            |last: &Inlay| last.kind == inlay.kind && last.start <= inlay.start && inlay.start <= last.end;
        match row.last_mut() {
            Some(last) if overlaps(last) || (0.0..hair).contains(&(inlay.end - last.start)) => {
                last.end = last.end.max(inlay.end)
            }
            _ => row.push(inlay),
        }
    }
    rows.concat()
}

fn arrows(run: &Folded) -> Vec<Arrow> {
    let horizon = run.horizon();
    let between_rows =
        run.messages.iter().filter(|message| run.row_of(message.from) != run.row_of(message.to));
    between_rows
        .filter(|message| !is_operation(message))
        .map(|message| {
            let (ending, end) = Folded::ending(message, horizon);
            Arrow { from: run.moment(message.from, message.sent), to: run.moment(message.to, end), ending }
        })
        .collect()
}
