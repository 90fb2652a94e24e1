//! Holds the packet model against closed forms.

use collsim_sim_core::{Bytes, Rate, Time};
use collsim_spec::fabric::{FabricKind, Link};
use collsim_topologies::{LinkId, Routing};
use proptest::prelude::*;

use super::PacketModel;
use crate::{
    flow::FlowModel,
    model::{Network, Transfer},
    rig::{MEGABYTE, PLAIN, Rig, permutation, route, routed, run, transfers, wires},
};

const TWO_SPINES: &str = "FatTree(hosts_per_leaf: 4, uplinks: 2)";
const NEVER: f64 = f64::INFINITY;
/// An idle round trip through one switch holds ten packets, and a buffer 64.
const TCP: Link =
    Link { kind: FabricKind::Tcp, latency: Time::from_ns(4900), buffer: Bytes(64_000), ..PLAIN };

fn on_star(hosts: u32, link: Link) -> PacketModel {
    PacketModel::new(wires("Star", hosts, link))
}

#[test]
fn a_lone_payload_cuts_through_and_pays_a_header_for_each_packet() {
    for link in [PLAIN, TCP] {
        let model = PacketModel::new(wires(TWO_SPINES, 8, Link { header: Bytes(50), ..link }));
        let rig = run(model, &transfers([(0, 4, 100_500)])).expect(&[100.5 + 101.0 * 0.05], 1e-9);
        assert_eq!(rig.model.link_loads().iter().map(|(_, bytes)| bytes.0).collect::<Vec<_>>(), [100_500; 4]);
    }
}

#[test]
fn an_empty_payload_is_one_header() {
    run(on_star(2, Link { header: Bytes(50), ..PLAIN }), &transfers([(0, 1, 0)])).expect(&[0.05], 1e-9);
}

#[test]
fn a_connection_keeps_its_order_and_its_rate_limit() {
    let limit = |transfer| Transfer { connection: (0, 1), rate_limit: PLAIN.rate.scaled(0.25), ..transfer };
    let list: Vec<_> = transfers([(0, 1, 10_000), (0, 1, 500)]).into_iter().map(limit).collect();
    run(on_star(2, PLAIN), &list).expect(&[40.0, 42.0], 1e-6);
}

#[test]
fn rails_multiply_the_rate() {
    run(on_star(2, Link { rails: 4, ..PLAIN }), &transfers([(0, 1, MEGABYTE)])).expect(&[250.0], 1e-9);
}

#[test]
fn a_buffer_gives_one_round_trip_of_credits() {
    // Four packets go, and the first credit is back 1 + 2 x 4.5 microseconds after the start.
    let link = Link { buffer: Bytes(4000), hop_latency: Time::from_ns(4500), ..PLAIN };
    run(on_star(2, link), &transfers([(0, 1, 400_000)])).expect(&[99.0 * 10.0 + 4.0], 1e-9);
}

#[test]
fn inputs_take_turns_at_an_output() {
    // Host 0 has two connections and host 1 has one, but each host gets half.
    let list = transfers([(0, 2, MEGABYTE), (0, 2, MEGABYTE), (1, 2, MEGABYTE)]);
    let rig = run(on_star(3, PLAIN), &list).expect(&[3000.0, 3000.0, 2000.0], 0.002);
    assert_eq!(rig.model.counts.drops, 0);
}

#[test]
fn a_full_buffer_slows_a_victim() {
    // Host 8 takes a quarter of its traffic from the uplink, which a flow to the idle host 15 shares.
    let tree = || wires("FatTree(hosts_per_leaf: 8, uplinks: 1)", 16, PLAIN);
    let incast = [0, 9, 10, 11].map(|from| (from, 8, 2 * MEGABYTE));
    let list = transfers([(1, 15, MEGABYTE)].into_iter().chain(incast));
    let (fluid, packets) = (run(FlowModel::new(tree()), &list), run(PacketModel::new(tree()), &list));
    assert!((fluid.ends[0] / (1000.0 / 0.75) - 1.0).abs() < 1e-6);
    // Each credit that the incast gives back goes to the two flows in turn.
    assert!((packets.ends[0] / 4000.0 - 1.0).abs() < 0.05, "{}", packets.ends[0]);
}

#[test]
fn adaptive_routing_parts_flows_that_collide() {
    let list = transfers([(0, 4, MEGABYTE), (1, 6, MEGABYTE)]);
    run(PacketModel::new(wires(TWO_SPINES, 8, PLAIN)), &list).expect(&[2000.0; 2], 0.002);
    for link in [PLAIN, TCP] {
        run(PacketModel::new(routed(TWO_SPINES, 8, link, Some(Routing::Adaptive))), &list)
            .expect(&[1000.0; 2], 0.01);
    }
}

#[test]
fn adaptive_routing_fills_all_uplinks_of_a_taper() {
    let list = transfers((0..4).map(|from| (from, 4 + from % 2 * 2, MEGABYTE)));
    assert!(run(PacketModel::new(wires(TWO_SPINES, 8, PLAIN)), &list).last_end() >= 4000.0);
    let rig = run(PacketModel::new(routed(TWO_SPINES, 8, PLAIN, Some(Routing::Adaptive))), &list);
    assert!((2000.0..2500.0).contains(&rig.last_end()), "{:?}", rig.ends);
}

/// Every host of a ring of eight sends three switches ahead.
fn round_the_ring() -> Vec<Transfer> {
    transfers((0..8).map(|from| (from, (from + 3) % 8, MEGABYTE)))
}

#[test]
fn virtual_lanes_keep_a_ring_moving() {
    for routing in [None, Some(Routing::Adaptive)] {
        let rig = run(PacketModel::new(routed("Torus(dims: [8])", 8, PLAIN, routing)), &round_the_ring());
        assert!((3000.0..8000.0).contains(&rig.last_end()), "{:?}", rig.ends);
        assert_eq!(rig.model.credit_loop(), []);
    }
}

#[test]
fn routes_that_turn_both_ways_close_a_credit_loop() {
    let wires = routed("Mesh(dims: [4, 4], hosts_per_switch: 2)", 32, PLAIN, Some(Routing::Ecmp));
    let cluster = wires.cluster.clone();
    let pairs = (0..32).flat_map(|from| (1..32).map(move |step| (from, (from + step) % 32, 50_000)));
    let rig = run(PacketModel::new(wires), &transfers(pairs));
    let cycle = rig.model.credit_loop();
    assert!(rig.last_end() == NEVER && cycle.len() >= 4);
    for (&link, &next) in cycle.iter().zip(cycle.iter().cycle().skip(1)) {
        assert_eq!(cluster.topology.link_ends(link).1, cluster.topology.link_ends(next).0);
    }
}

/// One payload on its way at the rate of a link, with the links that it takes out of its host and its leaf.
fn under_way(link: Link) -> (Rig<PacketModel>, LinkId, LinkId) {
    let wires = wires(TWO_SPINES, 8, link);
    let (path, payload) =
        (route(&wires, 0, 4), Transfer { rate_limit: link.rate, ..transfers([(0, 4, MEGABYTE)])[0] });
    (Rig::new(PacketModel::new(wires)).begin(Time::ZERO, &[payload]), path[0], path[1])
}

#[test]
fn a_slow_link_holds_the_sender_back_without_loss() {
    let (rig, _, uplink) = under_way(PLAIN);
    assert_eq!(
        rig.change_link(Time::from_us(500), uplink, 0.25)
            .finish()
            .expect(&[2500.0], 0.002)
            .model
            .counts
            .drops,
        0
    );
}

#[test]
fn rerouting_moves_the_rest_of_a_payload() {
    let (rig, _, uplink) = under_way(PLAIN);
    let rig = rig.reroute(Time::from_us(400), &[uplink]).finish().expect(&[1000.0], 0.002);
    assert_eq!(rig.load(uplink), 400_000);
}

/// A payload that has no route for `outage`, from `start` on.
fn with_outage(link: Link, start: Time, outage: Time) -> Rig<PacketModel> {
    let (rig, out, _) = under_way(link);
    let rig = rig.reroute(start, &[out]);
    if outage == Time::NEVER { rig } else { rig.reroute(start + outage, &[]) }.finish()
}

#[test]
fn a_payload_without_a_route_stands_still_until_it_has_one() {
    assert_eq!(
        with_outage(PLAIN, Time::from_us(500), Time::NEVER).expect(&[NEVER], 0.0).model.credit_loop(),
        []
    );
    with_outage(PLAIN, Time::from_us(500), Time::from_us(300)).expect(&[1300.0], 0.002);
}

#[test]
fn fast_retransmit_mends_a_loss_in_the_middle() {
    let rig = with_outage(TCP, Time::from_ns(500_500), Time::from_us(1));
    assert_eq!((rig.model.counts.packets, rig.model.counts.timeouts), (1001, 0));
    // The halved window takes a few round trips to fill the path again.
    assert!((1005.0..1050.0).contains(&rig.ends[0]), "{:?}", rig.ends);
}

#[test]
fn only_the_loss_of_the_last_packet_takes_the_timeout() {
    assert_eq!(with_outage(TCP, Time::from_ns(997_500), Time::from_us(1)).model.counts.timeouts, 0);
    let rig = with_outage(TCP, Time::from_ns(998_500), Time::from_us(1));
    assert_eq!(rig.model.counts.timeouts, 1);
    assert!((201_000.0..202_100.0).contains(&rig.ends[0]), "{:?}", rig.ends);
}

#[test]
fn timeouts_double() {
    let rig = with_outage(TCP, Time::from_us(500), Time::from_ms(1000));
    let least = (200.0 + 400.0 + 800.0) * 1e3;
    assert!(
        (least..least * 1.125).contains(&rig.ends[0]) && rig.model.counts.timeouts == 3,
        "{:?}",
        rig.ends
    );
}

#[test]
fn tcp_gives_up_when_linux_does() {
    let rig = with_outage(TCP, Time::from_us(500), Time::NEVER).expect(&[NEVER], 0.0);
    assert!((924.6..924.6 * 1.125).contains(&rig.model.now.as_secs_f64()), "{}", rig.model.now);
}

#[test]
fn incast_collapses_once_the_windows_overflow_the_buffer() {
    let gather =
        |senders, link| run(on_star(33, link), &transfers((1..=senders).map(|from| (from, 0, 32_000))));
    assert!(gather(3, TCP).last_end() <= 3.0 * 32.0);
    assert!(gather(32, Link { buffer: Bytes(2 * MEGABYTE), ..TCP }).last_end() <= 32.0 * 32.0);
    assert!(gather(32, Link { kind: FabricKind::InfiniBand, ..TCP }).last_end() <= 32.0 * 32.0);
    let collapsed = gather(32, TCP);
    assert!((200e3..2e6).contains(&collapsed.last_end()), "{}", collapsed.last_end());
}

#[test]
fn long_tcp_flows_share_a_link_through_their_losses() {
    let rig = run(on_star(3, TCP), &transfers([(0, 2, 10 * MEGABYTE), (1, 2, 10 * MEGABYTE)]));
    assert!(rig.model.counts.drops > 0 && rig.model.counts.timeouts == 0, "{:?}", rig.model.counts);
    rig.expect(&[20e3; 2], 0.25);
}

#[test]
fn small_steps_change_nothing() {
    for link in [PLAIN, Link { buffer: Bytes(8000), ..TCP }] {
        let start = || {
            Rig::new(PacketModel::new(wires(TWO_SPINES, 32, link)))
                .begin(Time::ZERO, &permutation(32, 90_000, 0))
        };
        let mut stepped = start();
        (0..1000).for_each(|step| stepped.advance(Time::from_ns(step * 777)));
        assert_eq!(stepped.finish().ends, start().finish().ends);
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(96))]

    /// The routes here have no credit loop, so everything arrives: in order, and no faster than the links allow.
    #[test]
    fn every_payload_arrives(
        topology in prop::sample::select(vec![TWO_SPINES, "Torus(dims: [6, 4])", "Mesh(dims: [6, 4])", "Dragonfly"]),
        routing in prop::option::of(Just(Routing::Adaptive)),
        link in prop::sample::select(vec![PLAIN, TCP]),
        buffer in 1000..9000u64,
        outage in (0..48u32, 0..200u64),
        triples in prop::collection::vec((0..24u32, 1..24u32, 0..40_000u64), 1..250),
    ) {
        let mut list = transfers(triples.iter().map(|&(from, step, bytes)| (from, (from + step) % 24, bytes)));
        for transfer in &mut list {
            transfer.connection = (transfer.from.0, transfer.to.0);
            transfer.rate_limit = Rate::from_bytes_per_sec(900 * MEGABYTE);
        }
        let (cut, at) = (LinkId(outage.0), Time::from_us(outage.1));
        let model = PacketModel::new(routed(topology, 24, Link { buffer: Bytes(buffer), ..link }, routing));
        let rig = Rig::new(model).begin(Time::ZERO, &list).reroute(at, &[cut]);
let rig = rig.reroute(at + Time::from_us(20), &[]).finish();
        prop_assert!(rig.last_end() < NEVER && rig.model.by_ranks.is_empty());
        prop_assert!(rig.model.link_loads().iter().all(|(_, bytes)| bytes.0 as f64 <= rig.last_end() * 1e3 + 1.0));
        for (index, transfer) in list.iter().enumerate() {
            let before = list[..index].iter().rposition(|other| other.connection == transfer.connection);
            prop_assert!(before.is_none_or(|before| rig.ends[before] <= rig.ends[index]));
        }
    }
}
