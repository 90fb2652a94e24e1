//! The page of a run, whose parts the pages of lessons and submissions also have.

use collsim_models::{AlgorithmSpec, AlgorithmUse, Blocked, Finding, Outcome, Verdict, Verification};
use collsim_sim_core::Bytes;

use super::{About, html::Html, player};
use crate::{
    Size, Unit,
    run::{Kind, annotations},
};

const MOST_ROWS: usize = 40;
const MOST_PRINTED: usize = 200;

/// The page of a run. It has the figures of every [`Kind`] that the run was asked to record.
pub fn run_page(about: &About, outcome: &Outcome) -> String {
    let mut page = Html::new(&about.title);
    add_story(&mut page, outcome);
    add_particulars(&mut page, about, outcome);
    page.finish()
}

pub(super) fn add_verdict(page: &mut Html, outcome: &Outcome) {
    page.verdict(outcome.verdict == Verdict::Completed, &verdict(outcome));
}

/// The verdict, its causes, and the player.
pub(super) fn add_story(page: &mut Html, outcome: &Outcome) {
    add_verdict(page, outcome);
    page.list("Why", outcome.causes.iter().map(finding));
    page.list("Warnings", outcome.warnings.iter().map(finding));
    if !outcome.blocked.is_empty() {
        page.heading("Who is stuck");
        page.table(&["Ranks", "In", "Waiting for"], outcome.blocked.iter().map(stuck), MOST_ROWS);
    }
    player::add(page, outcome);
}

/// The figures, the output, the measurements and the settings.
pub(super) fn add_particulars(page: &mut Html, about: &About, outcome: &Outcome) {
    page.heading("Figures");
    for (kind, size) in [
        (Kind::Timeline, Size::TwoColumn),
        (Kind::Waits, Size::OneColumn),
        (Kind::Causes, Size::OneColumn),
        (Kind::Steps, Size::OneColumn),
        (Kind::Load, Size::OneColumn),
        (Kind::Traffic, Size::OneColumn),
        (Kind::Links, Size::OneColumn),
        (Kind::Memory, Size::OneColumn),
    ] {
        kind.draw(outcome, size).iter().for_each(|figure| page.figure(figure));
    }
    page.hint("For a PDF or another size, add an option such as --figure timeline=timeline.pdf to the run.");
    if !outcome.profile.is_empty() {
        page.heading("Where the time in MPI goes");
        let rows = outcome.profile.iter().map(|row| {
            let (size, time) = (Bytes(row.size_bytes), row.time / outcome.ranks.into());
            vec![
                row.call.to_owned(),
                row.place.clone(),
                size.to_string(),
                row.calls.to_string(),
                time.to_string(),
            ]
        });
        page.table(&["Call", "Place", "Size", "Calls", "Time a rank"], rows, MOST_ROWS);
    }
    let printed = outcome.all_printed();
    if !printed.is_empty() {
        page.heading("What the ranks printed");
        let rows =
            printed.iter().map(|line| vec![line.time.to_string(), line.rank.to_string(), line.text.clone()]);
        page.table(&["Time", "Rank", "Text"], rows, MOST_PRINTED);
    }
    page.heading("Measurements");
    page.table(&[], measurements(outcome).into_iter(), MOST_ROWS);
    page.heading("Settings");
    page.table(&[], machine(outcome).into_iter(), MOST_ROWS);
    page.listing(&about.settings);
}

fn verdict(outcome: &Outcome) -> String {
    let count = |ranks: u64| Unit::Count.write(ranks as f64);
    let (ranks, end) = (count(outcome.ranks.into()), outcome.end);
    match (outcome.verdict, &outcome.error) {
        (Verdict::Completed, _) => format!("Completed. {} {}", duration(outcome), check(outcome)),
        (Verdict::Hang, _) => {
            let stuck = count(outcome.blocked.iter().map(|group| group.ranks.len()).sum());
            format!("Hang. {stuck} of {ranks} ranks can never finish; no rank moves after {end}.")
        }
        (Verdict::Abort, Some(error)) => {
            let file = error.file.as_ref().map(|file| format!(" of {file}")).unwrap_or_default();
            let line = error.line.map(|line| format!(" on line {line}{file}")).unwrap_or_default();
            format!(
                "Abort. After {end}, rank {} raised {} in {}{line}: {}",
                error.rank, error.class, error.call, error.text
            )
        }
        (Verdict::WrongData, _) => {
            "Wrong data. Every rank finished, but some buffer does not hold what it should.".into()
        }
        (Verdict::BudgetExceeded, _) => {
            format!("No verdict. A limit stopped the run at {end}, so nothing is proved.")
        }
        (other, _) => format!("The verdict is {other}, at {end}."),
    }
}

fn duration(outcome: &Outcome) -> String {
    let (slowest, end) = (outcome.time.map_or(outcome.end, |time| time.max), outcome.end);
    match outcome.timed_calls {
        Some(calls) => format!(
            "One call took the slowest rank {slowest}, as the mean of {calls}; the whole run, with its warm-up and \
             barriers, took {end}."
        ),
        None if slowest == end => {
            let who = annotations::slowest(outcome).map(|rank| format!(", rank {rank},")).unwrap_or_default();
            format!("Every rank finished; the slowest{who} took {slowest}.")
        }
        None => format!("Every rank finished within {end}; the longest that one measured is {slowest}."),
    }
}

fn check(outcome: &Outcome) -> String {
    match outcome.verification {
        Verification::Unchecked => "No data was checked, since the run calls no collective.".into(),
        level => format!("The results of its collectives were checked {}.", level.describe()),
    }
}

fn finding(finding: &Finding) -> String {
    let names_them = finding.ranks.is_empty() || finding.text.contains(&finding.ranks.abridged());
    let ranks = if names_them { String::new() } else { format!(" ({})", finding.ranks.as_ranks()) };
    let fix = finding.fix.as_ref().map(|fix| format!("\nFix: {fix}")).unwrap_or_default();
    format!("{}{ranks}{fix}", finding.text)
}

fn stuck(group: &Blocked) -> Vec<String> {
    let details: Vec<String> = group.progress().into_iter().chain(group.code.clone()).collect();
    let call = if details.is_empty() {
        group.call.to_owned()
    } else {
        format!("{} ({})", group.call, details.join("; "))
    };
    vec![group.ranks.abridged(), call, group.awaited().unwrap_or_else(|| group.need.clone())]
}

fn row(name: &str, value: impl ToString) -> Vec<String> {
    vec![name.to_owned(), value.to_string()]
}

fn measurements(outcome: &Outcome) -> Vec<Vec<String>> {
    let memory = &outcome.memory;
    let causes = memory.by_cause.iter().filter(|(_, bytes)| bytes.0 > 0);
    let causes: Vec<String> = causes.map(|(cause, bytes)| format!("{} {bytes}", cause.name())).collect();
    let recorded = outcome.timeline.as_ref().map_or(0, |timeline| timeline.messages.len() as u64);
    let (time_label, messages_label) = match outcome.timed_calls {
        Some(_) => ("Time per rank and call", "Messages of one call"),
        None if recorded > outcome.messages => ("Time per rank", "Messages of the measured part"),
        None => ("Time per rank", "Messages"),
    };
    let time = outcome
        .time
        .map(|time| row(time_label, format!("least {}, mean {}, most {}", time.min, time.mean, time.max)));
    let rest = [
        row(
            messages_label,
            format!("{}, carrying {}", Unit::Count.write(outcome.messages as f64), outcome.bytes),
        ),
        row("Data checked", outcome.verification.describe()),
        row("Peak memory", format!("{} on a rank, {} on a node", memory.peak_rank, memory.peak_node)),
    ];
    time.into_iter()
        .chain(rest)
        .chain((!causes.is_empty()).then(|| row("By cause, on any rank", causes.join(", "))))
        .collect()
}

fn machine(outcome: &Outcome) -> Vec<Vec<String>> {
    let machine = &outcome.machine;
    let (fewest, most) = (machine.fewest_ranks_per_node, machine.ranks_per_node);
    let sharing = if fewest < most { format!("{fewest} to {most}") } else { most.to_string() };
    let mut rows = vec![
        row("Ranks", outcome.ranks),
        row("Nodes", machine.nodes),
        row("Ranks on a node", sharing),
        row("Fabric", &machine.fabric),
        row("Topology", &machine.topology),
        row("Network model", machine.model),
        row("Library", machine.library),
    ];
    rows.extend(outcome.algorithms.iter().map(algorithm));
    rows.extend(outcome.faults.iter().map(|fault| row("Fault that struck", fault)));
    rows.extend(machine.assumptions.iter().map(|assumption| row("Assumed", assumption)));
    rows
}

fn algorithm(used: &AlgorithmUse) -> Vec<String> {
    let mut remarks = vec![AlgorithmSpec::new(&used.name, used.parameters).to_string()];
    remarks.extend(used.native.then(|| "the library's choice".to_owned()));
    remarks.extend(used.inner.then(|| "called by another algorithm".to_owned()));
    remarks.extend(used.fallbacks.iter().cloned());

    row(used.collective.mpi_name(), remarks.join("; "))
}
