use std::{collections::VecDeque, ops::Range, sync::Arc};

use collsim_sim_core::{Bytes, Due, InputError, Lookup, Slab, Task, Time, WindowQueue};
use collsim_topologies::{Cluster, HostId, RankMap};

use super::{
    Awaiting, Failure, RequestId, TaskId,
    active::{Handler, SharedHandler},
    event::{Event, Message},
    fifo::Pool,
    foresight::{Foresight, Upper},
    matching::Queues,
    memory_system::{MemorySystem, socket_of},
    node::{AdapterUse, NodeState},
    outbox::{Outbox, Part},
    progress::Work,
    rank::RankState,
    record::Record,
    request::RequestState,
    roster::{Presence, Roster},
    scheduling::Turn,
    sleepers::Sleepers,
    timing::Timing,
};
use crate::{
    Findings, Job, Library, Limits, Rank,
    data::{Buffers, Verification},
    fabric::NodeSpec,
    faults::{Cores, Injector},
    ids::{Node, Table},
    library::Habits,
    memory::{ConnectionMemory, Ledger},
    network::Body,
};

/// The state of a run, apart from the ranks' programs and the network model.
pub(crate) struct World {
    /// The time of the event that is being handled.
    pub now: Time,
    pub queue: WindowQueue<Event>,
    pub(super) foresight: Foresight,
    pub outbox: Outbox,
    /// The number of ranks in the job.
    pub size: u32,
    pub own_ranks: Range<u32>,
    pub own_nodes: Range<u32>,
    pub cluster: Arc<Cluster>,
    /// Whether each rank is the node of its own number.
    pub(super) one_rank_a_node: bool,
    pub library: Library,
    pub seed: u64,
    pub timing: Timing,
    /// Whether the program's sends wait for their receives, and its collectives for all ranks.
    pub unbuffered: bool,
    /// Whether the program has sent a message of its own.
    pub program_sends: bool,
    pub(super) is_express: bool,
    pub(super) habits: Habits,
    pub(super) connection_memory: ConnectionMemory,

    pub ranks: Roster<Rank, RankState>,
    pub nodes: Roster<Node, NodeState>,
    pub(super) memory_system: MemorySystem,
    /// Without RDMA: when each rank's CPU is done with the bytes of its rendezvous.
    pub(super) streams_done: Table<Rank, Time>,
    pub buffers: Buffers,
    pub memory: Ledger,

    pub requests: Slab<RequestState>,
    pub(super) requests_opened: u32,
    pub(super) descriptions: Lookup<RequestId, Box<dyn Fn() -> Awaiting>>,
    /// The ranks for which one of their awaited requests is enough.
    pub waits_for_any: Lookup<Rank, ()>,
    pub messages: Slab<Message>,
    pub(super) posted: Queues,
    pub(super) unexpected: Queues,
    pub(super) work: Pool<Work>,
    pub(super) awaiting_body: Lookup<(Rank, u32), u32>,
    pub(super) handlers: Slab<Handler>,
    pub(super) active_handlers: Slab<SharedHandler>,
    /// For the network model, at the end of the window.
    pub bodies: Vec<Body>,

    pub running: Option<TaskId>,
    pub(super) runnable: VecDeque<TaskId>,
    pub spawned: Vec<(TaskId, Task)>,
    pub(super) side_tasks: Slab<(Rank, RequestId)>,
    pub(super) sleepers: Sleepers,
    pub(super) any_watching: bool,
    /// How often nothing could move but programs that watch.
    pub standstills: u64,

    /// All sends so far, counted in the result or not.
    pub sends: u64,
    pub(super) most_sends: u64,
    pub(super) most_open: usize,
    pub failure: Option<Failure>,
    pub warnings: Findings,
    pub wrong_data: Findings,
    pub verification: Verification,
    pub record: Record,
    pub adapter_use: AdapterUse,
    pub events: u64,

    pub faults: Option<Box<Injector>>,
    pub(super) cores: Option<Box<Cores>>,
    /// Under faults: the destination of each rank's last send, and what the rank called it.
    pub(super) peer_names: Lookup<Rank, (Rank, u32)>,
}

#[inline(always)]
pub(super) fn first_state(spec: &NodeSpec, map: &RankMap, rank: u32) -> RankState {
    let (node, socket, shares_node) = match map.max_ranks_per_node() {
        1 => (rank, 0, false),
        _ => (map.node_of(rank), socket_of(spec, map, rank), map.ranks_on(map.node_of(rank)) > 1),
    };
    RankState::new(Node(node), socket, shares_node)
}

impl World {
    /// `bypass_limit` is the network model's. Refuses a fault that does not fit the job.
    pub(crate) fn new(
        job: &Job,
        cluster: Arc<Cluster>,
        bypass_limit: Option<Bytes>,
        part: Part,
    ) -> Result<Self, InputError> {
        let Job { ranks: size, ref fabric, library, limits, detail, seed, .. } = *job;
        let (faults, cores) = Injector::build(job, &cluster)?;
        let map = &cluster.ranks;
        let own_nodes = part.nodes(map.nodes());
        // Only a job in block placement is cut into parts.
        let first_of = |node| if node < map.nodes() { map.rank_at(node, 0) } else { size };
        let own_ranks = first_of(own_nodes.start)..first_of(own_nodes.end);
        let own_count = own_ranks.len();
        let streaming_ranks = if fabric.link.kind.has_rdma() { 0..0 } else { own_ranks.clone() };
        let sleepers = if part.initiator.is_some() { Sleepers::Asleep } else { Sleepers::None };
        Ok(Self {
            now: Time::ZERO,
            queue: WindowQueue::new(fabric.link.latency, 2 * own_count),
            foresight: Foresight::new(Rank(own_ranks.start)),
            outbox: Outbox::new(part, map.nodes()),
            one_rank_a_node: map.max_ranks_per_node() == 1,
            size,
            library,
            seed,
            timing: Timing::new(fabric, library, &cluster, bypass_limit),
            unbuffered: false,
            program_sends: false,
            is_express: false,
            habits: library.habits(),
            connection_memory: ConnectionMemory::new(fabric.connections, job.connections, size),
            ranks: sleepers
                .roster(own_ranks.clone(), RankState::retired(), |rank| first_state(&fabric.node, map, rank)),
            nodes: sleepers.roster(own_nodes.clone(), NodeState::default(), |_| NodeState::default()),
            memory_system: MemorySystem::new(&fabric.node, map, own_ranks.clone(), own_nodes.clone()),
            streams_done: Table::new(streaming_ranks, |_| Time::ZERO),
            buffers: Buffers::new(size, own_count),
            memory: Ledger::new(job.node_memory),
            own_ranks,
            own_nodes,
            cluster,
            requests: Slab::with_capacity(2 * own_count),
            requests_opened: 0,
            descriptions: Lookup::default(),
            waits_for_any: Lookup::default(),
            messages: Slab::with_capacity(own_count),
            posted: Queues::default(),
            unexpected: Queues::default(),
            work: Pool::default(),
            awaiting_body: Lookup::default(),
            handlers: Slab::default(),
            bodies: Vec::new(),
            running: None,
            runnable: VecDeque::new(),
            spawned: Vec::new(),
            side_tasks: Slab::default(),
            sleepers,
            any_watching: false,
            standstills: 0,
            sends: 0,
            most_sends: limits.messages,
            most_open: (Limits::OPEN_AT_ONCE + 2 * size as usize) / part.count as usize,
            failure: None,
            warnings: Findings::default(),
            wrong_data: Findings::default(),
            verification: Verification::Exact,
            record: Record::new(detail),
            adapter_use: AdapterUse::default(),
            events: 0,
            faults: faults.map(Box::new),
            cores: cores.map(Box::new),
            peer_names: Lookup::default(),
            active_handlers: Slab::default(),
        })
    }

    /// Opens the window that holds `time`, and gives its end.
    pub(crate) fn open_window(&mut self, time: Time) -> Time {
        let end = self.queue.open(time);
        self.foresight.begin_window(self.queue.open_len(), self.own_ranks.len());
        end
    }

    /// Handles events of the open window until a task can run, and makes that the running one.
    #[inline(always)]
    pub(crate) fn next_turn(&mut self, upper: &impl Upper) -> Option<Turn> {
        loop {
            if self.has_runnable()
                && let Some(task) = self.next_runnable()
            {
                return Some(Turn::Runnable(task));
            }
            self.look_ahead(upper);
            let Some(due) = self.queue.next_due() else {
                self.running = None;
                return None;
            };
            if let Some(task) = self.arrive_express(&due) {
                self.queue.take(due);
                return Some(Turn::Received(task));
            }
            if self.nodes.presence(self.node_for(&due)) != Presence::Awake {
                return Some(Turn::Sleeper(due));
            }
            self.handle(due);
        }
    }

    /// Goes on with the event of a [`Turn::Sleeper`], and gives the task that has [received](Turn::Received) it.
    pub(crate) fn hand_over(&mut self, due: Due) -> Option<TaskId> {
        let task = self.arrive_express(&due);
        match task {
            Some(_) => drop(self.queue.take(due)),
            None => self.handle(due),
        }
        task
    }

    #[inline(always)]
    pub(crate) fn node_for(&self, due: &Due) -> Node {
        Node(self.queue.look_at(due).0.owner)
    }

    #[inline(never)]
    fn handle(&mut self, due: Due) {
        let (key, event) = self.queue.take(due);
        (self.now, self.running) = (key.time, None);
        self.events += 1;
        match event {
            Event::Packet(packet) => match self.node_of(packet.to) {
                node if node.0 == key.owner => self.arrive(key, packet),
                peer_node => {
                    let arrival = self.transmit(key, peer_node, packet);
                    self.post_packet(arrival, packet);
                }
            },
            Event::Body => self.body_arrived(key),
            Event::Landed(message) => self.landed(message),
            Event::ClearToSend(request) => {
                self.enqueue(self.requests[request.0].owner, Work::SendBody(request))
            }
            Event::Complete(request) => self.complete(request),
            Event::Progress => {
                self.ranks[Rank(key.source)].progress_due = false;
                self.progress(Rank(key.source));
            }
            Event::Resume(task) => self.runnable.push_back(task),
            Event::Timer(handler) => self.handlers.remove(handler)(self),
        }
    }

    #[inline(always)]
    pub(crate) fn node_of(&self, rank: Rank) -> Node {
        Node(if self.one_rank_a_node { rank.0 } else { self.cluster.ranks.node_of(rank.0) })
    }

    #[inline(always)]
    pub(crate) fn host_of(&self, node: Node) -> HostId {
        self.cluster.ranks.host_of(node.0)
    }

    /// Takes out the closures of the layers above, which may hold on to the world itself.
    pub(crate) fn take_closures(&mut self) -> impl Sized + use<> {
        use std::mem::take;
        (
            take(&mut self.descriptions),
            take(&mut self.handlers),
            take(&mut self.active_handlers),
            take(&mut self.spawned),
        )
    }
}
