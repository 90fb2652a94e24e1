//! The ring reduce-scatter (Patarasuk and Yuan, 2009): each block starts at the rank after its owner and goes
//! round once, and every rank adds its part.

use crate::{
    About, Algorithm, Call, Cost, Plan, Problem, Steps,
    collectives::algorithms::shared::{all_pairs, reduce_round_ring, ring_inbox_blocks},
};

#[derive(Clone, Copy)]
pub(super) struct Ring;

impl Algorithm for Ring {
    fn about(&self) -> About {
        About::new("each block goes round a ring to its owner")
            .messages("P(P - 1)")
            .cost("(P - 1)(α + n_max (β + γ))")
    }

    fn messages(&self, plan: &Plan) -> u64 {
        all_pairs(plan.ranks())
    }

    fn cost(&self, plan: &Plan) -> Option<Cost> {
        Some(
            (Cost::message(plan.layout.largest()) + Cost::reduction(plan.layout.largest()))
                * (plan.ranks() - 1),
        )
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        let Call { comm, problem: Problem { layout, .. }, .. } = call;
        Box::pin(async move {
            let sums = comm.scratch(call.send.len());
            comm.copy(call.send, *sums).await;
            let inbox = comm.scratch_blocks(layout.largest(), ring_inbox_blocks(comm));
            let block = |block| sums.block(layout, block);
            reduce_round_ring(comm, comm.behind(1), (*inbox, layout.largest()), block).await;
            comm.copy(sums.block(layout, comm.rank()), call.recv).await;
        })
    }
}
