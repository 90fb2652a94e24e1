//! The flat gather, as in Open MPI's `coll/base` and `coll/basic`: the root receives from one rank after another.
//! Empty blocks are left out.

use crate::{
    About, Algorithm, Call, Cost, Plan, Steps,
    collectives::algorithms::shared::{flat_cost, flat_messages},
};

#[derive(Clone, Copy)]
pub(super) struct Linear;

impl Algorithm for Linear {
    fn about(&self) -> About {
        About::new("the root receives from every rank in turn")
            .messages("P - 1, less the empty blocks")
            .cost("α + (P - 1) nβ")
    }

    fn messages(&self, plan: &Plan) -> u64 {
        flat_messages(plan)
    }

    fn cost(&self, plan: &Plan) -> Option<Cost> {
        Some(flat_cost(plan))
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        let comm = &call.comm;
        Box::pin(async move {
            if !call.is_root() {
                if !call.send.is_empty() {
                    comm.send(call.send, call.root).await;
                }
                return;
            }
            for rank in 0..comm.size() {
                if rank == call.root {
                    comm.copy(call.send, call.recv_block(rank)).await;
                } else if !call.recv_block(rank).is_empty() {
                    comm.recv(call.recv_block(rank), rank).await;
                }
            }
        })
    }
}
