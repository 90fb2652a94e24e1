//! Neighbour exchange (Chen, Zhang, Zhang and Yuan, 2005): ranks pair up and trade their blocks, and then trade
//! with their two neighbours in turn the pair of blocks that they got last. It takes half the steps of a ring.

use crate::{
    About, Algorithm, Call, Cost, Plan, Steps,
    collectives::algorithms::shared::{ahead, behind, others_blocks},
};

pub(super) struct NeighborExchange {
    /// Whether each step builds a datatype for the pair that it sends, and one for the pair that it gets.
    pub by_datatype: bool,
}

impl Algorithm for NeighborExchange {
    fn about(&self) -> About {
        About::new("trades pairs of blocks with the left and the right neighbour in turn")
            .messages("P^2 / 2")
            .cost("P/2 α + (P - 1) nβ")
    }

    fn messages(&self, plan: &Plan) -> u64 {
        u64::from(plan.ranks()) * u64::from(plan.ranks() / 2)
    }

    fn cost(&self, plan: &Plan) -> Option<Cost> {
        Some(Cost::latencies(plan.ranks() / 2) + others_blocks(plan))
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        let (comm, rank, size) = (&call.comm, call.comm.rank(), call.comm.size());
        let pair = move |first: u32| call.recv.blocks(&call.layout, first..first + 2);
        Box::pin(async move {
            comm.copy(call.send, call.recv_block(rank)).await;
            comm.sendrecv(call.recv_block(rank), rank ^ 1, call.recv_block(rank ^ 1), rank ^ 1).await;
            // The pairs that it holds reach from `lowest` to `highest`.
            let [mut lowest, mut highest, mut newest] = [rank & !1; 3];
            for step in 1..size / 2 {
                let send = pair(newest);
                let peer = if (rank + step) % 2 == 1 {
                    lowest = behind(lowest, 2, size);
                    newest = lowest;
                    comm.behind(1)
                } else {
                    highest = ahead(highest, 2, size);
                    newest = highest;
                    comm.ahead(1)
                };
                let typed = self.by_datatype.then(|| comm.with_datatypes([2, 2]));
                typed.as_ref().unwrap_or(comm).sendrecv(send, peer, pair(newest), peer).await;
            }
        })
    }
}
