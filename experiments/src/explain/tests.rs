//! Explanations of runs whose reasons are known, and bounds against every algorithm.

use collsim_models::{Cause, Collective, Library};
use collsim_sim_core::Time;

use super::*;

fn scenario(settings: &[(&str, &str)]) -> Scenario {
    let mut scenario = Scenario::default();
    settings.iter().for_each(|(name, text)| scenario.set(name, text).unwrap());
    scenario
}

/// The `common` settings under each of two values of one more, named by those values.
fn pair(common: &[(&str, &str)], name: &str, values: [&str; 2]) -> Explanation {
    let side = |value: &str| (value.to_owned(), scenario(&[common, &[(name, value)]].concat()));
    explain(&values.map(side), &Arc::default(), false, &|_| {}).unwrap()
}

#[test]
fn a_thin_tree_loses_on_contention_at_an_uplink() {
    let common = [("workload", "alltoall"), ("ranks", "16"), ("size", "256KiB"), ("algorithm", "pairwise")];
    let text =
        pair(&common, "topology", ["FatTree(hosts_per_leaf: 8, uplinks: 1)", "Star"]).sentences.join(" ");
    assert!(
        text.starts_with("Star is") && text.contains("on contention") && text.contains("for links, at least"),
        "{text}"
    );
}

#[test]
fn a_slow_link_is_named_even_where_memory_holds_up_more() {
    let common = [("workload", "allreduce"), ("ranks", "512"), ("ranks_per_node", "128"), ("size", "1MiB")];
    let common = [&common[..], &[("fabric", "hdr"), ("algorithm", "rabenseifner")]].concat();
    let text = &pair(&common, "faults", ["none", r#"SlowLink(from: "host2", factor: 20.0)"#]).sentences[0];
    assert!(text.split_once("for links").is_some_and(|(_, rest)| rest.contains("host2")), "{text}");
}

#[test]
fn ranks_that_enter_apart_blame_noise_only_where_there_is_some() {
    let noise_of = |name, value| {
        let common = [("workload", "allreduce"), ("ranks", "48"), ("size", "8"), ("iterations", "20")];
        let path = pair(&common, name, [value; 2]).runs[0].outcome.critical_path.clone().unwrap();
        path.by_cause[Cause::Noise].as_secs_f64() / path.time.as_secs_f64()
    };
    assert_eq!(noise_of("faults", r#"SlowCores(ranks: "1", factor: 4.0, at: "100s")"#), 0.0);
    assert!(noise_of("fabric", "tcp-cloud") > 0.7);
    let early_root = [("workload", "bcast"), ("ranks", "4"), ("size", "8"), ("iterations", "10")];
    let sentences = pair(&early_root, "algorithm", ["linear", "binomial"]).sentences;
    assert!(sentences.last().unwrap().starts_with("No lower bound holds here"), "{sentences:?}");
}

#[test]
fn a_ring_of_small_messages_loses_on_latency() {
    let common = [("workload", "allgather"), ("ranks", "32"), ("size", "8")];
    let sentences = pair(&common, "algorithm", ["ring", "recursive_doubling"]).sentences;
    assert!(sentences[0].split("ring loses").nth(1).unwrap().split('(').next().unwrap().contains("latency"));
    assert!(sentences[1].contains("has 5 steps") && sentences[2].contains("has 31 steps"), "{sentences:?}");
}

#[test]
fn a_run_that_hangs_is_named_with_its_cause() {
    let explanation =
        pair(&[("workload", "barrier"), ("ranks", "4")], "faults", ["SkipCall(ranks: \"2\")", "none"]);
    assert!(explanation.sentences[0].contains("its verdict is hang: "), "{:?}", explanation.sentences);
}

#[test]
fn bounds_have_their_closed_forms() {
    let bound = |workload, ranks| {
        let machine = ("loggops", "L=1000,o=500,g=0,G=1,O=0");
        let common = [("workload", workload), ("ranks", ranks), ("size", "8000"), machine];
        pair(&common, "seed", ["0", "1"]).runs[0].bound.unwrap()
    };
    // With a message of 4 gaps, 1, 2, 3, 4, 5, 7 and 10 ranks know after 0, 4, 5, 6, 7, 8 and 9 gaps.
    assert_eq!(
        ["2", "5", "7", "8"].map(|ranks| bound("bcast", ranks).latency),
        [2000, 3500, 4000, 4500].map(Time::from_ns)
    );
    for (workload, bytes) in
        [("bcast", 8000), ("allgather", 56_000), ("allreduce", 14_000), ("alltoall", 56_000)]
    {
        assert_eq!(bound(workload, "8").bandwidth, Time::from_ns(bytes), "{workload}");
    }
}

#[test]
fn the_bound_of_an_alltoallv_is_that_of_the_busiest_sender_or_receiver() {
    for (counts, bytes) in
        [("9000,1000,0", 18_000), ("0,1,2,700,0,800,3,4,0", 1500), ("0,1,700,2,0,900,3,4,0", 1600)]
    {
        let common = [("workload", "alltoallv"), ("ranks", "3"), ("counts", counts), ("loggops", "G=1")];
        let bound = pair(&common, "seed", ["0", "1"]).runs[0].bound.unwrap();
        assert_eq!(bound.bandwidth, Time::from_ns(bytes), "{counts}");
    }
}

#[test]
fn no_algorithm_beats_the_bound() {
    let registry = Arc::<Registry>::default();
    for &collective in Collective::ALL {
        for (ranks_per_node, size, fabric) in
            [("1", "8", "edr"), ("3", "96KiB", "opa"), ("12", "64", "tcp"), ("1", "1MiB", "hdr")]
        {
            for entry in registry.offered(collective, Library::default()) {
                let (workload, algorithm) = (("workload", collective.name()), ("algorithm", entry.name()));
                let machine =
                    [("ranks", "12"), ("ranks_per_node", ranks_per_node), ("size", size), ("fabric", fabric)];
                let scenario = scenario(&[&machine[..], &[workload, algorithm]].concat());
                let Ok(explanation) =
                    explain(&[(String::new(), scenario.clone())], &registry, false, &|_| {})
                else {
                    continue;
                };
                let Side { bound, outcome, .. } = &explanation.runs[0];
                assert!(outcome.time.is_none_or(|time| bound.unwrap().time() <= time.max), "{scenario:?}");
            }
        }
    }
}
