//! Groups the timelines of any number of ranks into a few rows.

use collsim_models::{CallSpan, MessageSpan, Outcome, Rank, StepSpan, Timeline, Verdict, WorkSpan};
use collsim_sim_core::Time;

use super::critical_path::{Stop, critical_path};
use crate::charts::{Ending, Moment, Names};

const MOST_CORNERS: usize = 2_000;

/// A row stands for a block of ranks. It shows the calls of one of them and the messages to that one.
pub(crate) struct Folded<'a> {
    outcome: &'a Outcome,
    timeline: &'a Timeline,
    pub(crate) ranks_per_row: u32,
    /// The rank that each row shows.
    pub(crate) shown: Vec<Rank>,
    /// In the order of their starts, as are the messages.
    pub(crate) calls: Vec<&'a CallSpan>,
    pub(crate) messages: Vec<&'a MessageSpan>,
    pub(crate) steps: Vec<&'a StepSpan>,
    pub(crate) work: Vec<&'a WorkSpan>,
    /// Empty unless every rank finished and all was recorded.
    pub(crate) path: Vec<Stop>,
}

impl<'a> Folded<'a> {
    pub(crate) fn new(outcome: &'a Outcome, most_rows: u32) -> Option<Self> {
        let timeline = outcome.timeline.as_ref().filter(|timeline| !timeline.calls.is_empty())?;
        let ranks_per_row = outcome.ranks.div_ceil(most_rows).next_power_of_two();
        let path =
            if outcome.time.is_some() && !timeline.truncated { critical_path(timeline) } else { Vec::new() };
        let mut shown: Vec<Rank> = (0..outcome.ranks).step_by(ranks_per_row as usize).map(Rank).collect();
        let telling: Vec<Rank> = suspects(outcome).chain(path.iter().rev().map(|stop| stop.0)).collect();
        let first_to_stop = first_to_stop(outcome, timeline, ranks_per_row);
        for rank in first_to_stop.chain(telling.into_iter().rev()).filter(|rank| rank.0 < outcome.ranks) {
            shown[(rank.0 / ranks_per_row) as usize] = rank;
        }
        let is_shown = |rank: Rank| shown[(rank.0 / ranks_per_row) as usize] == rank;
        let calls = timeline.calls.iter().filter(|call| is_shown(call.rank)).collect();
        let messages = timeline.messages.iter().filter(|message| is_shown(message.to)).collect();
        let steps = timeline.steps.iter().filter(|step| is_shown(step.rank)).collect();
        let work = timeline.work.iter().filter(|work| is_shown(work.rank)).collect();
        let stride = path.len().div_ceil(MOST_CORNERS).max(1);
        let mut path: Vec<Stop> = path.iter().step_by(stride).chain(path.last()).copied().collect();
        path.dedup();
        Some(Self { outcome, timeline, ranks_per_row, shown, calls, messages, steps, work, path })
    }

    pub(crate) fn row_of(&self, rank: Rank) -> usize {
        (rank.0 / self.ranks_per_row) as usize
    }

    pub(super) fn moment(&self, rank: Rank, time: Time) -> Moment {
        Moment { row: self.row_of(rank), time: time.as_secs_f64() }
    }

    pub(crate) fn shows(&self, rank: Rank) -> bool {
        self.shown[self.row_of(rank)] == rank
    }

    pub(crate) fn label(&self, rank: Rank) -> String {
        let first = rank.0 - rank.0 % self.ranks_per_row;
        match (first + self.ranks_per_row).min(self.outcome.ranks) - 1 {
            last if last == first => rank.to_string(),
            last => format!("{rank} of {first}–{last}"),
        }
    }

    /// The names of the calls and then of the phases, with `compute` first so that it keeps its colour from run to run.
    pub(crate) fn activities(&self) -> Names {
        let mut names = Names::default();
        for call in self.calls.iter().filter(|call| call.call == "compute").take(1).chain(&self.calls) {
            names.index(call.call);
        }
        for phase in self.steps.iter().filter_map(|step| step.phase.as_deref()) {
            names.index(phase);
        }
        names
    }

    pub(crate) fn finished(&self, rank: Rank) -> Option<Time> {
        finished(self.outcome, rank)
    }

    /// When a rank that never finished made its last move.
    pub(crate) fn stopped(&self, rank: Rank) -> Option<Time> {
        stopped(self.outcome, self.timeline, rank)
    }

    /// What a rank that never finished is.
    pub(crate) fn fate(&self) -> &'static str {
        if self.outcome.verdict == Verdict::Hang { "stuck" } else { "stopped" }
    }

    pub(crate) fn is_cut_off(&self) -> bool {
        is_cut_off(self.outcome)
    }

    /// When the last move of any rank or message was made. A verdict may come much later, after the fabric's retries.
    pub(crate) fn last_move(&self) -> Time {
        let arrivals = self.messages.iter().filter_map(|message| message.arrived);
        self.timeline.last_active.iter().copied().chain(arrivals).max().unwrap_or_default()
    }

    /// The right edge of a picture, with room to show what lasts for ever.
    pub(crate) fn horizon(&self) -> Time {
        let room = if self.outcome.time.is_some() { 1.01 } else { 1.4 };
        if self.last_move() == Time::ZERO { Time::from_us(1) } else { self.last_move().scaled(room) }
    }

    /// How far `message` has come, and when. One that does not arrive points at the right edge.
    pub(crate) fn ending(message: &MessageSpan, horizon: Time) -> (Ending, Time) {
        match (message.received, message.arrived) {
            (Some(time), _) => (Ending::Received, time),
            (None, Some(time)) => (Ending::Unclaimed, time),
            (None, None) => (Ending::Short, horizon),
        }
    }

    /// What a reader must know of what is left out.
    pub(crate) fn caveats(&self) -> Vec<String> {
        let mut caveats = Vec::new();
        if self.ranks_per_row > 1 {
            caveats.push(format!(
                "A row stands for {} ranks: it shows the calls of one of them and the messages to that one.",
                self.ranks_per_row
            ));
        }
        if self.timeline.truncated {
            caveats
                .push("The run was too long to record whole; later calls and messages are missing.".into());
        }
        if self.timeline.lacks_later_work {
            caveats.push("Later steps, copies and reductions were too many to record.".into());
        }
        if self.outcome.end > self.horizon() {
            caveats.push(format!("No rank moves from here until the verdict at {}.", self.outcome.end));
        }
        caveats
    }
}

/// Whether the run was stopped while ranks and messages could still move.
pub(super) fn is_cut_off(outcome: &Outcome) -> bool {
    matches!(outcome.verdict, Verdict::Abort | Verdict::BudgetExceeded)
}

fn finished(outcome: &Outcome, rank: Rank) -> Option<Time> {
    *outcome.finish.as_ref()?.get(rank.0 as usize)?
}

fn stopped(outcome: &Outcome, timeline: &Timeline, rank: Rank) -> Option<Time> {
    let has_finished = outcome.time.is_some() || finished(outcome, rank).is_some();
    (!has_finished).then(|| timeline.last_active.get(rank.0 as usize).copied().unwrap_or_default())
}

/// In each block, the rank that a failure reached first.
fn first_to_stop(outcome: &Outcome, timeline: &Timeline, block: u32) -> impl Iterator<Item = Rank> {
    (0..outcome.ranks).step_by(block as usize).filter_map(move |first| {
        let ranks = (first..outcome.ranks.min(first + block)).map(Rank);
        ranks.filter_map(|rank| Some((stopped(outcome, timeline, rank)?, rank))).min().map(|(_, rank)| rank)
    })
}

/// A few ranks that the verdict names, the most important first.
pub(crate) fn suspects(outcome: &Outcome) -> impl Iterator<Item = Rank> {
    let named = outcome.causes.iter().take(8).flat_map(|cause| cause.ranks.iter().take(4)).map(Rank);
    outcome.error.iter().map(|error| error.rank).chain(named)
}
