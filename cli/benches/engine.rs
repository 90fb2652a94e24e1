//! The speed of whole runs: `cargo bench -p collsim --bench engine [FILTER]`.
//!
//! Each benchmark counts messages, and its arguments are meant to be compared with each other: a job ten times
//! as large should keep at least half the rate, and two threads should nearly double it.

use std::sync::Arc;

use collsim::{
    models::{Comm, Job, Program, Span, Workload, simulate},
    sim_core::{Bytes, Time},
};
use collsim_experiments::{
    Scenario,
    sweep::{Admission, Experiment, Folder, Shard, Sweep},
};
use divan::{Bencher, counter::ItemsCount};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    divan::Divan::default().sample_count(3).sample_size(1).config_with_args().main();
}

fn time(bencher: Bencher, job: &Job, workload: &dyn Workload) {
    let run = || simulate(job, workload).expect("a valid job").messages;
    bencher.counter(ItemsCount::new(run())).bench_local(run);
}

/// `settings` are `name=value`, with semicolons between them.
fn scenario(bencher: Bencher, ranks: u32, threads: usize, settings: &str) {
    let mut scenario = Scenario::default();
    scenario.ranks = Some(ranks);
    for (name, value) in settings.split("; ").filter_map(|setting| setting.split_once('=')) {
        scenario.set(name, value).expect("a valid setting");
    }
    let mut run = scenario.prepare(&Arc::default()).expect("a valid scenario");
    run.job.threads = threads;
    time(bencher, &run.job, &*run.workload);
}

const BARRIER: &str = "workload=barrier; algorithm=dissemination; model=loggp";

#[divan::bench(args = [1 << 16, 1 << 20])]
fn barrier(bencher: Bencher, ranks: u32) {
    scenario(bencher, ranks, 1, BARRIER);
}

#[divan::bench(args = [1, 2])]
fn million_ranks_on_threads(bencher: Bencher, threads: usize) {
    scenario(bencher, 1 << 20, threads, BARRIER);
}

#[divan::bench(args = ["loggp", "flow"])]
fn ring(bencher: Bencher, model: &str) {
    scenario(bencher, 1024, 1, &format!("workload=allgatherv; algorithm=ring; size=64KiB; model={model}"));
}

/// Jobs as users have them: 32 ranks a node on a 4:1 tree.
mod crowded {
    use super::*;

    const CLUSTER: &str = "ranks_per_node=32; topology=FatTree(hosts_per_leaf: 16, uplinks: 4)";
    const UNEVEN: &str = "workload=allgatherv; algorithm=hypercube; counts=LogNormal(sigma: 1.0)";

    #[divan::bench(args = ["ring", "hypercube"])]
    fn allgatherv(bencher: Bencher, algorithm: &str) {
        scenario(
            bencher,
            1024,
            1,
            &format!("{CLUSTER}; workload=allgatherv; algorithm={algorithm}; size=64KiB"),
        );
    }

    #[divan::bench(args = [1024, 4096])]
    fn uneven_hypercube(bencher: Bencher, ranks: u32) {
        scenario(bencher, ranks, 2, &format!("{CLUSTER}; {UNEVEN}; size=64KiB"));
    }

    #[divan::bench(args = [1, 2])]
    fn small_with_noise_on_threads(bencher: Bencher, threads: usize) {
        let noise = r#"noise=Periodic(every: "1ms", length: "25us")"#;
        scenario(bencher, 1024, threads, &format!("{CLUSTER}; {UNEVEN}; size=256; {noise}"));
    }

    #[divan::bench(args = [1024, 2048])]
    fn alltoall_at_once(bencher: Bencher, ranks: u32) {
        scenario(bencher, ranks, 1, &format!("{CLUSTER}; workload=alltoall; algorithm=linear; size=64KiB"));
    }

    #[divan::bench(args = [4096, 8192])]
    fn bruck_alltoall(bencher: Bencher, ranks: u32) {
        scenario(bencher, ranks, 1, &format!("{CLUSTER}; workload=alltoall; algorithm=bruck; size=1KiB"));
    }

    #[divan::bench(args = [4096, 65_536])]
    fn allreduce(bencher: Bencher, ranks: u32) {
        scenario(bencher, ranks, 1, &format!("{CLUSTER}; workload=allreduce; size=1MiB"));
    }
}

#[divan::bench(args = [20_000, 200_000])]
fn linear_gather(bencher: Bencher, ranks: u32) {
    scenario(bencher, ranks, 1, "workload=gather; algorithm=linear; size=8");
}

#[divan::bench(args = [316, 1000])]
fn alltoall_posted_at_once(bencher: Bencher, ranks: u32) {
    scenario(bencher, ranks, 1, "workload=alltoall; algorithm=linear; size=8");
}

#[divan::bench(args = [316, 1000])]
fn ring_allreduce(bencher: Bencher, ranks: u32) {
    scenario(bencher, ranks, 1, "workload=allreduce; algorithm=ring; size=1MiB; model=loggp");
}

#[divan::bench(args = [20_000, 200_000])]
fn diagnosis_of_a_hang(bencher: Bencher, ranks: u32) {
    scenario(bencher, ranks, 1, &format!("{BARRIER}; faults=SkipCall(ranks: 7)"));
}

/// The receiver comes late, and takes the newest message first.
#[divan::bench(args = [20_000, 200_000])]
fn unexpected_flood(bencher: Bencher, messages: i32) {
    let flood = Program(move |world: Comm| async move {
        let word = Span::untracked(Bytes(8));
        world.compute(Time::from_ms(if world.rank() == 0 { 1000 } else { 0 })).await;
        for tag in 0..messages {
            match world.rank() {
                0 => world.with_tag(messages - 1 - tag).recv(word, 1).await,
                _ => world.with_tag(tag).send(word, 0).await,
            };
        }
    });
    time(bencher, &Job::new(2), &flood);
}

#[divan::bench(args = [1, 2])]
fn sweep_on_threads(bencher: Bencher, threads: usize) {
    let mut experiment = Experiment::open("allgatherv").expect("a collective");
    for (name, list) in [("ranks", "32..512"), ("size", "8B,64KiB"), ("algorithm", "native,hypercube")] {
        experiment.set(name, list).expect("a valid list");
    }
    experiment.repeats = 4;
    let sweep = Sweep::plan(experiment, &Arc::default()).expect("a valid experiment");
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().expect("threads");
    let messages = sweep.forecast(&Vec::from_iter(0..sweep.runs())).messages;
    bencher.counter(ItemsCount::new(messages)).bench_local(|| {
        let scratch = tempfile::tempdir().expect("a scratch folder");
        let mut folder =
            Folder::open(scratch.path(), sweep.manifest().expect("no inputs")).expect("an empty folder");
        pool.install(|| folder.fill(&sweep, Shard::WHOLE, &Admission::new(None), |_| ()))
            .expect("room on the disk");
    });
}
