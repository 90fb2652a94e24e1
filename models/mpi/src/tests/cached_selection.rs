//! Tests that reusing the first rank's choice of algorithm gives the same outcome as choosing on every rank.

use collsim_payloads::Layout;
use collsim_sim_core::Bytes;
use collsim_spec::Collective;

use super::{job, program, with_faults};
use crate::{Comm, Outcome, Problem, Verdict};

#[test]
fn a_call_that_differs_from_the_first_is_never_taken_for_it() {
    let changes: [fn(&mut Problem); 6] = [
        |_| (),
        |problem| problem.root = 2,
        |problem| problem.root = 9,
        |problem| problem.layout = Layout::even(6, Bytes::mib(1)),
        |problem| problem.collective = Collective::Allreduce,
        |problem| problem.commutative = false,
    ];
    for (number, change) in changes.into_iter().enumerate() {
        let steps = move |comm: Comm| async move {
            let mut problem = Problem::new(Collective::Reduce, Layout::even(6, Bytes(64)));
            if comm.rank() == 4 {
                change(&mut problem);
            }
            comm.collective(problem).await;
        };
        let following = program(&job(6), steps);
        let mut alone = program(&with_faults(job(6), &["DelayMessage(by: \"1us\", at: \"1s\")"]), steps);
        alone.warnings.retain(|warning| !warning.text.contains("DelayMessage"));
        assert_eq!(following.verdict == Verdict::Completed && following.warnings.is_empty(), number == 0);
        assert_eq!(
            following,
            Outcome {
                faults: Vec::new(),
                events: following.events,
                network: following.network.clone(),
                ..alone
            },
            "change {number}"
        );
    }
}
