//! No run beats a link: random traffic against the load that its routes must carry.

use std::collections::BTreeMap;

use collsim_network::NetworkModel;
use collsim_payloads::Span;
use collsim_sim_core::{Bytes, Time, random::Stream};
use collsim_spec::Fabric;
use collsim_topologies::{Device, HostId, LinkId};

use crate::{Comm, Job, Program, simulate};

const TOPOLOGIES: [&str; 5] = [
    "Star",
    "FatTree(hosts_per_leaf: 4, uplinks: 1)",
    "FatTree(hosts_per_leaf: 6, uplinks: 2)",
    "FatTree(radix: 4)",
    "Torus(dims: [4, 3])",
];
const NODES: u32 = 12;

/// Each rank sends `burst` messages at once, `rounds` times.
struct Case {
    job: Job,
    draws: Stream,
    sizes: Vec<u64>,
    rounds: u32,
    burst: u32,
    /// The host whose cable is slow, and by how much.
    slow: Option<(u32, f64)>,
}

impl Case {
    fn new(seed: u64) -> Self {
        let draws = Stream::new(seed, "link bounds");
        let below = |bound: usize, which| draws.below(bound as u64, u64::MAX, which) as usize;
        let per_node = [1, 4, 8][below(3, 0)];
        let mut job = Job { ranks_per_node: Some(per_node), ..Job::new(NODES * per_node) };
        job.fabric = Fabric::load(["edr", "opa"][below(2, 1)]).unwrap();
        job.topology = TOPOLOGIES[below(TOPOLOGIES.len(), 2)].parse().unwrap();
        let slow = (below(3, 3) == 0).then(|| (below(NODES as usize, 4) as u32, [3.0, 50.0][below(2, 5)]));
        if let Some((host, factor)) = slow {
            job.faults.push(format!(r#"SlowLink(from: "host{host}", factor: {factor:?})"#).parse().unwrap());
        }
        let sizes = [0, 8, 300, 1024, 1025, 4096, 4097, 8000, 20_000, 100_000];
        let sizes = (0..=below(3, 6)).map(|which| sizes[below(sizes.len(), 7 + which as u64)]).collect();
        Self { job, draws, sizes, rounds: [1, 3][below(2, 10)], burst: [2, 12][below(2, 11)], slow }
    }

    /// How far round the ring of ranks message `number` goes.
    fn distance(&self, number: u32) -> u32 {
        1 + self.draws.below(u64::from(self.job.ranks - 1), number.into(), u64::MAX) as u32
    }

    fn size(&self, sender: u32, number: u32) -> Bytes {
        Bytes(self.sizes[self.draws.below(self.sizes.len() as u64, sender.into(), number.into()) as usize])
    }

    fn time(&self, model: NetworkModel) -> Time {
        let program = Program(|world: Comm| {
            let message = |number| {
                let (to, from) = (world.ahead(self.distance(number)), world.behind(self.distance(number)));
                (to, self.size(world.rank(), number), from, self.size(from, number))
            };
            let (messages, burst): (Vec<_>, _) =
                ((0..self.rounds * self.burst).map(message).collect(), self.burst);
            async move {
                for round in messages.chunks(burst as usize) {
                    let receives =
                        round.iter().map(|&(.., from, size)| world.irecv(Span::untracked(size), from));
                    let sends = round.iter().map(|&(to, size, ..)| world.isend(Span::untracked(size), to));
                    world.wait_all(receives.chain(sends)).await;
                }
            }
        });
        simulate(&Job { model, ..self.job.clone() }, &program).unwrap().time.expect("it completes").max
    }

    /// The time that the busiest link needs for its payload.
    fn bound(&self) -> Time {
        let cluster = self.job.cluster().unwrap();
        let (mut loads, mut path) = (BTreeMap::<LinkId, Bytes>::new(), Vec::new());
        let host = |rank| cluster.ranks.host_of(cluster.ranks.node_of(rank % self.job.ranks));
        for sender in 0..self.job.ranks {
            for number in 0..self.rounds * self.burst {
                cluster
                    .topology
                    .route(host(sender), host(sender + self.distance(number)), &mut path)
                    .unwrap();
                path.iter().for_each(|&link| *loads.entry(link).or_default() += self.size(sender, number));
            }
        }
        let time = |(&link, &bytes)| {
            let (from, to) = cluster.topology.link_ends(link);
            let slow = self.slow.filter(|&(host, _)| [from, to].contains(&Device::Host(HostId(host))));
            self.job.fabric.link.node_rate().time_for(bytes).scaled(slow.map_or(1.0, |slow| slow.1))
        };
        loads.iter().map(time).max().unwrap_or_default()
    }
}

#[test]
fn no_link_exceeds_its_rate_and_flows_stay_near_packets() {
    let mut ratios = Vec::new();
    for seed in 0..150 {
        let case = Case::new(seed);
        let (flow, packet) = (case.time(NetworkModel::Flow), case.time(NetworkModel::Packet));
        assert!(flow >= case.bound(), "seed {seed}: {flow} beats the {} of the busiest link", case.bound());
        let ratio = flow.as_secs_f64() / packet.as_secs_f64();
        assert!((0.75..1.6).contains(&ratio), "seed {seed}: {flow} as flows and {packet} as packets");
        ratios.push(ratio);
    }
    ratios.sort_by(f64::total_cmp);
    println!(
        "RATIOS {} {} {}",
        ratios[0],
        ratios[149],
        ratios.iter().filter(|r| (0.9..=1.1).contains(*r)).count()
    );
    assert!(ratios[ratios.len() / 10] > 0.9 && ratios[ratios.len() * 9 / 10] < 1.1, "{ratios:.2?}");
}

#[test]
fn ranks_that_fall_out_of_step_keep_the_links_as_busy_as_under_the_packet_model() {
    for (ranks, size) in [(65, Bytes::kib(8)), (80, Bytes::kib(16)), (80, Bytes::kib(64))] {
        let shifts = Program(move |world: Comm| async move {
            for step in 1..ranks {
                let block = Span::untracked(size);
                world.sendrecv(block, world.ahead(step), block, world.behind(step)).await;
            }
        });
        let [flow, packet] = [NetworkModel::Flow, NetworkModel::Packet].map(|model| {
            let job = Job { ranks_per_node: Some(32), model, ..Job::new(ranks) };
            simulate(&job, &shifts).unwrap().end.as_secs_f64()
        });
        assert!((flow / packet - 1.0).abs() < 0.12, "{ranks} ranks, {size}: {flow} s and {packet} s");
    }
}

#[test]
fn one_more_byte_makes_no_step_in_time() {
    for seed in 0..40 {
        let time =
            |size| Case { sizes: vec![size], ..Case::new(seed) }.time(NetworkModel::Flow).as_secs_f64();
        assert!((time(1025) / time(1024) - 1.0).abs() < 0.02, "seed {seed}");
    }
}

#[test]
fn a_link_that_slows_down_holds_up_the_packets_that_wait_for_it() {
    let mut case = Case { sizes: vec![1024], rounds: 1, burst: 200, ..Case::new(0) };
    case.job = Job { ranks_per_node: Some(8), ..Job::new(16) };
    let healthy = case.time(NetworkModel::Flow);
    let fault = format!(r#"SlowLink(from: "host1", factor: 10.0, at: "{}")"#, (healthy / 2).exact());
    case.job.faults.push(fault.parse().unwrap());
    let ratio = case.time(NetworkModel::Flow).as_secs_f64() / case.time(NetworkModel::Packet).as_secs_f64();
    assert!((ratio - 1.0).abs() < 0.1, "{ratio}");
}
