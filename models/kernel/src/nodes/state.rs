//! The nodes of a job, and each rank's place on them.

use std::{ops::Range, sync::Arc};

use collsim_network::EagerPath;
use collsim_sim_core::{Bytes, Pace, Time};
use collsim_spec::{ConnectionKind, ConnectionMemory, Fabric, Library, Node, Rank, Table, fabric::NodeSpec};
use collsim_topologies::{Cluster, HostId, Nesting};

use super::{
    costs::{Carriage, EagerLimits, NicCosts, NodeCosts},
    memory_system::{self, MemorySystem},
    nic::{self, Nic, QueueUse},
};

/// Where a rank runs.
#[derive(Clone, Copy)]
struct Core {
    node: Node,
    /// Its node's place among the `classes`.
    class: u16,
    socket: u8,
    /// Whether other ranks use its NIC and its memory.
    is_shared: bool,
}

pub struct Nodes {
    cluster: Arc<Cluster>,
    /// Whether each rank is the node of its own number.
    one_rank_a_node: bool,
    cores: Table<Rank, Core>,
    /// For each number of ranks that a node holds: that number, and the costs there.
    classes: Vec<(u32, NodeCosts)>,
    spec: NodeSpec,
    copy: Pace,
    reduce: Pace,
    cross_socket_latency: Time,
    memory: MemorySystem,
    limits: EagerLimits,
    connections: ConnectionMemory,
    has_rdma: bool,
    /// Without RDMA: when each rank's CPU is done with the payloads of its rendezvous.
    streams_done: Table<Rank, Time>,
    nic_costs: NicCosts,
    nics: Table<Node, Nic>,
    /// The worst that the transmit queues have seen, and the receive queues.
    worst: [QueueUse; 2],
    wire_latency: Time,
    hop_latency: Time,
    nesting: Option<Nesting>,
}

impl Nodes {
    pub(crate) fn new(
        cluster: Arc<Cluster>,
        (ranks, nodes): (Range<u32>, Range<u32>),
        fabric: &Fabric,
        (library, connections): (Library, ConnectionKind),
        eager_path: EagerPath,
    ) -> Self {
        let (map, Fabric { link, node: spec, .. }) = (&cluster.ranks, fabric);
        let (limits, mut classes) =
            (EagerLimits::new(fabric, library, map.ranks()), Vec::<(u32, NodeCosts)>::new());
        let core = |rank| {
            let node = map.node_of(rank);
            let sharing = map.ranks_on(node);
            let class = classes.iter().rposition(|class| class.0 == sharing).unwrap_or_else(|| {
                classes.push((sharing, NodeCosts::new(fabric, limits, sharing)));
                classes.len() - 1
            });
            let socket = map.slot_of(rank) / memory_system::ranks_per_socket(spec, sharing);
            Core { node: Node(node), class: class as u16, socket: socket as u8, is_shared: sharing > 1 }
        };
        Self {
            one_rank_a_node: map.max_ranks_per_node() == 1,
            cores: Table::new(ranks.clone(), core),
            classes,
            spec: *spec,
            copy: spec.copy_rate.pace(),
            reduce: spec.reduce_rate.pace(),
            cross_socket_latency: spec.latency.scaled(spec.cross_socket),
            memory: MemorySystem::new(spec, map, ranks.clone(), nodes.clone()),
            limits,
            connections: ConnectionMemory::new(fabric.connections, connections, map.ranks()),
            has_rdma: link.kind.has_rdma(),
            streams_done: Table::new(if link.kind.has_rdma() { 0..0 } else { ranks }, |_| Time::ZERO),
            nic_costs: NicCosts::new(link, eager_path),
            nics: Table::new(nodes, |_| Nic::default()),
            worst: Default::default(),
            wire_latency: link.latency,
            hop_latency: link.hop_latency,
            nesting: cluster.nesting(),
            cluster,
        }
    }

    // Places.

    pub fn cluster(&self) -> &Arc<Cluster> {
        &self.cluster
    }

    /// The number of ranks in the job.
    #[inline(always)]
    pub fn job_size(&self) -> u32 {
        self.cluster.ranks.ranks()
    }

    /// The node of any rank of the job.
    #[inline(always)]
    pub fn node_of(&self, rank: Rank) -> Node {
        if self.one_rank_a_node {
            return Node(rank.0);
        }
        self.cores.get(rank).map_or_else(|| Node(self.cluster.ranks.node_of(rank.0)), |core| core.node)
    }

    #[inline(always)]
    pub(crate) fn host_of(&self, node: Node) -> HostId {
        self.cluster.ranks.host_of(node.0)
    }

    pub(crate) fn ranks_on(&self, node: Node) -> impl Iterator<Item = Rank> {
        let map = &self.cluster.ranks;
        (0..map.ranks_on(node.0)).map(move |slot| Rank(map.rank_at(node.0, slot)))
    }

    /// Whether other ranks use the NIC and the memory of `rank`.
    #[inline(always)]
    pub(crate) fn is_shared(&self, rank: Rank) -> bool {
        self.cores[rank].is_shared
    }

    /// For two ranks of one node: how many times as long their messages take, if they are on different sockets.
    #[inline]
    pub(crate) fn socket_penalty(&self, one: Rank, other: Rank) -> Option<f64> {
        (self.cores[one].socket != self.cores[other].socket).then_some(self.spec.cross_socket)
    }

    // Costs.

    #[inline(always)]
    pub(crate) fn costs(&self, rank: Rank) -> &NodeCosts {
        &self.classes[usize::from(self.cores[rank].class)].1
    }

    #[inline(always)]
    pub(crate) fn copy_time(&self, bytes: Bytes) -> Time {
        self.copy.time_for(bytes)
    }

    #[inline(always)]
    pub(crate) fn reduce_time(&self, bytes: Bytes) -> Time {
        self.reduce.time_for(bytes)
    }

    /// Whether a NIC reads and writes a rank's memory without that rank's CPU.
    #[inline(always)]
    pub fn has_rdma(&self) -> bool {
        self.has_rdma
    }

    #[inline(always)]
    pub(crate) fn connections(&self) -> &ConnectionMemory {
        &self.connections
    }

    /// The largest message between two different ranks that is sent without waiting for its receive.
    #[inline(always)]
    pub fn eager_limit(&self, within_node: bool) -> Bytes {
        if within_node { self.limits.shared_memory } else { self.limits.network }
    }

    /// The same for any two ranks. `None` if every message waits.
    pub fn eager_limit_between(&self, from: Rank, to: Rank) -> Option<Bytes> {
        if from == to {
            self.limits.to_self
        } else {
            Some(self.eager_limit(self.node_of(from) == self.node_of(to)))
        }
    }

    #[inline(always)]
    pub(crate) fn is_eager(&self, (from, to): (Rank, Rank), within_node: bool, bytes: Bytes) -> bool {
        if from == to { Some(bytes) <= self.limits.to_self } else { bytes <= self.eager_limit(within_node) }
    }

    /// The latency of an idle path between two nodes.
    #[inline(always)]
    pub(crate) fn latency(&self, from: Node, to: Node) -> Time {
        let switches = match &self.nesting {
            Some(nesting) => 1 + 2 * nesting.levels_between(from.0, to.0) as u64,
            None => self.cluster.topology.switch_hops(self.host_of(from), self.host_of(to)).into(),
        };
        self.wire_latency + self.hop_latency * switches
    }

    #[inline]
    pub(crate) fn shared_memory_latency(&self, from: Rank, to: Rank) -> Time {
        if self.socket_penalty(from, to).is_some() { self.cross_socket_latency } else { self.spec.latency }
    }

    /// The longest wait for the last byte of a message that is not worth an event.
    #[inline(always)]
    pub(crate) fn short_wait(&self) -> Time {
        self.wire_latency * 2
    }

    // NICs.

    #[inline(always)]
    pub(crate) fn carriage(&self, bytes: Bytes) -> Carriage {
        self.nic_costs.carriage(bytes, bytes <= self.limits.network)
    }

    /// When a packet that comes to the NIC of `node` at `time` starts to leave.
    #[inline(always)]
    pub(crate) fn transmit(&mut self, node: Node, time: Time, occupancy: Time) -> Time {
        nic::enqueue(&mut self.nics[node].transmit, time, occupancy, &mut self.worst[0])
    }

    /// When a packet that comes to the NIC of `node` at `time` starts to enter.
    #[inline(always)]
    pub(crate) fn receive(&mut self, node: Node, time: Time, occupancy: Time) -> Time {
        nic::enqueue(&mut self.nics[node].receive, time, occupancy, &mut self.worst[1])
    }

    /// The worst that the transmit queues have seen, and the receive queues.
    pub fn queue_use(&self) -> [QueueUse; 2] {
        self.worst
    }

    /// Without RDMA: when the CPU of `rank` is done with the payloads of its rendezvous.
    pub(crate) fn streams_done(&mut self, rank: Rank) -> &mut Time {
        &mut self.streams_done[rank]
    }

    // Memory.

    /// Queues a copy that `rank`, which works on `held`, begins at `start`. Gives when its socket's memory is done.
    pub(crate) fn book_memory(&mut self, rank: Rank, start: Time, held: Bytes, bytes: Bytes) -> Time {
        let Core { node, class, socket, .. } = self.cores[rank];
        let occupancy = memory_system::occupancy(&self.spec, self.classes[usize::from(class)].0, held, bytes);
        self.memory.book((node, socket), start, occupancy)
    }

    /// Whether `rank`, which shares its node, is halfway through a copy out of another rank.
    pub(crate) fn is_reading(&self, rank: Rank) -> bool {
        self.memory.is_reading(rank)
    }

    pub(crate) fn begin_read(&mut self, rank: Rank, source: Rank, work: Time, span: Range<Time>) {
        self.memory.begin_read(rank, source, work, span);
    }

    pub(crate) fn end_read(&mut self, rank: Rank, source: Rank) -> Time {
        let Core { node, socket, .. } = self.cores[rank];
        self.memory.end_read(rank, source, (node, socket))
    }
}
