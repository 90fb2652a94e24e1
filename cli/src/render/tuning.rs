//! Prints the result of `collsim tune` on one screen.

use collsim_experiments::{
    compare::Measurement,
    tune::{Gain, Gains, Restraint, Tuning},
};
use collsim_models::{AlgorithmSpec, selection::CallKind};
use collsim_sim_core::Bytes;
use serde::Serialize;

use super::{
    Table, cluster, confirmation, count, fact, facts, failure, grouped,
    words::{self, brief, range, share, span, times},
};
use crate::output::BOLD;

const MOST_ROWS: usize = 16;

/// The files of a tuning.
#[derive(Serialize)]
pub(crate) struct Written {
    pub file: String,
    /// The second file, which governs the split by node, if one was written.
    pub split_file: Option<String>,
    /// The C file, if one was written.
    pub code_file: Option<String>,
    /// The command line that uses the first two.
    pub mpirun: String,
}

pub(crate) fn tuning(tuning: &Tuning, Written { file, split_file, code_file, mpirun }: &Written) -> String {
    let mut text = format!("{BOLD}wrote {file}{BOLD:#}: {}\n\n", words::machine(&tuning.machine));
    text += &tuning.measured.as_ref().map_or_else(|| simulated(tuning), confirmation::measured);
    text += &facts("ranks", tuning.collectives.iter().filter(|_| tuning.has_rules).filter_map(rank_counts));
    for gains in &tuning.collectives {
        let worst = gains.points.iter().min_by(|a, b| a.speedup.total_cmp(&b.speedup));
        // Where a cluster has spoken, it overrules the simulation.
        let is_slowed = |point: &&Gain| {
            point.speedup < 0.99
                && (tuning.measured.is_none()
                    || tuning.collectives.len() > 1 && point.before.ran == point.after.ran)
        };
        if let Some(Gain { ranks, size_bytes, speedup, .. }) = worst.filter(is_slowed) {
            let (size, loss) = (Bytes(*size_bytes), times(1.0 / speedup));
            let place = format!("{} of {size} on {}", gains.collective, count(*ranks, "rank"));
            text += &fact(
                "warning",
                &format!("{place} takes {loss} as long, through rules that serve other calls"),
            );
        }
        text.extend(gains.caution.map(|caution| fact("mind", &format!("{}: {caution}", gains.collective))));
    }
    text.extend(
        code_file
            .as_ref()
            .map(|path| fact("code", &format!("also wrote {path}. {}", cluster::how_to_link(path.as_ref())))),
    );
    text.extend(split_file.as_ref().map(|path| fact("split", &split(tuning, path))));
    text += &facts("left out", CallKind::ALL.iter().filter_map(|&kind| left_out(&tuning.collectives, kind)));
    let points = || tuning.collectives.iter().flat_map(|gains| &gains.points);
    text += &fact("checked", &words::checked(points().flat_map(|point| [&point.before, &point.after])));
    let of_job = tuning
        .assumed_absent
        .iter()
        .map(|kind| format!("the job makes no {}; the file can break them", kind.describe()));
    text += &facts("assumed", of_job.chain(tuning.assumptions.iter().cloned()));
    text += &failure::warnings(&tuning.warnings);
    if !tuning.has_rules {
        let rest = if code_file.is_some() { "only the C file" } else { "nothing" };
        return text + &format!("\nThe file changes nothing, so there is {rest} to deploy.\n");
    }
    text.extend(tuning.rivals.map(|rivals| fact("check", rivals)));
    let files = if split_file.is_some() { "both files" } else { "the file" };
    text + &format!("\nWith {files} readable on every node, run:\n  {mpirun}\n")
}

fn simulated(tuning: &Tuning) -> String {
    let mut text = changes(&tuning.collectives) + &facts("gain", tuning.collectives.iter().map(summary));
    if tuning.collectives.len() > 1 {
        text += &fact("", &format!("all together: {}", times(tuning.speedup)));
    }
    text += &facts("in place", tuning.collectives.iter().filter_map(in_place));
    text + &fact("confidence", &confidence(tuning))
}

/// What became of the calls that the library looks up as empty ones.
fn in_place(Gains { collective, in_place, .. }: &Gains) -> Option<String> {
    let changed = || in_place.iter().filter(|point| is_changed(point));
    let points = count(in_place.len() as u64, "point");
    let gain = match range(changed().map(|point| point.speedup), times) {
        Some(speedups) => format!("{speedups} as fast at {} of {points}", changed().count()),
        None => "no candidate wins at every size, so it is unchanged".to_owned(),
    };
    (!in_place.is_empty())
        .then(|| format!("{collective} with MPI_IN_PLACE can have only one rule for all sizes: {gain}"))
}

/// What is known of the rank counts between those of the grid, if it has several.
fn rank_counts(Gains { collective, between, .. }: &Gains) -> Option<String> {
    let counts: Vec<_> = between.ranks.iter().map(|&ranks| grouped(ranks.into())).collect();
    let result = match between.withdrawn {
        0 => "no rule lost".to_owned(),
        points => format!("a rule lost at {} and was withdrawn there", count(points as u64, "point")),
    };
    (!counts.is_empty())
        .then(|| format!("{collective} was also simulated on {} ranks, where {result}", counts.join(" and ")))
}

/// What the second file does.
fn split(tuning: &Tuning, path: &str) -> String {
    let is_han = |run: &Measurement| run.ran.name.starts_with("openmpi:han");
    let points = tuning.collectives.iter().flat_map(|gains| &gains.points);
    let off = points.filter(|point| is_han(&point.before) && !is_han(&point.after)).count();
    let mut text = format!("also wrote {path}, which decides which calls are split by node, and how");
    if off > 0 {
        let points = count(off as u64, "point");
        text += &format!(". It turns han off at {points}; --mca coll ^han would do so for every call");
    }
    text
}

fn confidence(tuning: &Tuning) -> String {
    let rule = format!("a rule needs a lead of over {}", times(tuning.least_lead));
    let held = tuning.collectives.iter().flat_map(|gains| &gains.points).filter_map(|point| point.held);
    match range(held, share) {
        Some(held) => format!("{rule}; leads like these held in {held} of measured pairs"),
        None => format!("{rule}, since smaller ones have often failed on real machines"),
    }
}

/// What the search did without for the sake of one kind of call, if anything.
fn left_out(collectives: &[Gains], kind: CallKind) -> Option<String> {
    let mut parts = Vec::new();
    for Gains { collective, restraints, .. } in collectives {
        for Restraint { candidates, one_rule, .. } in restraints.iter().filter(|own| own.kind == kind) {
            let some = count(*candidates as u64, "candidate");
            parts.extend((*candidates > 0).then(|| format!("{some} for {collective}")));
            parts.extend(one_rule.then(|| format!("rules by size for {collective}")));
        }
    }
    let (what, calls) = (parts.join(", "), kind.describe());
    (!parts.is_empty())
        .then(|| format!("{what}: unsafe for {calls}. If the job makes none, add --assume-no {kind}"))
}

fn summary(gains: &Gains) -> String {
    let changed = gains.points.iter().filter(|point| is_changed(point)).count();
    let draws = gains.points.iter().map(|point| point.draws.len()).max().filter(|&draws| draws > 1);
    let draws = draws.map(|draws| format!(" of {draws} draws")).unwrap_or_default();
    let searched = format!(
        "{} at {}{draws}",
        count(gains.candidates as u64, "candidate"),
        count(gains.points.len() as u64, "point")
    );
    if changed == 0 {
        format!("{}: none; no lead is large enough among {searched}", gains.collective)
    } else {
        let speedup = times(gains.speedup);
        format!(
            "{}: {speedup} as fast in the geometric mean ({searched}, {changed} changed)",
            gains.collective
        )
    }
}

fn is_changed(point: &Gain) -> bool {
    !point.before.equals(&point.after) || point.draws.iter().any(|&speedup| speedup != 1.0)
}

/// The largest changes, with neighbouring sizes that change alike in one row.
fn changes(collectives: &[Gains]) -> String {
    let alike = |a: &Gain, b: &Gain| {
        (a.ranks, &a.before.ran, &a.after.ran, &a.after.inner, is_changed(a))
            == (b.ranks, &b.before.ran, &b.after.ran, &b.after.inner, is_changed(b))
    };
    let runs =
        collectives.iter().flat_map(|gains| gains.points.chunk_by(alike).map(|run| (gains.collective, run)));
    let runs: Vec<_> = runs.filter(|(_, run)| is_changed(&run[0])).collect();
    let speedups = |run: &[Gain]| {
        let all = run.iter().flat_map(|point| &point.draws).copied();
        (all.clone().fold(f64::INFINITY, f64::min), all.fold(0.0, f64::max))
    };
    let mut shown: Vec<usize> = (0..runs.len()).collect();
    shown.sort_by(|&a, &b| speedups(runs[b].1).1.total_cmp(&speedups(runs[a].1).1));
    shown.truncate(MOST_ROWS);
    shown.sort_unstable();
    let mut table =
        Table::new(["collective", "ranks", "sizes", "library's choice", "tuned", "speedup"]).left_aligned(5);
    for (collective, run) in shown.iter().map(|&index| runs[index]) {
        let (first, last, (least, most)) = (&run[0], &run[run.len() - 1], speedups(run));
        table.row([
            collective.to_string(),
            grouped(first.ranks.into()),
            span(Bytes(first.size_bytes).to_string(), Bytes(last.size_bytes).to_string()),
            unlike(&first.before, &first.after),
            unlike(&first.after, &first.before),
            span(times(least), times(most)),
        ]);
    }
    match runs.len() - shown.len() {
        _ if runs.is_empty() => String::new(),
        0 => format!("{table}\n"),
        smaller => format!("{table}and {smaller} smaller changes, which --json lists\n\n"),
    }
}

/// What `this` ran, without the library's prefix, and the inner call that sets it apart from `other`.
fn unlike(this: &Measurement, other: &Measurement) -> String {
    let name = |spec: &AlgorithmSpec| {
        brief(&AlgorithmSpec::new(spec.name.rsplit(':').next().unwrap_or_default(), spec.parameters))
    };
    let inner = this.inner.iter().find(|used| this.ran == other.ran && !other.inner.contains(used));
    let inner = inner.map(|used| format!(" with {}", name(&AlgorithmSpec::new(&used.name, used.parameters))));
    name(&this.ran) + &inner.unwrap_or_default()
}
