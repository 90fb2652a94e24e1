//! Sparbit (Loch and Koslovski, 2021), as in Open MPI 5. The distance halves from round to round while the number of
//! blocks doubles, so the most data travels between neighbours. Each block is a message of its own.
//!
//! Open MPI's allgather takes the length of each message from the send count, even in place, where MPI ignores it. Its
//! allgatherv leaves empty blocks out.

use collsim_payloads::Span;
use collsim_spec::Collective;

use crate::{
    About, Algorithm, Call, Cost, Plan, Steps,
    collectives::algorithms::shared::{ceil_log2, doublings, filled_pairs, others_blocks},
};

#[derive(Clone, Copy)]
pub(super) struct Sparbit;

impl Algorithm for Sparbit {
    fn about(&self) -> About {
        About::new("sends single blocks over halving distances, as Open MPI 5 can")
            .messages("P(P - 1), less the empty blocks")
            .cost("ceil(log2 P) α + (P - 1) nβ")
    }

    fn messages(&self, plan: &Plan) -> u64 {
        filled_pairs(plan)
    }

    fn cost(&self, plan: &Plan) -> Option<Cost> {
        Some(Cost::latencies(ceil_log2(plan.ranks())) + others_blocks(plan))
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        let comm = &call.comm;
        let sends_nothing = call.in_place && call.collective == Collective::Allgather;
        let filled =
            move |back: u32| Some(call.recv_block(comm.behind(back))).filter(|block| !block.is_empty());
        // The block that lies `back` behind this rank lies `distance` further behind its receiver.
        let start = move |back: u32, distance: u32| {
            let sent = filled(back).map(|block| if sends_nothing { Span::EMPTY } else { block });
            let sending = sent.map(|block| comm.isend(block, comm.ahead(distance)));
            sending
                .into_iter()
                .chain(filled(back + distance).map(|block| comm.irecv(block, comm.behind(distance))))
        };
        Box::pin(async move {
            comm.copy(call.send, call.recv_block(comm.rank())).await;
            for distance in doublings(comm.size()).rev() {
                let held = (0..comm.size() - distance).step_by(2 * distance as usize);
                comm.wait_all(held.flat_map(|back| start(back, distance))).await;
            }
        })
    }
}
