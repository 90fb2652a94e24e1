//! The `.jsonl` files hold the messages and bytes between each pair of ranks, as recorded on Open MPI 4.1.4 and on
//! MPICH 4.0.2 and 4.3.2 with one rank a node. Where there are several, MPICH ran on one machine, as one node or told to
//! group its ranks into more (`MPIR_CVAR_NUM_CLIQUES`, `MPIR_CVAR_CLIQUES_BY_BLOCK`). `.ci/openmpi_traffic.c` recorded those
//! of `han` and `libnbc`, on Open MPI 4.1.4 and 5.0.11.

use collsim_payloads::Layout;
use collsim_sim_core::Bytes;
use collsim_spec::{AlgorithmSpec, Collective, Library};
use collsim_topologies::Placement;
use serde::Deserialize;

use super::{REGISTRY, even, job};
use crate::{Benchmark, Comm, Outcome, Problem, Program, Verdict, simulate};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    library: Library,
    collective: Collective,
    algorithm: AlgorithmSpec,
    ranks: u32,
    ranks_per_node: Option<u32>,
    bytes: u64,
    /// One for each rank, or for each pair.
    counts: Option<Vec<u64>>,
    element: Option<u64>,
    root: Option<u32>,
    #[serde(default)]
    marks: Vec<Mark>,
    traffic: Vec<[u64; 4]>,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Mark {
    InPlace,
    /// The operation does not commute.
    Ordered,
    Nonblocking,
    /// The ranks are dealt out to the nodes in turn.
    Cyclic,
}

fn cases() -> Vec<Case> {
    let files = [
        include_str!("traffic.jsonl"),
        include_str!("traffic-han-libnbc.jsonl"),
        include_str!("traffic-rarer-calls.jsonl"),
        include_str!("traffic-mpich-radixes.jsonl"),
        include_str!("traffic-mpich-nonblocking.jsonl"),
    ];
    files.iter().flat_map(|file| file.lines()).map(|line| serde_json::from_str(line).unwrap()).collect()
}

impl Case {
    fn benchmark(&self) -> Benchmark {
        let mut benchmark = Benchmark::new(even(self.collective, self.ranks, self.bytes));
        match self.counts.iter().flatten().copied().map(Bytes).collect::<Vec<_>>() {
            sizes if sizes.is_empty() => {}
            sizes if sizes.len() == self.ranks as usize => {
                benchmark.problem.layout = Layout::from_sizes(&sizes)
            }
            sizes => benchmark = Benchmark::pairwise(self.ranks, &sizes),
        }
        benchmark.problem = Problem {
            collective: self.collective,
            root: self.root.unwrap_or(0),
            element: self.element.map_or(benchmark.problem.element, Bytes),
            in_place: self.marks.contains(&Mark::InPlace),
            commutative: !self.marks.contains(&Mark::Ordered),
            ..benchmark.problem
        };
        benchmark
    }

    fn simulated(&self) -> Outcome {
        let (mut job, benchmark) =
            (job(self.collective, &self.algorithm.to_string(), self.ranks), self.benchmark());
        (job.library, job.ranks_per_node, job.detail.traffic) = (self.library, self.ranks_per_node, true);
        if self.marks.contains(&Mark::Cyclic) {
            job.placement = Placement::Cyclic;
        }
        let started = Program(|world: Comm| {
            let (mut problem, mut receives) = (benchmark.problem.clone(), None);
            if let Some((sends, gets)) =
                benchmark.pairs.as_ref().map(|pairs| pairs[world.rank() as usize].clone())
            {
                (problem.layout, receives) = (sends, Some(gets));
            }
            async move { world.wait_all([world.start_collective(problem, receives)]).await }
        });
        let outcome = match self.marks.contains(&Mark::Nonblocking) {
            true => simulate(&job, &started).unwrap(),
            false => simulate(&job, &benchmark).unwrap(),
        };
        assert_eq!(outcome.verdict, Verdict::Completed, "{self:?}");
        outcome
    }
}

#[test]
fn traffic_is_that_of_the_real_libraries() {
    let differing = cases().into_iter().filter_map(|case| {
        let pairs = case.simulated().traffic.unwrap();
        let sent: Vec<_> = pairs
            .iter()
            .map(|pair| [pair.from.0.into(), pair.to.0.into(), pair.messages, pair.bytes.0])
            .collect();
        (sent != case.traffic).then(|| format!("{case:?}\n    but collsim sends {sent:?}\n"))
    });
    let differing: String = differing.collect();
    assert!(differing.is_empty(), "{differing}");
}

#[test]
fn the_sample_covers_every_algorithm_that_was_recorded() {
    const UNRECORDED: [&str; 8] = [
        "mpich:smp",
        "mpich:pairwise_sendrecv_replace",
        "mpich:noncommutative",
        "openmpi:basic_inplace",
        "mpich:composition_beta",
        "mpich:sched_naive",
        "mpich:sched_noncommutative",
        "mpich:sched_smp",
    ];
    let names = |case: Case| {
        let ran = case.simulated().algorithms.into_iter().map(|used| (used.collective, used.name));
        ran.chain([(case.collective, case.algorithm.name)])
    };
    let recorded: Vec<_> = cases().into_iter().flat_map(names).collect();
    let mut missing = Vec::new();
    for entry in REGISTRY.entries().iter().filter(|entry| entry.name().contains(':')) {
        let unrecorded = UNRECORDED.contains(&entry.name())
            || matches!(entry.collective(), Collective::Gatherv | Collective::Scatterv | Collective::Scan)
            || entry.name().starts_with("intel:");
        let sampled = recorded.contains(&(entry.collective(), entry.name().to_owned()));
        missing.extend((!sampled && !unrecorded).then(|| format!("{} {}", entry.collective(), entry.name())));
    }
    assert_eq!(missing, [""; 0]);
}
