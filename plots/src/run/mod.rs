//! Figures and traces of one run.

pub(crate) mod annotations;
mod critical_path;
pub(crate) mod fold;
mod rivals;
#[cfg(test)]
pub(crate) mod tests;
mod timeline;
mod trace;

use collsim_models::{Detail, MemoryCause, MemorySample, Outcome, WaitEdge, WaitNode};
use collsim_sim_core::named_enum;
pub use rivals::Rival;
pub use trace::{Trace, trace};

use crate::{
    Axis, Figure, Size, Unit,
    charts::{LinkLoad, Matrix, Stack, StackShape, Wait, WaitGraph, Waiter},
};

named_enum! {
    /// A figure of one run.
    #[non_exhaustive]
    Kind, "figure of a run" {
        /// Each rank's calls, the messages and the critical path.
        Timeline = "timeline",
        /// How much each rank sent to each other.
        Traffic = "traffic",
        /// The load of the links.
        Links = "links",
        /// The memory of the fullest rank and node over time, by cause.
        Memory = "memory",
        /// Who waits for whom in a hang.
        Waits = "waits",
        /// The critical path by cause.
        Causes = "causes",
        /// The time of each step on it.
        Steps = "steps",
        /// The load of the links over time.
        Load = "load",
    }
}

impl Kind {
    /// Asks a run to record what this figure shows.
    pub fn request(self, detail: &mut Detail) {
        match self {
            Self::Timeline => (detail.timeline, detail.ranks) = (true, true),
            Self::Traffic => detail.traffic = true,
            Self::Links => detail.links = true,
            Self::Memory => detail.memory = true,
            Self::Waits => {}
            Self::Causes | Self::Steps => detail.path = true,
            Self::Load => detail.load = true,
        }
    }

    /// Draws the figure, or says why this run has none.
    pub fn draw(self, outcome: &Outcome, size: Size) -> Result<Figure, &'static str> {
        match self {
            Self::Timeline => {
                timeline::chart(outcome).map(|chart| chart.draw(size)).ok_or("no call was recorded")
            }
            Self::Traffic => traffic(outcome).map(|chart| chart.draw(size)).ok_or("no message was recorded"),
            Self::Links => links(outcome)
                .map(|chart| chart.draw(size))
                .ok_or("the network model loaded no link (loggp knows none)"),
            Self::Memory => {
                memory(outcome).map(|chart| chart.draw(size)).ok_or("no use of memory was recorded")
            }
            Self::Waits => waits(outcome).map(|chart| chart.draw(size)).ok_or("the run did not hang"),
            Self::Causes | Self::Steps | Self::Load => {
                self.draw_rivals(&[Rival::new("", outcome)], size, false)
            }
        }
    }

    /// Draws the causes, the steps or the load of several runs side by side. If it `is_bare`, it has no title or footnote.
    pub fn draw_rivals(self, rivals: &[Rival], size: Size, is_bare: bool) -> Result<Figure, &'static str> {
        match self {
            Self::Causes => rivals::causes(rivals, size, is_bare),
            Self::Steps => rivals::steps(rivals, size, is_bare),
            Self::Load => rivals::load(rivals, size, is_bare),
            _ => Err("it has room for one run"),
        }
    }
}

/// The coarsest [`Detail::traffic_block`] that leaves the figure of the traffic of `ranks` as it is.
pub fn traffic_block(ranks: u32) -> u32 {
    Matrix::ranks_per_bin(ranks)
}

/// Bytes, or messages where all of them are empty, as in a barrier.
fn traffic(outcome: &Outcome) -> Option<Matrix> {
    let pairs = outcome.traffic.as_ref().filter(|pairs| !pairs.is_empty())?;
    let by_bytes = pairs.iter().any(|pair| pair.bytes.0 > 0);
    let (title, unit) = if by_bytes { ("Bytes sent", Unit::Bytes) } else { ("Messages sent", Unit::Count) };
    let scope = if outcome.timed_calls.is_some() { " in one call" } else { "" };
    let mut matrix = Matrix::new(format!("{title}{scope}"), unit, outcome.ranks);
    for pair in pairs {
        matrix.add(pair.from.0, pair.to.0, if by_bytes { pair.bytes.0 } else { pair.messages } as f64);
    }
    Some(matrix)
}

fn links(outcome: &Outcome) -> Option<LinkLoad> {
    let links = &outcome.network.links;
    let busiest = links.first()?;
    Some(LinkLoad {
        note: format!("The busiest link carried {} in {}.", busiest.bytes, outcome.end),
        links: links.iter().map(|link| (link.name.replace("->", "→"), link.utilisation)).collect(),
    })
}

fn memory(outcome: &Outcome) -> Option<Stack> {
    let memory = &outcome.memory;
    let mut histories = vec![("Fullest rank", &memory.rank_history)];
    if outcome.machine.ranks_per_node > 1 {
        histories.push(("Fullest node", &memory.node_history));
    }
    histories.retain(|(_, history)| history.iter().any(|sample| sample.by_cause.total().0 > 0));
    let panel = |(title, history): &(&str, &Vec<MemorySample>)| {
        (title.to_string(), memory_steps(history, outcome.end.as_secs_f64()))
    };
    (!histories.is_empty()).then(|| Stack {
        title: "Memory over time".into(),
        note: String::new(),
        x: Axis::linear("Time", Unit::Seconds),
        y: Axis::linear("Memory", Unit::Bytes),
        shape: StackShape::Steps,
        layers: MemoryCause::ALL.iter().map(|cause| cause.name().to_owned()).collect(),
        panels: histories.iter().map(panel).collect(),
    })
}

/// Of the samples within one hair's width the fullest is drawn, and lasts that long, so that no peak is lost.
fn memory_steps(history: &[MemorySample], end: f64) -> Vec<(f64, Vec<f64>)> {
    const SLICES: f64 = 400.0;
    let end = history.last().map_or(end, |last| end.max(last.time.as_secs_f64())).max(1e-9);
    let slice = |sample: &MemorySample| (sample.time.as_secs_f64() / end * SLICES).floor().min(SLICES - 1.0);
    let column = |slice: f64, sample: &MemorySample| {
        (slice / SLICES * end, sample.by_cause.iter().map(|(_, bytes)| bytes.0 as f64).collect())
    };
    let mut steps = Vec::new();
    for samples in history.chunk_by(|a, b| slice(a) == slice(b)) {
        let last = &samples[samples.len() - 1];
        let fullest = samples.iter().max_by_key(|sample| sample.by_cause.total()).unwrap_or(last);
        steps.extend([column(slice(last), fullest), column(slice(last) + 1.0, last)]);
    }
    steps.extend(history.last().map(|last| column(SLICES, last)));
    steps
}

fn waits(outcome: &Outcome) -> Option<WaitGraph> {
    let graph = outcome.wait_graph.as_ref().filter(|graph| !graph.nodes.is_empty())?;
    let need = |index: usize| match &graph.edges[graph.edges.partition_point(|edge| edge.from < index)..] {
        // Further from a cause the arrows say enough.
        [edge, rest @ ..]
            if edge.from == index && (graph.nodes[index].is_cause || graph.nodes[edge.to].is_cause) =>
        {
            let whom = if edge.to == index { "one another".into() } else { graph.nodes[edge.to].name() };
            let more = rest.first().filter(|next| next.from == index);
            let more = more.map_or("", |next| if next.any { ", or for others" } else { ", and for more" });
            format!("waiting for {whom} {}{more}", edge.label)
        }
        _ => String::new(),
    };
    let waiter = |(index, node): (usize, &WaitNode)| Waiter {
        name: node.name(),
        state: node.state.clone(),
        need: need(index),
        is_cause: node.is_cause,
    };
    let wait = |edge: &WaitEdge| Wait { from: edge.from, to: edge.to, any: edge.any };
    Some(WaitGraph {
        waiters: graph.nodes.iter().enumerate().map(waiter).collect(),
        waits: graph.edges.iter().map(wait).collect(),
    })
}
