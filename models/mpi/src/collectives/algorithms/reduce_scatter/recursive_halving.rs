//! Recursive halving (Thakur, Rabenseifner and Gropp, 2005): a rank trades half of what it still holds with the
//! rank half as far away as the last, and reduces the half with its own block. Ranks beyond a power of two hand
//! their vector to a neighbour. Empty messages are left out.

use std::ops::Range;

use collsim_sim_core::Bytes;

use super::workspace::{halving_cost, workspace};
use crate::{
    About, Algorithm, Call, Cost, Plan, Problem, Steps,
    collectives::algorithms::shared::{Fold, Role, Survivor, doublings, exchange_unless_empty},
};

#[derive(Clone, Copy)]
pub(super) struct RecursiveHalving;

impl Algorithm for RecursiveHalving {
    fn about(&self) -> About {
        About::new("trades half of what is left with a rank half as far away each round")
            .messages("F log2 F + 2(P - F), less the empty ones")
            .cost("log2 F α + (F - 1)/F Pn(β + γ), and 2α + Pn(β + γ) + nβ more if P > F")
    }

    fn messages(&self, plan: &Plan) -> u64 {
        let fold = Fold::new(plan.ranks(), Survivor::Odd);
        let has_data = |ranks: Range<u32>| plan.layout.size_of(ranks) > Bytes::ZERO;
        let round = |newranks: u32| {
            let groups = (0..fold.core)
                .step_by(newranks as usize)
                .filter(|&first| has_data(fold.ranks_of_group(first, newranks)));
            groups.count() as u64 * u64::from(newranks)
        };
        let returns = (0..fold.pairs).filter(|newrank| has_data(2 * newrank..2 * newrank + 1)).count() as u64;
        u64::from(fold.pairs) + doublings(fold.core).map(round).sum::<u64>() + returns
    }

    fn cost(&self, plan: &Plan) -> Option<Cost> {
        let fold = Fold::new(plan.ranks(), Survivor::Odd);
        Some(halving_cost(plan, fold) + Cost::message(plan.size()) * fold.pairs.min(1))
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        let Call { comm, problem: Problem { layout, .. }, .. } = call;
        let fold = Fold::new(comm.size(), Survivor::Odd);
        let (role, newrank) = (fold.role(comm.rank()), fold.newrank_of(comm.rank()));
        Box::pin(async move {
            let (_scratch, operands) = workspace(call).await;
            if !operands.fold_in(comm, role).await {
                if !call.recv.is_empty() {
                    comm.recv(call.recv, comm.rank() ^ 1).await;
                }
                return;
            }
            for distance in doublings(fold.core).rev() {
                let half = |newrank| operands.mine.blocks(layout, fold.ranks_of_group(newrank, distance));
                let (peer, inbox) =
                    (fold.rank_at(newrank ^ distance), operands.inbox.take(half(newrank).len()));
                exchange_unless_empty(comm, half(newrank ^ distance), peer, inbox, peer).await;
                comm.reduce(inbox, half(newrank)).await;
            }
            comm.copy(operands.mine.block(layout, comm.rank()), call.recv).await;
            if let Role::Participating(excluded) = role
                && layout.size(excluded) > Bytes::ZERO
            {
                comm.send(operands.mine.block(layout, excluded), excluded).await;
            }
        })
    }
}
