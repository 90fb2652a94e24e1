//! Defines the groups of blocked ranks and the graph of their waits, as an outcome shows them.

use collsim_sim_core::RangeSet;
use petgraph::{
    Graph,
    dot::Dot,
    graph::{EdgeReference, NodeIndex},
    visit::EdgeRef,
};
use serde::Serialize;

/// Who waits for whom in a hang, with alike ranks folded into one node.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct WaitGraph {
    /// Root causes come first. Ranks that have finished appear only if some rank waits for them.
    pub nodes: Vec<WaitNode>,
    /// Sorted by their ends. An edge from a node to itself joins ranks within it.
    pub edges: Vec<WaitEdge>,
}

/// Ranks that are in the same state.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WaitNode {
    /// Who they are.
    pub ranks: RangeSet,
    /// The call with its line and algorithm, or what else became of them, in a few words.
    pub state: String,
    /// Whether they are a root cause, and not victims.
    pub is_cause: bool,
}

/// Ranks of one node wait for ranks of another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WaitEdge {
    /// The place of the waiting node in [`WaitGraph::nodes`].
    pub from: usize,
    /// The place of the node that must act.
    pub to: usize,
    /// What it must do, such as `to send with tag 2`.
    pub label: String,
    /// Whether any one of the waiter's edges would release it (OR). Otherwise it needs this one (AND).
    pub any: bool,
    /// Whether it lies on a cycle of ranks.
    pub on_cycle: bool,
}

impl WaitNode {
    /// `rank 3` or `ranks 0-2,4`, abridged if that is long.
    pub fn name(&self) -> String {
        self.ranks.as_ranks()
    }
}

impl WaitGraph {
    /// The graph in Graphviz's language. Root causes and cycles are red, and OR waits are dashed.
    pub fn to_dot(&self) -> String {
        let mut graph = Graph::<String, &str>::new();
        for node in &self.nodes {
            graph.add_node(format!("{}\n{}", node.name(), node.state));
        }
        for edge in &self.edges {
            graph.add_edge(NodeIndex::new(edge.from), NodeIndex::new(edge.to), &edge.label);
        }
        let emphasis = |marked| if marked { "color = red penwidth = 2 " } else { "" };
        let edge_style = |_, edge: EdgeReference<'_, _>| {
            let edge = &self.edges[edge.id().index()];
            format!("{}{}", emphasis(edge.on_cycle), if edge.any { "style = dashed " } else { "" })
        };
        let node_style = |_, (node, _): (NodeIndex, _)| {
            format!("shape = box {}", emphasis(self.nodes[node.index()].is_cause))
        };
        Dot::with_attr_getters(&graph, &[], &edge_style, &node_style).to_string()
    }
}

/// Ranks that are stuck in the same way.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Blocked {
    /// Who is stuck.
    pub ranks: RangeSet,
    /// The call that their program made.
    pub call: &'static str,
    /// Whom they wait for.
    pub waits_for: RangeSet,
    /// Whether each needs only one of those.
    pub waits_for_any: bool,
    /// What the first of them waits for those to do, such as `to send with tag 2`.
    pub need: String,
    /// Whether a cause names them. The others are victims.
    pub is_cause: bool,
    /// The line of the rank program, if there is one and they share it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// That line with its place, such as `ring.lua:7: mpi.recv(left, 8)`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
    /// In a collective, its algorithm.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub algorithm: Option<String>,
    /// The steps of that algorithm that they are at. A rank at step 3 has ended two receives.
    #[serde(skip_serializing_if = "RangeSet::is_empty")]
    pub steps: RangeSet,
}
