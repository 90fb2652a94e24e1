//! The central barrier, as in Open MPI's `coll/base`: rank 0 takes a signal from any source until it has them
//! all, and then releases the ranks in order.

use collsim_payloads::Span;

use crate::{About, Algorithm, Call, Comm, Cost, Plan, Steps};

#[derive(Clone, Copy)]
pub(super) struct Linear;

impl Algorithm for Linear {
    fn about(&self) -> About {
        About::new("all report to rank 0, which releases them one by one").messages("2(P - 1)").cost("2α")
    }

    fn messages(&self, plan: &Plan) -> u64 {
        2 * u64::from(plan.ranks() - 1)
    }

    fn cost(&self, plan: &Plan) -> Option<Cost> {
        Some(Cost::latencies(2 * plan.ranks().min(2) - 2))
    }

    fn run<'a>(&'a self, Call { comm, .. }: &'a Call) -> Steps<'a> {
        Box::pin(async move {
            if comm.rank() > 0 {
                comm.send(Span::EMPTY, 0).await;
                comm.recv(Span::EMPTY, 0).await;
                return;
            }
            comm.wait_all((1..comm.size()).map(|_| comm.irecv(Span::EMPTY, Comm::ANY_SOURCE))).await;
            for rank in 1..comm.size() {
                comm.send(Span::EMPTY, rank).await;
            }
        })
    }
}
