//! Defines `Job`, which holds all that a run depends on apart from its workload.

use std::{
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use collsim_faults::{Conditions, Fault, Noise};
use collsim_network::NetworkModel;
use collsim_sim_core::{Bytes, InputError, Time};
use collsim_spec::{AlgorithmSpec, Collective, ConnectionKind, Fabric, Library, Transport, refuse};
use collsim_topologies::{Cluster, MapBy, Needs, Placement, Routing, TopologySpec};

use crate::{Growth, HostMemory, Pick, PollLimits, Registry, rma::Component, selection::Selection};

/// Ranks on a machine, with a library.
#[derive(Clone)]
pub struct Job {
    /// The size of `MPI_COMM_WORLD`.
    pub ranks: u32,
    /// One, unless the placement says otherwise.
    pub ranks_per_node: Option<u32>,
    /// The machine's parameters.
    pub fabric: Fabric,
    /// Its switches and cables.
    pub topology: TopologySpec,
    /// How routes are chosen, if not as the topology would.
    pub routing: Option<Routing>,
    /// A file or folder of forwarding tables.
    pub routes: Option<PathBuf>,
    /// Which rank runs where.
    pub placement: Placement,
    /// How the ranks of a node take its cores: in their order, unless the placement is cyclic.
    pub map_by: Option<MapBy>,
    /// How closely the network is modelled.
    pub model: NetworkModel,
    /// The MPI library.
    pub library: Library,
    /// Open MPI's point-to-point layer.
    pub transport: Transport,
    /// Its choice of algorithms under a tuning file.
    pub selection: Option<Selection>,
    /// The algorithms that the program's calls are forced to use.
    pub algorithms: Vec<(Collective, AlgorithmSpec)>,
    /// The algorithms that there are.
    pub registry: Arc<Registry>,
    /// Which component serves windows for one-sided access.
    pub one_sided: Component,
    /// Whether the transport keeps a connection for each peer.
    pub connections: ConnectionKind,
    /// Whether connections must first be set up, which takes time.
    pub cold: bool,
    /// The memory of a node. A job that needs more ends with `MPI_ERR_NO_MEM`.
    pub node_memory: Option<Bytes>,
    /// What goes wrong.
    pub faults: Vec<Fault>,
    /// What disturbs the timing.
    pub noise: Vec<Noise>,
    /// Whether the seed makes ranks and messages late, by up to 16 ms, to try another order of events.
    pub shuffle: bool,
    /// If given, this decides in place of the timing whose message each wildcard takes. Beyond its end that is the lowest
    /// sender.
    pub matches: Option<Vec<Pick>>,
    /// Decides every random draw.
    pub seed: u64,
    /// Where the run gives up.
    pub limits: Limits,
    /// What the outcome holds beyond its summary.
    pub detail: Detail,
    /// The most threads for one large run. The outcome does not depend on it.
    pub threads: usize,
    /// The fewest ranks that are worth one exchange between threads. In each lookahead round, n threads make n² of those.
    pub ranks_an_exchange: u32,
    /// Lets another thread see how far the run is.
    pub progress: Progress,
    /// Stops the run before it outgrows the machine that simulates it.
    pub host: HostMemory,
}

/// What a run has asked of the simulator so far. Its clones show the same numbers.
#[derive(Clone, Debug, Default)]
pub struct Progress(Option<Arc<Counters>>);

#[derive(Debug, Default)]
struct Counters {
    messages: AtomicU64,
    most_open: AtomicU64,
}

impl Progress {
    /// One that counts; the default does not.
    pub fn counting() -> Self {
        Self(Some(Arc::default()))
    }

    /// The number of messages.
    pub fn messages(&self) -> u64 {
        self.0.as_ref().map_or(0, |counters| counters.messages.load(Relaxed))
    }

    /// Tells how many messages the run has sent.
    pub fn set(&self, messages: u64) {
        self.0.iter().for_each(|counters| counters.messages.store(messages, Relaxed));
    }

    /// After a run on one thread: about the most messages and requests that were open at once.
    pub fn most_open(&self) -> u64 {
        self.0.as_ref().map_or(0, |counters| counters.most_open.load(Relaxed))
    }

    pub(crate) fn note_open(&self, count: u64) {
        self.0.iter().for_each(|counters| _ = counters.most_open.fetch_max(count, Relaxed));
    }
}

/// Where a run gives up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The most messages. A workload that is known to need more is refused before it runs.
    pub messages: u64,
    /// The most simulated time.
    pub time: Time,
    /// How long loops that poll are followed.
    pub polling: PollLimits,
    /// How many units of steps and memory a script may use. One unit is 5 million steps in a row, 20 million in all,
    /// and 5 MiB.
    pub script_budget: u64,
    /// Whether a script may raise that, and the limits on polling.
    pub may_raise_budget: bool,
}

impl Limits {
    /// The most ranks of a job.
    pub const RANKS: u32 = 1 << 24;
    /// The most messages in flight, and the most open requests, besides two for each rank. It guards the simulator's
    /// memory, so it counts only those that are stored.
    pub const OPEN_AT_ONCE: usize = 20_000_000;
}

impl Default for Limits {
    fn default() -> Self {
        const DAY_IN_MS: u64 = 86_400_000;
        Self {
            messages: 2_000_000_000,
            time: Time::from_ms(100 * DAY_IN_MS),
            polling: PollLimits::default(),
            script_budget: 50,
            may_raise_budget: true,
        }
    }
}

/// The parts of an outcome that are gathered only on request.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Detail {
    /// When each rank finished.
    pub ranks: bool,
    /// Messages and bytes for each pair of ranks.
    pub traffic: bool,
    /// Above 1, the traffic counts each block of this many ranks as its first, which bounds its memory. A pair
    /// of blocks may then be listed more than once.
    pub traffic_block: u32,
    /// Every call and message.
    pub timeline: bool,
    /// The load of every link, and not only of the busiest.
    pub links: bool,
    /// The memory of the fullest rank and node over time.
    pub memory: bool,
    /// The critical path.
    pub path: bool,
    /// The load of the links over time.
    pub load: bool,
}

impl Job {
    /// One rank a node on a non-blocking EDR fat tree, under Open MPI 4.1.
    pub fn new(ranks: u32) -> Self {
        Self {
            ranks,
            ranks_per_node: None,
            fabric: Fabric::default(),
            topology: TopologySpec::default(),
            routing: None,
            routes: None,
            placement: Placement::default(),
            map_by: None,
            model: NetworkModel::default(),
            library: Library::default(),
            transport: Transport::default(),
            selection: None,
            algorithms: Vec::new(),
            registry: Arc::default(),
            one_sided: Component::default(),
            connections: ConnectionKind::default(),
            cold: false,
            node_memory: None,
            faults: Vec::new(),
            noise: Vec::new(),
            shuffle: false,
            matches: None,
            seed: 0,
            limits: Limits::default(),
            detail: Detail::default(),
            threads: 1,
            ranks_an_exchange: 192,
            progress: Progress::default(),
            host: HostMemory::default(),
        }
    }

    /// Makes the program's calls of `collective` use `algorithm`.
    pub fn force(&mut self, collective: Collective, algorithm: AlgorithmSpec) {
        self.algorithms.retain(|forced| forced.0 != collective);
        self.algorithms.push((collective, algorithm));
    }

    /// Refuses a rank count that no job can have.
    #[doc(hidden)]
    pub fn check_ranks(ranks: u32) -> Result<(), InputError> {
        if (1..=Limits::RANKS).contains(&ranks) {
            return Ok(());
        }
        refuse(
            "ranks",
            format!("a job cannot have {ranks} ranks"),
            format!("give from 1 to {} ranks", Limits::RANKS),
        )
    }

    /// What disturbs the job on `cluster`.
    pub(crate) fn conditions<'a>(&'a self, cluster: &'a Arc<Cluster>) -> Conditions<'a> {
        let Self { ref faults, ref noise, ref fabric, shuffle, cold, seed, model, .. } = *self;
        Conditions { faults, noise, shuffle, cold, seed, cluster, fabric, model }
    }

    /// What it asks of its topology and its placement.
    pub fn needs(&self) -> Needs {
        let (mut needs, Fabric { link, node, node_classes, .. }) = (Needs::default(), &self.fabric);
        (needs.switch_radix, needs.seed) = (link.switch_radix, self.seed);
        (needs.routing, needs.routes, needs.map_by) = (self.routing, self.routes.clone(), self.map_by);
        needs.cores = (node.exact_cores && node_classes.is_empty()).then_some(node.cores);
        needs.launcher = Some(match self.library.profile().family {
            collsim_spec::LibraryFamily::OpenMpi => collsim_topologies::Launcher::OpenMpi,
            _ => collsim_topologies::Launcher::Hydra,
        });
        needs
    }

    /// The topology, sized to the job, with the ranks placed on it.
    pub fn cluster(&self) -> Result<Cluster, InputError> {
        Self::check_ranks(self.ranks)?;
        self.host.admit(self.ranks, Growth::doubling(Bytes(32)))?;
        self.fabric.check().map_err(|error| error.at("fabric"))?;
        let mut cluster =
            Cluster::build(&self.topology, &self.needs(), &self.placement, self.ranks, self.ranks_per_node)?;
        cluster.classify(self.fabric.node_classes.iter().filter_map(|class| class.hosts.as_deref()))?;
        let overfull = (0..cluster.ranks.nodes()).find_map(|node| {
            let ranks = cluster.ranks.ranks_on(node);
            let node = (ranks > 1).then(|| self.fabric.node_in(cluster.class_of(node)))?;
            (node.exact_cores && ranks > node.cores).then_some((ranks, node.cores))
        });
        if let Some((ranks, cores)) = overfull {
            cluster.assume(&format!(
                "{ranks} ranks outnumber their node's cores ({cores}), and run on hardware threads at full speed"
            ));
        }
        let copies = self.fabric.link.of_one_port(cluster.ports_in_use()).rails;
        if copies > 1 && matches!(self.topology, TopologySpec::File(_)) {
            let rails = self.fabric.link.rails;
            cluster.assume(&format!(
                "each cable of the topology stands for {copies}, since the fabric has {rails} rails"
            ));
        }
        let (node, ranks) = (&self.fabric.node, cluster.ranks.max_ranks_per_node());
        if node.sockets > 1 && node.holding(ranks).cores < node.cores {
            let sockets = node.sockets;
            cluster.assume(&format!(
                "{ranks} ranks fill a node and lie on all its {sockets} sockets; give its cores with --node"
            ));
        } else if node.sockets > 1 && !node.exact_cores && !node.is_filled_by(ranks) && ranks > node.cores / 4
        {
            cluster.assume(&format!(
                "{ranks} ranks lie on one socket of their node; give its cores with --node, or --map-by"
            ));
        }
        Ok(cluster)
    }
}
