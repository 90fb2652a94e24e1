//! The direct alltoall, as in Open MPI's `coll/base`: a rank posts all its receives, starts all its sends, and
//! waits for them together. Empty blocks are sent too, except in its alltoallw and in the alltoallv of Open MPI 5.

use collsim_payloads::Span;
use collsim_spec::Library;

use super::blocks::{alltoallv_skips_empty_blocks, copy_own_block, cost_with, outgoing};
use crate::{
    About, Algorithm, Call, Cost, Plan, Steps,
    collectives::algorithms::shared::{all_pairs, filled_pairs},
};

/// The order of the peers.
#[derive(Clone, Copy)]
pub(super) enum Linear {
    /// Receives go forwards from the own rank and sends backwards, so that no rank is everyone's first.
    Staggered,
    InRankOrder,
    FilledInRankOrder,
}

impl Linear {
    fn skips_empty(self, library: Library) -> bool {
        match self {
            Self::Staggered => false,
            Self::InRankOrder => alltoallv_skips_empty_blocks(library),
            Self::FilledInRankOrder => true,
        }
    }
}

impl Algorithm for Linear {
    fn about(&self) -> About {
        let about = About::new("posts all receives and all sends, then waits");
        let about = about.messages(match self {
            Self::Staggered => "P(P - 1)",
            Self::InRankOrder => "P(P - 1), in Open MPI 5 less the empty blocks",
            Self::FilledInRankOrder => "P(P - 1), less the empty blocks",
        });
        about.cost(match self {
            Self::Staggered => "α + (P - 1) n_max β",
            Self::InRankOrder | Self::FilledInRankOrder => "α + (2P - 3) n_max β",
        })
    }

    fn messages(&self, plan: &Plan) -> u64 {
        if self.skips_empty(plan.planner.library()) { filled_pairs(plan) } else { all_pairs(plan.ranks()) }
    }

    fn cost(&self, plan: &Plan) -> Option<Cost> {
        // In rank order, all ranks come to the last one last.
        let queued = if matches!(self, Self::Staggered) { 0 } else { plan.ranks().saturating_sub(2) };
        Some(cost_with(plan, 1)? + Cost::transfer(plan.layout.largest()) * queued)
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        let (comm, skips_empty) = (&call.comm, self.skips_empty(call.comm.library()));
        let peers = move |step: u32| match self {
            Self::Staggered => (comm.ahead(step), comm.behind(step)),
            _ if step <= comm.rank() => (step - 1, step - 1),
            _ => (step, step),
        };
        Box::pin(async move {
            let blocks = outgoing(call).await;
            copy_own_block(call, *blocks).await;
            let travels = |block: &Span| !(block.is_empty() && skips_empty);
            let receives = (1..comm.size()).map(peers).filter_map(|(from, _)| {
                Some(call.recv_block(from)).filter(travels).map(|block| comm.irecv(block, from))
            });
            let sends = (1..comm.size()).map(peers).filter_map(|(_, to)| {
                Some(blocks.block(&call.layout, to)).filter(travels).map(|block| comm.isend(block, to))
            });
            comm.wait_all(receives.chain(sends)).await;
        })
    }
}
