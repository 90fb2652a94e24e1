//! Recursive doubling (Thakur, Rabenseifner and Gropp, 2005): in round k a rank trades all that it has with its
//! rank XOR 2^k. Ranks beyond a power of two hand their block to a neighbour, and get the result from it.

use crate::{
    About, Algorithm, Call, Cost, Plan, Problem, Steps,
    collectives::algorithms::shared::{Area, Fold, Role, Survivor, doublings, others_blocks},
};

#[derive(Clone, Copy)]
pub(super) struct RecursiveDoubling {
    /// MPICH's allgatherv collects in scratch, since the caller's blocks need not lie end to end.
    pub(super) staged: bool,
}

impl Algorithm for RecursiveDoubling {
    fn about(&self) -> About {
        About::new("trades all that it has with rank XOR 2^k in round k")
            .messages("F log2 F + 2(P - F)")
            .cost("log2 F α + (P - 1) nβ, and 2α + (P + 1) nβ more if P > F")
    }

    fn messages(&self, plan: &Plan) -> u64 {
        Fold::new(plan.ranks(), Survivor::Odd).messages()
    }

    fn cost(&self, plan: &Plan) -> Option<Cost> {
        let fold = Fold::new(plan.ranks(), Survivor::Odd);
        let folding = Cost::message(plan.size()) + Cost::message(plan.layout.total());
        Some(Cost::latencies(fold.rounds()) + others_blocks(plan) + folding * fold.pairs.min(1))
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        let Call { comm, problem: Problem { layout, .. }, .. } = call;
        let fold = Fold::new(comm.size(), Survivor::Odd);
        let (role, newrank) = (fold.role(comm.rank()), fold.newrank_of(comm.rank()));
        Box::pin(async move {
            if let Role::Excluded(participant) = role {
                comm.send(call.send, participant).await;
                comm.recv(call.recv, participant).await;
                return;
            }
            let all = Area::given_or_scratch(comm, !self.staged, call.recv, call.recv.len());
            comm.copy(call.send, all.block(layout, comm.rank())).await;
            if let Role::Participating(excluded) = role {
                comm.recv(all.block(layout, excluded), excluded).await;
            }
            for distance in doublings(fold.core) {
                let held_by = |newrank| all.blocks(layout, fold.ranks_of_group(newrank, distance));
                let peer = fold.rank_at(newrank ^ distance);
                comm.sendrecv(held_by(newrank), peer, held_by(newrank ^ distance), peer).await;
            }
            if let Role::Participating(excluded) = role {
                comm.send(*all, excluded).await;
            }
            comm.copy(*all, call.recv).await;
        })
    }
}
