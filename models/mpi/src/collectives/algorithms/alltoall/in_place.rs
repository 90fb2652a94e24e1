//! Open MPI's alltoall for `MPI_IN_PLACE`, which all its algorithms turn to. It needs room for one block. In step k a
//! rank puts aside the block for the rank k ahead and receives in its place, sends to the rank k behind and receives in
//! that place, and then sends what it put aside. Empty blocks are left out.

use super::blocks::cost_with;
use crate::{About, Algorithm, Call, Cost, Plan, Steps, collectives::algorithms::shared::filled_pairs};

pub(super) struct InPlace;

impl Algorithm for InPlace {
    fn about(&self) -> About {
        About::new("trades with the ranks k ahead and k behind in step k, with one spare block")
            .messages("P(P - 1), less the empty blocks")
            .cost("(P - 1)(α + n_max β)")
    }

    fn messages(&self, plan: &Plan) -> u64 {
        filled_pairs(plan)
    }

    fn cost(&self, plan: &Plan) -> Option<Cost> {
        cost_with(plan, plan.ranks() - 1)
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        let comm = &call.comm;
        Box::pin(async move {
            let aside = comm.scratch(call.layout.largest());
            for step in 1..=comm.size() / 2 {
                let (right, left) = (comm.ahead(step), comm.behind(step));
                let (for_right, for_left) = (call.recv_block(right), call.recv_block(left));
                comm.copy(for_right, *aside).await;
                let mut arriving = (!for_right.is_empty()).then(|| comm.irecv(for_right, right));
                if left != right && !for_left.is_empty() {
                    comm.send(for_left, left).await;
                    comm.wait_all(arriving).await;
                    arriving = Some(comm.irecv(for_left, left));
                }
                if !for_right.is_empty() {
                    comm.send(aside.take(for_right.len()), right).await;
                }
                comm.wait_all(arriving).await;
            }
        })
    }
}
