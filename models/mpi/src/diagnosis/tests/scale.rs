//! Tests that the diagnosis stays right and short for many ranks.

use proptest::prelude::*;

use super::{Op::*, *};
use crate::Verdict;

/// Large enough that anything quadratic would not end.
const MANY: u32 = 32_768;

#[test]
fn exactly_the_ranks_that_skip_a_large_barrier_are_blamed() {
    let skips = |rank| (100..300).contains(&rank) || rank == 5000;
    let outcome = run_on(&job(8192), |rank| if skips(rank) { vec![] } else { vec![BARRIER] });
    assert_eq!(kinds(&outcome.causes), ["skipped_collective [100-299,5000]"]);
    assert_eq!((outcome.blocked.len(), outcome.wait_graph.unwrap().nodes.len()), (1, 2));
}

#[test]
fn many_wildcards_and_many_cycles_fold() {
    let wildcards = run_on(&job(MANY), |_| vec![Recv(Comm::ANY_SOURCE, 0)]);
    assert_eq!((kinds(&wildcards.causes), wildcards.blocked.len()), (vec!["cycle [0-32767]".into()], 1));
    let pairs = run_on(&job(MANY), |rank| vec![Recv(rank ^ 1, 0)]);
    assert_eq!(kinds(&pairs.causes), ["cycle [0-32767]"]);
    assert!(pairs.causes[0].text.ends_with("(and 16383 more cases like it)"));
    let ring = run_on(&job(MANY), |rank| vec![Recv((rank + 1) % MANY, 0)]);
    assert!(ring.causes[0].text.starts_with("a cycle of 32768 waits, 0 -> 1 -> 2 -> ... -> 32767 -> 0"));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, failure_persistence: None, ..Default::default() })]

    /// Each rank receives from one other, or from none. Following the waits by hand must end at a cause.
    #[test]
    fn the_causes_are_where_the_waits_lead(peers in prop::collection::vec(prop::option::weighted(0.8, 0..9u32), 9)) {
        let outcome = run_on(&job(9), |rank| peers[rank as usize].map(|peer| Recv(peer, 0)).into_iter().collect());
        let follow = |rank: u32| (0..9).fold(rank, |rank, _| peers[rank as usize].unwrap_or(rank));
        let mut expected: Vec<_> = (0..9).filter(|&rank| peers[rank as usize].is_some()).map(follow).collect();
        let mut blamed: Vec<_> = outcome.causes.iter().flat_map(|cause| cause.ranks.iter()).collect();
        expected.sort_unstable();
        expected.dedup();
        blamed.sort_unstable();
        prop_assert_eq!(outcome.verdict == Verdict::Hang, !expected.is_empty());
        prop_assert_eq!(blamed, expected);
    }
}
