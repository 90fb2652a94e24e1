//! MPICH's node-aware reduce: on each node, and among the nodes' leaders. A short vector is reduced on the root's
//! node last. A long one is reduced on all nodes first, and reaches the root by way of rank 0.

use collsim_sim_core::Bytes;
use collsim_spec::Collective;

use super::deliver::deliver;
use crate::{
    Call, Cost, Estimate, Plan, Steps,
    collectives::algorithms::shared::{Area, Inner, Nodes, Parts, then},
};

/// From the selection tree of MPICH's ch4 device.
const SHORT: Bytes = Bytes::kib(2);

pub(super) struct Smp;

impl Parts for Smp {
    const SUMMARY: &str = "a reduce on each node, and one among their leaders";

    fn estimate(&self, plan: &Plan) -> Estimate {
        let nodes = Nodes::new(plan, Inner::Native);
        let within = nodes.within(Collective::Reduce, plan.size());
        let last = match plan.size() <= SHORT {
            true => Estimate { messages: 0, ..within },
            false if plan.root == 0 => then([]),
            false => Estimate { messages: 1, cost: Some(Cost::message(plan.size())) },
        };
        then([within, nodes.between(Collective::Reduce, plan.size()), last])
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        let (comm, node) = (&call.comm, call.comm.on_my_node());
        let is_short = call.size() <= SHORT;
        let (top_node, top_slot) = comm.place_of(if is_short { call.root } else { 0 });
        let node_last = is_short && comm.place_of(comm.rank()).0 == top_node;
        Box::pin(async move {
            let sum = Area::given_or_scratch(comm, call.is_root() || node.rank() > 0, call.recv, call.size());
            let mut operand = call.send;
            if !node_last {
                Inner::Native.reduce(call, &node, operand, *sum, 0).await;
                operand = *sum;
            }
            if let Some(reduce) = comm
                .among_leaders()
                .map(|leaders| Inner::Native.reduce(call, &leaders, operand, *sum, top_node))
            {
                reduce.await;
                operand = *sum;
            }
            if node_last {
                Inner::Native.reduce(call, &node, operand, call.recv, top_slot).await;
            } else if !is_short {
                deliver(call, 0, *sum).await;
            }
        })
    }
}
