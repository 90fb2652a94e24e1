//! Holds what dead and slow routes do against the transports' timers and physical bounds.

use collsim_network::NetworkModel;
use collsim_sim_core::{Bytes, Time};
use collsim_spec::{Collective, Fabric, Rank};

use super::{bytes, collective, faults::barrier, job, longest, program, with_faults};
use crate::{
    Cause, Comm, Job, Outcome, Verdict,
    rma::{BenchmarkKind, OneSidedBenchmark},
    simulate,
};

fn on(fabric: &str, ranks: u32) -> Job {
    Job { fabric: Fabric::load(fabric).unwrap(), ..job(ranks) }
}

fn two_leaves() -> Job {
    Job { topology: "FatTree(hosts_per_leaf: 4, uplinks: 2)".parse().unwrap(), ..job(8) }
}

/// When timers that add up to so many `seconds` can have expired.
fn after_timers(seconds: f64) -> std::ops::Range<f64> {
    seconds..seconds * 1.125
}

#[test]
fn retries_do_not_lock_onto_the_period_of_a_flapping_link() {
    // Each timer is a multiple of the period, so an exact one would always meet the link down.
    for (fabric, every, down) in [("opa", "1ms", "100us"), ("tcp", "10ms", "1ms"), ("edr", "4096ns", "400ns")]
    {
        for seed in 0..10 {
            let flap = format!(r#"LinkFlap(from: "host1", every: "{every}", down: "{down}")"#);
            assert_eq!(
                barrier(Job { seed, ..on(fabric, 4) }, &[&flap]).verdict,
                Verdict::Completed,
                "{fabric}"
            );
        }
    }
}

#[test]
fn each_fabric_meets_a_dead_route_in_its_own_way() {
    for (fabric, seconds) in [("edr", 8.59), ("tcp", 924.6)] {
        let outcome = barrier(on(fabric, 8), &["DropRoute(from: 2, to: 3)"]);
        assert!(
            after_timers(seconds).contains(&outcome.end.as_secs_f64()),
            "{fabric} gave up at {}",
            outcome.end
        );
        assert_eq!(outcome.error.unwrap().rank, Rank(2));
    }
    assert_eq!(barrier(on("opa", 8), &["DropRoute(from: 2, to: 3)"]).verdict, Verdict::Hang);
    assert_eq!(barrier(job(8), &["DropRoute(from: 2, to: 3, mode: Silent)"]).verdict, Verdict::Hang);
    assert!(barrier(job(8), &["DropNodeRoute(from: 2, to: 3, mode: Reported)"]).end < Time::from_us(1));
}

#[test]
fn a_route_that_comes_back_costs_the_retries_up_to_then() {
    for (fabric, seconds) in [("edr", 3.221), ("tcp", 3.0), ("opa", 3.04)] {
        let time = longest(&barrier(on(fabric, 8), &["DropRoute(from: 2, to: 3, until: \"2.5s\")"]));
        assert!((2.5..after_timers(seconds).end).contains(&time.as_secs_f64()), "{fabric} took {time}");
    }
}

#[test]
fn a_dead_switch_is_named_unless_the_subnet_manager_routes_round_it() {
    let dead = barrier(two_leaves(), &["SwitchDown(switch: \"spine0\")"]);
    assert!(
        dead.verdict == Verdict::Abort && dead.causes[0].text.contains("-> spine0 is down"),
        "{:?}",
        dead.causes
    );
    let rerouted = barrier(two_leaves(), &["SwitchDown(switch: \"spine0\", reroute_after: \"2s\")"]);
    assert!(after_timers(2.147).contains(&longest(&rerouted).as_secs_f64()));
}

#[test]
fn a_ring_runs_at_the_pace_of_its_slowest_link_and_stalls_when_it_flaps() {
    let ring = |faults: &[&str]| {
        longest(&collective(with_faults(job(8), faults), Collective::Allgather, "ring", 16 << 20))
            .as_secs_f64()
    };
    assert!((1.7..2.0).contains(&(ring(&["SlowLink(from: \"host3\", factor: 2.0)"]) / ring(&[]))));
    assert!(ring(&["LinkFlap(from: \"host3\", every: \"10s\", down: \"1us\", at: \"6ms\")"]) > 1.0);
}

#[test]
fn a_route_within_a_node_has_no_retries_and_no_timeout() {
    let one_node = |fault| barrier(Job { ranks_per_node: Some(4), ..job(4) }, &[fault]);
    let dead = one_node("DropRoute(from: 2, to: 3)");
    assert_eq!((dead.verdict, dead.causes[0].kind), (Verdict::Hang, "lost_message"));
    let late = longest(&one_node("DropRoute(from: 2, to: 3, until: \"20s\")"));
    assert!(late - Time::from_ms(20_000) < Time::from_us(5), "{late}");
    assert_eq!(one_node("DropRoute(from: 2, to: 3, mode: Reported)").verdict, Verdict::Abort);
}

/// A bcast of 64 MiB between two nodes, which takes 5.6 ms.
fn long_transfer(model: NetworkModel, fault: &str) -> Outcome {
    collective(with_faults(Job { model, ..job(2) }, &[fault]), Collective::Bcast, "linear", 64 << 20)
}

#[test]
fn rerouting_changes_nothing_where_there_is_no_other_way() {
    for &model in NetworkModel::ALL {
        for (until, verdict) in [("2s", Verdict::Completed), ("1000s", Verdict::Abort)] {
            let down = |more| {
                long_transfer(
                    model,
                    &format!(r#"LinkDown(from: "host1", at: "1ms", until: "{until}"{more})"#),
                )
            };
            let [plain, rerouted] = ["", r#", reroute_after: "100us""#].map(down);
            assert_eq!(rerouted.verdict, verdict, "{model:?}");
            assert!(
                rerouted.end.max(plain.end) - rerouted.end.min(plain.end) < Time::from_us(10),
                "{model:?}"
            );
        }
    }
}

#[test]
fn a_transfer_breaks_off_when_its_sender_or_its_link_dies() {
    for fault in [
        r#"CrashNode(nodes: 0, at: "3ms", mode: Silent)"#,
        r#"LinkDown(from: "host0", at: "3ms", mode: Silent)"#,
    ] {
        let outcome = long_transfer(NetworkModel::Flow, fault);
        assert_eq!((outcome.verdict, outcome.end), (Verdict::Hang, Time::from_ms(3)), "{fault}");
        assert!(outcome.blocked.iter().any(|blocked| blocked.ranks.contains(1)), "{fault}");
    }
}

#[test]
fn only_a_reader_notices_that_the_sender_of_a_payload_has_crashed() {
    let bcast = |fabric| {
        let job = with_faults(on(fabric, 2), &[r#"CrashNode(nodes: 0, at: "3ms")"#]);
        collective(job, Collective::Bcast, "linear", 64 << 20)
    };
    assert_eq!(bcast("tcp").verdict, Verdict::Hang);
    let gets = OneSidedBenchmark::new(BenchmarkKind::GetBandwidth, Bytes::kib(64));
    let gets = simulate(&with_faults(job(2), &[r#"CrashNode(nodes: 1, at: "30us")"#]), &gets).unwrap();
    for (outcome, reader) in [(bcast("edr"), 1), (gets, 0)] {
        assert!(after_timers(8.59).contains(&outcome.end.as_secs_f64()), "{}", outcome.end);
        assert_eq!(outcome.error.unwrap().rank, Rank(reader));
    }
}

#[test]
fn a_message_that_waits_in_its_nic_meets_the_outage_of_its_link() {
    let flood = |model, size, faults: &[&str]| {
        let mut job = with_faults(Job { model, ranks_per_node: Some(32), ..job(64) }, faults);
        job.detail.path = true;
        program(&job, move |world: Comm| async move {
            for _ in 0..20 {
                match world.rank() {
                    rank @ ..32 => world.send(bytes(size), rank + 32).await,
                    rank => world.recv(bytes(size), rank - 32).await,
                };
            }
        })
    };
    for (&model, size) in NetworkModel::ALL.iter().flat_map(|model| [0, 512, 4096].map(|size| (model, size)))
    {
        let down = format!(r#"LinkDown(from: "host1", at: "{}""#, flood(model, size, &[]).end.scaled(0.6));
        assert_eq!(flood(model, size, &[&format!("{down})")]).verdict, Verdict::Abort, "{model:?} {size}");
        let back = flood(model, size, &[&format!(r#"{down}, until: "1s")"#)]);
        assert!(after_timers(1.074).contains(&longest(&back).as_secs_f64()), "{model:?} {size}");
        let longest_cause =
            back.critical_path.unwrap().by_cause.iter().max_by_key(|cause| cause.1).unwrap().0;
        assert_eq!(longest_cause, Cause::Noise, "{model:?} {size}");
    }
}

#[test]
fn a_transfer_moves_only_while_its_link_is_up() {
    let bcast = |faults: &[&str]| {
        collective(with_faults(on("tcp", 2), faults), Collective::Bcast, "linear", 512 << 20)
    };
    let twice =
        [r#"LinkDown(from: "host1", at: "1ms", until: "2ms")"#, r#"LinkDown(from: "host1", at: "300ms")"#];
    assert_eq!(bcast(&twice).verdict, Verdict::Abort);
    let flapping = bcast(&[r#"LinkFlap(from: "host1", every: "10ms", down: "2ms", at: "1ms")"#]);
    // Each 8 ms of the transfer at the most are followed by a timeout.
    assert!(longest(&flapping) > longest(&bcast(&[])) * 25);
}

#[test]
fn a_detour_takes_as_long_as_a_route_of_its_length() {
    for (&model, size) in
        NetworkModel::ALL.iter().flat_map(|model| [8, 8192, 1 << 20].map(|size| (model, size)))
    {
        let time = |topology: &str, placement: &str, faults: &[&str]| {
            let job = Job {
                model,
                topology: topology.parse().unwrap(),
                placement: placement.parse().unwrap(),
                ..job(2)
            };
            longest(&collective(with_faults(job, faults), Collective::Bcast, "linear", size)).as_secs_f64()
        };
        let down = r#"LinkDown(from: "switch0", to: "switch1", reroute_after: "0s")"#;
        let ratio =
            time("Torus(dims: [64])", "host[0,1]", &[down]) / time("Mesh(dims: [64])", "host[0,63]", &[]);
        assert!((0.98..1.02).contains(&ratio), "{model:?} {size} {ratio}");
    }
}
