//! Open MPI's allgather for two ranks: one exchange, and the own block last.

use crate::{About, Algorithm, Call, Cost, Plan, Steps, collectives::algorithms::shared::all_pairs};

pub(super) struct TwoProc;

impl Algorithm for TwoProc {
    fn about(&self) -> About {
        About::new("one exchange between two ranks").messages("2").cost("α + n_max β")
    }

    fn messages(&self, plan: &Plan) -> u64 {
        all_pairs(plan.ranks())
    }

    fn cost(&self, plan: &Plan) -> Option<Cost> {
        Some(Cost::message(plan.layout.largest()) * (plan.ranks() - 1))
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        let (comm, peer) = (&call.comm, call.comm.ahead(1));
        Box::pin(async move {
            if peer != comm.rank() {
                comm.sendrecv(call.send, peer, call.recv_block(peer), peer).await;
            }
            comm.copy(call.send, call.recv_block(comm.rank())).await;
        })
    }
}
