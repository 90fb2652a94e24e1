//! A node-aware gather to rank 0, in which each leader passes on the blocks of its node, and a node-aware broadcast of
//! the whole.

use collsim_spec::Collective;

use super::two_level::{blocks_of_nodes, collect_node};
use crate::{
    Call, Comm, Cost, Estimate, Plan, Steps,
    collectives::algorithms::shared::{Inner, Parts, others_blocks, part_of, then},
};

/// The `Inner` chooses the broadcast.
pub(super) struct GatherBcastByNode(pub(super) Inner);

impl Parts for GatherBcastByNode {
    fn summary(&self) -> &'static str {
        "a gather on each node, one among their leaders, and a bcast of all blocks"
    }

    fn estimate(&self, plan: &Plan) -> Estimate {
        let latencies = u32::from(plan.ranks() > plan.nodes) + u32::from(plan.nodes > 1);
        let gather = Estimate {
            messages: u64::from(plan.ranks() - 1),
            cost: Some(Cost::latencies(latencies) + others_blocks(plan)),
        };
        then([gather, self.0.estimate(plan, &part_of(plan, Collective::Bcast, plan.layout.total()))])
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        let comm = &call.comm;
        Box::pin(async move {
            match comm.among_leaders() {
                Some(leaders) => Box::pin(lead(call, leaders)).await,
                None => drop(comm.send(call.send, comm.member_at(comm.place_of(comm.rank()).0, 0)).await),
            }
            self.0.bcast(call, comm, call.recv, 0).await;
        })
    }
}

async fn lead(call: &Call, leaders: Comm) {
    collect_node(call, &leaders).await;
    if leaders.rank() > 0 {
        leaders.send(*blocks_of_nodes(call, leaders.rank(), 1), 0).await;
        return;
    }
    let areas: Vec<_> = (1..leaders.size()).map(|node| blocks_of_nodes(call, node, 1)).collect();
    leaders.wait_all((1..).zip(&areas).map(|(node, area)| leaders.irecv(**area, node))).await;
}
