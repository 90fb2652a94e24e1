//! A reduce to rank 0 and a broadcast of the result, as in Open MPI's `coll/base`.

use collsim_spec::Collective;

use crate::{
    Call, Estimate, Plan, Steps,
    collectives::algorithms::shared::{Inner, Parts, part_of, then},
};

#[derive(Clone, Copy)]
pub(super) struct ReduceBcast(pub(super) Inner);

impl Parts for ReduceBcast {
    fn summary(&self) -> &'static str {
        "a reduce to rank 0, then a bcast"
    }

    fn estimate(&self, plan: &Plan) -> Estimate {
        let phase = |collective| self.0.estimate(plan, &part_of(plan, collective, plan.size()));
        then([Collective::Reduce, Collective::Bcast].map(phase))
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        Box::pin(async move {
            self.0.reduce(call, &call.comm, call.send, call.recv, 0).await;
            self.0.bcast(call, &call.comm, call.recv, 0).await;
        })
    }
}
