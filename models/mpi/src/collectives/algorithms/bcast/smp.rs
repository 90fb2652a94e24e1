//! MPICH's node-aware broadcast: among the nodes' leaders, and then on each node. A root that leads no node
//! hands a short vector to its leader, and broadcasts a medium one on its own node first. A long vector goes by
//! scatter and ring over all ranks.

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

pub(super) struct Smp;

fn is_short(problem: &Problem) -> bool {
    problem.size() < SHORT || problem.ranks() < FEW_RANKS
}

fn is_long(problem: &Problem) -> bool {
    !is_short(problem) && (problem.size() >= LONG || !problem.ranks().is_power_of_two())
}

impl Parts for Smp {
    const SUMMARY: &str = "a bcast among the nodes' leaders, then one on each node";

    fn estimate(&self, plan: &Plan) -> Estimate {
        if is_long(plan) {
            return FLAT.estimate(plan, plan);
        }
        let nodes = Nodes::new(plan, Inner::Native);
        let handovers = u32::from(is_short(plan) && !plan.root.is_multiple_of(nodes.full));
        then([
            Estimate { messages: handovers.into(), cost: Some(Cost::message(plan.size()) * handovers) },
            nodes.between(Collective::Bcast, plan.size()),
            nodes.within(Collective::Bcast, plan.size()),
        ])
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        let (comm, vector) = (&call.comm, call.recv);
        if is_long(call) {
            return FLAT.bcast(call, comm, vector, call.root);
        }
        Box::pin(async move {
            let (node, (root_node, root_slot)) = (comm.on_my_node(), comm.place_of(call.root));
            let leader_lacks_it = root_slot > 0 && comm.place_of(comm.rank()).0 == root_node;
            let node_first = leader_lacks_it && !is_short(call);
            if node_first {
                Inner::Native.bcast(call, &node, vector, root_slot).await;
            } else if leader_lacks_it && call.is_root() {
                node.send(vector, 0).await;
            } else if leader_lacks_it && node.rank() == 0 {
                node.recv(vector, root_slot).await;
            }
            if let Some(bcast) =
                comm.among_leaders().map(|leaders| Inner::Native.bcast(call, &leaders, vector, root_node))
            {
                bcast.await;
            }
            if !node_first {
                Inner::Native.bcast(call, &node, vector, 0).await;
            }
        })
    }
}
