//! The scan along a chain, as in Open MPI's `coll/base`: each rank adds its vector to the result of the rank
//! before it, and passes that on.

use crate::{About, Algorithm, Call, Cost, Plan, Steps};

#[derive(Clone, Copy)]
pub(super) struct Linear;

impl Algorithm for Linear {
    fn about(&self) -> About {
        About::new("each rank passes its result to the next").messages("P - 1").cost("(P - 1)(α + nβ + nγ)")
    }

    fn messages(&self, plan: &Plan) -> u64 {
        u64::from(plan.ranks() - 1)
    }

    fn cost(&self, plan: &Plan) -> Option<Cost> {
        Some((Cost::message(plan.size()) + Cost::reduction(plan.size())) * (plan.ranks() - 1))
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        let (comm, rank) = (&call.comm, call.comm.rank());
        Box::pin(async move {
            comm.copy(call.send, call.recv).await;
            if rank > 0 {
                let inbox = comm.scratch(call.size());
                comm.recv(*inbox, rank - 1).await;
                comm.reduce(*inbox, call.recv).await;
            }
            if rank + 1 < comm.size() {
                comm.send(call.recv, rank + 1).await;
            }
        })
    }
}
