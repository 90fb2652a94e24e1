//! Van de Geijn's broadcast (Barnett et al., 1994): a binomial scatter gives each rank a piece, and an allgather
//! puts the pieces together everywhere. The root sends the vector twice, however many ranks there are.

use std::ops::Range;

use collsim_payloads::Span;
use collsim_sim_core::Bytes;

use crate::{
    About, Algorithm, Call, Cost, Plan, Problem, Steps,
    collectives::algorithms::shared::{
        Family, Segments, Subtree, ahead, all_pairs, circulate, doubling_cost, doubling_messages, doublings,
        part, relays,
    },
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Allgather {
    Doubling,
    Ring,
}

/// Open MPI cuts between elements, and MPICH between any bytes.
#[derive(Clone, Copy)]
pub(super) struct ScatterAllgather(pub(super) Allgather, pub(super) Family);

impl ScatterAllgather {
    fn pieces(self, problem: &Problem) -> Segments {
        let unit = if self.1 == Family::OpenMpi { problem.element } else { Bytes(1) };
        Segments::one_each(problem.size(), problem.ranks(), unit)
    }
}

impl Algorithm for ScatterAllgather {
    fn about(&self) -> About {
        match self.0 {
            Allgather::Doubling => About::new("a binomial scatter, then an allgather by recursive doubling")
                .messages("P - 1 + P log2 P if P = F and no piece is empty")
                .cost("(log2 F + ceil(log2 P)) α + 2(P - 1)/P nβ, and relays if P > F"),
            Allgather::Ring => About::new("a binomial scatter, then a ring allgather")
                .messages("P - 1 + P(P - 1), less the empty pieces")
                .cost("(log2 F + P - 1) α + 2(P - 1)/P nβ"),
        }
    }

    fn messages(&self, plan: &Plan) -> u64 {
        let allgather =
            if self.0 == Allgather::Ring { all_pairs(plan.ranks()) } else { doubling_messages(plan.ranks()) };
        self.pieces(plan).count().saturating_sub(1) + allgather
    }

    fn cost(&self, plan: &Plan) -> Option<Cost> {
        let (ranks, piece) = (plan.ranks(), self.pieces(plan).piece());
        let allgather = match self.0 {
            Allgather::Ring => Cost::message(piece) * (ranks - 1),
            Allgather::Doubling => doubling_cost(ranks, |places| Cost::message(piece * places.into())),
        };
        Some(Cost::latencies(ranks.ilog2()) + Cost::transfer(plan.size() - piece) + allgather)
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        let pieces = self.pieces(call);
        let run_of =
            move |first: u32, count: u32| part(call.recv, pieces.run(first.into()..(first + count).into()));
        Box::pin(async move {
            let comm = &call.comm;
            let subtree = Subtree::of(comm.rank(), call.root, comm.size());
            if let Some(rise) = subtree.rise().filter(|_| !run_of(subtree.place, 1).is_empty()) {
                comm.recv(run_of(subtree.place, subtree.len), comm.behind(rise)).await;
            }
            for Range { start, end } in subtree.branches().rev() {
                let theirs = run_of(subtree.place + start, end - start);
                if !theirs.is_empty() {
                    comm.send(theirs, comm.ahead(start)).await;
                }
            }
            match self.0 {
                Allgather::Doubling => double(call, subtree.place, &run_of).await,
                Allgather::Ring => circulate(comm, subtree.place, |piece| run_of(piece, 1)).await,
            }
        })
    }
}

async fn double(call: &Call, place: u32, run_of: &impl Fn(u32, u32) -> Span) {
    let comm = &call.comm;
    let rank_at = |place| ahead(call.root, place, comm.size());
    for distance in doublings(comm.size()) {
        let held_by = |place: u32| run_of(place & !(distance - 1), distance);
        let (partner, theirs) = (place ^ distance, held_by(place ^ distance));
        if partner < comm.size() {
            comm.sendrecv(held_by(place), rank_at(partner), theirs, rank_at(partner)).await;
        }
        for relay in relays(place, distance, comm.size()) {
            comm.wait(relay.start(comm, theirs, rank_at)).await;
        }
    }
}
