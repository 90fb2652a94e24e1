//! MPICH's alltoall in place: every rank goes through all ranks in rank order with `MPI_Sendrecv_replace`. It
//! needs room for one block, and the exchanges spread as a wave that takes twice the steps of a pairwise one.

use crate::{About, Algorithm, Call, Cost, Plan, Steps, collectives::algorithms::shared::all_pairs};

pub(super) struct SendrecvReplace;

impl Algorithm for SendrecvReplace {
    fn about(&self) -> About {
        About::new("swaps blocks with every rank in rank order")
            .messages("P(P - 1)")
            .cost("(2P - 3)(α + n_max β)")
    }

    fn messages(&self, plan: &Plan) -> u64 {
        all_pairs(plan.ranks())
    }

    fn cost(&self, plan: &Plan) -> Option<Cost> {
        Some(Cost::message(plan.layout.largest()) * (2 * plan.ranks()).saturating_sub(3))
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        let comm = &call.comm;
        Box::pin(async move {
            for peer in 0..comm.size() {
                let block = call.recv_block(peer);
                let packed = comm.scratch(block.len());
                comm.copy(block, *packed).await;
                if peer == comm.rank() {
                    comm.copy(*packed, block).await;
                } else {
                    comm.sendrecv(*packed, peer, block, peer).await;
                }
            }
        })
    }
}
