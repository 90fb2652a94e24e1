//! Turns the outcome of a run into a row of `results.csv`.

use collsim_models::{AlgorithmSpec, Outcome};
use collsim_sim_core::{InputError, Time};

use super::{Scaling, Sweep};
use crate::{
    Scenario,
    results::columns::{self, BASE_SEED, STANDARD, TOTAL_SIZE},
};

fn is_further(axis: &str) -> bool {
    STANDARD.iter().all(|standard| standard.0 != axis)
}

pub(super) fn columns(sweep: &Sweep) -> Vec<String> {
    let further = sweep.axes.iter().map(|axis| axis.name.as_str()).filter(|name| is_further(name));
    let further = further.map(|name| if name == "seed" { BASE_SEED } else { name });
    let total = (sweep.experiment.scaling == Scaling::Strong).then_some(TOTAL_SIZE);
    let named = STANDARD.iter().map(|standard| standard.1).chain(total).chain(further).map(str::to_owned);
    named.chain(columns::results()).collect()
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
    let mut cells = vec![
        scenario.workload.clone().unwrap_or_default(),
        scenario.algorithm.clone().unwrap_or_default().to_string(),
        outcome.ranks.to_string(),
        scenario.ranks_per_node.unwrap_or(machine.ranks_per_node).to_string(),
        scenario.size.unwrap_or_default().0.to_string(),
        machine.library.to_owned(),
        scenario.fabric.clone().unwrap_or_else(|| machine.fabric.clone()),
        machine.model.to_owned(),
    ];
    if sweep.experiment.scaling == Scaling::Strong {
        cells.push(sweep.asked(point)?.size.unwrap_or_default().0.to_string());
    }
    cells.extend(
        sweep.coordinates(point).filter(|(name, _)| is_further(name)).map(|(_, value)| value.to_owned()),
    );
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
