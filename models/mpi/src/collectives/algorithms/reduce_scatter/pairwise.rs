//! The pairwise reduce-scatter (Thakur, Rabenseifner and Gropp, 2005): in step k a rank sends the rank k ahead
//! its part of that rank's block, and reduces what it gets for its own.

use crate::{About, Algorithm, Call, Cost, Plan, Steps, collectives::algorithms::shared::all_pairs};

#[derive(Clone, Copy)]
pub(super) struct Pairwise;

impl Algorithm for Pairwise {
    fn about(&self) -> About {
        About::new("sends to the rank k ahead in step k")
            .messages("P(P - 1)")
            .cost("(P - 1)(α + n_max (β + γ))")
    }

    fn messages(&self, plan: &Plan) -> u64 {
        all_pairs(plan.ranks())
    }

    fn cost(&self, plan: &Plan) -> Option<Cost> {
        super::ring::Ring.cost(plan)
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        let (comm, own) = (&call.comm, call.send_block(call.comm.rank()));
        // In place, the result's room holds block 0 until that has been sent.
        let sum = if call.in_place { own } else { call.recv };
        Box::pin(async move {
            comm.copy(own, sum).await;
            let inbox = comm.scratch(sum.len());
            for step in 1..comm.size() {
                comm.sendrecv(call.send_block(comm.ahead(step)), comm.ahead(step), *inbox, comm.behind(step))
                    .await;
                comm.reduce(*inbox, sum).await;
            }
            comm.copy(sum, call.recv).await;
        })
    }
}
