//! The options that make a scenario, for every command that runs one.

use collsim_experiments::{Scenario, algorithm_list, rank_list, size_list};
use collsim_input::each_once;
use collsim_models::{AlgorithmSpec, Collective};
use collsim_sim_core::{Bytes, InputError};

/// Each option is the setting of its field's name, and stays text until a command has split its lists.
macro_rules! options {
    ($($heading:literal { $($(#[$attribute:meta])* $name:ident: $type:ty,)* })*) => {
        #[derive(clap::Args, Clone, Debug, Default)]
        pub(crate) struct ScenarioOptions {
            $($($(#[$attribute])* #[arg(help_heading = $heading)] pub $name: $type,)*)*
            /// Let a scenario, lesson or sweep folder start a compiled or Python program, which has your rights
            #[arg(long, help_heading = "Programs")]
            pub allow_programs: bool,
            /// The arguments of a compiled or Python program
            #[arg(last = true, value_name = "ARGS")]
            pub arguments: Vec<String>,
        }

        impl ScenarioOptions {
            /// The options that were given, as the names and texts that [`Scenario::set`] takes.
            pub(crate) fn entries(&self) -> Vec<(&'static str, &str)> {
                let mut entries = Vec::new();
                $($(entries.extend(self.$name.iter().map(|text| (stringify!($name), text.as_str())));)*)*
                entries
            }
        }
    };
}

options! {
    "Workload" {
        /// The number of ranks
        #[arg(long, value_name = "N")]
        ranks: Option<String>,
        /// A rank's block, or the whole vector of a bcast, reduce, allreduce or scan
        #[arg(long, value_name = "SIZE")]
        size: Option<String>,
        /// Bytes of each rank in a v-collective: 0,8,16, a file, LogNormal(sigma: 1.0), Zipf(exponent: 1.0) or
        /// OneHeavy(rank: 0, size: "32MiB")
        #[arg(long, value_name = "COUNTS")]
        counts: Option<String>,
        /// The root of the collective [default: 0]
        #[arg(long, value_name = "RANK")]
        root: Option<String>,
        /// The size of one element [default: 8B in reductions, else 1B]
        #[arg(long, value_name = "SIZE")]
        element: Option<String>,
        /// Whether the operation of a reduction is commutative [default: true]
        #[arg(long, value_name = "BOOL")]
        commutative: Option<String>,
        /// Pass MPI_IN_PLACE
        #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
        in_place: Option<String>,
        /// In a scatter, only the root passes a send count and type
        #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
        root_only: Option<String>,
        /// The root passes its block as one element of a derived datatype, while the others pass plain
        /// elements
        #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
        mixed_datatypes: Option<String>,
        /// Warm up with one call, then time N calls with a barrier before each, as the OSU benchmarks do
        #[arg(long, value_name = "N")]
        iterations: Option<String>,
        /// How a one-sided benchmark synchronises: fence, pscw, lock, flush, ... [default: pscw in put_bibw, else flush]
        #[arg(long, alias = "synchronization", value_name = "NAME")]
        synchronisation: Option<String>,
        /// The operations in each epoch of a one-sided bandwidth benchmark [default: 32]
        #[arg(long, value_name = "N")]
        operations: Option<String>,
        /// Assert MPI_MODE_NOCHECK in a one-sided benchmark
        #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
        nocheck: Option<String>,
        /// An entry of `params` in a rank program; repeatable
        #[arg(long = "param", value_name = "NAME=VALUE")]
        params: Vec<String>,
    }
    "Library" {
        /// native, a name from `collsim list algorithms` with any parameters, as in
        /// 'openmpi:chain(segment: 8KiB)', or a .lua file [default: native; in compare and tune, all]
        #[arg(long, value_name = "NAME")]
        algorithm: Option<String>,
        /// The algorithm of one collective in a program or trace; repeatable
        #[arg(long, value_name = "COLLECTIVE=NAME")]
        force: Vec<String>,
        /// openmpi-4.0, openmpi-4.1, openmpi-5.0, mpich-4.0, mpich-4.3 or intel-mpi [default: openmpi-4.1]
        #[arg(long, value_name = "NAME")]
        library: Option<String>,
        /// Open MPI's point-to-point layer: ucx, ob1, or auto, which is UCX between nodes of InfiniBand or RoCE
        /// [default: auto]
        #[arg(long, value_name = "NAME")]
        transport: Option<String>,
        /// A tuning file in the library's own format, which overrides its default choice of algorithms
        #[arg(long, value_name = "FILE")]
        tuning: Option<String>,
        /// The component that serves windows: auto, rdma, sm, pt2pt, ch4 or ch4-am [default: auto]
        #[arg(long, value_name = "NAME")]
        one_sided: Option<String>,
    }
    "Machine" {
        /// edr, hdr, ndr, roce, opa, tcp, tcp-cloud or a fabric file [default: edr]
        #[arg(long, value_name = "NAME|FILE")]
        fabric: Option<String>,
        /// Node(sockets: 2, numa_domains: 8, cores: 128, cores_per_l3: 4), hwloc's XML, or classes as in
        /// [Node(cores: 128), Node(hosts: "old[1-8]", cores: 40)] [default: the fabric's]
        #[arg(long, value_name = "VALUE|FILE")]
        node: Option<String>,
        /// The most ranks on a node; nodes fill in rank order [default: 1]
        #[arg(long, value_name = "N")]
        ranks_per_node: Option<String>,
        /// Star, FatTree(hosts_per_leaf: 16, uplinks: 4), Torus, Mesh, Dragonfly, Hypercube, or a cluster's file
        /// [default: a non-blocking fat tree]
        #[arg(long, value_name = "VALUE|FILE")]
        topology: Option<String>,
        /// d-mod-k, dimension-order, minimal, min-hop, ecmp or adaptive [default: the topology's own]
        #[arg(long, value_name = "NAME")]
        routing: Option<String>,
        /// The cluster's forwarding tables
        #[arg(long, value_name = "FILE|DIR")]
        routes: Option<String>,
        /// block, cyclic, random, or a host list such as node[001-064] [default: block]
        #[arg(long, value_name = "VALUE")]
        placement: Option<String>,
        /// Assign ranks round-robin by core, l3cache, numa domain, socket or node [default: core]
        #[arg(long, value_name = "LEVEL")]
        map_by: Option<String>,
        /// Place the ranks as this hostfile of Open MPI or MPICH does
        #[arg(long, value_name = "FILE")]
        hostfile: Option<String>,
        /// loggp (links never limit), flow (max-min sharing) or packet [default: flow; loggp for GOAL]
        #[arg(long, value_name = "NAME")]
        model: Option<String>,
        /// LogGOPS parameters in ns and bytes, in place of the fabric's: L=2500,o=1500,g=1000,G=6,O=0,S=65535
        #[arg(long, value_name = "LIST")]
        loggops: Option<String>,
        /// rc (a queue pair for each peer), dc or ud (none), or auto by the size of the job [default: auto]
        #[arg(long, value_name = "NAME")]
        connections: Option<String>,
        /// Start without connections, so that the first message to each peer waits for one
        #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
        cold: Option<String>,
        /// End the job when a node needs more memory than this
        #[arg(long, value_name = "SIZE")]
        node_memory: Option<String>,
    }
    "Programs" {
        /// How long a program computes: none, measured (its CPU time here), or a file from --record-compute
        /// [default: none]
        #[arg(long, value_name = "HOW|FILE")]
        compute: Option<String>,
        /// Multiply the compute times, such as by 0.5 for cores that are twice as fast [default: 1]
        #[arg(long, value_name = "FACTOR")]
        compute_scale: Option<String>,
        /// Stop a rank that takes this long on this host without communicating [default: 30s]
        #[arg(long, value_name = "TIME")]
        max_compute: Option<String>,
        /// A file or folder to copy into each run's working folder, if the command makes several runs;
        /// repeatable
        #[arg(long = "input", value_name = "PATH")]
        inputs: Vec<String>,
    }
    "Run" {
        /// One of `collsim list faults`, such as 'DropRoute(from: 2, to: 3)'; repeatable
        #[arg(long = "fault", value_name = "VALUE")]
        faults: Vec<String>,
        /// Noise to add, such as 'Periodic(every: "1ms", length: "25us")'; see `collsim list faults`;
        /// repeatable
        #[arg(long, value_name = "VALUE")]
        noise: Vec<String>,
        /// Delay ranks and messages by up to 16 ms to find races, as --explore does; for timing use --noise
        #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
        shuffle: Option<String>,
        /// Whose message each wildcard receive or probe takes, as --explore prints it: 2,later,1
        #[arg(long, value_name = "LIST")]
        matches: Option<String>,
        /// The seed of all random choices [default: 0]
        #[arg(long, value_name = "N")]
        seed: Option<String>,
        /// Refuse or stop a run that sends more than N messages [default: 2e9]
        #[arg(long, value_name = "N")]
        max_messages: Option<String>,
        /// Stop at this simulated time [default: 100 days]
        #[arg(long, value_name = "TIME")]
        max_time: Option<String>,
    }
}

impl ScenarioOptions {
    /// The settings that the options give, with the entries of tables written like `force.bcast`.
    pub(crate) fn names(&self) -> Result<Vec<String>, InputError> {
        let name = |(name, text): (&str, &str)| match (name, text.split_once('=')) {
            ("force", Some((key, _))) => key
                .trim()
                .parse::<Collective>()
                .map(|key| format!("force.{key}"))
                .map_err(|error| error.at(name)),
            ("params", Some((key, _))) => Ok(format!("params.{}", key.trim())),
            _ => Ok(name.to_owned()),
        };
        self.entries().into_iter().map(name).collect()
    }

    /// Whether words follow `--`.
    pub(crate) fn has_arguments(&self) -> bool {
        !self.arguments.is_empty()
    }

    /// Takes `--ranks` out, as a list.
    pub(crate) fn take_ranks(&mut self) -> Result<Option<Vec<u32>>, InputError> {
        self.ranks.take().map(|text| rank_list(&text).map_err(|error| error.at("ranks"))).transpose()
    }

    /// The same for `--size`.
    pub(crate) fn take_sizes(&mut self) -> Result<Option<Vec<Bytes>>, InputError> {
        self.size.take().map(|text| size_list(&text).map_err(|error| error.at("size"))).transpose()
    }

    /// The same for `--algorithm`, without which the list is empty.
    pub(crate) fn take_algorithms(&mut self) -> Result<Vec<AlgorithmSpec>, InputError> {
        algorithm_list(&self.algorithm.take().unwrap_or_default()).map_err(|error| error.at("algorithm"))
    }

    /// Refuses two values for one thing.
    pub(crate) fn check(&self, workload: &str) -> Result<(), InputError> {
        let names = self.names()?;
        each_once(names.iter().filter(|name| name.contains('.')))?;
        let is_forced =
            workload.parse::<Collective>().is_ok_and(|own| names.contains(&format!("force.{own}")));
        if is_forced && self.algorithm.is_some() {
            let error =
                InputError::new(format!("--algorithm and --force both give the algorithm of {workload}"));
            return Err(error.fix("keep one of the two"));
        }
        Ok(())
    }

    /// Faults, noise and a program's arguments take the place of all that `scenario` has.
    pub(crate) fn make_room(&self, scenario: &mut Scenario) -> Result<(), InputError> {
        scenario.hosting.allows_programs |= self.allow_programs;
        scenario.faults.retain(|_| self.faults.is_empty());
        scenario.noise.retain(|_| self.noise.is_empty());
        if self.arguments.is_empty() { Ok(()) } else { scenario.set_arguments(&self.arguments) }
    }

    /// Puts the options over what `scenario` says.
    pub(crate) fn apply_to(&self, scenario: &mut Scenario) -> Result<(), InputError> {
        self.check(scenario.workload.as_deref().unwrap_or_default())?;
        self.make_room(scenario)?;
        self.entries().into_iter().try_for_each(|(name, text)| scenario.set(name, text))
    }

    /// The scenario of a WORKLOAD argument with these options.
    pub(crate) fn scenario(&self, workload: &str) -> Result<Scenario, InputError> {
        let mut scenario = Scenario::open(workload)?;
        self.apply_to(&mut scenario).map(|()| scenario)
    }
}
