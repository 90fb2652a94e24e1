//! Prints simulated times beside measured ones.

use std::path::PathBuf;

use collsim_experiments::{
    calibrate::Calibration,
    validate::{Comparison, Statistic, Summary, Validation},
};
use collsim_sim_core::Bytes;

use super::{
    Table, count, hanging,
    words::{nanoseconds, share},
};

/// `checked` is the error on collectives that nothing was fitted to.
pub(crate) fn calibration(
    calibration: &Calibration,
    checked: Option<&Validation>,
    written: &[&PathBuf],
) -> String {
    let mut rows = Vec::new();
    for curve in &calibration.curves {
        rows.push((format!("ping-pong {}, fitted", curve.name), curve.error));
        rows.extend(curve.held_out.map(|error| (format!("ping-pong {}, held out", curve.name), error)));
    }
    if let Some(fit) = &calibration.collectives {
        rows.push(("collectives, fitted".into(), fit.fitted));
        rows.push(("collectives held out, before the fit".into(), fit.held_out_before));
        let fate = if fit.kept { "" } else { " (not written)" };
        rows.push((format!("collectives held out, after it{fate}"), fit.held_out.overall));
    }
    if let Some(Validation { by_collective, overall, .. }) = checked {
        rows.extend(
            by_collective.iter().map(|(collective, &error)| (format!("{collective}, not fitted"), error)),
        );
        rows.push(("all collectives, not fitted".into(), *overall));
    }
    let mut text = if rows.is_empty() {
        String::new()
    } else {
        format!("{}\n\n", summaries("fit", rows).to_string().trim_end())
    };
    for curve in calibration.curves.iter().filter(|curve| !curve.switches.is_empty()) {
        let sizes: Vec<_> = curve.switches.iter().map(|&size| Bytes::unrounded(Bytes(size))).collect();
        text += &hanging("pieces  ", &format!("{}: new ones from {}", curve.name, sizes.join(", ")));
    }
    calibration.notes.iter().for_each(|note| text += &hanging("note    ", note));
    written.iter().for_each(|file| text += &hanging("wrote   ", &file.display().to_string()));
    text
}

fn percent(error: f64) -> String {
    format!("{:+.1}%", error * 100.0)
}

/// A row for each summary, under the heading `subject`.
fn summaries(subject: &str, rows: impl IntoIterator<Item = (String, Summary)>) -> Table {
    let mut table = Table::new([subject, "points", "median error", "bias", "worst", "within 2x"]);
    for (name, summary) in rows {
        table.row([
            name,
            summary.points.to_string(),
            format!("{:.1}%", summary.median_error * 100.0),
            percent(summary.bias),
            percent(summary.worst_error),
            share(summary.within_2x),
        ]);
    }
    table
}

pub(crate) fn validation(validation: &Validation) -> String {
    let headings = [
        "collective",
        "algorithm",
        "ranks",
        "per node",
        "size",
        "of ranks",
        "measured",
        "simulated",
        "error",
    ];
    let mut points = Table::new(headings).left_aligned(2);
    for Comparison { case, agreement, .. } in &validation.points {
        points.row([
            case.collective.to_string(),
            case.algorithm.clone(),
            case.ranks.to_string(),
            case.ranks_per_node.to_string(),
            Bytes(agreement.size_bytes).to_string(),
            if case.statistic == Statistic::Max { "max" } else { "mean" }.to_owned(),
            nanoseconds(agreement.measured_ns).to_string(),
            nanoseconds(agreement.simulated_ns).to_string(),
            percent(agreement.error),
        ]);
    }
    let parts =
        validation.by_collective.iter().map(|(collective, &summary)| (collective.to_string(), summary));
    let all = (parts.len() > 1).then(|| ("all".to_owned(), validation.overall));
    let mut text =
        format!("{}\n\n{}", points.to_string().trim_end(), summaries("collective", parts.chain(all)));
    if validation.pairs > 0 {
        let pairs = count(validation.pairs as u64, "pair");
        text += &format!(
            "\n{} of {pairs} of clearly different algorithms are in the measured order",
            validation.pairs_in_order
        );
    }
    text
}
