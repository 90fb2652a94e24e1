//! Rabenseifner's allreduce (Rabenseifner, 2004): a reduce-scatter by recursive halving, and an allgather that
//! retraces its steps. Each rank moves the vector twice, however many ranks there are.

use crate::{
    About, Algorithm, Call, Cost, Plan, Problem, Steps,
    collectives::algorithms::shared::{Fold, Halving, Role, Split, Survivor, part},
};

#[derive(Clone, Copy)]
pub(super) struct Rabenseifner(pub(super) Split);

impl Rabenseifner {
    fn halving(self, problem: &Problem) -> Halving {
        let survivor = if self.0 == Split::Halves { Survivor::Even } else { Survivor::Odd };
        Halving::new(Fold::new(problem.ranks(), survivor), self.0)
    }
}

impl Algorithm for Rabenseifner {
    fn about(&self) -> About {
        About::new("a reduce-scatter by recursive halving, then an allgather by recursive doubling")
            .messages(match self.0 {
                Split::Halves => "2F log2 F + 4(P - F)",
                Split::EvenShares | Split::RestLast => "2F log2 F + 2(P - F)",
            })
            .cost("2 log2 F α + (F - 1)/F n(2β + γ), and the folding if P > F")
    }

    fn messages(&self, plan: &Plan) -> u64 {
        let halving = self.halving(plan);
        halving.messages() + halving.fold.butterfly_messages() + u64::from(halving.fold.pairs)
    }

    fn cost(&self, plan: &Plan) -> Option<Cost> {
        let (halving, size) = (self.halving(plan), plan.size());
        Some(halving.cost(size) + halving.return_cost(size) + Cost::message(size) * halving.fold.pairs.min(1))
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        let (comm, halving) = (&call.comm, self.halving(call));
        Box::pin(async move {
            let inbox = comm.scratch(call.size());
            comm.phase("reduce_scatter");
            comm.copy(call.send, call.recv).await;
            halving.run(call, call.recv, *inbox).await;
            comm.phase("allgather");
            let (role, newrank) = (halving.fold.role(comm.rank()), halving.fold.newrank_of(comm.rank()));
            if let Role::Excluded(participant) = role {
                comm.recv(call.recv, participant).await;
                return;
            }
            for round in (0..halving.fold.rounds()).rev() {
                let (own, theirs) = halving.halves(call, newrank, round);
                let peer = halving.fold.rank_at(newrank ^ (1 << round));
                comm.sendrecv(part(call.recv, own), peer, part(call.recv, theirs), peer).await;
            }
            if let Role::Participating(excluded) = role {
                comm.send(call.recv, excluded).await;
            }
        })
    }
}
