//! A reduce of the whole vector to rank 0 and a scatterv of the result, as in Open MPI's `coll/base`.

use crate::{
    About, Algorithm, Call, Collective, Cost, Estimate, Plan, Problem, Span, Steps,
    collectives::algorithms::shared::{Area, Inner, part_of, then},
};

#[derive(Clone, Copy)]
pub(super) struct ReduceThenScatter(pub(super) Inner);

impl ReduceThenScatter {
    fn estimate(self, plan: &Plan) -> Estimate {
        let scatter = Problem { collective: Collective::Scatterv, ..plan.problem.clone() };
        let phases = [part_of(plan, Collective::Reduce, plan.layout.total()), scatter];
        then(phases.map(|problem| self.0.estimate(plan, &problem)))
    }
}

impl Algorithm for ReduceThenScatter {
    fn about(&self) -> About {
        About::new("a reduce to rank 0, then a scatterv")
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
        let comm = &call.comm;
        Box::pin(async move {
            let sums = match comm.rank() {
                0 => Area::given_or_scratch(comm, call.in_place, call.send, call.send.len()),
                _ => Area::Given(Span::EMPTY),
            };
            self.0.reduce(call, comm, call.send, *sums, 0).await;
            let scatter =
                self.0.run(call.inner(comm, Collective::Scatterv, call.layout.clone(), *sums, call.recv));
            scatter.await;
        })
    }
}
