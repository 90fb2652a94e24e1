//! The transport's short cut against its general way, which a run takes when it records its traffic.

use collsim_sim_core::Bytes;

use super::job;
use crate::{
    Benchmark, Collective, Comm, Job, NetworkModel, Outcome, Program, Span, Verdict, Workload, estimate,
    simulate,
};

fn both_ways(job: &Job, workload: &dyn Workload) -> [Outcome; 2] {
    [false, true].map(|traffic| {
        let mut job = job.clone();
        (job.detail.ranks, job.detail.traffic) = (true, traffic);
        Outcome { traffic: None, ..simulate(&job, workload).unwrap() }
    })
}

#[test]
fn each_algorithm_has_one_outcome_both_ways() {
    let registry = job(1).registry;
    for (number, entry) in registry.entries().iter().enumerate() {
        let (collective, mut compared) = (entry.collective(), 0);
        for (ranks, size) in [(13, 8), (13, 1024), (8, 8), (8, 8000), (2, 64)] {
            let model = [NetworkModel::LogGp, NetworkModel::Flow][number % 2];
            let mut job = Job { ranks_per_node: Some(1 + number as u32 % 3 / 2), model, ..job(ranks) };
            job.force(collective, entry.name().parse().unwrap());
            if number % 5 == 0 {
                job.noise.push("Periodic(every: \"3us\", length: \"1us\")".parse().unwrap());
            }
            let size = Bytes(if collective == Collective::Barrier { 0 } else { size });
            let benchmark = Benchmark { iterations: Some(1), ..Benchmark::even(collective, ranks, size) };
            if estimate(&job, &benchmark).is_ok() {
                let [express, general] = both_ways(&job, &benchmark);
                assert_eq!(express, general, "{collective} by {} of {size} on {ranks}", entry.name());
                compared += 1;
            }
        }
        assert!(compared > 0, "{collective} by {} never ran", entry.name());
    }
}

#[test]
fn a_status_and_a_truncation_are_the_same_both_ways() {
    for (room, verdict) in [(100, Verdict::Completed), (10, Verdict::Abort)] {
        let program = Program(move |comm: Comm| async move {
            // The second round finds its size among the quotes.
            for room in [100, room] {
                let (send, recv) = (Span::untracked(Bytes(24)), Span::untracked(Bytes(room)));
                let status = comm.with_tag(7).sendrecv(send, comm.ahead(1), recv, comm.behind(1)).await;
                assert_eq!((status.source.0, status.tag, status.bytes), (comm.behind(1), 7, Bytes(24)));
            }
        });
        let [express, general] = both_ways(&job(3), &program);
        assert_eq!(express.verdict, verdict);
        assert_eq!(express, general);
    }
}

/// Windows of thousands of events, few enough for the ranks that their state is prefetched.
#[test]
fn a_large_broadcast_has_one_outcome_both_ways() {
    const RANKS: u32 = 1 << 16;
    let mut job = Job { model: NetworkModel::LogGp, ..job(RANKS) };
    job.force(Collective::Bcast, "binomial".parse().unwrap());
    let [express, general] = both_ways(&job, &Benchmark::even(Collective::Bcast, RANKS, Bytes(8)));
    assert_eq!((express.verdict, express.messages), (Verdict::Completed, u64::from(RANKS - 1)));
    assert!(express == general);
}
