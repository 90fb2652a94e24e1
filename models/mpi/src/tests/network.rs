//! Tests the network models under the whole engine.

use collsim_network::{
    NetworkModel::{self, Flow, LogGp, Packet},
    admit_packets,
};
use collsim_payloads::Span;
use collsim_sim_core::{Bytes, Time};
use collsim_spec::{Collective, Fabric};
use collsim_topologies::Routing;

use crate::{Benchmark, Comm, Job, Outcome, Program, Verdict, simulate};

fn job(ranks: u32, model: NetworkModel, fabric: &str, topology: &str) -> Job {
    Job {
        model,
        fabric: Fabric::load(fabric).unwrap(),
        topology: topology.parse().unwrap(),
        ..Job::new(ranks)
    }
}

/// Each rank sends `bytes` to the one `distance` ahead.
fn shift(job: &Job, distance: u32, bytes: Bytes) -> Outcome {
    let span = Span::untracked(bytes);
    let program = Program(|world: Comm| async move {
        world.sendrecv(span, world.ahead(distance), span, world.behind(distance)).await;
    });
    simulate(job, &program).unwrap()
}

fn seconds(outcome: &Outcome) -> f64 {
    outcome.time.expect("the run completes").max.as_secs_f64()
}

#[track_caller]
fn assert_ratio(outcome: &Outcome, to: &Outcome, ratio: f64, tolerance: f64) {
    let got = seconds(outcome) / seconds(to);
    assert!((got / ratio - 1.0).abs() <= tolerance, "{got}, not {ratio}");
}

#[test]
fn without_contention_the_models_agree() {
    for fabric in ["edr", "opa", "tcp"] {
        for bytes in [Bytes(8), Bytes::kib(4), Bytes::kib(60), Bytes::mib(1)] {
            let [loggp, flow, packet] =
                [LogGp, Flow, Packet].map(|model| shift(&job(2, model, fabric, "Star"), 1, bytes));
            assert_ratio(&loggp, &flow, 1.0, 0.001);
            assert_ratio(&packet, &flow, 1.0, 0.01);
        }
    }
}

#[test]
fn a_taper_divides_the_rate_where_links_are_modelled() {
    for (model, ratio) in [(LogGp, 1.0), (Flow, 4.0), (Packet, 4.0)] {
        let [full, tapered] = [8, 2].map(|uplinks| {
            let tree = format!("FatTree(hosts_per_leaf: 8, uplinks: {uplinks})");
            shift(&job(16, model, "opa", &tree), 8, Bytes::mib(16))
        });
        assert_ratio(&tapered, &full, ratio, 0.03);
    }
}

#[test]
fn the_ranks_of_a_node_take_its_ports_in_turn_and_those_are_the_rails() {
    for (model, routing) in
        [Flow, Packet].into_iter().flat_map(|m| [None, Some(Routing::Adaptive)].map(|r| (m, r)))
    {
        let [one, two, also_in_fabric] = [(1, 1), (2, 1), (2, 2)].map(|(ports, rails)| {
            let cables = format!(r#"[(from: "n[1-2]", to: "s", count: {ports})]"#);
            let graph = format!(r#"Graph(hosts: ["n[1-2]"], switches: ["s"], cables: {cables})"#);
            let mut job = Job { ranks_per_node: Some(4), routing, ..job(8, model, "opa", &graph) };
            job.fabric.link.rails = rails;
            shift(&job, 4, Bytes::mib(16))
        });
        assert_ratio(&one, &two, 2.0, 0.03);
        assert_ratio(&two, &also_in_fabric, 1.0, 0.03);
    }
}

#[test]
fn one_host_with_a_further_port_takes_no_rail_from_the_others() {
    let [alike, odd] = [1, 2].map(|ports| {
        let cables = format!(r#"[(from: "n[1-2]", to: "s"), (from: "n3", to: "s", count: {ports})]"#);
        let graph = format!(r#"Graph(hosts: ["n[1-3]"], switches: ["s"], cables: {cables})"#);
        let mut job = Job { ranks_per_node: Some(4), ..job(12, Flow, "opa", &graph) };
        job.fabric.link.rails = 2;
        shift(&job, 4, Bytes::mib(16))
    });
    assert_ratio(&alike, &odd, 1.0, 0.03);
}

#[test]
fn a_dead_second_port_stops_the_ranks_that_use_it() {
    let graph = r#"Graph(hosts: ["n[1-2]"], switches: ["s"], cables: [(from: "n[1-2]", to: "s", count: 2)])"#;
    for (per_node, verdict) in [(1, Verdict::Completed), (2, Verdict::Abort)] {
        let mut job = Job { ranks_per_node: Some(per_node), ..job(2 * per_node, Flow, "edr", graph) };
        job.faults.push(r#"LinkDown(from: "n1", cable: 1)"#.parse().unwrap());
        assert_eq!(shift(&job, per_node, Bytes::mib(1)).verdict, verdict);
    }
}

#[test]
fn min_hop_on_a_ring_hangs_in_a_named_credit_loop() {
    let ring = |model| Job { routing: Some(Routing::MinHop), ..job(8, model, "edr", "Torus(dims: [8])") };
    assert_eq!(shift(&ring(Flow), 3, Bytes::mib(1)).verdict, Verdict::Completed);
    let outcome = shift(&ring(Packet), 3, Bytes::mib(1));
    assert_eq!((outcome.verdict, outcome.causes[0].kind), (Verdict::Hang, "credit_loop"));
    for switch in 0..8 {
        assert!(outcome.causes[0].text.contains(&format!("switch{switch} -> switch{}", (switch + 1) % 8)));
    }
}

#[test]
fn incast_is_reported_and_invitations_avoid_it() {
    let gather = |invited: bool| {
        let block = Span::untracked(Bytes::kib(32));
        let program = Program(|world: Comm| async move {
            if world.rank() > 0 {
                if invited {
                    world.recv(Span::EMPTY, 0).await;
                }
                world.send(block, 0).await;
                return;
            }
            for sender in 1..world.size() {
                if invited {
                    world.send(Span::EMPTY, sender).await;
                }
                world.recv(block, sender).await;
            }
        });
        simulate(&job(32, Packet, "tcp", "Star"), &program).unwrap()
    };
    let (together, in_turn) = (gather(false), gather(true));
    assert!(
        seconds(&together) > 0.2 && together.warnings.iter().any(|warning| warning.kind == "tcp_timeout")
    );
    assert!(seconds(&in_turn) < 0.004 && in_turn.network.packets.unwrap().drops == 0);
}

#[test]
fn a_run_says_whether_it_was_batched() {
    let all_at_once = Program(|world: Comm| async move {
        let block = |rank: u32| Span::untracked(Bytes::kib(64 + u64::from(rank)));
        let receives = (1..world.size()).map(|step| world.irecv(block(world.rank()), world.behind(step)));
        let sends = (1..world.size()).map(|step| world.isend(block(world.ahead(step)), world.ahead(step)));
        world.wait_all(receives.chain(sends)).await;
    });
    for (ranks, batched) in [(8, false), (64, true)] {
        let outcome =
            simulate(&job(ranks, Flow, "edr", "FatTree(hosts_per_leaf: 4, uplinks: 2)"), &all_at_once)
                .unwrap();
        assert_eq!(outcome.network.batching_wait > Time::ZERO, batched);
        assert_eq!(outcome.machine.assumptions.iter().any(|text| text.contains("off by up to 3%")), batched);
    }
}

#[test]
fn too_many_packets_are_refused_or_end_the_run_at_once() {
    let job = job(2, Packet, "edr", "Star");
    let refusal = admit_packets(&job.fabric.link, Bytes(1 << 44), job.limits.messages).unwrap_err();
    assert!(refusal.to_string().contains("packets"), "{refusal}");
    assert_eq!(shift(&job, 1, Bytes(1 << 44)).verdict, Verdict::BudgetExceeded);
}

#[test]
fn a_buffer_must_hold_a_packet() {
    let mut job = job(2, Packet, "edr", "Star");
    job.fabric.link.buffer = Bytes::kib(4);
    let refusal = simulate(&job, &Program(|_: Comm| async {})).unwrap_err();
    assert!(refusal.to_string().contains("link.buffer"), "{refusal}");
}

#[test]
fn spreading_load_under_loggp_is_reported() {
    let outcome =
        shift(&Job { routing: Some(Routing::Adaptive), ..job(2, LogGp, "edr", "Star") }, 1, Bytes(8));
    assert!(outcome.warnings.iter().any(|warning| warning.kind == "no_effect"));
}

#[test]
fn a_result_says_if_routes_collide_in_the_default_tree() {
    let allgather = |topology: Option<&str>, algorithm: &str| {
        let mut job = topology.map_or(Job::new(128), |topology| job(128, Flow, "edr", topology));
        job.force(Collective::Allgather, algorithm.parse().unwrap());
        let outcome = simulate(&job, &Benchmark::even(Collective::Allgather, 128, Bytes::kib(256))).unwrap();
        (outcome.end.as_secs_f64(), outcome.machine.assumptions.iter().any(|text| text.contains("collide")))
    };
    for (algorithm, collides) in [("recursive_doubling", true), ("ring", false)] {
        let ((tree, says_so), (star, _)) = (allgather(None, algorithm), allgather(Some("Star"), algorithm));
        assert_eq!((tree > 1.2 * star, says_so), (collides, collides), "{algorithm}");
    }
}
