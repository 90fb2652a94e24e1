//! The least time that any algorithm needs for a call: by the latency of its messages, and by the bytes that a node
//! must send or receive.

use std::collections::BTreeMap;

use collsim_models::{
    Collective, Fabric, Job, Problem,
    fabric::{Distance, NodeSpec, Step},
};
use collsim_sim_core::{Bytes, InputError, Rate, Time};
use collsim_topologies::Cluster;
use serde::{Serialize, ser::SerializeMap};

/// Two times that no algorithm can beat.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Bound {
    /// That of the best broadcast of an empty message to all nodes, or on one node to all ranks (Karp, Sahay, Santos and
    /// Schauser, 1993).
    pub latency: Time,
    /// That of the bytes which the busiest node must send or receive. Zero on one node.
    pub bandwidth: Time,
}

impl Serialize for Bound {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(Some(2))?;
        map.serialize_entry("latency", &self.latency.as_ns_f64())?;
        map.serialize_entry("bandwidth", &self.bandwidth.as_ns_f64())?;
        map.end()
    }
}

impl Bound {
    /// The greater of the two.
    pub fn time(self) -> Time {
        self.latency.max(self.bandwidth)
    }

    /// `by_pair` has a row of counts for each sender of an alltoallv, if those differ.
    pub(super) fn of(job: &Job, call: &Problem, by_pair: Option<&[Bytes]>) -> Result<Self, InputError> {
        let cluster = job.cluster()?;
        if call.layout.total() == Bytes::ZERO && call.collective != Collective::Barrier {
            return Ok(Self { latency: Time::ZERO, bandwidth: Time::ZERO });
        }
        let mut blocks = vec![Bytes::ZERO; cluster.ranks.nodes() as usize];
        (0..job.ranks)
            .for_each(|rank| blocks[cluster.ranks.node_of(rank) as usize] += call.layout.size(rank));
        let bytes = match by_pair {
            _ if blocks.len() == 1 => Bytes::ZERO,
            Some(counts) => busiest_by_pair(counts, &cluster),
            None => busiest_node(call, &cluster, &blocks),
        };
        // Where blocks may be empty, only the ranks or nodes that have one must take part.
        let is_sparse = call.collective.has_own_counts();
        let latency = if blocks.len() == 1 {
            let ranks = if is_sparse { call.layout.filled() } else { job.ranks };
            Hop::within_node(&job.fabric).spread(ranks.into(), 1)
        } else {
            let nodes = blocks.iter().filter(|&&block| !is_sparse || block > Bytes::ZERO).count();
            Hop::between_nodes(&job.fabric, &cluster)
                .spread(nodes as u64, cluster.ranks.max_ranks_per_node().into())
        };
        Ok(Self { latency, bandwidth: fastest_node(job, &cluster).time_for(bytes) })
    }
}

/// The most that some node must send, or must receive. `blocks` has the sum of the blocks of each node's ranks.
fn busiest_node(call: &Problem, cluster: &Cluster, blocks: &[Bytes]) -> Bytes {
    use Collective::*;
    let (map, total, nodes) = (&cluster.ranks, call.layout.total(), blocks.len() as u64);
    let most = |bytes: &dyn Fn(u64, Bytes) -> Bytes| {
        (0..).zip(blocks).map(|(node, &own)| bytes(map.ranks_on(node).into(), own)).max().unwrap_or_default()
    };
    match call.collective {
        Allgather | Allgatherv | ReduceScatter | ReduceScatterBlock => most(&|_, own| total - own),
        Gather | Gatherv | Scatter | Scatterv => total - blocks[map.node_of(call.root) as usize],
        Alltoall | Alltoallv | Alltoallw => {
            most(&|ranks, own| ((total - own) * ranks).max(own * (u64::from(map.ranks()) - ranks)))
        }
        // Patarasuk and Yuan, 2009.
        Allreduce => call.size() * (2 * (nodes - 1)) / nodes,
        Bcast | Reduce | Scan | Exscan => call.size(),
        Barrier => Bytes::ZERO,
    }
}

/// The same from a row of `counts` for each sender.
fn busiest_by_pair(counts: &[Bytes], Cluster { ranks, .. }: &Cluster) -> Bytes {
    let mut out_and_in = vec![[Bytes::ZERO; 2]; ranks.nodes() as usize];
    for (sender, row) in (0..).zip(counts.chunks(ranks.ranks() as usize)) {
        for (receiver, &bytes) in (0..).zip(row) {
            let [from, to] = [sender, receiver].map(|rank| ranks.node_of(rank) as usize);
            if from != to {
                out_and_in[from][0] += bytes;
                out_and_in[to][1] += bytes;
            }
        }
    }
    out_and_in.into_iter().flatten().max().unwrap_or_default()
}

/// The most payload that any node can send.
fn fastest_node(job: &Job, cluster: &Cluster) -> Rate {
    let link = job.fabric.link;
    job.model.node_rates(cluster, link, 0..cluster.ranks.nodes(), u32::MAX).max().unwrap_or(link.node_rate())
}

/// The least that a message costs.
struct Hop {
    /// From the start of its send to the end of its receive.
    whole: Time,
    /// Until the same CPU can turn to the next.
    gap: Time,
}

impl Hop {
    fn between_nodes(fabric: &Fabric, cluster: &Cluster) -> Self {
        let switch = fabric.link.hop_latency * u64::from(cluster.topology.switches() > 0);
        let steps = kinds_of_node(fabric).flat_map(|node| at_speed(fabric.network.steps.clone(), &node));
        Self::least(steps.collect(), fabric.link.latency + switch)
    }

    fn within_node(fabric: &Fabric) -> Self {
        let (mut steps, mut latency) = (Vec::new(), Time::NEVER);
        for node in kinds_of_node(fabric) {
            for distance in Distance::ALL {
                steps.extend(at_speed(fabric.shared_memory_at(&node, distance).steps, &node));
                latency = latency.min(node.latency.scaled(node.slowdown(distance)));
            }
        }
        Self::least(steps, latency)
    }

    fn least(steps: Vec<Step>, latency: Time) -> Self {
        let least = |time: fn(&Step) -> Time| steps.iter().map(time).min().unwrap_or_default();
        Self {
            whole: latency + least(|step| step.send + step.delay + step.receive),
            gap: least(|step| step.send.min(step.receive)),
        }
    }

    /// When `count` places can know what one knew, if each has that many `senders`, who all send without a pause.
    fn spread(&self, count: u64, senders: u64) -> Time {
        if self.gap == Time::ZERO {
            return self.whole * u64::from(count > 1);
        }
        // By time: how many messages end then.
        let (mut arrivals, mut informed, mut now) = (BTreeMap::from([(self.whole, senders)]), 1, Time::ZERO);
        while informed < count
            && let Some((time, messages)) = arrivals.pop_first()
        {
            (informed, now) = (informed + messages, time);
            *arrivals.entry(time + self.gap).or_default() += messages;
            *arrivals.entry(time + self.whole).or_default() += messages * senders;
        }
        now
    }
}

fn kinds_of_node(fabric: &Fabric) -> impl Iterator<Item = NodeSpec> {
    [None].into_iter().chain((0..fabric.node_classes.len()).map(Some)).map(|class| fabric.node_in(class))
}

fn at_speed(steps: Vec<Step>, node: &NodeSpec) -> Vec<Step> {
    steps.iter().map(|step| step.slowed(1.0 / node.speed, 1.0)).collect()
}
