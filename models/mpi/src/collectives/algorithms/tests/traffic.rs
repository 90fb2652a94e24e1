//! `traffic.jsonl` holds the messages and bytes between each pair of ranks, as recorded on Open MPI 4.1.4 and
//! MPICH 4.0.2 with one rank a node. Where there are several, MPICH was told to group the ranks of one machine
//! into nodes (`MPIR_CVAR_NUM_CLIQUES`, `MPIR_CVAR_CLIQUES_BY_BLOCK`).

use collsim_payloads::Layout;
use collsim_sim_core::Bytes;
use collsim_spec::Collective;
use serde::Deserialize;

use super::{REGISTRY, completed, even, job};

#[derive(Deserialize)]
struct Case {
    library: String,
    collective: Collective,
    algorithm: String,
    ranks: u32,
    ranks_per_node: Option<u32>,
    bytes: u64,
    counts: Option<Vec<u64>>,
    traffic: Vec<[u64; 4]>,
}

fn cases() -> Vec<Case> {
    include_str!("traffic.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn traffic_is_that_of_the_real_libraries() {
    for Case { library, collective, algorithm, ranks, ranks_per_node, bytes, counts, traffic } in cases() {
        let (mut job, mut problem) = (job(collective, &algorithm, ranks), even(collective, ranks, bytes));
        (job.library, job.ranks_per_node, job.detail.traffic) =
            (library.parse().unwrap(), ranks_per_node, true);
        if let Some(counts) = counts {
            problem.layout = Layout::from_sizes(&counts.into_iter().map(Bytes).collect::<Vec<_>>());
        }
        let pairs = completed(&job, &problem).traffic.unwrap();
        let sent: Vec<_> = pairs
            .iter()
            .map(|pair| [pair.from.0.into(), pair.to.0.into(), pair.messages, pair.bytes.0])
            .collect();
        assert_eq!(sent, traffic, "{library} {algorithm} {problem:?}");
    }
}

#[test]
fn the_sample_covers_every_algorithm_that_was_recorded() {
    const UNRECORDED: [&str; 4] =
        ["mpich:smp", "mpich:pairwise_sendrecv_replace", "mpich:noncommutative", "openmpi:basic_inplace"];
    let cases = cases();
    for entry in REGISTRY.entries().iter().filter(|entry| entry.name().contains(':')) {
        let unrecorded = UNRECORDED.contains(&entry.name())
            || matches!(entry.collective(), Collective::Gatherv | Collective::Scatterv | Collective::Scan);
        let sampled = cases
            .iter()
            .any(|case| (case.collective, &*case.algorithm) == (entry.collective(), entry.name()));
        assert!(sampled || unrecorded, "{} {}", entry.collective(), entry.name());
    }
}
