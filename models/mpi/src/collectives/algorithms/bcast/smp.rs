//! MPICH's node-aware broadcast: among the nodes' leaders, and then on each node.

use collsim_sim_core::Bytes;
use collsim_spec::Collective;

use crate::{
    Call, Cost, Estimate, Plan, Problem, Steps,
    collectives::algorithms::shared::{Inner, Nodes, Parts, then},
};

/// The defaults of `MPIR_CVAR_BCAST_SHORT_MSG_SIZE`, `_LONG_MSG_SIZE` and `_MIN_PROCS`.
const SHORT: Bytes = Bytes::kib(12);
const LONG: Bytes = Bytes::kib(512);
const FEW_RANKS: u32 = 8;
const FLAT: Inner = Inner::Named("mpich:scatter_ring_allgather");

/// How the vector gets from a root that leads no node to its leader.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Start {
    Handover,
    /// By the bcast on its own node, which so comes first.
    NodeFirst,
    /// The one for a short vector, and the other for a medium one. A long one goes by scatter and ring over all ranks.
    BySize,
}

/// The `Inner` chooses the bcasts of both levels.
pub(super) struct Smp(pub(super) Start, pub(super) Inner);

impl Smp {
    fn hands_over(&self, problem: &Problem) -> bool {
        self.0 == Start::Handover || self.0 == Start::BySize && is_short(problem)
    }
}

fn is_short(problem: &Problem) -> bool {
    problem.size() < SHORT || problem.ranks() < FEW_RANKS
}

fn is_long(problem: &Problem) -> bool {
    !is_short(problem) && (problem.size() >= LONG || !problem.ranks().is_power_of_two())
}

impl Parts for Smp {
    fn summary(&self) -> &'static str {
        match (self.0, self.1) {
            (_, Inner::Named(_)) => "the plain algorithm among the nodes' leaders, and then on each node",
            (_, Inner::Scheduled) => "as composition_alpha, with nonblocking steps",
            (Start::Handover, _) => {
                "the root sends to its node's leader; then a bcast among the leaders, and one on each node"
            }
            (Start::NodeFirst, _) => {
                "a bcast on the root's node, one among the nodes' leaders, and one on each other node"
            }
            (Start::BySize, _) => {
                "as composition_alpha if n < 12 KiB or P < 8; else as composition_beta if n < 512 KiB and P = F; \
                 else as scatter_ring_allgather"
            }
        }
    }

    fn estimate(&self, plan: &Plan) -> Estimate {
        if self.0 == Start::BySize && is_long(plan) {
            return FLAT.estimate(plan, plan);
        }
        let nodes = Nodes::new(plan, self.1);
        let handovers = u32::from(self.hands_over(plan) && !plan.root.is_multiple_of(nodes.full));
        then([
            Estimate { messages: handovers.into(), cost: Some(Cost::message(plan.size()) * handovers) },
            nodes.between(Collective::Bcast, plan.size()),
            nodes.within(Collective::Bcast, plan.size()),
        ])
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        let (comm, vector) = (&call.comm, call.recv);
        if self.0 == Start::BySize && is_long(call) {
            return FLAT.bcast(call, comm, vector, call.root);
        }
        Box::pin(async move {
            let (node, (root_node, root_slot)) = (comm.on_my_node(), comm.place_of(call.root));
            let leader_lacks_it = root_slot > 0 && comm.place_of(comm.rank()).0 == root_node;
            let node_first = leader_lacks_it && !self.hands_over(call);
            if node_first {
                self.1.bcast(call, &node, vector, root_slot).await;
            } else if leader_lacks_it && call.is_root() {
                node.send(vector, 0).await;
            } else if leader_lacks_it && node.rank() == 0 {
                node.recv(vector, root_slot).await;
            }
            if let Some(bcast) =
                comm.among_leaders().map(|leaders| self.1.bcast(call, &leaders, vector, root_node))
            {
                bcast.await;
            }
            if !node_first {
                self.1.bcast(call, &node, vector, 0).await;
            }
        })
    }
}
