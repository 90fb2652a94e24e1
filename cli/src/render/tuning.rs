//! A tuning on one screen.

use collsim_experiments::{
    compare::Measurement,
    tune::{Gain, Gains, Tuning},
};
use collsim_models::AlgorithmSpec;
use collsim_sim_core::Bytes;

use super::{
    Table, count, fact, facts, failure, grouped,
    words::{self, brief, times},
};
use crate::output::BOLD;

const MOST_ROWS: usize = 16;

/// `mpirun` is the command that uses the `file`.
pub(crate) fn tuning(tuning: &Tuning, file: &str, mpirun: &str) -> String {
    let mut text = format!("{BOLD}wrote {file}{BOLD:#}: {}\n\n", words::machine(&tuning.machine));
    text += &changes(&tuning.collectives);
    text += &facts("gain", tuning.collectives.iter().map(summary));
    if tuning.collectives.len() > 1 {
        text += &fact("", &format!("all together: {}", times(tuning.speedup)));
    }
    for gains in &tuning.collectives {
        let worst = gains.points.iter().min_by(|a, b| a.speedup.total_cmp(&b.speedup));
        if let Some(Gain { ranks, size_bytes, speedup, .. }) = worst.filter(|point| point.speedup < 0.99) {
            let (size, loss) = (Bytes(*size_bytes), times(1.0 / speedup));
            let place = format!("{} of {size} on {}", gains.collective, count(*ranks, "rank"));
            text += &fact(
                "warning",
                &format!("{place} takes {loss} as long, through the rules for its inner calls"),
            );
        }
        text.extend(gains.caution.map(|caution| fact("mind", &format!("{}: {caution}", gains.collective))));
    }
    text += &failure::warnings(&tuning.warnings);
    if !tuning.collectives.iter().flat_map(|gains| &gains.points).any(is_changed) {
        return text + "\nThe file changes nothing, so there is nothing to deploy.\n";
    }
    text + &format!("\nWith the file readable on every node, run:\n  {mpirun}\n")
}

fn summary(gains: &Gains) -> String {
    let changed = gains.points.iter().filter(|point| is_changed(point)).count();
    let searched = format!(
        "{} at {}",
        count(gains.candidates as u64, "candidate"),
        count(gains.points.len() as u64, "point")
    );
    if changed == 0 {
        format!("{}: none; the library's choice holds against {searched}", gains.collective)
    } else {
        let speedup = times(gains.speedup);
        format!(
            "{}: {speedup} as fast in the geometric mean ({searched}, {changed} changed)",
            gains.collective
        )
    }
}

fn is_changed(point: &Gain) -> bool {
    !point.before.equals(&point.after)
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
        let all = run.iter().map(|point| point.speedup);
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

fn span(first: String, last: String) -> String {
    if first == last { first } else { format!("{first} to {last}") }
}
