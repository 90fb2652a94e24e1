//! Tests what the ranks of a node share, and that ranks which do nothing slow nobody.

use collsim_sim_core::{Bytes, Time};
use collsim_spec::{Collective, Fabric, Library, fabric::Stalls};

use super::{bytes, collective, job, longest, program};
use crate::{Comm, Job, Verdict};

const MEBIBYTE: u64 = 1 << 20;

fn one_node(ranks: u32) -> Job {
    let mut job = Job { ranks_per_node: Some(ranks), ..job(ranks) };
    job.fabric.shared_memory.crowding = 0.0;
    job
}

fn assert_near(time: Time, expected: Time) {
    assert!((time.as_ns_f64() / expected.as_ns_f64() - 1.0).abs() < 0.05, "{time}, not {expected}");
}

#[test]
fn readers_of_one_rank_end_together() {
    let fan_out = |readers: u32| {
        let outcome = program(&one_node(readers + 1), move |comm: Comm| async move {
            if comm.rank() == 0 {
                comm.wait_all((1..=readers).map(|to| comm.isend(bytes(MEBIBYTE), to))).await;
            } else {
                comm.recv(bytes(MEBIBYTE), 0).await;
            }
        });
        outcome.time.unwrap()
    };
    let (alone, three) = (fan_out(1), fan_out(3));
    assert_near(three.min, alone.max * 3);
    assert_near(three.max, alone.max * 3);
}

#[test]
fn a_full_node_copies_at_the_rate_of_its_memory() {
    let mut job = one_node(32);
    job.fabric.node.cache = Bytes::ZERO;
    let expected = job.fabric.node.memory_rate.time_for(Bytes(MEBIBYTE * 32 * 32));
    assert_near(longest(&collective(job, Collective::Allgather, "ring", MEBIBYTE)), expected);
}

/// Ranks 0 and 1 exchange messages, and all others end at once.
fn ping_pong(job: &Job, rounds: u32) -> Time {
    longest(&program(job, move |comm: Comm| async move {
        for turn in (0..2 * rounds).filter(|_| comm.rank() < 2) {
            match turn % 2 == comm.rank() {
                true => comm.send(bytes(8), 1 - comm.rank()).await,
                false => comm.recv(bytes(8), 1 - comm.rank()).await,
            };
        }
    }))
}

#[test]
fn idle_nodes_slow_nobody() {
    for fabric in Fabric::presets() {
        let on_a_switch = |ranks| Job {
            fabric: Fabric::load(fabric).unwrap(),
            topology: "Star".parse().unwrap(),
            ..job(ranks)
        };
        assert_eq!(ping_pong(&on_a_switch(128), 200), ping_pong(&on_a_switch(2), 200), "{fabric}");
    }
}

#[test]
fn a_crowded_node_slows_only_its_own_ranks() {
    let folder = tempfile::tempdir().unwrap();
    let time = |slots: [u32; 3]| {
        let file = folder.path().join("hosts");
        std::fs::write(&file, [0, 1, 2].map(|host| format!("host{host} slots={}\n", slots[host])).concat())
            .unwrap();
        let placement = collsim_topologies::Placement::Hostfile(file);
        ping_pong(&Job { placement, ..job(slots.iter().sum()) }, 10)
    };
    assert_eq!(time([1, 1, 64]), time([1, 1, 2]));
    assert!(time([1, 64, 1]) > time([1, 1, 64]));
}

#[test]
fn stalls_add_their_mean_to_each_message() {
    let mut job = Job { fabric: Fabric::load("tcp-cloud").unwrap(), ..job(2) };
    let Stalls { probability, shortest, longest, .. } = job.fabric.link.stalls;
    let stalled = ping_pong(&job, 50_000);
    job.fabric.link.stalls = Stalls::NONE;
    // The integral of the tail, which falls as 1 / x from the shortest stall to the longest.
    let mean = shortest.scaled(probability * (1.0 + (longest.as_ns_f64() / shortest.as_ns_f64()).ln()));
    let added = (stalled - ping_pong(&job, 50_000)) / 100_000;
    assert!((added.as_ns_f64() / mean.as_ns_f64() - 1.0).abs() < 0.1, "{added}, not {mean}");
}

#[test]
fn the_straggling_of_a_stored_fabric_becomes_stalls() {
    let folder = tempfile::tempdir().unwrap();
    let stalls = |straggling: &str| {
        let field = format!("straggling: ({straggling}), switch_radix");
        std::fs::write(
            folder.path().join("f.ron"),
            Fabric::preset_text("tcp").unwrap().replace("switch_radix", &field),
        )
        .unwrap();
        Fabric::load(folder.path().join("f.ron").to_str().unwrap()).unwrap().link.stalls
    };
    assert_eq!(stalls(r#"per_node: "0ns", most: "0ns""#), Stalls::NONE);
    // What the earlier form had for the machine that `tcp-cloud` is fitted to.
    let (converted, fitted) =
        (stalls(r#"per_node: "2.1us", most: "325us""#), Fabric::load("tcp-cloud").unwrap().link.stalls);
    assert_near(converted.shortest, fitted.shortest);
    assert_near(converted.longest, fitted.longest);
    assert!((converted.probability / fitted.probability - 1.0).abs() < 0.05);
}

/// The limits are those of real Open MPI 4.1.4 and MPICH 4.0.2.
#[test]
fn a_send_to_oneself_has_an_eager_limit_of_its_own() {
    let ends = |library, ranks, size| {
        let outcome = program(&Job { library, ..job(ranks) }, move |comm: Comm| async move {
            comm.send(bytes(size), comm.rank()).await;
            comm.recv(bytes(size), comm.rank()).await;
        });
        outcome.verdict == Verdict::Completed
    };
    assert_eq!([968, 969].map(|size| ends(Library::OpenMpi41, 1, size)), [true, false]);
    assert_eq!([8191, 8192].map(|size| ends(Library::Mpich40, 2, size)), [true, false]);
    assert!(!ends(Library::Mpich40, 1, 0));
}
