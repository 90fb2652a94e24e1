//! The allgather and alltoall of one round: a rank starts a send and a receive for each peer, and waits for them all. It
//! takes its peers in rank order, but in an allgatherv begins with its neighbours. Only alltoallv and alltoallw leave
//! empty blocks out.

use collsim_payloads::Span;
use collsim_spec::Collective;

use crate::{
    About, Algorithm, Call, Cost, Plan, Problem, Steps,
    collectives::algorithms::shared::{all_pairs, filled_pairs},
};

#[derive(Clone, Copy)]
pub(super) struct Exchange;

pub(super) fn skips_empty_blocks(problem: &Problem) -> bool {
    problem.collective.counts_by_pair()
}

pub(super) fn messages(problem: &Problem) -> u64 {
    if skips_empty_blocks(problem) { filled_pairs(problem) } else { all_pairs(problem.ranks()) }
}

impl Algorithm for Exchange {
    fn about(&self) -> About {
        About::new("starts a send and a receive for each peer, then waits")
            .messages("P(P - 1), less the empty blocks of an alltoallv or alltoallw")
            .cost("α + (2P - 3) n_max β; for allgatherv α + (P - 1) n_max β")
    }

    fn messages(&self, plan: &Plan) -> u64 {
        messages(plan)
    }

    fn cost(&self, plan: &Plan) -> Option<Cost> {
        let peers = plan.ranks() - 1;
        // In rank order, all ranks come to the last one last.
        let queued = if plan.collective == Collective::Allgatherv { 0 } else { peers.saturating_sub(1) };
        Some(Cost::latencies(peers.min(1)) + Cost::transfer(plan.layout.largest()) * (peers + queued))
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        let (comm, me) = (&call.comm, call.comm.rank());
        let gathers = matches!(call.collective, Collective::Allgather | Collective::Allgatherv);
        let outgoing = move |to: u32| if gathers { call.send } else { call.send_block(to) };
        let is_sent = move |block: &Span| !(block.is_empty() && skips_empty_blocks(call));
        let start = move |step: u32| {
            let peer = if step <= me { step - 1 } else { step };
            let is_staggered = call.collective == Collective::Allgatherv;
            let (to, from) = if is_staggered { (comm.ahead(step), comm.behind(step)) } else { (peer, peer) };
            let receive = Some(call.recv_block(from)).filter(is_sent).map(|block| comm.irecv(block, from));
            receive.into_iter().chain(Some(outgoing(to)).filter(is_sent).map(|block| comm.isend(block, to)))
        };
        Box::pin(async move {
            comm.copy(outgoing(me), call.recv_block(me)).await;
            comm.wait_all((1..comm.size()).flat_map(start)).await;
        })
    }
}
