//! The speed of the flow and packet models under the whole engine: `cargo bench --bench network [FILTER]`.

use std::sync::Arc;

use collsim_models::{Comm, Fabric, Job, NetworkModel, Outcome, Program, Span, Verdict, Workload, simulate};
use collsim_sim_core::{Bytes, random::Stream};
use collsim_topologies::Routing;
use rand::seq::SliceRandom;

/// The allocator of the command line.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const TAPERED: &str = "FatTree(hosts_per_leaf: 16, uplinks: 8)";
const BLOCK: Span = Span::untracked(Bytes::kib(64));

fn job(ranks: u32, ranks_per_node: u32, topology: &str) -> Job {
    let mut job = Job::new(ranks);
    (job.ranks_per_node, job.topology) = (Some(ranks_per_node), topology.parse().expect("a valid topology"));
    job
}

/// In each step every rank sends to the one `distance(step)` ahead.
fn shifts(steps: u32, block: Span, distance: fn(u32) -> u32) -> impl Workload {
    Program(move |world: Comm| async move {
        for distance in (0..steps).map(distance) {
            world.sendrecv(block, world.ahead(distance), block, world.behind(distance)).await;
        }
    })
}

fn all_at_once() -> impl Workload {
    Program(|world: Comm| async move {
        let receives = (1..world.size()).map(|step| world.irecv(BLOCK, world.behind(step)));
        let sends = (1..world.size()).map(|step| world.isend(BLOCK, world.ahead(step)));
        world.wait_all(receives.chain(sends)).await;
    })
}

fn permutation(ranks: u32) -> impl Workload {
    let mut order: Vec<u32> = (0..ranks).collect();
    order.shuffle(&mut Stream::new(0, "permutation").generator(0, 0));
    let mut peers = vec![(0, 0); order.len()];
    for (&from, &to) in order.iter().zip(order.iter().cycle().skip(1)) {
        (peers[from as usize].0, peers[to as usize].1) = (to, from);
    }
    let (peers, block) = (Arc::new(peers), Span::untracked(Bytes::mib(1)));
    Program(move |world: Comm| {
        let (to, from) = peers[world.rank() as usize];
        async move {
            world.sendrecv(block, to, block, from).await;
        }
    })
}

/// The outcome and the seconds of the fastest of three runs, unless the command line leaves `name` out.
#[expect(clippy::disallowed_types, reason = "a benchmark needs the clock")]
fn measure(name: &str, job: &Job, workload: &dyn Workload) -> Option<(Outcome, f64)> {
    if std::env::args().skip(1).any(|word| !word.starts_with('-') && !name.contains(&word)) {
        return None;
    }
    let run = |_| {
        let start = std::time::Instant::now();
        let outcome = simulate(job, workload).expect("a valid job");
        assert_eq!(outcome.verdict, Verdict::Completed);
        (outcome, start.elapsed().as_secs_f64())
    };
    (0..3).map(run).min_by(|a, b| a.1.total_cmp(&b.1))
}

fn flow(name: &str, job: &Job, workload: &dyn Workload) {
    let name = format!("flow, {name}, {} ranks", job.ranks);
    if let Some((outcome, seconds)) = measure(&name, job, workload) {
        let sharing = if outcome.network.batching_wait.as_ps() == 0 { "exact" } else { "batched" };
        println!("{name}: {:.2} µs a message, {sharing}", seconds * 1e6 / outcome.messages as f64);
    }
}

/// Every packet crosses four links, since each rank sends to the next leaf.
fn packet(fabric: &str, ranks: u32, routing: Routing) {
    let mut job = job(ranks, 1, TAPERED);
    (job.model, job.routing) = (NetworkModel::Packet, Some(routing));
    job.fabric = Fabric::load(fabric).expect("a preset");
    let name = format!("packet, {fabric}, {routing}, {ranks} ranks");
    if let Some((outcome, seconds)) =
        measure(&name, &job, &shifts(2048 / ranks, Span::untracked(Bytes::mib(2)), |_| 16))
    {
        let counts = outcome.network.packets.expect("the packet model counts");
        let hops = 4 * counts.packets - 3 * counts.drops;
        println!("{name}: {:.1} million packet-hops a second", hops as f64 / seconds / 1e6);
    }
}

fn main() {
    flow("ring", &job(1024, 1, "FatTree"), &shifts(1023, BLOCK, |_| 1));
    flow("pairwise, 32 a node", &job(1024, 32, "FatTree"), &shifts(1023, BLOCK, |step| step + 1));
    flow("pairwise, tapered", &job(1024, 1, TAPERED), &shifts(1023, BLOCK, |step| step + 1));
    for ranks in [1_000, 10_000, 100_000] {
        flow("permutation, tapered", &job(ranks, 1, TAPERED), &permutation(ranks));
    }
    flow("all at once, 32 a node", &job(1024, 32, "FatTree"), &all_at_once());
    for ranks in [128, 400] {
        flow("all at once, tapered", &job(ranks, 1, TAPERED), &all_at_once());
    }
    for ranks in [64, 1024] {
        packet("edr", ranks, Routing::DModK);
        packet("edr", ranks, Routing::Adaptive);
        packet("tcp", ranks, Routing::DModK);
    }
}
