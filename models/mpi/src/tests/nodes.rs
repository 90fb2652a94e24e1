//! Tests what the ranks of a node share, and that ranks which do nothing slow nobody.

use std::ops::Range;

use collsim_input::from_ron;
use collsim_sim_core::{Bytes, Rate, Time};
use collsim_spec::{Collective, Fabric, Library, fabric::Stalls};
use collsim_topologies::MapBy;

use super::{bytes, collective, job, longest, program};
use crate::{Comm, Job, Verdict};

const MEBIBYTE: u64 = 1 << 20;

fn one_node(ranks: u32) -> Job {
    let mut job = Job { ranks_per_node: Some(ranks), ..job(ranks) };
    (job.fabric.shared_memory.crowding, job.fabric.shared_memory.crowding_delay) = (0.0, 0.0);
    job
}

pub(super) fn assert_near(time: Time, expected: Time) {
    assert!((time.as_ns_f64() / expected.as_ns_f64() - 1.0).abs() < 0.05, "{time}, not {expected}");
}

/// Rank 0 sends a mebibyte to each of the `readers`, from places that lie `stride` apart.
fn fan_out(job: &Job, readers: Range<u32>, stride: u64) -> Time {
    longest(&program(job, move |comm: Comm| {
        let readers = readers.clone();
        async move {
            if comm.rank() == 0 {
                let piece = |to| bytes(MEBIBYTE).slice(Bytes(u64::from(to) * stride), Bytes(MEBIBYTE));
                comm.wait_all(readers.map(|to| comm.isend(piece(to), to))).await;
            } else if readers.contains(&comm.rank()) {
                comm.recv(bytes(MEBIBYTE), 0).await;
            }
        }
    }))
}

/// One node, in which only the given fields limit the bandwidth.
fn node_of(ranks: u32, fields: &str) -> Job {
    let mut job = one_node(ranks);
    let (node, unlimited) = (&mut job.fabric.node, "100TB/s".parse().unwrap());
    [node.memory_rate, node.cache_rate, node.remote_rate, node.socket_rate, node.pin_rate] = [unlimited; 5];
    job.fabric.change_nodes(&[from_ron(&format!("Node({fields})"), "node").unwrap()]).unwrap();
    job
}

fn at(rate: &str, mebibytes: u64) -> Time {
    rate.parse::<Rate>().unwrap().time_for(Bytes::mib(mebibytes))
}

#[test]
fn an_empty_handshake_writes_nothing_that_would_slow_the_copy_after_it() {
    let time = |has_handshake| {
        longest(&program(&one_node(2), move |comm: Comm| async move {
            let peer = 1 - comm.rank();
            if has_handshake {
                comm.sendrecv(bytes(0), peer, bytes(0), peer).await;
            }
            match comm.rank() {
                0 => comm.send(bytes(MEBIBYTE), 1).await,
                _ => comm.recv(bytes(MEBIBYTE), 0).await,
            };
        }))
    };
    assert_near(time(true), time(false));
}

#[test]
fn a_short_message_does_not_wait_for_the_long_one_of_another_pair() {
    for (ranks_per_node, short) in [(4, 4096), (2, 16_384)] {
        let mut job = Job { ranks_per_node: Some(ranks_per_node), ..job(4) };
        job.detail.ranks = true;
        let time_of_short = |long| {
            let outcome = program(&job, move |comm: Comm| async move {
                let (data, peer) = (bytes([long, short][comm.rank() as usize % 2]), comm.rank() ^ 2);
                comm.compute(Time::from_us(100) * u64::from(comm.rank() % 2)).await;
                comm.wait(if comm.rank() < 2 { comm.isend(data, peer) } else { comm.irecv(data, peer) })
                    .await;
            });
            outcome.finish.unwrap()[3].unwrap() - Time::from_us(100)
        };
        let (beside, alone) = (time_of_short(64 * MEBIBYTE), time_of_short(0));
        assert!(beside < alone * 3, "{ranks_per_node} a node: {beside} against {alone}");
    }
}

#[test]
fn readers_share_a_page_table_only_if_they_read_through_the_same() {
    let job = node_of(9, r#"pin_rate: "20GB/s""#);
    assert_near(fan_out(&job, 1..9, 0), at("20GB/s", 8));
    assert_near(fan_out(&job, 1..9, 2 * MEBIBYTE), fan_out(&job, 1..2, 0));
}

#[test]
fn readers_share_the_way_out_of_a_domain_and_of_a_socket() {
    let chip = "cores: 32, cores_per_l3: 8";
    let job = node_of(32, &format!(r#"{chip}, remote_rate: "20GB/s""#));
    assert_near(fan_out(&job, 1..8, 0), fan_out(&job, 1..2, 0));
    assert_near(fan_out(&job, 8..16, 0), at("20GB/s", 8));
    let job = node_of(32, &format!(r#"{chip}, socket_rate: "20GB/s""#));
    assert_near(fan_out(&job, 8..16, 0), fan_out(&job, 8..9, 0));
    assert_near(fan_out(&job, 16..24, 0), at("20GB/s", 8));
}

#[test]
fn ranks_that_are_dealt_to_the_domains_have_the_memory_of_all() {
    let time = |map_by| {
        let node = r#"cores: 32, numa_domains: 4, cache: 0, memory_rate: "8GB/s""#;
        longest(&collective(Job { map_by, ..node_of(8, node) }, Collective::Allgather, "ring", MEBIBYTE))
    };
    assert_near(time(None), at("2GB/s", 64));
    // Here the domains wait for each other, so their memory is not busy all the time.
    let least = at("8GB/s", 64);
    assert!((least..least.scaled(1.1)).contains(&time(Some(MapBy::Numa))));
}

#[test]
fn a_message_takes_longer_the_higher_it_climbs_in_the_tree() {
    let node = "cores: 16, cores_per_l3: 4, cross_cache: 2.0, cross_socket: 3.0";
    let time = |level| ping_pong(&Job { map_by: Some(level), ..node_of(2, node) }, 10);
    let [near, caches, sockets] = [MapBy::Core, MapBy::L3Cache, MapBy::Socket].map(time);
    assert!(near < caches && caches < sockets, "{near}, {caches}, {sockets}");
    assert_near(sockets - near, (caches - near) * 3);
}

#[test]
fn only_the_hosts_of_a_class_have_its_speed() {
    let time = |hosts: &str| {
        let mut job = Job { ranks_per_node: Some(2), ..job(4) };
        let class = from_ron(&format!("Node(hosts: {hosts:?}, speed: 0.5)"), "node").unwrap();
        job.fabric.change_nodes(&[class]).unwrap();
        fan_out(&job, 1..2, 0)
    };
    assert_eq!(time("host1"), time("elsewhere[1-4]"));
    assert_near(time("host[0-1]"), time("host1") * 2);
}

#[test]
fn each_adapter_has_its_own_message_rate_and_serves_its_own_socket() {
    let gap = Time::from_us(10);
    let time = |rails, map_by| {
        let mut job = Job { ranks: 8, map_by: Some(map_by), ..node_of(4, "cores: 8") };
        (job.fabric.link.rails, job.fabric.link.message_gap) = (rails, gap);
        longest(&program(&job, |comm: Comm| async move {
            for _ in 0..50 {
                match comm.rank() < 4 {
                    true => comm.send(bytes(8), comm.rank() + 4).await,
                    false => comm.recv(bytes(8), comm.rank() - 4).await,
                };
            }
        }))
    };
    assert_near(time(1, MapBy::Socket), gap * 200);
    assert_near(time(2, MapBy::Socket), gap * 100);
    assert_near(time(2, MapBy::Core), gap * 200);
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
