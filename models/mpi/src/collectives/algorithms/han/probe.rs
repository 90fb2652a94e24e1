//! The reduce that `han` steps aside from, because the nodes hold unequal numbers of ranks. The leaders find that out by
//! an allreduce and tell their nodes, and `tuned` then runs the call. For the other collectives `han` does so once and
//! withdraws. From reduce it cannot withdraw in a build with CUDA support, whose component stands in front of it.

use collsim_payloads::{Layout, Span};
use collsim_sim_core::Bytes;
use collsim_spec::Collective;

use crate::{
    Call, Comm, Estimate, Plan, Problem, Steps,
    collectives::algorithms::shared::{Inner, Nodes, Parts, then},
};

const INT: Bytes = Bytes(4);
/// Whether a node's ranks are consecutive, and the most and the fewest ranks on a node.
const QUESTION: Bytes = Bytes(12);
const ANSWER: Bytes = Bytes(8);

pub(super) struct Probe;

impl Parts for Probe {
    fn summary(&self) -> &'static str {
        "the nodes' leaders find their nodes unequal, and then the flat choice runs"
    }

    fn estimate(&self, plan: &Plan) -> Estimate {
        let of_ints = Plan { problem: &Problem { element: INT, ..plan.problem.clone() }, ..*plan };
        let nodes = Nodes::new(&of_ints, Inner::Native);
        let flat = plan.planner.native(&Problem { stays_flat: true, ..plan.problem.clone() });
        then([nodes.between(Collective::Allreduce, QUESTION), nodes.within(Collective::Bcast, ANSWER), flat])
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        let of_ints = move |comm: Comm, collective: Collective, size: Bytes| {
            let ints = Span::untracked(size);
            let mut step = call.inner(&comm, collective, Layout::even(comm.size(), size), ints, ints);
            (step.problem.element, step.problem.in_place) = (INT, collective == Collective::Allreduce);
            step.comm.operation = None;
            Inner::Native.run(step)
        };
        let flat = move || {
            let mut flat = call.inner(&call.comm, call.collective, call.layout.clone(), call.send, call.recv);
            flat.problem = Problem { stays_flat: true, ..call.problem.clone() };
            Inner::Native.run(flat)
        };
        Box::pin(async move {
            let ask = |leaders| of_ints(leaders, Collective::Allreduce, QUESTION);
            if let Some(question) = call.comm.among_leaders().map(ask) {
                question.await;
            }
            of_ints(call.comm.on_my_node(), Collective::Bcast, ANSWER).await;
            flat().await;
        })
    }
}
