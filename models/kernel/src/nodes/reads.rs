//! Slows a node that has more RDMA reads open than its NICs can keep the state of.
//!
//! A NIC caches the contexts of its queues and the translations of their pages, and fetches the others from memory
//! (Kalia, Kaminsky and Andersen, 2016). The reads that are open are not counted, but told from the time that the link
//! needs for those that it has been asked for.

use std::ops::Range;

use collsim_sim_core::{Bytes, Lookup, Pace, Rate, Time};
use collsim_spec::{Fabric, Node, Table};

pub(super) struct Reads {
    /// How many the NICs of a node keep. 0 is no limit.
    cached: u64,
    usual: Paces,
    /// For the nodes whose cables differ from the fabric's.
    others: Lookup<Node, Paces>,
    backlogs: Table<Node, Backlog>,
}

/// Those of a read whose state the NIC has kept, and of any other.
#[derive(Clone, Copy)]
struct Paces {
    hit: Pace,
    miss: Pace,
}

/// The reads that a node has been asked for since it last had none open.
#[derive(Default)]
struct Backlog {
    /// When it will have done them all.
    done: Time,
    /// How many of the last ones its NICs keep, and about how long those take together.
    kept: u64,
    time_of_kept: Time,
}

impl Reads {
    /// `rates` are those of the `nodes`.
    pub(super) fn new(fabric: &Fabric, nodes: Range<u32>, rates: impl Iterator<Item = Rate>) -> Self {
        let (usual, connections) = (fabric.link.node_rate(), fabric.connections);
        let paces = |rate: Rate| Paces {
            hit: rate.pace(),
            miss: rate.scaled(1.0 / (1.0 + connections.miss_cost)).pace(),
        };
        let (nodes, mut others) =
            (if connections.cached_reads > 0 { nodes } else { 0..0 }, Lookup::default());
        for (node, rate) in nodes.clone().zip(rates).filter(|&(_, rate)| rate != usual) {
            others.insert(Node(node), paces(rate));
        }
        Self {
            cached: connections.cached_reads.into(),
            usual: paces(usual),
            others,
            backlogs: Table::new(nodes, |_| Backlog::default()),
        }
    }

    /// When a read that is asked for at `time` begins: once few enough are before it.
    #[inline(always)]
    pub(super) fn admit(&mut self, node: Node, time: Time, bytes: Bytes) -> Time {
        if self.cached == 0 {
            return time;
        }
        let own = (!self.others.is_empty()).then(|| self.others.get(&node)).flatten();
        let Paces { hit, miss } = *own.unwrap_or(&self.usual);
        let (backlog, each) = (&mut self.backlogs[node], hit.time_for(bytes));
        if backlog.done <= time {
            *backlog = Backlog { done: time, ..Backlog::default() };
        }
        let mut wait = Time::ZERO;
        if backlog.kept < self.cached {
            backlog.kept += 1;
        } else {
            wait = backlog.done.saturating_sub(time + backlog.time_of_kept);
            backlog.time_of_kept -= backlog.time_of_kept / self.cached;
        }
        backlog.time_of_kept += each;
        backlog.done += if wait > Time::ZERO { miss.time_for(bytes) } else { each };
        time + wait
    }
}
