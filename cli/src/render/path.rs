//! Prints critical paths: one in full, or several side by side.

use std::collections::BTreeSet;

use collsim_experiments::explain::{Explanation, Side};
use collsim_models::{AlgorithmSpec, ByCause, Cause, CriticalPath, Outcome, Step};
use collsim_sim_core::Time;

use super::{Table, count, fact, facts, failure, hanging, words};
use crate::output::BOLD;

const MOST_ROWS: usize = 24;

fn share(part: Time, whole: Time) -> String {
    words::share(part.as_secs_f64() / whole.as_secs_f64())
}

fn or_dash(time: Time) -> String {
    if time == Time::ZERO { "-".to_owned() } else { time.to_string() }
}

/// What `--detail path` adds to the summary of a run.
pub(super) fn critical_path(outcome: &Outcome, path: &CriticalPath) -> String {
    let causes = path.by_cause.ranked().into_iter();
    let causes: Vec<_> =
        causes.map(|(cause, time)| format!("{cause} {time} ({})", share(time, path.time))).collect();
    let is_reported = outcome.time.is_some_and(|time| time.max != path.time);
    let scope = if is_reported { ", for the whole program and not for the time that it reports" } else { "" };
    let mut text = format!(
        "\n{BOLD}critical path{BOLD:#}: {} in {}{scope}\n\n",
        path.time,
        count(path.step_count(), "step")
    );
    text += &facts("causes", (!causes.is_empty()).then(|| causes.join(", ")));
    text += &facts("held up by", holdups(path));
    text += &fact("slowest", &slowest(outcome, path));
    let causes: Vec<_> = path.by_cause.iter().filter(|part| part.1 > Time::ZERO).map(|part| part.0).collect();
    let header = |titles: &[&'static str]| {
        Table::new(titles.iter().copied().chain(causes.iter().map(|cause| cause.name())))
    };
    let times = |time: Time, by_cause: ByCause| {
        [time].into_iter().chain(causes.iter().map(move |&cause| by_cause[cause])).map(or_dash)
    };
    if path.phases.len() > 1 {
        let mut table = header(&["phase", "steps", "time"]);
        for phase in &path.phases {
            table.row(
                [phase.name.clone(), phase.steps.to_string()]
                    .into_iter()
                    .chain(times(phase.time, phase.by_cause)),
            );
        }
        text += &format!("\n{table}");
    }
    if !path.steps.is_empty() {
        let mut table = header(&["step", "in", "message", "time"]).left_aligned(2);
        for step in rows(&path.steps) {
            let numbers = if step.count() == 1 {
                step.first.to_string()
            } else {
                format!("{}-{}", step.first, step.last)
            };
            table.row(
                [numbers, step.phase.clone(), step.bytes.to_string()]
                    .into_iter()
                    .chain(times(step.time, step.by_cause)),
            );
        }
        text += &format!("\n{table}");
    }
    text
}

/// The steps, joined with their neighbours until they fit a screen. Those of one phase go together first.
fn rows(steps: &[Step]) -> Vec<Step> {
    let mut rows = steps.to_vec();
    while rows.len() > MOST_ROWS {
        let cost = |&place: &usize| {
            (rows[place].phase != rows[place + 1].phase, rows[place].time + rows[place + 1].time)
        };
        let place = (0..rows.len() - 1).min_by_key(cost).expect("there are many rows");
        let (next, row) = (rows.remove(place + 1), &mut rows[place]);
        (row.last, row.time, row.bytes) = (next.last, row.time + next.time, row.bytes.max(next.bytes));
        row.by_cause += next.by_cause;
        if row.phase != next.phase {
            "several".clone_into(&mut row.phase);
        }
    }
    rows
}

/// A line for each kind of thing that the path has waited for.
fn holdups(path: &CriticalPath) -> Vec<String> {
    let contention = path.contention;
    let kinds = [
        ("link", "links", contention.links),
        ("nic", "NICs", contention.nics),
        ("memory", "memory", contention.memory),
    ];
    let describe = |(kind, name, time): (&str, &str, Time)| {
        let worst = path.held_up_by.iter().filter(|holdup| holdup.kind == kind);
        let worst: Vec<_> = worst.map(|holdup| format!("{} at {}", holdup.time, holdup.name)).collect();
        format!("{name} for {time}{}{}", if worst.is_empty() { "" } else { ": at least " }, worst.join(", "))
    };
    kinds.into_iter().filter(|kind| kind.2 > Time::ZERO).map(describe).collect()
}

fn slowest(outcome: &Outcome, path: &CriticalPath) -> String {
    let slowest = &path.slowest;
    match slowest.equally_slow as usize {
        equal if equal > 1 && equal == outcome.ranks as usize => "all ranks take equally long".to_owned(),
        equal if equal > slowest.ranks.len() => {
            let ranks: Vec<_> = slowest.ranks.iter().map(|slow| slow.rank.to_string()).collect();
            format!("{} take equally long, first {}", count(slowest.equally_slow, "rank"), ranks.join(", "))
        }
        _ => Vec::from_iter(slowest.ranks.iter().map(|slow| format!("rank {} {}", slow.rank, slow.time)))
            .join(", "),
    }
}

pub(crate) fn explanation(Explanation { sentences, runs, .. }: &Explanation) -> String {
    let mut text: String = sentences.iter().map(|sentence| hanging("", sentence) + "\n").collect();
    let paths: Vec<_> =
        runs.iter().filter_map(|run| Some((run, run.outcome.critical_path.as_ref()?))).collect();
    if !paths.is_empty() {
        text += &format!("{}\n", side_by_side(&paths));
    }
    text += &facts("ran", runs.iter().filter_map(what_ran));
    text += &facts("machine", words::distinct(runs.iter().map(|run| words::machine(&run.outcome.machine))));
    let assumptions: BTreeSet<_> = runs.iter().flat_map(|run| &run.outcome.machine.assumptions).collect();
    text += &facts("assumed", assumptions);
    text + &failure::warnings(runs.iter().flat_map(|run| &run.outcome.warnings))
}

fn side_by_side(runs: &[(&Side, &CriticalPath)]) -> Table {
    let mut table = Table::new([""].into_iter().chain(runs.iter().map(|(run, _)| &*run.name)));
    let mut row = |title: &str, cell: &dyn Fn(&Side, &CriticalPath) -> String| {
        table.row([title.to_owned()].into_iter().chain(runs.iter().map(|(run, path)| cell(run, path))));
    };
    row("time", &|_, path| path.time.to_string());
    for &cause in
        Cause::ALL.iter().filter(|&&cause| runs.iter().any(|(_, path)| path.by_cause[cause] > Time::ZERO))
    {
        row(&format!("  {cause}"), &|_, path| or_dash(path.by_cause[cause]));
    }
    row("steps", &|_, path| words::grouped(path.step_count().into()));
    row("messages", &|run, _| words::grouped(run.outcome.messages));
    row("bytes", &|run, _| run.outcome.bytes.to_string());
    row("slowest rank", &|_, path| {
        path.slowest.ranks.first().map(|slow| slow.rank.to_string()).unwrap_or_default()
    });
    table
}

/// The algorithms of a run, unless its name says as much.
fn what_ran(run: &Side) -> Option<String> {
    let used = run.outcome.algorithms.iter().filter(|used| !used.inner);
    let names: Vec<_> =
        used.map(|used| words::brief(&AlgorithmSpec::new(&used.name, used.parameters))).collect();
    let names = names.join(", ");
    (!names.is_empty() && !names.ends_with(&run.name)).then(|| format!("{}: {names}", run.name))
}
