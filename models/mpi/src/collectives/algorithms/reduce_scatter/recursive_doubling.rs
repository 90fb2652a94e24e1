//! Recursive doubling (Thakur, Rabenseifner and Gropp, 2005): in round k a rank trades all blocks but those of
//! its own group with its rank XOR 2^k. It keeps rank order on any rank count, and moves far more than halving.

use collsim_payloads::Span;

use super::workspace::workspace;
use crate::{
    About, Algorithm, Call, Cost, Plan, Problem, Steps,
    collectives::algorithms::shared::{
        Area, Operands, ResultPlacement, doubling_cost, doubling_messages, doublings, relays,
    },
};

#[derive(Clone, Copy)]
pub(super) struct RecursiveDoubling;

impl Algorithm for RecursiveDoubling {
    fn about(&self) -> About {
        About::new("trades all but its group's blocks with rank XOR 2^k in round k")
            .messages("P log2 P if P = F, and relays otherwise")
            .cost("log2 P α + (P log2 P - P + 1) n(β + γ) if P = F, and relays otherwise")
    }

    fn messages(&self, plan: &Plan) -> u64 {
        doubling_messages(plan.ranks())
    }

    fn cost(&self, plan: &Plan) -> Option<Cost> {
        let all_but = |ranks: u32| plan.size() * (plan.ranks() - ranks).into();
        let reductions: Cost = doublings(plan.ranks()).map(all_but).map(Cost::reduction).sum();
        Some(doubling_cost(plan.ranks(), |ranks| Cost::message(all_but(ranks))) + reductions)
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        Box::pin(async move {
            let (_scratch, operands) = workspace(call).await;
            for distance in doublings(call.ranks()) {
                round(call, &operands, distance).await;
            }
            call.comm.copy(operands.mine.block(&call.layout, call.comm.rank()), call.recv).await;
        })
    }
}

async fn round(call: &Call, operands: &Operands, distance: u32) {
    let Call { comm, problem: Problem { layout, .. }, .. } = call;
    let (rank, peer) = (comm.rank(), comm.rank() ^ distance);
    let outside_group = |span: Span, member: u32| {
        let first = member & !(distance - 1);
        Area::joined(comm, span.blocks(layout, 0..first), span.skip(layout.offset(first + distance)))
    };
    if peer & !(distance - 1) >= comm.size() {
        return;
    }
    let inbox = outside_group(operands.inbox, peer);
    if peer < comm.size() {
        comm.sendrecv(*outside_group(operands.mine, rank), peer, *inbox, peer).await;
    }
    for relay in relays(rank, distance, comm.size()) {
        comm.wait(relay.start(comm, *inbox, |place| place)).await;
    }
    let mine = outside_group(operands.mine, peer);
    Operands { mine: *mine, inbox: *inbox }.absorb_all(call, ResultPlacement::CopyIfOrdered, peer).await;
}
