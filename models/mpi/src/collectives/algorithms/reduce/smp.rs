//! MPICH's node-aware reduce: on each node, and among the nodes' leaders.

use collsim_sim_core::Bytes;
use collsim_spec::Collective;

use super::deliver::deliver;
use crate::{
    Call, Cost, Estimate, Plan, Problem, Steps,
    collectives::algorithms::shared::{Area, Inner, Nodes, Parts, then},
};

/// From the selection tree of MPICH's ch4 device.
const SHORT: Bytes = Bytes::kib(2);

/// How the result reaches the root.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum End {
    /// The reduce on the root's node comes last.
    NodeLast,
    /// All nodes reduce first, and rank 0 hands the result over.
    Handover,
    /// The one for a short vector, and the other for a long one.
    BySize,
}

/// The `Inner` chooses the reduces of both levels.
pub(super) struct Smp(pub(super) End, pub(super) Inner);

impl Smp {
    fn ends_on_node(&self, problem: &Problem) -> bool {
        self.0 == End::NodeLast || self.0 == End::BySize && problem.size() <= SHORT
    }
}

impl Parts for Smp {
    fn summary(&self) -> &'static str {
        match (self.0, self.1) {
            (_, Inner::Named(_)) => "the plain algorithm on each node, and among their leaders",
            (_, Inner::Scheduled) => "as composition_beta, with nonblocking steps",
            (End::Handover, _) => {
                "a reduce on each node, and one among their leaders to rank 0, which sends the result to the root"
            }
            (End::NodeLast, _) => {
                "a reduce on each node but the root's, one among the nodes' leaders, and one on the root's node"
            }
            (End::BySize, _) => "as composition_beta up to 2 KiB, and as composition_alpha above that",
        }
    }

    fn estimate(&self, plan: &Plan) -> Estimate {
        let nodes = Nodes::new(plan, self.1);
        let within = nodes.within(Collective::Reduce, plan.size());
        let last = match self.ends_on_node(plan) {
            true => Estimate { messages: nodes.detours_to_root(Collective::Reduce, plan.size()), ..within },
            false if plan.root == 0 => then([]),
            false => Estimate { messages: 1, cost: Some(Cost::message(plan.size())) },
        };
        then([within, nodes.between(Collective::Reduce, plan.size()), last])
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        let (comm, node) = (&call.comm, call.comm.on_my_node());
        let ends_on_node = self.ends_on_node(call);
        let (top_node, top_slot) = comm.place_of(if ends_on_node { call.root } else { 0 });
        let node_last = ends_on_node && comm.place_of(comm.rank()).0 == top_node;
        Box::pin(async move {
            let sum = Area::given_or_scratch(comm, call.is_root() || node.rank() > 0, call.recv, call.size());
            let mut operand = call.send;
            if !node_last {
                self.1.reduce(call, &node, operand, *sum, 0).await;
                operand = *sum;
            }
            if let Some(reduce) =
                comm.among_leaders().map(|leaders| self.1.reduce(call, &leaders, operand, *sum, top_node))
            {
                reduce.await;
                operand = *sum;
            }
            if node_last {
                self.1.reduce(call, &node, operand, call.recv, top_slot).await;
            } else if !ends_on_node {
                deliver(call, 0, *sum).await;
            }
        })
    }
}
