//! Builds the wait-for graph of single ranks, and finds its cycles.
//!
//! A cycle of AND waits is a deadlock. One that passes through an OR wait is a deadlock only if no wait leads
//! out of it. A wait for many ranks would take as many edges, so it points into a segment tree over the
//! ranks instead, where a run of any length takes a logarithmic number.

use std::collections::VecDeque;

use collsim_sim_core::{Lookup, RangeSet};
use petgraph::{
    algo::kosaraju_scc,
    graph::{DiGraph, NodeIndex},
    visit::EdgeRef,
};

use super::{
    Quiescence,
    waits::{Peers, Wait},
    words::set_of,
};

/// Ranks of which each waits, through the others, for itself.
pub(super) struct Cycle {
    pub ranks: RangeSet,
    /// A way round from the lowest rank, as places in [`Quiescence::waits`].
    pub path: Vec<usize>,
}

/// Finds the cycles, by their lowest ranks, and marks the waits that lie on them.
pub(super) fn find_cycles(quiescence: &mut Quiescence) -> Vec<Cycle> {
    let mut cycles = Graph::new(quiescence, |wait| !wait.any).cycles(quiescence, |_, _| true);
    if quiescence.waits.iter().any(|wait| wait.any) {
        let graph = Graph::new(quiescence, |_| true);
        let mut has_other_cause = vec![false; graph.edges.node_count()];
        for wait in quiescence.waits.iter().filter(|wait| wait.is_root()) {
            has_other_cause[quiescence.place_of(wait.rank).expect("it is blocked")] = true;
        }
        let is_closed = |node: NodeIndex, parts: &[u32]| {
            !has_other_cause[node.index()]
                && graph.edges.neighbors(node).all(|next| parts[next.index()] == parts[node.index()])
        };
        cycles.extend(graph.cycles(quiescence, is_closed));
    }
    cycles.sort_by_key(|cycle| cycle.ranks.first());
    cycles
}

/// The blocked ranks come first, by their places. An edge that leaves a rank holds the place of its wait.
struct Graph {
    edges: DiGraph<(), u32>,
    ranks: usize,
    /// Whether the nodes after the ranks are the segment tree.
    has_tree: bool,
}

impl Graph {
    fn new(quiescence: &Quiescence, counts: impl Fn(&Wait) -> bool) -> Self {
        let ranks = quiescence.blocked.len();
        let mut graph = Self { edges: DiGraph::default(), ranks, has_tree: false };
        graph.add_nodes(ranks);
        let mut hubs = vec![None; quiescence.sets.len()];
        for (wait, place) in
            quiescence.waits.iter().zip(0..).filter(|(wait, _)| counts(wait) && !wait.is_lost)
        {
            let target = match wait.peers {
                Peers::Nobody => None,
                Peers::One(peer) => quiescence.place_of(peer).map(NodeIndex::new),
                Peers::Set(set) => Some(
                    *hubs[set as usize]
                        .get_or_insert_with(|| graph.add_hub(quiescence, &quiescence.sets[set as usize])),
                ),
            };
            if let Some((from, to)) = quiescence.place_of(wait.rank).zip(target) {
                graph.edges.add_edge(NodeIndex::new(from), to, place);
            }
        }
        graph
    }

    fn add_nodes(&mut self, count: usize) {
        for _ in 0..count {
            self.edges.add_node(());
        }
    }

    /// Segment `i` covers segments `2i` and `2i + 1`, and those from `ranks` on are the ranks themselves.
    fn segment(&self, segment: usize) -> NodeIndex {
        NodeIndex::new(segment.checked_sub(self.ranks).unwrap_or(self.ranks + segment))
    }

    /// A node that leads to the blocked ranks of `set`.
    fn add_hub(&mut self, quiescence: &Quiescence, set: &RangeSet) -> NodeIndex {
        if !std::mem::replace(&mut self.has_tree, true) {
            self.add_nodes(self.ranks);
            for child in 2..2 * self.ranks {
                self.edges.add_edge(self.segment(child / 2), self.segment(child), 0);
            }
        }
        let hub = self.edges.add_node(());
        for places in set.ranges().map(|run| quiescence.places(run)) {
            let (mut low, mut high) = (places.start + self.ranks, places.end + self.ranks);
            while low < high {
                if low % 2 == 1 {
                    self.edges.add_edge(hub, self.segment(low), 0);
                }
                if high % 2 == 1 {
                    self.edges.add_edge(hub, self.segment(high - 1), 0);
                }
                (low, high) = (low.div_ceil(2), high / 2);
            }
        }
        hub
    }

    /// The strongly connected parts that have a cycle, and in which `admits` holds for every node.
    fn cycles(&self, quiescence: &mut Quiescence, admits: impl Fn(NodeIndex, &[u32]) -> bool) -> Vec<Cycle> {
        let components = kosaraju_scc(&self.edges);
        let mut parts = vec![0; self.edges.node_count()];
        for (component, number) in components.iter().zip(0..) {
            component.iter().for_each(|node| parts[node.index()] = number);
        }
        let has_cycle =
            |nodes: &&Vec<NodeIndex>| nodes.len() > 1 || self.edges.contains_edge(nodes[0], nodes[0]);
        let mut cycles = Vec::new();
        for nodes in components.iter().filter(has_cycle) {
            let ranks = || nodes.iter().copied().filter(|node| node.index() < self.ranks);
            let Some(start) = ranks().min().filter(|_| nodes.iter().all(|&node| admits(node, &parts))) else {
                continue;
            };
            // A wildcard names its own rank too, so the way round must pass another if there is one.
            let is_alone = ranks().count() == 1;
            let (next, mut path) =
                self.search(start, &parts, |node| node.index() < self.ranks && (is_alone || node != start));
            if next != start {
                path.extend(self.search(next, &parts, |node| node == start).1);
            }
            for edge in ranks().flat_map(|node| self.edges.edges(node)) {
                if parts[edge.source().index()] == parts[edge.target().index()] {
                    quiescence.waits[*edge.weight() as usize].on_cycle = true;
                }
            }
            cycles.push(Cycle { ranks: set_of(ranks().map(|node| quiescence.blocked[node.index()])), path });
        }
        cycles
    }

    /// The nearest goal in the part of `start`, and the waits on the way there.
    fn search(
        &self,
        start: NodeIndex,
        parts: &[u32],
        is_goal: impl Fn(NodeIndex) -> bool,
    ) -> (NodeIndex, Vec<usize>) {
        let (mut reached_by, mut queue) = (Lookup::default(), VecDeque::from([start]));
        let last = 'search: loop {
            let node = queue.pop_front().expect("each node of a part leads to each other");
            for edge in self.edges.edges(node) {
                let next = edge.target();
                if parts[next.index()] != parts[start.index()] {
                    continue;
                }
                if is_goal(next) {
                    break 'search edge;
                }
                if next != start && reached_by.get(&next).is_none() {
                    reached_by.insert(next, edge);
                    queue.push_back(next);
                }
            }
        };
        let way_back = std::iter::successors(Some(last), |edge| reached_by.get(&edge.source()).copied());
        let waits = way_back.filter(|edge| edge.source().index() < self.ranks);
        let mut path: Vec<_> = waits.map(|edge| *edge.weight() as usize).collect();
        path.reverse();
        (last.target(), path)
    }
}
