//! Holds the flow model against SimGrid and against textbook progressive filling.

use collsim_sim_core::{Bytes, Rate, Time, random::Stream};
use collsim_spec::fabric::Link;
use collsim_topologies::{LinkId, Routing};
use proptest::prelude::*;
use serde::Deserialize;

use super::{
    FlowModel,
    batching::{BATCHING_ERROR, Batching, QUANTUM, WAGE},
    exact::{self, Demand},
};
use crate::{
    model::{Network, Transfer, Wires},
    rig::{MEGABYTE, PLAIN, Rig, permutation, route, routed, run, transfers, wires},
};

const TWO_SPINES: &str = "FatTree(hosts_per_leaf: 4, uplinks: 2)";
const NEVER: f64 = f64::INFINITY;

/// Transfers in the order of their starts, on links of which some have another share of their rate.
#[derive(Clone, Debug)]
struct Case {
    topology: String,
    hosts: u32,
    link: Link,
    shares: Vec<(LinkId, f64)>,
    transfers: Vec<(Time, Transfer)>,
}

impl Case {
    fn wires(&self) -> Wires {
        wires(&self.topology, self.hosts, self.link)
    }

    fn simulate(&self, batching: Batching) -> Rig<FlowModel> {
        let rig = Rig::new(FlowModel { batching, ..FlowModel::new(self.wires()) });
        let rig =
            self.shares.iter().fold(rig, |rig, &(link, share)| rig.change_link(Time::ZERO, link, share));
        self.transfers.iter().fold(rig, |rig, &(at, transfer)| rig.begin(at, &[transfer])).finish()
    }

    /// The oracle's time for each transfer, in microseconds.
    fn solve_exactly(&self) -> Vec<f64> {
        let (wires, rate) = (self.wires(), self.link.rate.bytes_per_sec() as f64);
        let mut capacities = vec![rate; wires.cluster.topology.link_count() as usize];
        self.shares.iter().for_each(|&(link, share)| capacities[link.0 as usize] = rate * share);
        let demand = |(index, (start, transfer)): (usize, &(Time, Transfer))| Demand {
            links: route(&wires, transfer.from.0, transfer.to.0).iter().map(|link| link.0 as usize).collect(),
            limit: transfer.rate_limit.bytes_per_sec() as f64,
            bytes: transfer.bytes.0 as f64,
            start: start.as_secs_f64(),
            after: self.transfers[..index]
                .iter()
                .rposition(|(_, other)| other.connection == transfer.connection),
        };
        let demands: Vec<_> = self.transfers.iter().enumerate().map(demand).collect();
        let mut ends = vec![0.0; demands.len()];
        for ((_, transfer), end) in self.transfers.iter().zip(exact::ends(&capacities, &demands)) {
            ends[transfer.id as usize] = end * 1e6;
        }
        ends
    }
}

/// A line of `simgrid.jsonl`, whose finish times SimGrid 3.32 computed.
#[derive(Deserialize)]
struct Recorded {
    leaves: u32,
    hosts_per_leaf: u32,
    #[serde(rename = "host_link_Bps")]
    host_link: u64,
    #[serde(rename = "uplink_Bps")]
    uplink: u64,
    flows: Vec<(u32, u32, u64, f64)>,
    finish_s: Vec<f64>,
}

impl Recorded {
    fn case(&self) -> Case {
        let starts = self.flows.iter().map(|flow| Time::from_secs_f64(flow.3));
        let mut case = Case {
            topology: format!("FatTree(hosts_per_leaf: {}, uplinks: 1)", self.hosts_per_leaf),
            hosts: self.leaves * self.hosts_per_leaf,
            link: Link { rate: Rate::from_bytes_per_sec(self.host_link), ..PLAIN },
            shares: Vec::new(),
            transfers: starts
                .zip(transfers(self.flows.iter().map(|flow| (flow.0, flow.1, flow.2))))
                .collect(),
        };
        case.transfers.sort_by_key(|&(start, _)| start);
        let (wires, share) = (case.wires(), self.uplink as f64 / self.host_link as f64);
        for host in (0..case.hosts).step_by(self.hosts_per_leaf as usize).filter(|_| self.leaves > 1) {
            let uplink = route(&wires, host, (host + self.hosts_per_leaf) % case.hosts)[1];
            case.shares.extend([(uplink, share), (uplink.reverse(), share)]);
        }
        case
    }
}

#[test]
fn both_solvers_reproduce_simgrid() {
    let lines = include_str!("simgrid.jsonl").lines();
    assert_eq!(lines.clone().count(), 16);
    for recorded in lines.map(|line| serde_json::from_str::<Recorded>(line).unwrap()) {
        let (case, ends) =
            (recorded.case(), recorded.finish_s.iter().map(|end| end * 1e6).collect::<Vec<_>>());
        case.simulate(Batching::default()).expect(&ends, 1e-6);
        assert!(case.solve_exactly().iter().zip(&ends).all(|(got, end)| (got / end - 1.0).abs() < 1e-9));
    }
}

/// Few distinct sizes, starts and limits, so that ties, bundles and queues on a connection are common.
fn cases() -> impl Strategy<Value = Case> {
    let topologies = ["Star", TWO_SPINES, "FatTree(hosts_per_leaf: 4, uplinks: 1)", "Torus(dims: [4, 4])"];
    let flow =
        (0..16u32, 1..16u32, 1..6u64, 0..8u64, 0..2u32, prop::sample::select(vec![150, 500, 1000, 9000]));
    let shares = prop::collection::vec((0..32u32, prop::sample::select(vec![0.25, 0.7, 2.0])), 0..4);
    (prop::sample::select(topologies.to_vec()), shares, prop::collection::vec(flow, 1..70)).prop_map(
        |(topology, shares, mut flows)| {
            flows.sort_by_key(|flow| flow.3);
            let plain = transfers(
                flows.iter().map(|&(from, step, size, ..)| (from, (from + step) % 16, size * MEGABYTE)),
            );
            let shape = |(transfer, &(from, step, _, start, rank, limit)): (
                Transfer,
                &(u32, u32, u64, u64, u32, u64),
            )| {
                let (connection, rate_limit) =
                    ((from * 2 + rank, step), Rate::from_bytes_per_sec(limit * MEGABYTE));
                (Time::from_us(start * 500), Transfer { connection, rate_limit, ..transfer })
            };
            Case {
                topology: topology.into(),
                hosts: 16,
                link: PLAIN,
                shares: shares.into_iter().map(|(link, share)| (LinkId(link), share)).collect(),
                transfers: plain.into_iter().zip(&flows).map(shape).collect(),
            }
        },
    )
}

proptest! {
    #[test]
    fn local_solves_are_exact(case in cases()) {
        case.simulate(Batching::always(0.0)).expect(&case.solve_exactly(), 1e-6);
    }

    #[test]
    fn batching_keeps_the_last_end_within_its_bound(case in cases()) {
        let (rig, exact) = (case.simulate(Batching::always(QUANTUM)), case.solve_exactly().into_iter().fold(0.0, f64::max));
        prop_assert!((rig.last_end() / exact - 1.0).abs() <= BATCHING_ERROR, "{} against {exact}", rig.last_end());
    }

    #[test]
    fn batching_never_overfills_a_link(case in cases()) {
        let rig = case.simulate(Batching::always(0.5));
        for (link, bytes) in rig.model.link_loads() {
            let share = case.shares.iter().rfind(|(changed, _)| *changed == link).map_or(1.0, |change| change.1);
            prop_assert!(bytes.0 as f64 <= share * rig.last_end() * 1e3 + 1.0);
        }
    }
}

#[test]
fn a_batched_permutation_keeps_each_flow_near_the_oracle() {
    let sizes = Stream::new(0, "sizes");
    let sized = |transfer: Transfer| {
        (
            Time::ZERO,
            Transfer { bytes: Bytes(MEGABYTE + sizes.below(MEGABYTE, transfer.id.into(), 0)), ..transfer },
        )
    };
    let case = Case {
        topology: "FatTree(hosts_per_leaf: 16, uplinks: 4)".into(),
        hosts: 256,
        link: PLAIN,
        shares: Vec::new(),
        transfers: permutation(256, 0, 1).into_iter().map(sized).collect(),
    };
    let exact = case.solve_exactly();
    let batched = case.simulate(Batching::always(QUANTUM)).expect(&exact, BATCHING_ERROR);
    assert!(batched.model.longest_batching_wait() > Time::ZERO);
    assert_eq!(
        case.simulate(Batching::default()).expect(&exact, 1e-6).model.longest_batching_wait(),
        Time::ZERO
    );
}

/// Every host sends to every other, one after the other and without waiting, as in an alltoall.
fn all_at_once(topology: &str, hosts: u32) -> Case {
    let pairs = (1..hosts).flat_map(|step| (0..hosts).map(move |from| (from, (from + step) % hosts, 64_000)));
    let start = |transfer: Transfer| (Time::from_us(2) * (transfer.id / hosts).into(), transfer);
    Case {
        topology: topology.into(),
        hosts,
        link: PLAIN,
        shares: Vec::new(),
        transfers: transfers(pairs).into_iter().map(start).collect(),
    }
}

#[test]
fn an_alltoall_is_solved_exactly_and_batched_within_the_bound() {
    for topology in [TWO_SPINES, "FatTree(hosts_per_leaf: 6, uplinks: 6)"] {
        let case = all_at_once(topology, 24);
        let exact = case.solve_exactly();
        let last = case.simulate(Batching::always(0.0)).expect(&exact, 1e-6).last_end();
        assert!((case.simulate(Batching::always(QUANTUM)).last_end() / last - 1.0).abs() <= BATCHING_ERROR);
    }
}

#[test]
fn the_work_for_each_flow_of_an_alltoall_does_not_grow_with_their_number() {
    let [small, large] = [48, 152].map(|hosts| {
        let case = all_at_once("FatTree(hosts_per_leaf: 8, uplinks: 4)", hosts);
        let [before, after] = [
            Batching::always(QUANTUM).credit(),
            case.simulate(Batching::always(QUANTUM)).model.batching.credit(),
        ];
        // Nearly every start and every end has earned its wage.
        (before - after) / case.transfers.len() as i64 + 2 * WAGE
    });
    assert!(large < 2 * small, "{small} and {large} visits");
}

#[test]
fn small_steps_change_nothing() {
    let start = || {
        let model = FlowModel::new(wires(TWO_SPINES, 64, PLAIN));
        Rig::new(FlowModel { batching: Batching::always(QUANTUM), ..model })
            .begin(Time::ZERO, &permutation(64, MEGABYTE, 0))
    };
    let mut stepped = start();
    (0..5000).for_each(|step| stepped.advance(Time::from_ns(step * 777)));
    assert_eq!(stepped.finish().ends, start().finish().ends);
}

#[test]
fn headers_take_their_share_and_rails_add_theirs() {
    let link = Link { header: Bytes(250), rails: 2, ..PLAIN };
    run(FlowModel::new(wires("Star", 2, link)), &transfers([(0, 1, MEGABYTE)])).expect(&[625.0], 1e-9);
}

#[test]
fn an_empty_payload_waits_only_for_its_connection() {
    let mut list = transfers([(0, 1, MEGABYTE), (0, 1, 0), (0, 1, 0)]);
    list[1].connection = list[0].connection;
    run(FlowModel::new(wires("Star", 2, PLAIN)), &list).expect(&[1000.0, 1000.0, 0.0], 1e-9);
}

#[test]
fn adaptive_routing_parts_flows_that_collide() {
    let list = transfers([(0, 4, MEGABYTE), (1, 6, MEGABYTE)]);
    run(FlowModel::new(wires(TWO_SPINES, 8, PLAIN)), &list).expect(&[2000.0; 2], 1e-9);
    run(FlowModel::new(routed(TWO_SPINES, 8, PLAIN, Some(Routing::Adaptive))), &list)
        .expect(&[1000.0; 2], 1e-9);
    // These two meet only on the way down.
    let list = transfers([(0, 8, MEGABYTE), (4, 10, MEGABYTE)]);
    run(FlowModel::new(routed(TWO_SPINES, 12, PLAIN, Some(Routing::Adaptive))), &list)
        .expect(&[1000.0; 2], 1e-9);
}

/// One flow that is half done, with the links that it can take out of its leaf.
fn half_way() -> (Rig<FlowModel>, LinkId, LinkId) {
    let wires = wires(TWO_SPINES, 8, PLAIN);
    let (taken, other) = (route(&wires, 0, 4)[1], route(&wires, 0, 5)[1]);
    (Rig::new(FlowModel::new(wires)).begin(Time::ZERO, &transfers([(0, 4, MEGABYTE)])), taken, other)
}

#[test]
fn a_slow_link_stretches_what_is_left() {
    let (rig, uplink, _) = half_way();
    rig.change_link(Time::from_us(500), uplink, 0.25).finish().expect(&[2500.0], 1e-9);
}

#[test]
fn rerouting_moves_the_rest_of_a_flow() {
    let (rig, uplink, other) = half_way();
    let rig = rig.change_link(Time::from_us(300), uplink, 0.25).reroute(Time::from_us(700), &[uplink]);
    let rig = rig.finish().expect(&[1300.0], 1e-9);
    assert_eq!((rig.load(uplink), rig.load(other)), (400_000, 600_000));
}

#[test]
fn a_flow_without_a_route_stands_still_until_it_has_one() {
    let wires = wires("Star", 3, PLAIN);
    let cut = route(&wires, 0, 1)[1];
    let list = transfers([(0, 1, MEGABYTE), (0, 2, MEGABYTE)]);
    let mut rig =
        Rig::new(FlowModel::new(wires)).begin(Time::ZERO, &list).reroute(Time::from_us(1000), &[cut]);
    rig.advance(Time::from_us(2000));
    assert_eq!(rig.model.next_event(), None);
    rig.expect(&[NEVER, 1500.0], 1e-9)
        .reroute(Time::from_us(2000), &[])
        .finish()
        .expect(&[2500.0, 1500.0], 1e-9);
}

#[test]
fn loads_count_each_byte_once_as_bundles_come_and_go() {
    let wires = wires("Star", 8, PLAIN);
    let out = route(&wires, 0, 1)[0];
    let mut list = transfers((0..40).map(|turn| (0, 1 + turn % 7, 1001)));
    list.iter_mut().for_each(|transfer| transfer.connection = (0, transfer.to.0));
    let begin =
        |rig: Rig<_>, transfer: &Transfer| rig.begin(Time::from_ns(900) * transfer.id.into(), &[*transfer]);
    assert_eq!(list.iter().fold(Rig::new(FlowModel::new(wires)), begin).finish().load(out), 40 * 1001);
}
