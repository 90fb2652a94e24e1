//! Prints the outcome of one run on one screen.

use collsim_experiments::Scenario;
use collsim_models::{
    AlgorithmSpec, AlgorithmUse, MemorySample, Outcome, Printed, QueueUse, Verdict, Verification,
    rma::OneSidedBenchmark,
};
use collsim_sim_core::{Bytes, Rate, Time};

use super::{Table, count, fact, failure, path, profile, words};
use crate::{
    output::{BAD, BOLD, GOOD},
    simulation::Simulation,
};

const MOST_ALGORITHMS: usize = 6;
const BUSIEST_LINKS: usize = 3;

pub(crate) fn printed_line(line: &Printed) -> String {
    let text = line.text.replace(|letter: char| letter.is_control() && letter != '\t', " ");
    format!("[{:>9}] rank {}: {text}\n", line.time, line.rank)
}

pub(crate) fn simulation(simulation: &Simulation) -> String {
    let outcome = &simulation.outcome;
    let is_shown_already = simulation.scenario.hosting.echo.is_some();
    let mut text: String =
        outcome.all_printed().into_iter().filter(|_| !is_shown_already).map(printed_line).collect();
    text += &format!("{BOLD}{}{BOLD:#}: {}\n", heading(simulation), verdict(outcome));
    let explanation = failure::explanation(outcome);
    if !explanation.is_empty() {
        text += &format!("\n{explanation}");
    }
    text.push('\n');
    text.extend(facts(simulation).into_iter().map(|(label, value)| fact(label, &value)));
    text.extend(outcome.critical_path.iter().map(|found| path::critical_path(outcome, found)));
    text + &details(simulation)
}

fn heading(simulation: &Simulation) -> String {
    let Simulation { scenario, outcome, .. } = simulation;
    let size = if scenario.counts.is_some() && simulation.heeded("counts") {
        " with uneven counts".to_owned()
    } else {
        let size = scenario.size.filter(|_| simulation.heeded("size"));
        size.map(|size| format!(" of {}", size.unrounded())).unwrap_or_default()
    };
    let what = scenario
        .title
        .clone()
        .unwrap_or_else(|| format!("{}{size}", scenario.workload.as_deref().unwrap_or_default()));
    format!("{what} on {}", count(outcome.ranks, "rank"))
}

fn verdict(outcome: &Outcome) -> String {
    match (outcome.verdict, outcome.time) {
        (Verdict::Completed, Some(time)) => format!("{GOOD}completed{GOOD:#} in {}", time.max),
        (verdict, _) => format!("{BAD}{}{BAD:#} at {}", words::verdict(verdict), outcome.end),
    }
}

fn facts(simulation: &Simulation) -> Vec<(&'static str, String)> {
    let Simulation { scenario, outcome, .. } = simulation;
    let Outcome { machine, network, .. } = outcome;
    let mut facts = Vec::new();
    if let Some(time) = outcome.time {
        let timed = scenario
            .iterations
            .filter(|_| simulation.heeded("iterations"))
            .map_or(String::new(), |calls| format!(", each the mean of {}", count(calls, "call")));
        facts.push((
            "time",
            format!("max {}, mean {}, min {} over the ranks{timed}", time.max, time.mean, time.min),
        ));
    }
    facts.extend(profile::longest(outcome).map(|text| ("MPI time", text)));
    facts.extend(one_sided(scenario, outcome).map(|text| ("one-sided", text)));
    let algorithms = outcome.algorithms.iter().take(MOST_ALGORITHMS);
    facts.extend(algorithms.map(|used| ("algorithm", algorithm(used, scenario, outcome))));
    facts.extend(words::more(outcome.algorithms.len(), MOST_ALGORITHMS).map(|more| ("", more)));
    let checked = outcome.time.map(|_| match outcome.verification {
        Verification::Unchecked => "; no data was checked".to_owned(),
        level => format!("; checked {}", level.describe()),
    });
    facts.push((
        "traffic",
        format!("{}, {}{}", count(outcome.messages, "message"), outcome.bytes, checked.unwrap_or_default()),
    ));
    facts.extend(outcome.faults.iter().map(|fault| ("fault", fault.clone())));
    facts.extend((outcome.memory.peak_rank > Bytes::ZERO).then(|| ("memory", memory(outcome))));
    let nodes = format!("{} of {}", count(machine.nodes, "node"), words::ranks_per_node(machine));
    let transport = machine.transport.map(|transport| format!(" over {transport}")).unwrap_or_default();
    facts.push((
        "machine",
        format!("{nodes}, {}, {} model, {}{transport}", machine.fabric, machine.model, machine.library),
    ));
    facts.extend(words::nodes(&simulation.fabric).into_iter().map(|node| ("node", node)));
    facts.push(("topology", machine.topology.clone()));
    facts.extend(machine.assumptions.iter().map(|assumption| ("assumed", assumption.clone())));
    let links = network
        .links
        .iter()
        .take(BUSIEST_LINKS)
        .map(|link| format!("{} {:.0}%", link.name, link.utilisation * 100.0));
    facts.extend((!network.links.is_empty()).then(|| ("busiest", links.collect::<Vec<_>>().join(", "))));
    let queues: Vec<_> =
        [("send", network.transmit), ("receive", network.receive)].into_iter().filter_map(queue).collect();
    facts.extend((!queues.is_empty()).then(|| ("NICs", queues.join("; "))));
    facts
}

/// What the times of a one-sided benchmark are.
fn one_sided(scenario: &Scenario, outcome: &Outcome) -> Option<String> {
    let size = scenario.size?;
    let default = OneSidedBenchmark::new(scenario.workload.as_ref()?.parse().ok()?, size).synchronisation;
    let rate = Rate::from_bytes_per_sec((size.0 as f64 / outcome.time?.mean.as_secs_f64()) as u64);
    Some(format!(
        "times are for one operation under {}, which is {rate} a pair",
        scenario.synchronisation.unwrap_or(default)
    ))
}

fn algorithm(used: &AlgorithmUse, scenario: &Scenario, outcome: &Outcome) -> String {
    let mut text = AlgorithmSpec::new(&used.name, used.parameters).to_string();
    if used.inner || scenario.collective() != Some(used.collective) {
        text += &format!(" for {}{}", if used.inner { "the inner " } else { "" }, used.collective);
    }
    if used.native {
        let rules = if outcome.tuned { " under its tuning file" } else { "" };
        text += &format!(", chosen by {}{rules}", outcome.machine.library);
    }
    text.extend(used.fallbacks.iter().map(|fallback| format!("; silently in place of {fallback}")));
    text
}

fn memory(Outcome { memory, machine, .. }: &Outcome) -> String {
    let mut causes: Vec<_> = memory.by_cause.iter().filter(|&(_, bytes)| bytes > Bytes::ZERO).collect();
    causes.sort_by_key(|&(_, bytes)| std::cmp::Reverse(bytes));
    let causes: Vec<_> =
        causes.into_iter().map(|(cause, bytes)| format!("{} {bytes}", cause.name())).collect();
    let node =
        if machine.ranks_per_node > 1 { format!(", {} a node", memory.peak_node) } else { String::new() };
    format!("peak {} a rank{node} ({})", memory.peak_rank, causes.join(", "))
}

fn queue((direction, queue): (&str, QueueUse)) -> Option<String> {
    (queue.longest_wait > Time::ZERO).then(|| format!("longest wait to {direction} {}", queue.longest_wait))
}

/// The tables that `--detail` asks for.
fn details(Simulation { outcome, lists_links, lists_profile, .. }: &Simulation) -> String {
    let mut tables = Vec::new();
    tables.extend((*lists_profile && !outcome.profile.is_empty()).then(|| profile::table(outcome)));
    if let Some(finish) = &outcome.finish {
        let table = tables.push_mut(Table::new(["rank", "finished"]));
        for (rank, time) in finish.iter().enumerate() {
            table.row([rank.to_string(), time.map_or("never".to_owned(), |time| time.to_string())]);
        }
    }
    if let Some(traffic) = &outcome.traffic {
        let table = tables.push_mut(Table::new(["from", "to", "messages", "bytes"]).left_aligned(0));
        traffic
            .iter()
            .for_each(|pair| table.row([pair.from.0.into(), pair.to.0.into(), pair.messages, pair.bytes.0]));
    }
    if *lists_links && !outcome.network.links.is_empty() {
        let table = tables.push_mut(Table::new(["link", "payload", "busy"]));
        for link in &outcome.network.links {
            table.row([
                link.name.clone(),
                link.bytes.to_string(),
                format!("{:.1}%", link.utilisation * 100.0),
            ]);
        }
    }
    tables.extend(history("fullest rank from", &outcome.memory.rank_history));
    tables.extend(
        history("fullest node from", &outcome.memory.node_history)
            .filter(|_| outcome.machine.ranks_per_node > 1),
    );
    tables.iter().map(|table| format!("\n{table}")).collect()
}

fn history(title: &str, samples: &[MemorySample]) -> Option<Table> {
    let mut table = Table::new(
        [title].into_iter().chain(samples.first()?.by_cause.iter().map(|(cause, _)| cause.name())),
    );
    for sample in samples {
        table.row(
            [sample.time.to_string()]
                .into_iter()
                .chain(sample.by_cause.iter().map(|(_, bytes)| bytes.to_string())),
        );
    }
    Some(table)
}
