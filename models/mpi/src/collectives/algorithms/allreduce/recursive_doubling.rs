//! Recursive doubling (Thakur, Rabenseifner and Gropp, 2005): in round k a rank trades its whole partial result
//! with its rank XOR 2^k. Ranks beyond a power of two hand their vector to a neighbour, and get the result from it.

use crate::{
    About, Algorithm, Call, Cost, Plan, Steps,
    collectives::algorithms::shared::{Fold, Operands, ResultPlacement, Role, Survivor, doublings},
};

#[derive(Clone, Copy)]
pub(super) struct RecursiveDoubling(pub(super) ResultPlacement);

impl Algorithm for RecursiveDoubling {
    fn about(&self) -> About {
        About::new("trades the whole vector with rank XOR 2^k in round k")
            .messages("F log2 F + 2(P - F)")
            .cost("log2 F (α + nβ + nγ), and 2α + 2nβ + nγ more if P > F")
    }

    fn messages(&self, plan: &Plan) -> u64 {
        Fold::new(plan.ranks(), Survivor::Odd).messages()
    }

    fn cost(&self, plan: &Plan) -> Option<Cost> {
        let (fold, message) = (Fold::new(plan.ranks(), Survivor::Odd), Cost::message(plan.size()));
        let folded = fold.pairs.min(1);
        Some((message + Cost::reduction(plan.size())) * (fold.rounds() + folded) + message * folded)
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        let (comm, fold) = (&call.comm, Fold::new(call.comm.size(), Survivor::Odd));
        let (role, newrank) = (fold.role(comm.rank()), fold.newrank_of(comm.rank()));
        Box::pin(async move {
            let scratch = comm.scratch(call.size());
            let mut operands = match self.0 {
                ResultPlacement::Swap => Operands { mine: *scratch, inbox: call.recv },
                _ => Operands { mine: call.recv, inbox: *scratch },
            };
            comm.copy(call.send, operands.mine).await;
            if !operands.fold_in(comm, role).await {
                comm.recv(call.recv, comm.rank() ^ 1).await;
                return;
            }
            for distance in doublings(fold.core) {
                let peer = fold.rank_at(newrank ^ distance);
                comm.sendrecv(operands.mine, peer, operands.inbox, peer).await;
                operands.absorb_all(call, self.0, peer).await;
            }
            if let Role::Participating(excluded) = role {
                comm.send(operands.mine, excluded).await;
            }
            comm.copy(operands.mine, call.recv).await;
        })
    }
}
