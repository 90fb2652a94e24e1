//! The butterfly barrier (Brooks, 1986): in round k a rank trades signals with its rank XOR 2^k. A rank beyond
//! the largest power of two F reports to the one F below it and waits to be released.

use collsim_payloads::Span;

use crate::{
    About, Algorithm, Call, Cost, Plan, Steps,
    collectives::algorithms::shared::{Fold, Survivor, doublings},
};

#[derive(Clone, Copy)]
pub(super) struct RecursiveDoubling {
    /// Open MPI releases with a synchronous send.
    pub(super) synchronous_release: bool,
}

impl Algorithm for RecursiveDoubling {
    fn about(&self) -> About {
        About::new("trades signals with rank XOR 2^k in round k")
            .messages("F log2 F + 2(P - F)")
            .cost("log2 F α, and up to 3α more if P > F")
    }

    fn messages(&self, plan: &Plan) -> u64 {
        Fold::new(plan.ranks(), Survivor::Even).messages()
    }

    fn cost(&self, plan: &Plan) -> Option<Cost> {
        let fold = Fold::new(plan.ranks(), Survivor::Even);
        let detour = if fold.pairs > 0 { 1 + u32::from(self.synchronous_release) } else { 0 };
        Some(Cost::latencies(fold.rounds() + detour + u32::from(fold.pairs > fold.core / 2)))
    }

    fn run<'a>(&'a self, Call { comm, .. }: &'a Call) -> Steps<'a> {
        let (rank, core) = (comm.rank(), 1 << comm.size().ilog2());
        Box::pin(async move {
            if rank >= core {
                comm.sendrecv(Span::EMPTY, rank - core, Span::EMPTY, rank - core).await;
                return;
            }
            let excluded = Some(rank + core).filter(|&excluded| excluded < comm.size());
            if let Some(excluded) = excluded {
                comm.recv(Span::EMPTY, excluded).await;
            }
            for distance in doublings(core) {
                comm.sendrecv(Span::EMPTY, rank ^ distance, Span::EMPTY, rank ^ distance).await;
            }
            match excluded {
                Some(excluded) if self.synchronous_release => comm.ssend(Span::EMPTY, excluded).await,
                Some(excluded) => comm.send(Span::EMPTY, excluded).await,
                None => return,
            };
        })
    }
}
