//! Bruck's alltoall (Bruck, Ho, Kipnis, Upfal and Weathersby, 1997): the blocks are rotated so that block i has i
//! ranks to go, and in round k those with bit k set go 2^k ahead. It saves messages, and moves each block up to
//! log2 P times.

use collsim_payloads::Span;

use super::blocks::{backwards, movers, spaced};
use crate::{
    About, Algorithm, Call, Cost, Plan, Problem, Steps,
    collectives::algorithms::shared::{Family, ceil_log2, doublings, wrapped},
};

/// MPICH works in the result and packs what it sends. Open MPI works in scratch and copies back what it gets.
#[derive(Clone, Copy)]
pub(super) struct Bruck(pub(super) Family);

impl Algorithm for Bruck {
    fn about(&self) -> About {
        About::new("forwards half of the blocks to the rank 2^k ahead in round k")
            .messages("P ceil(log2 P)")
            .cost("ceil(log2 P) α + nβ for each set bit of 1 to P - 1, which is log2 P (α + P/2 nβ) if P = F")
    }

    fn messages(&self, plan: &Plan) -> u64 {
        u64::from(plan.ranks()) * u64::from(ceil_log2(plan.ranks()))
    }

    fn cost(&self, plan: &Plan) -> Option<Cost> {
        let moved =
            |distance| movers(distance, distance, 2, plan.ranks()).map(|run| plan.layout.size_of(run)).sum();
        Some(doublings(plan.ranks()).map(moved).map(Cost::message).sum())
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        let Call { comm, problem: Problem { layout, .. }, .. } = call;
        Box::pin(async move {
            let scratch = comm.scratch(call.recv.len());
            let work = if self.0 == Family::Mpich { call.recv } else { *scratch };
            comm.copy(*wrapped(comm, call.send, layout, comm.rank(), comm.size()), work).await;
            for distance in doublings(comm.size()) {
                let movers_in = |span: Span| spaced(call, span, distance, distance, 2 * u64::from(distance));
                let (moving, to, from) = (movers_in(work), comm.ahead(distance), comm.behind(distance));
                if self.0 == Family::Mpich {
                    comm.copy(*moving, *scratch).await;
                    comm.sendrecv(scratch.take(moving.len()), to, *moving, from).await;
                } else {
                    let arrived = movers_in(call.recv);
                    let blocks =
                        movers(distance, distance, 2, comm.size()).map(|run| run.end - run.start).sum();
                    comm.with_datatypes([blocks]).sendrecv(*moving, to, *arrived, from).await;
                    comm.copy(*arrived, *moving).await;
                }
            }
            // Block i has now come from the rank i behind.
            comm.copy(work, *scratch).await;
            comm.copy(*scratch, *backwards(call)).await;
        })
    }
}
