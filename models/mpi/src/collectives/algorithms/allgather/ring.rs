//! The ring allgather (Thakur, Rabenseifner and Gropp, 2005): in each of P - 1 steps a rank passes on the block
//! that it got last. The largest block sets the pace, and empty blocks are sent too.

use crate::{
    About, Algorithm, Call, Cost, Plan, Steps,
    collectives::algorithms::shared::{all_pairs, circulate},
};

#[derive(Clone, Copy)]
pub(super) struct Ring;

impl Algorithm for Ring {
    fn about(&self) -> About {
        About::new("passes each block round a ring").messages("P(P - 1)").cost("(P - 1)(α + n_max β)")
    }

    fn messages(&self, plan: &Plan) -> u64 {
        all_pairs(plan.ranks())
    }

    fn cost(&self, plan: &Plan) -> Option<Cost> {
        Some(Cost::message(plan.layout.largest()) * (plan.ranks() - 1))
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        let comm = &call.comm;
        Box::pin(async move {
            comm.copy(call.send, call.recv_block(comm.rank())).await;
            circulate(comm, comm.rank(), |block| call.recv_block(block)).await;
        })
    }
}
