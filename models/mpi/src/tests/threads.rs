//! Tests that a run on several threads gives the outcome of one thread.

use collsim_network::NetworkModel;
use collsim_sim_core::Bytes;
use collsim_spec::Collective;

use super::{Plainly, job};
use crate::{Benchmark, Job, Verdict, simulate};

#[test]
fn a_divided_run_gives_the_outcome_of_one_thread() {
    for (number, &collective) in Collective::ALL.iter().enumerate() {
        let mut job = Job {
            ranks_per_node: Some(1 + number as u32 % 3),
            model: NetworkModel::ALL[number / 3 % 3],
            ..job(41)
        };
        (job.detail.ranks, job.detail.traffic) = (true, number % 3 == 0);
        job.noise.push("Periodic(every: \"10us\", length: \"1us\")".parse().unwrap());
        let size = Bytes(if collective == Collective::Barrier { 0 } else { [8, 16_384][number % 2] });
        let benchmark = Benchmark {
            iterations: Some(2).filter(|_| number % 4 == 1),
            ..Benchmark::even(collective, 41, size)
        };
        let alone = simulate(&job, &Plainly(&benchmark)).unwrap();
        assert_eq!(alone.verdict, Verdict::Completed);
        for threads in [2, 3] {
            let job = Job { threads, ranks_an_exchange: 4, ..job.clone() };
            let divided = crate::run::try_in_parallel(&job, &job.cluster().unwrap().into(), &benchmark, 0);
            assert_eq!(divided.as_ref(), Some(&alone), "{collective} on {threads} threads");
        }
    }
}

#[test]
fn a_run_whose_rounds_are_nearly_empty_is_left_to_one_thread_though_it_has_posted_all() {
    let mut job = Job { ranks_per_node: Some(32), threads: 2, ranks_an_exchange: 4, ..job(256) };
    job.model = NetworkModel::Flow;
    job.force(Collective::Alltoall, "linear".parse().unwrap());
    let stays_divided = |size| {
        let benchmark = Benchmark::even(Collective::Alltoall, 256, Bytes(size));
        crate::run::try_in_parallel(&job, &job.cluster().unwrap().into(), &benchmark, 256 * 255).is_some()
    };
    assert!(stays_divided(1 << 10));
    assert!(!stays_divided(1 << 20));
}

#[test]
fn a_payload_from_another_partition_may_use_up_the_budget() {
    let mut job = Job {
        model: NetworkModel::Packet,
        ranks_per_node: Some(1),
        threads: 2,
        ranks_an_exchange: 4,
        ..job(16)
    };
    job.force(Collective::Bcast, "linear".parse().unwrap());
    job.limits.messages = 20;
    let mut benchmark = Benchmark::even(Collective::Bcast, 16, Bytes(4104));
    benchmark.problem.root = 15;
    assert_eq!(simulate(&job, &benchmark).unwrap().verdict, Verdict::BudgetExceeded);
}
