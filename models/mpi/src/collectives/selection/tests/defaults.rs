//! Tests the tables of default choices against thresholds that were recorded apart from them.

use std::collections::BTreeMap;

use Collective::*;
use serde::Deserialize;

use super::*;

#[derive(Deserialize)]
struct Row {
    from_ranks: u32,
    from_size: Vec<(u64, String)>,
}

#[test]
fn openmpi_4_1_switches_at_every_recorded_threshold() {
    let recorded: BTreeMap<Collective, Vec<Row>> =
        serde_json::from_str(include_str!("openmpi-4.1-native.json")).unwrap();
    let selection = Selection::of(Library::OpenMpi41);
    assert_eq!(recorded.len(), 11);
    for (collective, rows) in recorded {
        for (index, row) in rows.iter().enumerate() {
            let last_ranks = rows.get(index + 1).map_or(10_000, |next| next.from_ranks - 1);
            for (step, (first_size, expected)) in row.from_size.iter().enumerate() {
                let last_size = row.from_size.get(step + 1).map_or(1 << 30, |next| next.0 - 1);
                for (ranks, size) in [(row.from_ranks, *first_size), (last_ranks, last_size)] {
                    let mut call = call(collective, ranks, size);
                    if collective == ReduceScatter {
                        let mut sizes = vec![Bytes::ZERO; ranks as usize];
                        sizes[0] = Bytes(size);
                        call.layout = Layout::from_sizes(&sizes);
                    }
                    assert_eq!(chosen(&selection, &call), expected, "{collective}, {ranks} ranks, {size} B");
                }
            }
        }
    }
}

/// MPICH's choice with one rank a node, as it was fitted to captured traffic.
fn captured_mpich(collective: Collective, ranks: u32, n: u64) -> Option<&'static str> {
    let (total, power_of_two) = (u64::from(ranks) * n, ranks.is_power_of_two());
    let few_elements = n / 8 < 1 << ranks.ilog2();
    Some(match collective {
        Allgather | Allgatherv if power_of_two && total < 524_288 => "recursive_doubling",
        Allgather | Allgatherv if !power_of_two && total < 81_920 => "brucks",
        Allgather | Allgatherv => "ring",
        Allreduce if n <= 8 || few_elements => "recursive_doubling",
        Allreduce => "reduce_scatter_allgather",
        Alltoall if ranks > 8 && n <= 256 => "brucks",
        Alltoall if n > 32_768 => "pairwise",
        Alltoall | Alltoallv => "scattered",
        Barrier => "dissemination",
        Bcast if ranks < 8 || n <= 12_288 => "binomial",
        Bcast if power_of_two && n <= 524_288 => "scatter_recursive_doubling_allgather",
        Bcast => "scatter_ring_allgather",
        Reduce if n > 2048 && !few_elements => "reduce_scatter_gather",
        Gather | Scatter | Reduce => "binomial",
        ReduceScatter if total < 524_288 => "recursive_halving",
        ReduceScatter => "pairwise",
        _ => return None,
    })
}

#[test]
fn mpich_matches_its_captures() {
    let selection = Selection::of(Library::Mpich40);
    for &collective in Collective::ALL {
        for ranks in [2, 3, 5, 7, 8, 9, 10, 16, 1024] {
            let edges = [8, 256, 2048, 8192, 12_288, 16_384, 32_768, 65_536, 524_288];
            for size in edges.into_iter().flat_map(|edge| [edge - 8, edge, edge + 8]) {
                let Some(expected) = captured_mpich(collective, ranks, size) else { continue };
                let found = chosen(&selection, &call(collective, ranks, size));
                assert_eq!(found, expected, "{collective}, {ranks} ranks, {size} B");
            }
        }
    }
}

#[test]
fn mpich_splits_by_node_only_where_ranks_share_one() {
    let selection = Selection::of(Library::Mpich40);
    let on = |collective, ranks, nodes, size| {
        chosen(&selection, &Problem { nodes, ..call(collective, ranks, size) })
    };
    for collective in [Barrier, Bcast, Reduce, Allreduce, Scan] {
        assert_eq!(on(collective, 12, 3, 64), "smp");
        assert_eq!(on(collective, 12, 1, 64) == "smp", matches!(collective, Barrier | Scan));
        assert_ne!(on(collective, 12, 12, 64), "smp");
    }
    assert_eq!(on(Bcast, 12, 3, 12_288), "binomial");
    assert_eq!(on(Bcast, 16, 4, 12_288), "smp");
    assert_eq!(on(Bcast, 16, 4, 1 << 20), "scatter_ring_allgather");
}

#[test]
fn operations_that_do_not_commute_get_algorithms_that_keep_order() {
    let keeps_order = |collective, name: &str| match collective {
        Allreduce => ["recursive_doubling", "basic_linear", "nonoverlapping"].contains(&name),
        Reduce => ["openmpi:linear", "openmpi:in-order_binary", "mpich:binomial"].contains(&name),
        _ => ["non-overlapping", "noncommutative", "recursive_doubling"].contains(&name),
    };
    for selection in LIBRARIES.map(Selection::of) {
        for collective in [Allreduce, Reduce, ReduceScatter] {
            for call in sample_calls(collective) {
                let call = Problem { commutative: false, ..call };
                let names = [selection.choose(&call).algorithm, chosen(&selection, &call)];
                assert!(names.iter().any(|name| keeps_order(collective, name)), "{names:?} for {call:?}");
            }
        }
    }
}

#[test]
fn in_place_changes_the_choice_where_the_library_sees_it() {
    let in_place = |collective| Problem { in_place: true, ..call(collective, 64, 1 << 20) };
    assert_eq!(chosen(&Selection::of(Library::Mpich40), &in_place(Alltoall)), "pairwise_sendrecv_replace");
    assert_eq!(chosen(&Selection::of(Library::OpenMpi41), &in_place(Allgather)), "recursive_doubling");
    assert_eq!(chosen(&Selection::of(Library::OpenMpi41), &in_place(Allgatherv)), "ring");
}

#[test]
fn openmpi_4_0_passes_its_segment_sizes() {
    let selection = Selection::of(Library::OpenMpi40);
    for (collective, ranks, size, algorithm, segment) in [
        (Bcast, 64, 2047, "binomial", 0),
        (Bcast, 64, 2048, "split_binary_tree", 1024),
        (Bcast, 12, 370_728, "split_binary_tree", 8192),
        (Bcast, 64, 1 << 20, "pipeline", 8192),
        (Bcast, 16, 1 << 22, "pipeline", 16_384),
        (Bcast, 16, 1 << 23, "pipeline", 65_536),
        (Bcast, 16, 1 << 24, "pipeline", 131_072),
        (Reduce, 64, 4096, "binomial", 1024),
        (Reduce, 64, 1 << 20, "pipeline", 1024),
        (Reduce, 8, 32_768, "binary", 32_768),
        (Reduce, 8, 1 << 20, "pipeline", 32_768),
        (Reduce, 8, 1 << 22, "pipeline", 65_536),
        (Allreduce, 4, 4 << 20, "ring", 0),
        (Allreduce, 4, (4 << 20) + 8, "segmented_ring", 1 << 20),
        (Allreduce, 2048, 16_384, "nonoverlapping", 0),
        (Gather, 8, 6001, "linear_sync", 1024),
        (Allgatherv, 2, 8, "two_proc", 0),
        (Allgatherv, 10, 4999, "bruck", 0),
        (Allgatherv, 10, 5000, "neighbor", 0),
        (Allgatherv, 11, 5000, "ring", 0),
    ] {
        let call = call(collective, ranks, size);
        let found = (chosen(&selection, &call), selection.choose(&call).parameters.segment);
        assert_eq!(found, (algorithm, Some(Bytes(segment))), "{collective}, {ranks} ranks, {size} B");
    }
}

#[test]
fn openmpi_s_own_chain_is_a_single_one() {
    let choice = Selection::of(Library::OpenMpi41).choose(&call(Bcast, 4, 1 << 20));
    assert_eq!((choice.algorithm, choice.parameters.fanout), ("openmpi:chain", Some(0)));
}

#[test]
fn two_proc_is_chosen_for_two_ranks_only() {
    for selection in LIBRARIES.map(Selection::of) {
        for call in Collective::ALL.iter().copied().flat_map(sample_calls) {
            assert!(chosen(&selection, &call) != "two_proc" || call.ranks() == 2, "{call:?}");
        }
    }
}

#[test]
fn every_library_names_a_known_algorithm_for_every_call() {
    let registry = crate::Registry::default();
    for (&library, &collective) in
        Library::ALL.iter().flat_map(|l| Collective::ALL.iter().map(move |c| (l, c)))
    {
        for call in super::sample_calls(collective) {
            for nonblocking in [false, true] {
                let choice = Selection::of(library).choose(&Problem { nonblocking, ..call.clone() });
                registry.find(collective, choice.algorithm).unwrap();
            }
        }
    }
}
