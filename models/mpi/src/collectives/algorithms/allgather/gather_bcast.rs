//! A gather to rank 0 and a broadcast of the whole, as in Open MPI's `coll/base`. Its allgatherv broadcasts one
//! element of a derived type, which no algorithm can cut.

use collsim_payloads::{Layout, Span};
use collsim_sim_core::Bytes;
use collsim_spec::Collective;

use crate::{
    Call, Estimate, Plan, Problem, Steps,
    collectives::algorithms::shared::{Inner, Parts, part_of, then},
};

#[derive(Clone, Copy)]
pub(super) struct GatherBcast(pub(super) Inner);

/// The gather that fits, and the element of the broadcast.
fn parts(problem: &Problem) -> (Collective, Bytes) {
    match problem.collective {
        Collective::Allgather => (Collective::Gather, problem.element),
        _ => (Collective::Gatherv, problem.layout.total().max(Bytes(1))),
    }
}

impl Parts for GatherBcast {
    fn summary(&self) -> &'static str {
        "a gather to rank 0, then a bcast of all blocks"
    }

    fn estimate(&self, plan: &Plan) -> Estimate {
        let (collective, element) = parts(plan);
        let gather = Problem { collective, ..plan.problem.clone() };
        let bcast = Problem { element, ..part_of(plan, Collective::Bcast, plan.layout.total()) };
        then([gather, bcast].map(|problem| self.0.estimate(plan, &problem)))
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        let (comm, (collective, element)) = (&call.comm, parts(call));
        let gather = move || {
            let recv = if comm.rank() == 0 { call.recv } else { Span::EMPTY };
            let mut gather = call.inner(comm, collective, call.layout.clone(), call.send, recv);
            gather.problem.in_place = call.in_place && comm.rank() == 0;
            gather
        };
        let bcast = move || {
            let layout = Layout::even(comm.size(), call.recv.len());
            let mut bcast = call.inner(comm, Collective::Bcast, layout, call.recv, call.recv);
            bcast.problem.element = element;
            bcast
        };
        Box::pin(async move {
            self.0.run(gather()).await;
            if collective == Collective::Gatherv && matches!(self.0, Inner::Native) {
                // The blocks lie end to end, so the type is built and nothing is packed.
                drop(comm.with_datatypes([comm.size()]));
            }
            self.0.run(bcast()).await;
        })
    }
}
