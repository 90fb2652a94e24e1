//! A reduce to rank 0 and a broadcast of the result, as in Open MPI's `coll/base`.

use crate::{
    About, Algorithm, Call, Collective, Cost, Estimate, Plan, Steps,
    collectives::algorithms::shared::{Inner, part_of, then},
};

#[derive(Clone, Copy)]
pub(super) struct ReduceBcast(pub(super) Inner);

impl ReduceBcast {
    fn estimate(self, plan: &Plan) -> Estimate {
        let phase = |collective| self.0.estimate(plan, &part_of(plan, collective, plan.size()));
        then([Collective::Reduce, Collective::Bcast].map(phase))
    }
}

impl Algorithm for ReduceBcast {
    fn about(&self) -> About {
        About::new("a reduce to rank 0, then a bcast")
            .messages("those of its parts")
            .cost("the sum of its parts")
    }

    fn messages(&self, plan: &Plan) -> u64 {
        self.estimate(plan).messages
    }

    fn cost(&self, plan: &Plan) -> Option<Cost> {
        self.estimate(plan).cost
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        Box::pin(async move {
            self.0.reduce(call, &call.comm, call.send, call.recv, 0).await;
            self.0.bcast(call, &call.comm, call.recv, 0).await;
        })
    }
}
