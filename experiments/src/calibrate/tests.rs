use collsim_models::{Collective, Fabric};
use collsim_sim_core::{Time, input};

use super::*;
use crate::{
    Scenario, measured,
    validate::{Selection, Setup},
};

/// `microseconds` at every power of two up to 4 MiB.
fn curve(microseconds: impl Fn(f64) -> f64) -> Curve {
    let sizes = (0..=22).map(|power| f64::from(1 << power));
    let points = sizes.map(|bytes| (bytes, microseconds(bytes) / 1e6)).collect();
    Curve { points, pairs: 1, ranks_per_node: None, spread: 1.0 }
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
fn a_switch_elsewhere_moves_the_limit() {
    for limit in [2048, 32768] {
        let calibration = fit("edr", &network(limit as f64, 12.0));
        assert_follows(&calibration);
        assert_eq!(calibration.fabric.network.eager_limit, Some(Bytes(limit)));
    }
}

#[test]
fn each_preset_is_found_again_from_its_own_ping_pong_and_its_file_reads_back() {
    for name in Fabric::presets() {
        let base = Fabric::load(name).unwrap();
        let simulated = |ranks_per_node| {
            let time =
                |bytes| ping_pong::one_way(&base, Library::default(), ranks_per_node, Bytes(bytes as u64));
            Some(curve(|bytes| time(bytes).unwrap().as_ns_f64() / 1e3))
        };
        let calibration = fit(
            name,
            &Measurements { latency: simulated(1), intra_node: simulated(2), ..Measurements::default() },
        );
        assert_follows(&calibration);
        let text = calibration.text();
        assert_eq!(input::from_ron::<Fabric>(&text, "file").unwrap(), calibration.fabric);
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
    machine.node.reduce_rate = machine.node.reduce_rate.scaled(0.25);
    let truth = setup.validate(&machine, &points(&[1.0; 6])).unwrap();
    let times: Vec<_> = truth.points.iter().map(|point| point.agreement.simulated_ns).collect();

    let mut calibration = fit("edr", &Measurements::default());
    calibration.fit_node(&points(&times), &setup).unwrap();
    let result = calibration.collectives.unwrap();
    assert!(result.held_out_before.median_error > 0.3 && result.held_out.overall.median_error < 0.05);
    assert_eq!((result.fitted.points, result.held_out.by_collective[&Collective::Allreduce].points), (4, 2));
    assert_eq!(calibration.fabric.node.memory_rate, machine.node.memory_rate);
    assert_eq!(calibration.fabric.link.straggling.most, Time::ZERO);
}
