//! The parts that make up the state of a run.

use std::{rc::Rc, sync::Arc};

use collsim_faults::{Cores, Injector};
use collsim_network::{EagerPath, NetworkModel};
use collsim_payloads::Buffers;
use collsim_sim_core::{Bytes, Slab};
use collsim_spec::{ConnectionKind, ConnectionMemory, Fabric, Library, Transport};
use collsim_topologies::Cluster;

use crate::{
    faults::state::Faults,
    matcher::Matcher,
    nodes::Nodes,
    observer::{Observer, Recording},
    protocol::{choices::Steering, state::Protocol},
    scheduler::{Partition, Scheduler},
};

/// What a kernel is built from.
pub struct Setup<'a> {
    pub cluster: Arc<Cluster>,
    pub fabric: &'a Fabric,
    pub library: Library,
    pub transport: Transport,
    pub connections: ConnectionKind,
    pub model: NetworkModel,
    pub eager_path: EagerPath,
    pub node_memory: Option<Bytes>,
    pub most_messages: u64,
    /// The most messages in flight, and the most open requests, in the whole job.
    pub most_open: usize,
    pub seed: u64,
    pub recording: Recording,
    pub partition: Partition,
    pub injector: Option<Injector>,
    pub cores: Option<Cores>,
}

/// The state of a run, or of one partition of it, apart from the ranks' programs and the network model.
pub struct Kernel {
    /// Events, clocks and tasks.
    pub scheduler: Scheduler,
    /// Requests, posted receives and unexpected messages.
    pub matcher: Matcher,
    /// Messages in flight, and the work that they need of each rank.
    pub protocol: Protocol,
    /// Where the ranks are, their NICs and memory, and what messages cost there.
    pub nodes: Nodes,
    /// What the buffers hold.
    pub payloads: Buffers,
    /// What goes wrong.
    pub faults: Faults,
    /// Counts, memory, traces and findings. Nothing that a rank does depends on them, but for a limit on memory.
    pub observer: Observer,
    /// Decides the matches of wildcards, if the timing does not.
    pub steering: Option<Box<Steering>>,
    pub(crate) handlers: Slab<Handler>,
}

/// Runs where an active message arrives, once for each copy, and may touch only what belongs to that node.
pub(crate) type Handler = Rc<dyn Fn(&mut Kernel, Arrival)>;

/// The state in which an active message reaches its handler.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Arrival {
    pub corrupted: bool,
}

impl Kernel {
    pub fn new(setup: Setup) -> Self {
        let Setup { cluster, fabric, library, partition, .. } = setup;
        let map = &cluster.ranks;
        let (own_ranks, own_nodes) = partition.members(map);
        let most_open = setup.most_open / partition.count as usize;
        let is_connected =
            ConnectionMemory::new(fabric.connections, setup.connections, map.ranks()).is_connected;
        let mut payloads = Buffers::new(map.ranks(), own_ranks.len());
        payloads.draw_sample(setup.seed);
        let follows_paths = setup.recording.follows_paths();
        let nodes = Nodes::new(
            cluster.clone(),
            (own_ranks.clone(), own_nodes.clone()),
            fabric,
            (library, setup.transport, setup.connections),
            (setup.model, setup.eager_path),
        );
        Self {
            scheduler: Scheduler::new(map, partition, fabric.link.latency),
            matcher: Matcher::new(own_ranks.clone(), nodes.eager_limits().transport == Transport::Ob1),
            protocol: Protocol::new(
                (own_ranks.clone(), map.ranks()),
                library,
                (fabric.software, is_connected),
                setup.most_messages,
                most_open,
            ),
            payloads,
            faults: Faults::new(setup.injector, setup.cores, fabric.link.stalls, setup.seed, follows_paths),
            observer: Observer::new(map, (own_ranks, own_nodes), setup.recording, setup.node_memory),
            nodes,
            steering: None,
            handlers: Slab::default(),
        }
    }
}
