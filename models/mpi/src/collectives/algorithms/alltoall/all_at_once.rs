//! GADGET-4's domain exchange under `ISEND_IRECV_IN_DOMAIN` (Springel, Pakmor, Zier and Reinecke, 2021): all
//! receives, then all sends, which are synchronous, and one wait. Up to 2(P - 1) requests are open on each rank.

use collsim_payloads::Span;

use super::blocks::{copy_own_block, outgoing};
use crate::{
    About, Algorithm, Call, Cost, Plan, Steps,
    collectives::algorithms::shared::{filled_pairs, xor_partners, xor_rounds},
};

const TAG: i32 = 42;

#[derive(Clone, Copy)]
pub(super) struct AllAtOnce;

impl Algorithm for AllAtOnce {
    fn about(&self) -> About {
        About::new("posts all receives and all synchronous sends, then waits, as GADGET-4 can")
            .messages("P(P - 1), less the empty blocks")
            .cost("2α + (Q - 1) n_max β")
    }

    fn messages(&self, plan: &Plan) -> u64 {
        filled_pairs(plan)
    }

    fn cost(&self, plan: &Plan) -> Option<Cost> {
        let rounds = xor_rounds(plan.ranks());
        Some(Cost::latencies(2 * rounds.min(1)) + Cost::transfer(plan.layout.largest()) * rounds)
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        Box::pin(async move {
            let (comm, blocks) = (call.comm.with_tag(TAG), outgoing(call).await);
            copy_own_block(call, *blocks).await;
            let filled = |span: Span, layout| {
                let blocks = xor_partners(&call.comm).map(move |(_, peer)| (span.block(layout, peer), peer));
                blocks.filter(|(block, _)| !block.is_empty())
            };
            let receives = filled(call.recv, &call.recv_layout).map(|(block, from)| comm.irecv(block, from));
            let sends = filled(*blocks, &call.layout).map(|(block, to)| comm.issend(block, to));
            comm.wait_all(receives.chain(sends)).await;
        })
    }
}
