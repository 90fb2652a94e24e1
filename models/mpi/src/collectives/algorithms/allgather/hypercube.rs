//! GADGET-4's replacement for `MPI_Allgatherv` (Springel, Pakmor, Zier and Reinecke, 2021): in round g a rank
//! trades its own block with its rank XOR g. Nothing is forwarded, so despite the name it takes P - 1 rounds
//! or more.

use collsim_spec::Parameters;

use crate::{
    About, Algorithm, Call, Cost, Plan, Steps,
    collectives::algorithms::shared::{
        GADGET_PARAMETERS, Trade, limited_cost, limited_messages, size_limit, xor_partners,
    },
};

const TAG: i32 = 100;

#[derive(Clone, Copy)]
pub(super) struct Hypercube;

impl Algorithm for Hypercube {
    fn about(&self) -> About {
        About::new("trades its own block with rank XOR g in round g, as GADGET-4 does")
            .messages("P(P - 1), and more for blocks over the segment size")
            .cost("(Q - 1)(α + n_max β)")
    }

    fn defaults(&self) -> Parameters {
        GADGET_PARAMETERS
    }

    fn messages(&self, plan: &Plan) -> u64 {
        limited_messages(plan, 1)
    }

    fn cost(&self, plan: &Plan) -> Option<Cost> {
        Some(limited_cost(plan))
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        Box::pin(async move {
            let (comm, limit) = (call.comm.with_tag(TAG), size_limit(call));
            for (_, peer) in xor_partners(&comm) {
                let mut left = Trade { send: call.send, recv: call.recv_block(peer) };
                loop {
                    comm.sendrecv(left.send.take(limit), peer, left.recv.take(limit), peer).await;
                    if !left.goes_on_after(limit) {
                        break;
                    }
                }
            }
            comm.copy(call.send, call.recv_block(comm.rank())).await;
        })
    }
}
