//! The nodes of a job, and each rank's place on them.

use std::{ops::Range, sync::Arc};

use collsim_network::{EagerPath, NetworkModel};
use collsim_sim_core::{Bytes, Memo, Time, cache};
use collsim_spec::{
    ConnectionKind, ConnectionMemory, EagerLimits, Fabric, Library, Node, Rank, Reach, Table, Transport,
    fabric::{Distance, FabricKind},
};
use collsim_topologies::{Cluster, HostId, Nesting};

use super::{
    contexts::ContextCaches,
    costs::{NetworkCosts, NicCosts, NodeCosts, PieceCosts, SharedMemoryCosts},
    inbox::Inbox,
    kinds::NodeKind,
    memory_system::MemorySystem,
    nic::{self, Nic, QueueUse},
    reads::Reads,
    seats::{Binding, Seat},
};
use crate::message::Copying;

/// Where a rank runs.
#[derive(Clone, Copy)]
struct Core {
    node: Node,
    /// Its node's place among the `kinds`.
    kind: u16,
    /// Its NIC's place among the `nics`.
    nic: u32,
    /// Whether other ranks use its NIC and its memory.
    is_shared: bool,
}

pub struct Nodes {
    cluster: Arc<Cluster>,
    /// Whether each rank is the node of its own number.
    one_rank_a_node: bool,
    /// Whether no rank has a node to itself.
    all_are_shared: bool,
    /// Whether NICs send of their own accord, beside their ranks.
    nics_answer: bool,
    cores: Table<Rank, Core>,
    /// Empty with one rank a node.
    seats: Table<Rank, Seat>,
    inboxes: Table<Rank, Inbox>,
    kinds: Vec<NodeKind>,
    /// The costs of recent sizes. Most messages have the size of one that went just before.
    network_costs: Memo<NetworkCosts>,
    piece_costs: Memo<PieceCosts>,
    shared_memory_costs: Memo<SharedMemoryCosts>,
    memory: MemorySystem,
    limits: EagerLimits,
    /// Those of the transport that a user could choose instead.
    other_limits: Option<EagerLimits>,
    connections: ConnectionMemory,
    fabric_kind: FabricKind,
    has_rdma: bool,
    /// When each rank's CPU is done with the payloads that it moves while they are on the wire.
    streams_done: Table<Rank, Time>,
    reads: Reads,
    nics: Vec<Nic>,
    context_caches: ContextCaches,
    /// The worst that the transmit queues have seen, and the receive queues.
    worst: [QueueUse; 2],
    wire_latency: Time,
    hop_latency: Time,
    /// With the latency for each number of levels that a route climbs.
    nesting: Option<(Nesting, [Time; 3])>,
}

impl Nodes {
    pub(crate) fn new(
        cluster: Arc<Cluster>,
        (ranks, nodes): (Range<u32>, Range<u32>),
        fabric: &Fabric,
        (library, transport, connections): (Library, Transport, ConnectionKind),
        (model, eager_path): (NetworkModel, EagerPath),
    ) -> Self {
        let (map, link) = (&cluster.ranks, &fabric.link);
        let transport = transport.resolve(library, link.kind, map.nodes());
        let limits_of = |transport| EagerLimits::new(transport, library, fabric, map.ranks());
        let (limits, mut kinds) = (limits_of(transport), Vec::<NodeKind>::new());
        let one_rank_a_node = map.max_ranks_per_node() == 1;
        let nics_a_node = if one_rank_a_node { 1 } else { link.rails };
        let cores = Table::new(ranks.clone(), |rank| {
            let node = map.node_of(rank);
            let key = (cluster.class_of(node), map.ranks_on(node));
            let kind = kinds.iter().rposition(|kind| kind.key == key).unwrap_or_else(|| {
                kinds.push(NodeKind::new(
                    fabric,
                    (limits, library.profile().reduce_speed),
                    (Binding::of(library, &cluster), eager_path),
                    key,
                ));
                kinds.len() - 1
            });
            let adapter = kinds[kind].adapters[map.slot_of(rank) as usize];
            Core {
                node: Node(node),
                kind: kind as u16,
                nic: (node - nodes.start) * nics_a_node + u32::from(adapter),
                is_shared: key.1 > 1,
            }
        });
        let kind_of = |rank: u32| &kinds[usize::from(cores[Rank(rank)].kind)];
        let sharing = if one_rank_a_node { 0..0 } else { ranks.clone() };
        let servers: Vec<_> = kinds.iter().map(|kind| kind.servers.as_slice()).collect();
        let place_of = |rank| (cores[Rank(rank)].node, cores[Rank(rank)].kind.into(), map.slot_of(rank));
        // The ranks of a node take its ports in turn.
        let node_rates = model.node_rates(&cluster, *link, nodes.clone(), map.max_ranks_per_node());
        // A partition may have no rank, and then no kind of node.
        let any_costs = NodeCosts::new(fabric, &fabric.node, limits, 1);
        let any_nic = NicCosts::new(fabric, &fabric.node, eager_path);
        Self {
            network_costs: Memo::new(any_costs.of_network(Bytes::ZERO, any_nic.carriage(Bytes::ZERO, true))),
            piece_costs: Memo::new(any_costs.of_pieces(Bytes::ZERO, Time::ZERO)),
            shared_memory_costs: Memo::new(any_costs.of_shared_memory(
                Distance::SameCache,
                Bytes::ZERO,
                Copying::ByStep,
            )),
            one_rank_a_node,
            nics_answer: false,
            all_are_shared: kinds.iter().all(|kind| kind.key.1 > 1),
            seats: Table::new(sharing.clone(), |rank| kind_of(rank).seats[map.slot_of(rank) as usize]),
            inboxes: Table::new(sharing.clone(), |_| Inbox::default()),
            reads: Reads::new(fabric, nodes.clone(), node_rates),
            memory: MemorySystem::new(sharing, &servers, place_of),
            cores,
            kinds,
            limits,
            other_limits: transport.other().map(limits_of),
            connections: ConnectionMemory::new(fabric.connections, connections, map.ranks()),
            fabric_kind: link.kind,
            has_rdma: link.kind.has_rdma(),
            streams_done: Table::new(ranks, |_| Time::ZERO),
            nics: (0..nodes.len() * nics_a_node as usize).map(|_| Nic::default()).collect(),
            context_caches: ContextCaches::new(&fabric.connections),
            worst: Default::default(),
            wire_latency: link.latency,
            hop_latency: link.hop_latency,
            nesting: cluster.nesting().map(|nesting| {
                (nesting, [1, 3, 5].map(|switches| link.latency + link.hop_latency * switches))
            }),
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

    #[inline(always)]
    pub(crate) fn have_one_rank_each(&self) -> bool {
        self.one_rank_a_node
    }

    /// Whether other ranks use the NIC and the memory of `rank`.
    #[inline(always)]
    pub(crate) fn is_shared(&self, rank: Rank) -> bool {
        self.all_are_shared || !self.one_rank_a_node && self.cores[rank].is_shared
    }

    /// From now on a NIC may answer one-sided calls while its rank works.
    pub fn let_nics_answer(&mut self) {
        self.nics_answer = true;
    }

    /// Whether the packets of `rank` are not the only ones that leave by its NIC.
    #[inline(always)]
    pub(crate) fn shares_nic(&self, rank: Rank) -> bool {
        self.is_shared(rank) || self.nics_answer
    }

    #[inline(always)]
    fn kind_of(&self, rank: Rank) -> u16 {
        if self.kinds.len() == 1 { 0 } else { self.cores[rank].kind }
    }

    #[inline(always)]
    fn kind(&self, rank: Rank) -> &NodeKind {
        &self.kinds[usize::from(self.kind_of(rank))]
    }

    /// Between two ranks of one node.
    #[inline(always)]
    pub(crate) fn distance(&self, one: Rank, other: Rank) -> Distance {
        if one == other { Distance::SameCache } else { self.seats[one].distance(self.seats[other]) }
    }

    // Costs.

    #[inline(always)]
    pub(crate) fn costs(&self, rank: Rank) -> &NodeCosts {
        &self.kind(rank).costs
    }

    /// The costs for `rank` of a message to or from another node.
    #[inline(always)]
    pub(crate) fn network_costs(&mut self, rank: Rank, bytes: Bytes) -> &NetworkCosts {
        let kind = self.kind_of(rank);
        let Self { network_costs, limits, kinds, .. } = self;
        network_costs.get((bytes.0, kind.into()), move || {
            let NodeKind { costs, nic, .. } = &kinds[usize::from(kind)];
            let fits_limit = bytes <= limits.of(Reach::BetweenNodes, false).unwrap_or_default();
            costs.of_network(bytes, nic.carriage(bytes, fits_limit))
        })
    }

    /// The same where the CPUs copy it in pieces.
    #[inline]
    pub(crate) fn piece_costs(&mut self, rank: Rank, bytes: Bytes) -> PieceCosts {
        let kind = self.kind_of(rank);
        let NodeKind { costs, copy, .. } = &self.kinds[usize::from(kind)];
        *self.piece_costs.get((bytes.0, kind.into()), || costs.of_pieces(bytes, copy.time_for(bytes)))
    }

    /// The costs of a message within the node of `rank`.
    #[inline(always)]
    pub(crate) fn shared_memory_costs(
        &mut self,
        rank: Rank,
        distance: Distance,
        bytes: Bytes,
        copying: Copying,
    ) -> &SharedMemoryCosts {
        let (kind, kinds) = (self.kind_of(rank), &self.kinds);
        let way = u32::from(kind) << 16 | (distance as u32) << 8 | copying as u32;
        let compute = move || kinds[usize::from(kind)].costs.of_shared_memory(distance, bytes, copying);
        self.shared_memory_costs.get((bytes.0, way), compute)
    }

    /// What the handshake of a rendezvous adds between neighbouring nodes.
    pub(crate) fn handshake(&self, rank: Rank) -> Time {
        (self.wire_latency + self.hop_latency) * 2
            + self.costs(rank).control() * (1 + u64::from(!self.has_rdma))
    }

    #[inline(always)]
    pub(crate) fn copy_time(&self, rank: Rank, bytes: Bytes) -> Time {
        self.kind(rank).copy.time_for(bytes)
    }

    /// How long the core of `rank` takes to reduce so many `bytes`.
    #[inline(always)]
    pub fn reduce_time(&self, rank: Rank, bytes: Bytes) -> Time {
        self.kind(rank).reduce.time_for(bytes)
    }

    pub fn fabric_kind(&self) -> FabricKind {
        self.fabric_kind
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

    /// The largest message between two different ranks that every kind of send lets go without waiting for its receive.
    #[inline(always)]
    pub fn eager_limit(&self, within_node: bool) -> Bytes {
        self.limits
            .of(if within_node { Reach::WithinNode } else { Reach::BetweenNodes }, false)
            .unwrap_or_default()
    }

    /// The limits of the job's transport.
    #[inline(always)]
    pub fn eager_limits(&self) -> &EagerLimits {
        &self.limits
    }

    /// Those of the transport that a user could choose instead.
    pub fn other_eager_limits(&self) -> Option<&EagerLimits> {
        self.other_limits.as_ref()
    }

    /// How far a message between two ranks goes.
    pub fn reach(&self, from: Rank, to: Rank) -> Reach {
        Reach::of(from == to, self.node_of(from) == self.node_of(to))
    }

    /// Whether a NIC reads or writes the bytes of a blocking send between the two where they lie.
    pub fn is_zero_copy(&self, one: Rank, other: Rank, bytes: Bytes) -> bool {
        self.has_rdma
            && Some(bytes) > self.limits.of(Reach::BetweenNodes, true)
            && self.reach(one, other) == Reach::BetweenNodes
    }

    /// The latency of an idle path between two nodes.
    #[inline(always)]
    pub(crate) fn latency(&self, from: Node, to: Node) -> Time {
        match &self.nesting {
            Some((nesting, latencies)) => latencies[nesting.levels_between(from.0, to.0)],
            None => self.latency_by_route(from, to),
        }
    }

    /// What each switch adds to it.
    pub(crate) fn hop_latency(&self) -> Time {
        self.hop_latency
    }

    #[inline(never)]
    fn latency_by_route(&self, from: Node, to: Node) -> Time {
        let switches = self.cluster.topology.switch_hops(self.host_of(from), self.host_of(to));
        self.wire_latency + self.hop_latency * switches.into()
    }

    #[inline]
    pub(crate) fn shared_memory_latency(&self, from: Rank, to: Rank) -> Time {
        self.latency_within(to, self.distance(from, to))
    }

    /// From core to core on the node of `rank`.
    #[inline(always)]
    pub(crate) fn latency_within(&self, rank: Rank, distance: Distance) -> Time {
        self.kind(rank).latencies[distance as usize]
    }

    /// When a sender that comes to the queue of another rank of its node at `time` has its slot. `passage` is the latency between the two.
    #[inline(always)]
    pub(crate) fn claim_slot(&mut self, (from, to): (Rank, Rank), time: Time, passage: Time) -> Time {
        self.inboxes[to].claim(from, time, passage)
    }

    /// The longest wait for the last byte of a message that is not worth an event.
    #[inline(always)]
    pub(crate) fn short_wait(&self) -> Time {
        self.wire_latency * 2
    }

    // NICs.

    #[inline(always)]
    fn nic_of(&self, rank: Rank) -> usize {
        self.cores[rank].nic as usize
    }

    /// Where `rank` comes among the ranks that use its NIC, counted from 1.
    pub(crate) fn place_on_nic(&self, rank: Rank) -> u32 {
        let before = self.ranks_on(self.node_of(rank)).take_while(|&other| other != rank);
        before.filter(|&other| self.nic_of(other) == self.nic_of(rank)).count() as u32 + 1
    }

    #[inline(always)]
    pub(crate) fn prefetch_core(&self, rank: Rank) {
        self.cores.prefetch(rank);
    }

    /// Starts to load what a packet between `rank` and `peer` needs of the NIC.
    #[inline(always)]
    pub(crate) fn prefetch_nic(&self, rank: Rank, peer: Rank) {
        if self.context_caches.are_in_use() {
            self.context_caches.prefetch(&self.nics[self.nic_of(rank)].contexts, (rank, peer));
        } else {
            cache::prefetch_in(&self.nics, self.nic_of(rank));
        }
    }

    /// The NIC of `rank` has one more connection.
    #[inline(always)]
    pub(crate) fn connect(&mut self, rank: Rank) {
        let nic = self.nic_of(rank);
        self.context_caches.connect(&mut self.nics[nic].contexts);
    }

    /// When a packet for `peer` that comes to the NIC of `rank` at `time` starts to leave.
    #[inline(always)]
    pub(crate) fn transmit(&mut self, (rank, peer): (Rank, Rank), time: Time, occupancy: Time) -> Time {
        let nic = self.nic_of(rank);
        let nic = &mut self.nics[nic];
        let occupancy = self.context_caches.occupancy(&nic.contexts, (rank, peer), occupancy);
        nic::enqueue(&mut nic.transmit, time, occupancy, &mut self.worst[0])
    }

    /// When a packet from `peer` that comes to the NIC of `rank` at `time` starts to enter.
    #[inline(always)]
    pub(crate) fn receive(&mut self, (rank, peer): (Rank, Rank), time: Time, occupancy: Time) -> Time {
        let nic = self.nic_of(rank);
        let nic = &mut self.nics[nic];
        let occupancy = self.context_caches.occupancy(&nic.contexts, (rank, peer), occupancy);
        nic::enqueue(&mut nic.receive, time, occupancy, &mut self.worst[1])
    }

    /// When the NICs of `node` can begin an RDMA read that they are asked for at `time`.
    #[inline(always)]
    pub(crate) fn admit_read(&mut self, node: Node, time: Time, bytes: Bytes) -> Time {
        self.reads.admit(node, time, bytes)
    }

    /// The worst that the transmit queues have seen, and the receive queues.
    pub fn queue_use(&self) -> [QueueUse; 2] {
        self.worst
    }

    /// When the CPU of `rank` is done with the payloads that it moves while they are on the wire.
    #[inline(always)]
    pub(crate) fn streams_done(&mut self, rank: Rank) -> &mut Time {
        &mut self.streams_done[rank]
    }

    /// What the copies of the ranks that share a node queue for.
    #[inline(always)]
    pub(crate) fn memory(&mut self) -> &mut MemorySystem {
        &mut self.memory
    }
}
