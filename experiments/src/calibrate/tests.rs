//! Tests that calibration finds known parameters again from the curves that they give.

use collsim_input::from_ron;
use collsim_models::{Benchmark, Collective, Fabric, Job, simulate};
use collsim_sim_core::Time;

use super::*;
use crate::{
    Scenario, measured,
    validate::{Selection, Setup},
};

/// `microseconds` at every power of two up to 4 MiB.
fn curve(microseconds: impl Fn(f64) -> f64) -> Curve {
    let sizes = (0..=22).map(|power| f64::from(1 << power));
    let points = sizes.map(|bytes| (bytes, microseconds(bytes) / 1e6)).collect();
    Curve { points, pairs: 1, ranks_per_node: None, spread: 1.0, left_out: Vec::new() }
}

/// 1.2 us, and above `limit` a handshake and `rate` in GB/s.
fn network(limit: f64, rate: f64) -> Measurements {
    let time =
        |bytes: f64| if bytes <= limit { 1.2 + bytes / rate / 800.0 } else { 5.0 + bytes / rate / 1e3 };
    Measurements { latency: Some(curve(time)), ..Measurements::default() }
}

fn fit(base: &str, measured: &Measurements) -> Calibration {
    Calibration::new("mine", &Fabric::load(base).unwrap(), measured).unwrap()
}

fn assert_follows(calibration: &Calibration) {
    for curve in &calibration.curves {
        assert!(curve.error.median_error < 0.01 && curve.error.worst_error.abs() < 0.06, "{curve:?}");
    }
}

#[test]
fn two_lines_give_two_pieces_and_keep_the_librarys_limit() {
    let calibration = fit("edr", &network(8192.0, 12.0));
    assert_follows(&calibration);
    assert_eq!(calibration.curves[0].switches, [8193]);
    assert_eq!((calibration.fabric.network.eager_limit, calibration.fabric.link.rails), (None, 1));
    assert_eq!(calibration.warnings, [""; 0]);
}

#[test]
fn a_slow_ethernet_link_does_not_make_the_cores_slow() {
    let time = |bytes: f64| if bytes < 65536.0 { 30.0 } else { 90.0 } + bytes / 117.0;
    let calibration = fit("tcp", &Measurements { latency: Some(curve(time)), ..Measurements::default() });
    assert_follows(&calibration);
    let last = *calibration.fabric.network.steps.last().unwrap();
    assert!(last.send_copy.unwrap().bytes_per_sec() > 8 * last.stream.unwrap().bytes_per_sec(), "{last:?}");
}

/// The ping-pong of a preset.
fn ping_pong_of(preset: &Fabric) -> Curve {
    let one_way =
        |bytes| ping_pong::one_way(preset, Library::default(), Pair::BetweenNodes, Bytes(bytes as u64));
    curve(|bytes| one_way(bytes).unwrap().as_secs_f64() * 1e6)
}

fn time_on(fabric: &Fabric, collective: Collective, algorithm: &str, size: Bytes) -> f64 {
    let mut job = Job { fabric: fabric.clone(), ..Job::new(16) };
    job.force(collective, algorithm.parse().unwrap());
    simulate(&job, &Benchmark::even(collective, 16, size)).unwrap().time.unwrap().max.as_secs_f64()
}

#[test]
fn a_preset_that_is_fitted_to_its_own_ping_pong_keeps_its_collectives() {
    for name in ["edr", "hdr", "ndr", "opa", "tcp"] {
        let preset = Fabric::load(name).unwrap();
        let fitted =
            fit(name, &Measurements { latency: Some(ping_pong_of(&preset)), ..Measurements::default() })
                .fabric;
        for (algorithm, size) in [("openmpi:bruck", 64), ("ring", 64), ("ring", 1024)] {
            let [before, after] = [&preset, &fitted]
                .map(|fabric| time_on(fabric, Collective::Allgatherv, algorithm, Bytes::kib(size)));
            assert!(
                (after / before - 1.0).abs() < 0.1,
                "{name}, {algorithm} of {size} KiB: {before} s, then {after} s"
            );
        }
    }
}

#[test]
fn a_stream_whose_smallest_messages_take_equally_long_leaves_the_copies() {
    let preset = Fabric::load("opa").unwrap();
    let bandwidth = curve(|bytes| (0.25 + bytes / 8000.0).min(1.5 + bytes / 12_330.0));
    let measured = Measurements {
        latency: Some(ping_pong_of(&preset)),
        bandwidth: Some(bandwidth),
        ..Measurements::default()
    };
    let [before, after] = [preset, fit("opa", &measured).fabric]
        .map(|fabric| time_on(&fabric, Collective::Alltoall, "linear", Bytes::kib(4)));
    assert!((after / before - 1.0).abs() < 0.1, "{before} s, then {after} s");
}

#[test]
fn a_stream_alone_sets_the_rate_of_every_rendezvous() {
    let (bandwidth, link_rate) =
        (Some(curve(|bytes| 0.3 + bytes / 47_000.0)), Some("400Gb/s".parse().unwrap()));
    let steps =
        fit("edr", &Measurements { bandwidth, link_rate, ..Measurements::default() }).fabric.network.steps;
    let rates: Vec<_> =
        steps.iter().filter_map(|step| Some(step.stream?.bytes_per_sec() / 1_000_000_000)).collect();
    assert_eq!(rates, [46, 46]);
}

#[test]
fn a_described_node_keeps_what_was_measured_and_not_said() {
    let described = |given: &str| {
        let nodes =
            vec![from_ron("Node(sockets: 1, cores: 8, cores_per_l3: 4, cache: \"32MiB\")", "").unwrap()];
        let mut measured = Measurements { nodes, ..Measurements::default() };
        measured.describe_nodes(vec![from_ron(given, "").unwrap()]);
        let node = fit("edr", &measured).fabric.node;
        (node.sockets, node.cores, node.cores_per_l3)
    };
    assert_eq!(described("Node(speed: 0.5)"), (1, 8, Some(4)));
    assert_eq!(described("Node(hosts: \"old1\", cores: 40)"), (1, 8, Some(4)));
    assert_eq!(described("Node(cores: 6)"), (1, 6, None));
}

#[test]
fn a_switch_elsewhere_moves_the_limit() {
    for limit in [2048, 32768] {
        let calibration = fit("edr", &network(limit as f64, 12.0));
        assert_follows(&calibration);
        assert_eq!(calibration.fabric.network.eager_limit, Some(Bytes(limit)));
    }
}

#[test]
fn a_curve_with_no_time_for_a_handshake_keeps_the_limit_of_a_blocking_send() {
    let mut measured = network(8192.0, 12.0);
    for point in &mut measured.latency.as_mut().unwrap().points {
        point.1 = 5e-6 + point.0 / 12e9;
    }
    let channel = fit("edr", &measured).fabric.network;
    assert!(channel.eager_limit > Some(Bytes(8192)));
    assert_eq!(channel.blocking_eager_limit, Some(Bytes(262_143)));
}

#[test]
fn each_preset_is_found_again_from_its_own_ping_pong_and_its_file_reads_back() {
    for name in Fabric::presets() {
        let base = Fabric::load(name).unwrap();
        let simulated = |pair| {
            let time = |bytes| ping_pong::one_way(&base, Library::default(), pair, Bytes(bytes as u64));
            Some(curve(|bytes| time(bytes).unwrap().as_ns_f64() / 1e3))
        };
        let calibration = fit(
            name,
            &Measurements {
                latency: simulated(Pair::BetweenNodes),
                intra_node: simulated(Pair::Within(Distance::SameCache)),
                ..Measurements::default()
            },
        );
        assert_follows(&calibration);
        let text = calibration.text();
        assert_eq!(from_ron::<Fabric>(&text, "file").unwrap(), calibration.fabric);
        let line = |field: &str| text.lines().find(|line| line.trim().starts_with(field)).unwrap();
        assert!(line("latency").ends_with("// fitted") && line("mtu").ends_with("// inherited"));
    }
}

#[test]
fn the_rate_decides_the_rails_unless_it_is_given() {
    let link = |rate: f64, given: Option<&str>| {
        let link_rate = given.map(|rate| rate.parse().unwrap());
        let calibration = fit("edr", &Measurements { link_rate, ..network(8192.0, rate) });
        assert_follows(&calibration);
        let link = calibration.fabric.link;
        ((link.rate.bytes_per_sec() as f64 / 125e6).round(), link.rails)
    };
    assert_eq!(link(20.0, None), (100.0, 2));
    assert_eq!(link(20.0, Some("200Gb/s")), (200.0, 1));
    assert_eq!(link(6.0, None), (48.0, 1));
    assert_eq!(link(6.0, Some("100Gb/s")), (100.0, 1));
}

#[test]
fn pairs_that_share_a_link_give_its_rate() {
    let together = Curve { pairs: 8, ..curve(|bytes| 0.05 + bytes / 12e3) };
    let calibration = fit("edr", &Measurements { bandwidth: Some(together), ..network(8192.0, 4.0) });
    assert_follows(&calibration);
    assert_eq!(calibration.fabric.link.rate, Fabric::default().link.rate);
}

#[test]
fn a_stream_that_contradicts_the_ping_pong_is_noticed() {
    for (rate, warnings) in [(1.2, 1), (12.0, 0), (48.0, 1)] {
        let bandwidth = Some(curve(|bytes| 0.3 + bytes / rate / 1e3));
        let calibration = fit("edr", &Measurements { bandwidth, ..network(8192.0, 12.0) });
        assert_eq!(
            calibration.warnings.iter().filter(|text| text.contains("same two nodes")).count(),
            warnings
        );
    }
}

#[test]
fn shared_memory_given_as_a_network_is_noticed() {
    let measured =
        Measurements { latency: Some(curve(|bytes| 0.25 + bytes / 1e4)), ..Measurements::default() };
    assert!(fit("edr", &measured).warnings[0].contains("looks like shared memory"));
}

#[test]
fn collectives_reveal_the_rate_of_reductions() {
    let setup = Setup::new(Scenario::default(), &Default::default());
    let points = |times: &[f64]| {
        let rows = (16..).zip(times).map(|(power, time)| format!("allreduce,4,1,{},{time}\n", 1 << power));
        let text = format!("collective,ranks,ppn,bytes,time_ns\n{}", rows.collect::<String>());
        Selection::default().points(&measured::parse(&text, "file").unwrap(), &setup).unwrap().0
    };
    let mut machine = Fabric::default();
    machine.node.reduce_rate = machine.node.reduce_rate.scaled(0.125);
    let truth = setup.validate(&machine, &points(&[1.0; 6])).unwrap();
    let times: Vec<_> = truth.points.iter().map(|point| point.agreement.simulated_ns).collect();

    let mut calibration = fit("edr", &Measurements::default());
    calibration.fit_node(&points(&times), &setup).unwrap();
    let result = calibration.collectives.unwrap();
    assert!(result.held_out_before.median_error > 0.3 && result.held_out.overall.median_error < 0.05);
    assert_eq!((result.fitted.points, result.held_out.by_collective[&Collective::Allreduce].points), (4, 2));
    assert_eq!(calibration.fabric.node.memory_rate, machine.node.memory_rate);
    assert_eq!(calibration.fabric.link.stalls.longest, Time::ZERO);
}

#[test]
fn one_outlier_does_not_move_the_eager_limit() {
    for (limit, ripple) in [(8192.0, 0.0), (8192.0, 0.02)] {
        let measurements = || {
            let mut measured = network(limit, 12.0);
            let points = measured.latency.as_mut().unwrap().points.iter_mut();
            points
                .zip(0..)
                .for_each(|(point, index)| point.1 *= 1.0 + ripple * libm::sin(f64::from(index * index)));
            measured
        };
        let clean = fit("edr", &measurements()).fabric.network.eager_limit;
        // Beside the switch, a point that is off by a handshake is the same as a switch one size away.
        for index in (0..=22).filter(|&power| ![limit, 2.0 * limit].contains(&f64::from(1 << power))) {
            for factor in [0.5, 0.8, 1.15, 1.3, 2.0, 5.0] {
                let mut measured = measurements();
                measured.latency.as_mut().unwrap().points[index].1 *= factor;
                let found = fit("edr", &measured).fabric.network.eager_limit;
                assert_eq!(found, clean, "ripple {ripple}, point {index} times {factor}");
            }
        }
    }
}

#[test]
fn noise_makes_few_pieces_and_no_endless_rate_and_shows_in_the_held_out_error() {
    let noise = |bytes: f64| 1.0 + 0.08 * libm::sin(7.0 * libm::log2(bytes).powi(2));
    let measured = Measurements {
        latency: Some(curve(|bytes| (if bytes <= 8192.0 { 1.2 } else { 5.0 } + bytes / 1e4) * noise(bytes))),
        intra_node: Some(curve(|bytes| (0.3 + bytes / 8e3) * noise(bytes))),
        ..Measurements::default()
    };
    let calibration = fit("edr", &measured);
    assert!(!calibration.text().contains("TB/s"), "{}", calibration.text());
    for curve in &calibration.curves {
        assert!(
            curve.switches.len() < 7 && curve.held_out.unwrap().median_error > curve.error.median_error,
            "{curve:?}"
        );
    }
}

#[test]
fn a_fit_that_is_worse_on_its_held_out_points_is_not_kept() {
    let setup = Setup::new(Scenario::default(), &Default::default());
    let points = |times: &[f64]| {
        let rows = (16..).zip(times).map(|(power, time)| format!("{},{time}\n", 1 << power));
        let tables =
            measured::parse(&format!("bytes,time_ns\n{}", rows.collect::<String>()), "file").unwrap();
        let mut selection = Selection { collective: Some(Collective::Allreduce), ..Selection::default() };
        (selection.ranks, selection.ranks_per_node) = (vec![4], Some(1));
        selection.points(&tables, &setup).unwrap().0
    };
    let truth = setup.validate(&Fabric::default(), &points(&[1.0; 6])).unwrap();
    // Every third point is held out, and only the others are slow.
    let slowed = truth.points.iter().zip([1.0, 2.0, 2.0].iter().cycle());
    let times: Vec<_> = slowed.map(|(point, factor)| point.agreement.simulated_ns * factor).collect();
    let mut calibration = fit("edr", &Measurements::default());
    let unfitted = calibration.text();
    calibration.fit_node(&points(&times), &setup).unwrap();
    assert!(!calibration.collectives.as_ref().unwrap().kept);
    assert_eq!(calibration.text(), unfitted);
}

#[test]
fn each_distance_follows_its_own_curve_and_the_file_keeps_the_nodes() {
    let nodes = r#"[Node(numa_domains: 8, cores: 128, cores_per_l3: 4), Node(hosts: "old[1-2]", cores: 40)]"#;
    let within = |least: f64, rate: f64| Some(curve(|bytes| least + bytes / rate));
    let measured = Measurements {
        intra_node: within(0.15, 10e3),
        across_caches: within(0.4, 5e3),
        across_sockets: within(0.7, 3e3),
        nodes: from_ron(nodes, "node").unwrap(),
        ..Measurements::default()
    };
    let calibration = fit("hdr", &measured);
    assert_eq!((calibration.curves.len(), calibration.warnings.len()), (3, 0));
    assert_follows(&calibration);
    assert_eq!(from_ron::<Fabric>(&calibration.text(), "file").unwrap(), calibration.fabric);
    let swapped = Measurements { across_caches: within(1.0, 3e3), ..measured.clone() };
    assert!(fit("hdr", &swapped).warnings[0].contains("across-sockets curve starts below"));
    let without_chiplets = fit("hdr", &Measurements { nodes: Vec::new(), ..measured });
    assert!(without_chiplets.warnings[0].contains("cores_per_l3"));
}

#[test]
fn a_data_sheet_alone_gives_a_fabric_and_given_rails_stay() {
    let sheet = |rate: &str, rails| Measurements {
        link_rate: rate.parse().ok(),
        rails: Some(rails),
        ..Measurements::default()
    };
    let gigabytes_a_second = |measured: &Measurements| {
        let (fabric, bytes) = (fit("ndr", measured).fabric, Bytes::mib(256));
        let time = ping_pong::one_way(&fabric, Library::default(), Pair::BetweenNodes, bytes).unwrap();
        (bytes.0 as f64 / time.as_ns_f64()).round()
    };
    assert_eq!([1, 2, 4].map(|rails| gigabytes_a_second(&sheet("200Gb/s", rails))), [24.0, 48.0, 48.0]);
    let one_pair = Measurements { latency: network(8192.0, 12.0).latency, ..sheet("100Gb/s", 2) };
    assert_eq!(fit("edr", &one_pair).fabric.link.rails, 2);
}
