//! GADGET-4's replacements for `MPI_Alltoall` and `MPI_Alltoallv` (Springel, Pakmor, Zier and Reinecke, 2021): in
//! round g a rank trades with its rank XOR g, under tag 12 + g. The alltoallv copies its own block first and skips
//! a pair with nothing to trade; the alltoall copies last.

use collsim_spec::{Collective, Parameters};

use super::blocks::{copy_own_block, outgoing};
use crate::{
    About, Algorithm, Call, Cost, Plan, Steps,
    collectives::algorithms::shared::{
        GADGET_PARAMETERS, Trade, limited_cost, limited_messages, size_limit, xor_partners,
    },
};

const FIRST_TAG: i32 = 12;

#[derive(Clone, Copy)]
pub(super) struct Hypercube;

impl Algorithm for Hypercube {
    fn about(&self) -> About {
        About::new("trades with rank XOR g in round g, as GADGET-4 does")
            .messages(
                "P(P - 1), more for blocks over the segment size, and in an alltoallv none for empty pairs",
            )
            .cost("(Q - 1)(α + n_max β)")
    }

    fn defaults(&self) -> Parameters {
        GADGET_PARAMETERS
    }

    fn messages(&self, plan: &Plan) -> u64 {
        limited_messages(plan, (plan.collective == Collective::Alltoall).into())
    }

    fn cost(&self, plan: &Plan) -> Option<Cost> {
        Some(limited_cost(plan))
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        let (has_counts, limit) = (call.collective.takes_counts(), size_limit(call));
        Box::pin(async move {
            let blocks = outgoing(call).await;
            if has_counts {
                copy_own_block(call, *blocks).await;
            }
            for (round, peer) in xor_partners(&call.comm) {
                let mut left = Trade { send: blocks.block(&call.layout, peer), recv: call.recv_block(peer) };
                let comm = call.comm.with_tag(FIRST_TAG + round as i32);
                let mut goes_on = !(has_counts && left.send.is_empty() && left.recv.is_empty());
                while goes_on {
                    comm.sendrecv(left.send.take(limit), peer, left.recv.take(limit), peer).await;
                    goes_on = left.goes_on_after(limit);
                }
            }
            if !has_counts {
                copy_own_block(call, *blocks).await;
            }
        })
    }
}
