//! Tests that a run on several threads gives the outcome of one thread.

use collsim_network::NetworkModel;
use collsim_sim_core::Bytes;
use collsim_spec::Collective;

use super::{Plainly, job};
use crate::{Benchmark, Job, Launch, Progress, Verdict, Workload, simulate};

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

/// A workload that may be divided, and does not tell how much it sends between nodes.
struct Unforeseen(Benchmark);

impl Workload for Unforeseen {
    fn may_run_twice(&self) -> bool {
        true
    }

    fn is_divisible(&self) -> bool {
        true
    }

    fn launch(&self) -> Box<dyn Launch + '_> {
        self.0.launch()
    }
}

#[test]
fn a_run_whose_rounds_are_nearly_empty_is_left_to_one_thread_and_from_the_start_if_that_is_foreseen() {
    let mut job = Job { ranks_per_node: Some(32), threads: 2, ranks_an_exchange: 4, ..job(256) };
    job.model = NetworkModel::Flow;
    job.force(Collective::Alltoall, "linear".parse().unwrap());
    // Whether it stays divided, and whether it has sent anything so.
    let attempt = |workload: &dyn Workload| {
        let job = Job { progress: Progress::counting(), ..job.clone() };
        let outcome = crate::run::try_in_parallel(&job, &job.cluster().unwrap().into(), workload, 256 * 255);
        (outcome.is_some(), job.progress.messages() > 0)
    };
    let alltoall = |size| Benchmark::even(Collective::Alltoall, 256, Bytes(size));
    assert_eq!(attempt(&alltoall(1 << 10)), (true, true));
    assert_eq!(attempt(&Unforeseen(alltoall(1 << 20))), (false, true));
    assert_eq!(attempt(&alltoall(1 << 20)), (false, false));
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
