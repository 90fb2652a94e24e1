use collsim_sim_core::Bytes;

use super::{Plainly, job};
use crate::{Benchmark, Collective, Job, NetworkModel, Verdict, simulate};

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
            let job = Job { threads, ..job.clone() };
            let divided = crate::run::try_in_parallel(&job, &job.cluster().unwrap().into(), &benchmark);
            assert_eq!(divided.as_ref(), Some(&alone), "{collective} on {threads} threads");
        }
    }
}
