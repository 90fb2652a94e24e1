//! A reduce of the whole vector to rank 0 and a scatter of the result, as in Open MPI's `coll/base`.

use collsim_payloads::Span;
use collsim_spec::Collective;

use crate::{
    Call, Estimate, Plan, Problem, Steps,
    collectives::algorithms::shared::{Area, Inner, Parts, part_of, then},
};

#[derive(Clone, Copy)]
pub(super) struct ReduceThenScatter {
    pub(super) reduce: Inner,
    pub(super) scatter: Inner,
}

impl ReduceThenScatter {
    pub(super) fn by(inner: Inner) -> Self {
        Self { reduce: inner, scatter: inner }
    }
}

fn scatter_of(problem: &Problem) -> Collective {
    if problem.collective.takes_counts() { Collective::Scatterv } else { Collective::Scatter }
}

impl Parts for ReduceThenScatter {
    fn summary(&self) -> &'static str {
        "a reduce to rank 0, then a scatter"
    }

    fn estimate(&self, plan: &Plan) -> Estimate {
        let scatter = Problem { collective: scatter_of(plan), ..plan.problem.clone() };
        let reduce = part_of(plan, Collective::Reduce, plan.layout.total());
        then([self.reduce.estimate(plan, &reduce), self.scatter.estimate(plan, &scatter)])
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        let comm = &call.comm;
        Box::pin(async move {
            let sums = match comm.rank() {
                0 => Area::given_or_scratch(
                    comm,
                    call.in_place && call.collective.takes_counts(),
                    call.send,
                    call.send.len(),
                ),
                _ => Area::Given(Span::EMPTY),
            };
            self.reduce.reduce(call, comm, call.send, *sums, 0).await;
            let scatter =
                self.scatter.run(call.inner(comm, scatter_of(call), call.layout.clone(), *sums, call.recv));
            scatter.await;
        })
    }
}
