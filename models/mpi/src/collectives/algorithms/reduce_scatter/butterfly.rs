//! The butterfly (Träff, 2005): it halves the vector but doubles the distance, which keeps rank order. A rank
//! ends with the block of the rank whose bits mirror its own, and the two trade them in a last step.

use super::workspace::{halving_cost, workspace};
use crate::{
    About, Algorithm, Call, Cost, Plan, Problem, Steps,
    collectives::algorithms::shared::{Fold, Operands, ResultPlacement, Role, Survivor, doublings, part},
};

#[derive(Clone, Copy)]
pub(super) struct Butterfly;

impl Algorithm for Butterfly {
    fn about(&self) -> About {
        About::new("trades half of what is left with rank XOR 2^k in round k, then swaps the results")
            .messages("F log2 F + 2(P - F) + F - 2^ceil(log2 F / 2)")
            .cost("(log2 F + 1) α + nβ + (F - 1)/F Pn(β + γ), and α + Pn(β + γ) more if P > F")
    }

    fn messages(&self, plan: &Plan) -> u64 {
        let fold = Fold::new(plan.ranks(), Survivor::Odd);
        let own_mirrors = 1 << fold.rounds().div_ceil(2);
        fold.messages() + u64::from(fold.core - own_mirrors)
    }

    fn cost(&self, plan: &Plan) -> Option<Cost> {
        let fold = Fold::new(plan.ranks(), Survivor::Odd);
        Some(halving_cost(plan, fold) + Cost::message(plan.size()) * u32::from(plan.ranks() > 2))
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        let Call { comm, problem: Problem { layout, .. }, .. } = call;
        let fold = Fold::new(comm.size(), Survivor::Odd);
        let (role, newrank) = (fold.role(comm.rank()), fold.newrank_of(comm.rank()));
        let owner = fold.rank_at(fold.mirror(newrank));
        Box::pin(async move {
            let (_scratch, mut operands) = workspace(call).await;
            if !operands.fold_in(comm, role).await {
                comm.recv(call.recv, owner).await;
                return;
            }
            halve(call, fold, &mut operands).await;
            if let Role::Participating(excluded) = fold.role(owner) {
                comm.send(operands.mine.block(layout, excluded), excluded).await;
            }
            if owner == comm.rank() {
                comm.copy(operands.mine.block(layout, owner), call.recv).await;
            } else {
                comm.sendrecv(operands.mine.block(layout, owner), owner, call.recv, owner).await;
            }
        })
    }
}

/// Leaves each newrank with the blocks of its mirror reduced.
pub(super) async fn halve(call: &Call, fold: Fold, operands: &mut Operands) {
    let newrank = fold.newrank_of(call.comm.rank());
    for distance in doublings(fold.core) {
        let half = |newrank| {
            let ranks = fold.ranks_of_group(fold.mirror(newrank), fold.core / distance / 2);
            call.layout.offset(ranks.start)..call.layout.offset(ranks.end)
        };
        let peer = fold.rank_at(newrank ^ distance);
        call.comm
            .sendrecv(
                part(operands.mine, half(newrank ^ distance)),
                peer,
                part(operands.inbox, half(newrank)),
                peer,
            )
            .await;
        operands.absorb(call, ResultPlacement::Swap, peer, half(newrank)).await;
    }
}
