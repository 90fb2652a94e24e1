//! The timeline of a run as a figure.

use collsim_models::Outcome;

use super::fold::Folded;
use crate::charts::{Arrow, Ending, Moment, Span, Timeline};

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
    let moment = |&(rank, time): &(_, collsim_sim_core::Time)| Moment {
        row: run.row_of(rank),
        time: time.as_secs_f64(),
    };
    Some(Timeline {
        title: "Timeline".into(),
        note: caveats.join(" "),
        rows: run.shown.iter().map(|&rank| run.label(rank)).collect(),
        activities: run.activities().list,
        fate: run.fate(),
        is_cut_off: run.is_cut_off(),
        spans: spans(&run),
        arrows,
        critical_path: run.path.iter().map(moment).collect(),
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

fn arrows(run: &Folded) -> Vec<Arrow> {
    let horizon = run.horizon();
    let between_rows =
        run.messages.iter().filter(|message| run.row_of(message.from) != run.row_of(message.to));
    between_rows
        .map(|message| {
            let (ending, end) = Folded::ending(message, horizon);
            Arrow {
                from: Moment { row: run.row_of(message.from), time: message.sent.as_secs_f64() },
                to: Moment { row: run.row_of(message.to), time: end.as_secs_f64() },
                ending,
            }
        })
        .collect()
}
