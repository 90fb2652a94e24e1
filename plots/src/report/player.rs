//! The data behind the timeline that can be stepped through. player.js reads it; times are nanoseconds.

use collsim_models::{Outcome, Rank};
use collsim_sim_core::Time;
use serde::Serialize;

use super::html::Html;
use crate::{
    charts::{Ending, Timeline},
    run::fold::Folded,
};

const MOST_ROWS: u32 = 64;
const MOST_CELLS: u32 = 4096;
/// Of calls, and of messages.
const MOST_RECORDS: usize = 12_000;
const MOST_TALLIES: usize = 1_000;

#[derive(Serialize)]
struct Playback {
    ranks: u32,
    /// The word for a rank that never finishes.
    fate: &'static str,
    horizon: f64,
    /// Whether the run was stopped while ranks and messages could still move.
    is_cut_off: bool,
    activities: Vec<Activity>,
    ranks_per_row: u32,
    rows: Vec<Row>,
    /// Sender, receiver, when sent, when and how it ended, size.
    messages: Vec<(Rank, Rank, f64, f64, Ending, String)>,
    /// The critical path: rank and time.
    path: Vec<(Rank, f64)>,
    ranks_per_cell: u32,
    /// For each block of ranks: when the first one got stuck, and when all had finished.
    cells: Vec<(Option<f64>, Option<f64>)>,
    /// From a time on, how many ranks are stuck and how many have finished.
    tally: Vec<(f64, u32, u32)>,
}

#[derive(Serialize)]
struct Activity {
    name: String,
    colour: String,
}

#[derive(Serialize)]
struct Row {
    label: String,
    rank: Rank,
    stuck: Option<f64>,
    /// Start, end, activity, line of the program.
    calls: Vec<(f64, Option<f64>, usize, Option<u32>)>,
}

/// Adds the player, if the run has a timeline.
pub(super) fn add(page: &mut Html, outcome: &Outcome) {
    let Some(run) = Folded::new(outcome, MOST_ROWS) else { return };
    let mut caveats = run.caveats();
    if run.calls.len().max(run.messages.len()) > MOST_RECORDS {
        caveats.push(
            "To keep the page small, calls or messages from the middle of the run are left out.".into(),
        );
    }
    page.heading("Step by step");
    page.markup(include_str!("player.html"));
    page.hint(&caveats.join(" "));
    page.script(&playback(outcome.ranks, &run), include_str!("player.js"));
}

fn playback(ranks: u32, run: &Folded) -> Playback {
    let mut names = run.activities();
    let row = |&rank| Row {
        label: run.label(rank),
        rank,
        stuck: run.stopped(rank).map(Time::as_ns_f64),
        calls: Vec::new(),
    };
    let mut rows: Vec<Row> = run.shown.iter().map(row).collect();
    for call in both_ends(&run.calls) {
        let entry =
            (call.start.as_ns_f64(), call.end.map(Time::as_ns_f64), names.index(call.call), call.line);
        rows[run.row_of(call.rank)].calls.push(entry);
    }
    let activity = |(index, name)| {
        let plotters::style::RGBColor(red, green, blue) = Timeline::colour_of(index);
        Activity { name, colour: format!("#{red:02x}{green:02x}{blue:02x}") }
    };
    let horizon = run.horizon();
    let messages = both_ends(&run.messages).map(|message| {
        let (ending, end) = Folded::ending(message, horizon);
        (
            message.from,
            message.to,
            message.sent.as_ns_f64(),
            end.as_ns_f64(),
            ending,
            message.bytes.unrounded(),
        )
    });
    let ranks_per_cell = ranks.div_ceil(MOST_CELLS).next_power_of_two();
    let cell = |first: u32| {
        let block = (first..ranks.min(first + ranks_per_cell)).map(Rank);
        let stuck = block.clone().filter_map(|rank| run.stopped(rank)).min();
        let finished =
            block.map(|rank| run.finished(rank)).try_fold(Time::ZERO, |last, time| Some(last.max(time?)));
        (stuck.map(Time::as_ns_f64), finished.map(Time::as_ns_f64))
    };
    Playback {
        ranks,
        fate: run.fate(),
        horizon: horizon.as_ns_f64(),
        is_cut_off: run.is_cut_off(),
        activities: names.list.into_iter().enumerate().map(activity).collect(),
        ranks_per_row: run.ranks_per_row,
        rows,
        messages: messages.collect(),
        path: run.path.iter().map(|&(rank, time)| (rank, time.as_ns_f64())).collect(),
        ranks_per_cell,
        cells: (0..ranks).step_by(ranks_per_cell as usize).map(cell).collect(),
        tally: tally(ranks, run),
    }
}

/// How a run starts and how it ends matter most.
fn both_ends<T>(records: &[T]) -> impl Iterator<Item = &T> {
    let (start, rest) = records.split_at(records.len().min(MOST_RECORDS / 2));
    start.iter().chain(&rest[rest.len().saturating_sub(MOST_RECORDS / 2)..])
}

fn tally(ranks: u32, run: &Folded) -> Vec<(f64, u32, u32)> {
    let fate =
        |rank| run.stopped(rank).map(|time| (time, true)).or(run.finished(rank).map(|time| (time, false)));
    let mut fates: Vec<(Time, bool)> = (0..ranks).map(Rank).filter_map(fate).collect();
    fates.sort_unstable();
    let (mut stuck, mut finished) = (0, 0);
    let mut tally = Vec::new();
    for moment in fates.chunk_by(|a, b| a.0 == b.0) {
        let newly_stuck = moment.iter().filter(|fate| fate.1).count() as u32;
        (stuck, finished) = (stuck + newly_stuck, finished + moment.len() as u32 - newly_stuck);
        tally.push((moment[0].0.as_ns_f64(), stuck, finished));
    }
    let stride = tally.len().div_ceil(MOST_TALLIES).max(1);
    tally.iter().step_by(stride).chain(tally.last()).copied().collect()
}
