//! The data behind the player, which run.js reads. Times are nanoseconds.

use std::collections::BTreeMap;

use collsim_models::{Epoch, EpochKind, Outcome, Rank, Verdict};
use collsim_sim_core::Time;
use plotters::style::RGBColor;
use serde::Serialize;

use super::{
    program::{Listing, listings},
    records::{Gap, Gaps, traffic},
};
use crate::{
    axis::capitalised,
    charts::{
        Ending, Names, Timeline,
        annotations::{EpochStyle, Flaw, PurposeStyle},
    },
    draw::{
        marker::Glyph,
        text::{abridged, printable},
    },
    run::{
        annotations::{Marked, end_of_recording, epochs},
        fold::{Folded, suspects},
    },
};

const MOST_CELLS: u32 = 4096;
const MOST_TALLIES: usize = 1_000;
/// What a page holds of each sort of record.
const CALLS: (&str, usize) = ("calls", 12_000);
const MESSAGES: (&str, usize) = ("messages", 12_000);
const STEPS: (&str, usize) = ("steps", 12_000);
const EPOCHS: (&str, usize) = ("epochs", 4_000);
const PRINTED: (&str, usize) = ("printed lines", 1_000);
const LONGEST_TEXT: usize = 300;

#[derive(Serialize)]
pub(super) struct Playback {
    ranks: u32,
    /// The word for a rank that never finishes.
    fate: &'static str,
    horizon: f64,
    is_failure: bool,
    /// Whether the run was stopped while ranks and messages could still move.
    is_cut_off: bool,
    activities: Vec<Activity>,
    ranks_per_row: u32,
    rows: Vec<Row>,
    messages: Vec<Message>,
    /// When, by whom, and what.
    printed: Vec<(f64, Rank, String)>,
    /// The critical path: rank and time.
    path: Vec<(Rank, f64)>,
    gaps: Gaps,
    listings: Vec<Listing>,
    /// The causes and warnings that some call is marked with, by their kinds.
    findings: BTreeMap<&'static str, Finding>,
    purposes: BTreeMap<&'static str, Arrow>,
    epoch_styles: Vec<Bracket>,
    /// Why a rank is marked, and the rows that most need their labels.
    mark_means: String,
    first_marked: Vec<usize>,
    ranks_per_cell: u32,
    /// For each block of ranks: when the first one got stuck, and when all had finished.
    cells: Vec<(Option<f64>, Option<f64>)>,
    marked_cells: Vec<u32>,
    /// From a time on, how many ranks are stuck and how many have finished.
    tally: Vec<(f64, u32, u32)>,
}

/// Sender, receiver, when sent, when and how it ended, size, purpose, tag.
type Message = (Rank, Rank, f64, f64, Ending, String, &'static str, i32);
/// Start, end, activity, file, line, the kind of a finding, what it has sent and received.
type Call = (f64, Option<f64>, usize, u32, Option<u32>, Option<&'static str>, String);

#[derive(Serialize)]
struct Activity {
    name: String,
    colour: String,
}

#[derive(Serialize)]
struct Finding {
    flaw: &'static str,
    glyph: String,
    text: String,
}

#[derive(Serialize)]
struct Arrow {
    colour: String,
    width: f64,
    glyph: Option<String>,
}

#[derive(Serialize)]
struct Bracket {
    name: &'static str,
    colour: String,
    is_above: bool,
}

#[derive(Default, Serialize)]
struct Row {
    label: String,
    rank: Rank,
    is_marked: bool,
    stuck: Option<f64>,
    waits_for: Option<String>,
    calls: Vec<Call>,
    /// Start, end, number, and the activity of its phase.
    steps: Vec<(f64, f64, u32, Option<usize>)>,
    /// Start, end, style, name.
    epochs: Vec<(f64, Option<f64>, usize, String)>,
}

impl Playback {
    pub(super) fn of(outcome: &Outcome, run: &Folded) -> Self {
        let (ranks, marked) = (outcome.ranks, Marked::of(outcome));
        let ranks_per_cell = ranks.div_ceil(MOST_CELLS).next_power_of_two();
        let mut marked_cells: Vec<_> = marked.ranks.iter().map(|rank| rank / ranks_per_cell).collect();
        marked_cells.dedup();
        let mut playback = Self {
            ranks,
            fate: run.fate(),
            horizon: run.horizon().as_ns_f64(),
            is_failure: outcome.verdict != Verdict::Completed
                || outcome.warnings.iter().any(|one| !one.ranks.is_empty()),
            is_cut_off: run.is_cut_off(),
            activities: Vec::new(),
            ranks_per_row: run.ranks_per_row,
            rows: run.shown.iter().map(|&rank| row(outcome, run, &marked, rank)).collect(),
            messages: Vec::new(),
            printed: Vec::new(),
            path: run.path.iter().map(|&(rank, time)| (rank, time.as_ns_f64())).collect(),
            gaps: Gaps::default(),
            listings: listings(outcome, run),
            findings: BTreeMap::new(),
            purposes: BTreeMap::new(),
            epoch_styles: Vec::new(),
            mark_means: capitalised(marked.reason),
            first_marked: suspects(outcome)
                .filter(|rank| rank.0 < ranks)
                .map(|rank| run.row_of(rank))
                .collect(),
            ranks_per_cell,
            cells: cells(ranks, ranks_per_cell, run),
            marked_cells,
            tally: tally(ranks, run),
        };
        playback.add_calls(outcome, run);
        playback.add_steps(run);
        playback.add_messages(run);
        playback.add_epochs(outcome, run);
        playback.add_printed(outcome, run);
        playback.gaps.0.extend(end_of_recording(outcome).map(|time| Gap {
            start: time.as_ns_f64(),
            end: None,
            text: "The rest was too long to record".into(),
        }));
        playback
    }

    pub(super) fn has_gaps(&self) -> bool {
        !self.gaps.0.is_empty()
    }

    fn add_calls(&mut self, outcome: &Outcome, run: &Folded) {
        let mut names = run.activities();
        let calls = self
            .gaps
            .thin(CALLS, &run.calls, |call| (call.start, call.end.is_none() || call.finding.is_some()));
        for (call, traffic) in calls.iter().zip(traffic(outcome, run, &calls)) {
            let finding =
                outcome.causes.iter().chain(&outcome.warnings).find(|one| Some(one.kind) == call.finding);
            if let Some(finding) = finding {
                let (flaw, glyph) = Flaw::of(finding.kind).style();
                let told = || Finding { flaw, glyph: name_of(glyph), text: shortened(&finding.text) };
                self.findings.entry(finding.kind).or_insert_with(told);
            }
            let (start, end, kind) =
                (call.start.as_ns_f64(), call.end.map(Time::as_ns_f64), finding.map(|one| one.kind));
            let entry = (start, end, names.index(call.call), call.file, call.line, kind, traffic);
            self.rows[run.row_of(call.rank)].calls.push(entry);
        }
        let activity = |(index, name)| Activity { name, colour: css(Timeline::colour_of(index)) };
        self.activities = names.list.into_iter().enumerate().map(activity).collect();
    }

    fn add_steps(&mut self, run: &Folded) {
        let (mut names, mut steps) = (run.activities(), run.steps.clone());
        steps.sort_by_key(|step| step.start);
        for step in self.gaps.thin(STEPS, &steps, |step| (step.start, false)) {
            let phase = step.phase.as_deref().map(|phase| names.index(phase));
            let entry = (step.start.as_ns_f64(), step.end.as_ns_f64(), step.number, phase);
            self.rows[run.row_of(step.rank)].steps.push(entry);
        }
    }

    fn add_messages(&mut self, run: &Folded) {
        let horizon = run.horizon();
        for message in
            self.gaps.thin(MESSAGES, &run.messages, |message| (message.sent, message.received.is_none()))
        {
            let (ending, end) = Folded::ending(message, horizon);
            let PurposeStyle { name: purpose, pen, glyph } = PurposeStyle::of(message.purpose);
            let arrow =
                || Arrow { colour: css(pen.colour), width: 2.5 * pen.width, glyph: glyph.map(name_of) };
            self.purposes.entry(purpose).or_insert_with(arrow);
            let (sent, end, size) = (message.sent.as_ns_f64(), end.as_ns_f64(), message.bytes.unrounded());
            self.messages.push((message.from, message.to, sent, end, ending, size, purpose, message.tag));
        }
    }

    fn add_epochs(&mut self, outcome: &Outcome, run: &Folded) {
        let (all, mut styles) = (epochs(outcome, run), Names::default());
        let has_several_windows = all.iter().any(|epoch| epoch.window > 0);
        for epoch in self.gaps.thin(EPOCHS, &all, |epoch| (epoch.start, epoch.end.is_none())) {
            let EpochStyle { name, colour, is_above } = EpochStyle::of(epoch.kind);
            let style = styles.index(name);
            if style == self.epoch_styles.len() {
                self.epoch_styles.push(Bracket { name, colour: css(colour), is_above });
            }
            let window =
                if has_several_windows { format!(" of window {}", epoch.window + 1) } else { String::new() };
            let entry =
                (epoch.start.as_ns_f64(), epoch.end.map(Time::as_ns_f64), style, describe(epoch) + &window);
            self.rows[run.row_of(epoch.rank)].epochs.push(entry);
        }
    }

    fn add_printed(&mut self, outcome: &Outcome, run: &Folded) {
        let mut lines = outcome.all_printed();
        lines.retain(|line| run.shows(line.rank) && line.time <= run.horizon());
        let lines = self.gaps.thin(PRINTED, &lines, |line| (line.time, false));
        self.printed =
            lines.iter().map(|line| (line.time.as_ns_f64(), line.rank, shortened(&line.text))).collect();
    }
}

fn row(outcome: &Outcome, run: &Folded, marked: &Marked, rank: Rank) -> Row {
    let group = outcome.blocked.iter().find(|group| group.ranks.contains(rank.0));
    // What a group waits for is not what each of its ranks does.
    let waits_for = group.filter(|group| group.ranks.len() == 1 || group.waits_for.len() == 1);
    Row {
        label: run.label(rank),
        rank,
        is_marked: marked.ranks.contains(rank.0),
        stuck: run.stopped(rank).map(Time::as_ns_f64),
        waits_for: waits_for.and_then(|group| group.awaited()),
        ..Row::default()
    }
}

fn describe(epoch: &Epoch) -> String {
    match epoch.kind {
        EpochKind::SharedLock(target) => format!("epoch of a shared lock on rank {target}"),
        EpochKind::ExclusiveLock(target) => format!("epoch of an exclusive lock on rank {target}"),
        EpochKind::LockAll => "epoch of a lock on all ranks".into(),
        other => EpochStyle::of(other).name.into(),
    }
}

fn name_of(glyph: Glyph) -> String {
    format!("{glyph:?}").to_lowercase()
}

fn css(RGBColor(red, green, blue): RGBColor) -> String {
    format!("#{red:02x}{green:02x}{blue:02x}")
}

fn shortened(text: &str) -> String {
    printable(&abridged(text, LONGEST_TEXT))
}

fn cells(ranks: u32, ranks_per_cell: u32, run: &Folded) -> Vec<(Option<f64>, Option<f64>)> {
    let cell = |first: u32| {
        let block = (first..ranks.min(first + ranks_per_cell)).map(Rank);
        let stuck = block.clone().filter_map(|rank| run.stopped(rank)).min();
        let finished =
            block.map(|rank| run.finished(rank)).try_fold(Time::ZERO, |last, time| Some(last.max(time?)));
        (stuck.map(Time::as_ns_f64), finished.map(Time::as_ns_f64))
    };
    (0..ranks).step_by(ranks_per_cell as usize).map(cell).collect()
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
