//! Turns the outcome of a run into a row of `results.csv`.

use collsim_models::{AlgorithmSpec, Outcome};
use collsim_sim_core::{InputError, Time};

use super::{Scaling, Sweep, experiment::Axis};
use crate::{
    Run, Scenario,
    refusal::reason,
    results::{
        CANNOT_RUN, REPEAT,
        columns::{self, STANDARD, TOTAL_SIZE, column_of, is_further},
    },
};

/// The columns that are settings.
pub(super) fn settings(axes: &[Axis], scaling: Scaling) -> impl Iterator<Item = String> {
    let further = axes.iter().map(|axis| axis.name.as_str()).filter(|name| is_further(name)).map(column_of);
    let total = (scaling == Scaling::Strong).then_some(TOTAL_SIZE);
    STANDARD.iter().map(|standard| standard.1).chain(total).chain(further).map(str::to_owned)
}

/// What a job made of the settings that a scenario may leave open.
struct Resolved<'a> {
    ranks: u32,
    ranks_per_node: u32,
    library: &'a str,
    fabric: &'a str,
    model: &'a str,
}

fn setting_cells(
    sweep: &Sweep,
    point: usize,
    scenario: &Scenario,
    job: Resolved,
) -> Result<Vec<String>, InputError> {
    let mut cells = vec![
        scenario.workload.clone().unwrap_or_default(),
        scenario.algorithm.clone().unwrap_or_default().to_string(),
        job.ranks.to_string(),
        scenario.ranks_per_node.unwrap_or(job.ranks_per_node).to_string(),
        scenario.size.unwrap_or_default().0.to_string(),
        job.library.to_owned(),
        scenario.fabric.as_deref().unwrap_or(job.fabric).to_owned(),
        job.model.to_owned(),
    ];
    if sweep.experiment.scaling == Scaling::Strong {
        cells.push(sweep.asked(point)?.size.unwrap_or_default().0.to_string());
    }
    cells.extend(
        sweep.coordinates(point).filter(|(name, _)| is_further(name)).map(|(_, value)| value.to_owned()),
    );
    Ok(cells)
}

/// The row of a run whose algorithm cannot run the call.
pub(super) fn cannot_run(
    sweep: &Sweep,
    point: usize,
    repeat: u32,
    scenario: &Scenario,
    Run { job, .. }: &Run,
    refusal: &InputError,
) -> Result<Vec<String>, InputError> {
    let resolved = Resolved {
        ranks: job.ranks,
        ranks_per_node: job.cluster()?.ranks.max_ranks_per_node(),
        library: job.library.name(),
        fabric: &job.fabric.name,
        model: job.model.name(),
    };
    let mut cells = setting_cells(sweep, point, scenario, resolved)?;
    cells.extend(columns::results().map(|column| match column.as_str() {
        REPEAT => repeat.to_string(),
        "seed" => job.seed.to_string(),
        "verdict" => CANNOT_RUN.to_owned(),
        "cause" => "restriction".to_owned(),
        "warnings" => reason(refusal),
        _ => String::new(),
    }));
    Ok(cells)
}

pub(super) fn cells(
    sweep: &Sweep,
    point: usize,
    repeat: u32,
    scenario: &Scenario,
    outcome: &Outcome,
) -> Result<Vec<String>, InputError> {
    let Outcome { machine, memory, time, .. } = outcome;
    let ns = |time: Option<Time>| time.map_or(String::new(), |time| time.as_ns_f64().to_string());
    let resolved = Resolved {
        ranks: outcome.ranks,
        ranks_per_node: machine.ranks_per_node,
        library: machine.library,
        fabric: &machine.fabric,
        model: machine.model,
    };
    let mut cells = setting_cells(sweep, point, scenario, resolved)?;
    let ran = outcome
        .algorithms
        .iter()
        .filter(|used| !used.inner && scenario.collective().is_none_or(|own| own == used.collective));
    cells.extend([
        repeat.to_string(),
        scenario.seed.unwrap_or(0).to_string(),
        outcome.verdict.to_string(),
        ran.map(|used| AlgorithmSpec::new(&used.name, used.parameters).to_string())
            .collect::<Vec<_>>()
            .join(" "),
        ns(time.map(|time| time.min)),
        ns(time.map(|time| time.mean)),
        ns(time.map(|time| time.max)),
        ns(Some(outcome.end)),
        outcome.messages.to_string(),
        outcome.bytes.0.to_string(),
        format!("{:?}", outcome.verification).to_lowercase(),
        outcome.causes.first().map_or("", |cause| cause.kind).to_owned(),
        outcome.warnings.iter().map(|warning| warning.text.as_str()).collect::<Vec<_>>().join(" | "),
        machine.assumptions.join(" | "),
        memory.peak_rank.0.to_string(),
        memory.peak_node.0.to_string(),
    ]);
    cells.extend(memory.by_cause.iter().map(|(_, bytes)| bytes.0.to_string()));
    Ok(cells)
}
