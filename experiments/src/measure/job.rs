//! Plans the job that measures a cluster.

use collsim_models::{Collective, Layout, Problem};
use collsim_sim_core::{Bytes, InputError};
use serde::{Deserialize, Serialize};

use crate::cluster_job::{Draft, Files, Purpose, plan_line};

pub(super) const STEPS: [&str; 4] = ["survey", "components", "pairs", "collectives"];

/// Files that describe the fabric, the best first, each with the command that prints it.
pub(super) const TOPOLOGIES: [(&str, &str); 4] = [
    ("ibnetdiscover.txt", "ibnetdiscover"),
    ("iblinkinfo.txt", "iblinkinfo"),
    ("opareport.xml", "opareport -o topology"),
    (SLURM_TOPOLOGY, "scontrol show topology"),
];
pub(super) const SLURM_TOPOLOGY: &str = "topology.conf";
pub(super) const ROUTES: &str = "routes.txt";

const MINUTES: usize = 20;
const MOST_NODES: u32 = 1024;
/// On more nodes, an alltoall takes long to simulate.
const MOST_NODES_IN_ALLTOALL: u32 = 8;

/// What to measure.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Request {
    /// The nodes of the job.
    pub nodes: u32,
    /// `None` is one rank for each core.
    pub ranks_per_node: Option<u32>,
    /// The largest message of the curves.
    pub largest: Bytes,
}

impl Default for Request {
    fn default() -> Self {
        Self { nodes: 2, ranks_per_node: None, largest: Bytes::mib(4) }
    }
}

impl Request {
    /// The collectives that the fit is checked on, with their sizes.
    pub(super) fn calls(&self) -> Vec<(Collective, Bytes)> {
        let sized: [(Collective, &[u64]); 5] = [
            (Collective::Allgatherv, &[16, 512, 16 << 10]),
            (Collective::Allreduce, &[8, 1 << 10, 32 << 10, 1 << 20]),
            (Collective::Alltoall, if self.nodes <= MOST_NODES_IN_ALLTOALL { &[16, 4 << 10] } else { &[] }),
            (Collective::Barrier, &[0]),
            (Collective::Bcast, &[8, 1 << 10, 32 << 10, 1 << 20]),
        ];
        let calls = sized
            .into_iter()
            .flat_map(|(collective, sizes)| sizes.iter().map(move |&size| (collective, Bytes(size))));
        calls.filter(|&(_, size)| size <= self.largest).collect()
    }

    fn check(&self) -> Result<(), InputError> {
        let (option, cause, fix) = if !(1..=MOST_NODES).contains(&self.nodes) {
            ("nodes", format!("the job takes 1 to {MOST_NODES} nodes"), "two are enough to calibrate")
        } else if self.ranks_per_node.is_some_and(|ranks| ranks > 4096 || ranks * self.nodes < 2) {
            (
                "ranks-per-node",
                "the job needs two ranks, and at most 4096 a node".into(),
                "leave the option out",
            )
        } else if !(Bytes::kib(1)..=Bytes::mib(256)).contains(&self.largest) {
            ("largest", "a curve ends between 1 KiB and 256 MiB".into(), "4MiB shows the rate of most links")
        } else {
            return Ok(());
        };
        Err(InputError::new(cause).at(option).fix(fix))
    }
}

/// The folder that measures a cluster.
pub fn job(request: &Request) -> Result<Files, InputError> {
    request.check()?;
    let mut draft = Draft::default();
    let line = |(number, (collective, size)): (usize, (Collective, Bytes))| {
        let mut call = Problem::new(collective, Layout::even(1, size));
        // `validate` simulates floats, as the public benchmarks use them.
        call.element = call.element.min(Bytes(4));
        plan_line(number, &call)
    };
    let calls: String = request.calls().into_iter().enumerate().map(line).collect::<Result<_, _>>()?;
    draft.plan("survey", "survey\n".into());
    draft.plan("pairs", format!("pairs {}\n", request.largest.0));
    draft.plan("collectives", calls);
    let verbose = "export OMPI_MCA_coll_base_verbose=10 OMPI_MCA_pml_base_verbose=10 I_MPI_DEBUG=1\n";
    draft.file("settings/verbose.sh".into(), verbose.into());

    draft.script(r#"step survey survey benchmark none "$nodes" 1 || exit 1"#);
    draft.script(match request.ranks_per_node {
        Some(ranks) => format!("cores={ranks}"),
        None => r#"cores=$(sed -n 's/.*"cores":\([0-9]*\).*/\1/p' results/survey.jsonl)
[ -n "$cores" ] || { echo "the cores cannot be counted: give collsim measure --ranks-per-node" >&2; exit 1; }"#
            .into(),
    });
    draft.script("few=$((cores < 2 ? cores : 2)) two=$((nodes < 2 ? nodes : 2))");
    draft.script(r#"step components survey benchmark verbose $((two * few)) "$few""#);
    draft.script(r#"step pairs pairs benchmark none $((two * cores)) "$cores""#);
    draft.script(r#"step collectives collectives benchmark none $((nodes * cores)) "$cores""#);
    for (file, command) in TOPOLOGIES.into_iter().chain([(ROUTES, "dump_fts")]) {
        draft.script(format!(r#"PATH=$PATH:/usr/sbin describe {file} {command}"#));
    }
    Ok(draft.finish(Purpose::Measure, request, request.nodes, MINUTES))
}
