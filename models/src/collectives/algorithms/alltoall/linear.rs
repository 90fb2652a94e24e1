//! The direct alltoall, as in Open MPI's `coll/base`: a rank posts all its receives, starts all its sends, and
//! waits for them together. Empty blocks are sent too.

use super::{copy_own_block, outgoing};
use crate::{About, Algorithm, Call, Cost, Plan, Steps, collectives::algorithms::shared::all_pairs};

/// The order of the peers.
#[derive(Clone, Copy)]
pub(super) enum Linear {
    /// Receives go forwards from the own rank and sends backwards, so that no rank is everyone's first.
    Staggered,
    InRankOrder,
}

impl Algorithm for Linear {
    fn about(&self) -> About {
        let about = About::new("posts all receives and all sends, then waits").messages("P(P - 1)");
        about.cost("α + (P - 1) n_max β")
    }

    fn messages(&self, plan: &Plan) -> u64 {
        all_pairs(plan.ranks())
    }

    fn cost(&self, plan: &Plan) -> Option<Cost> {
        super::cost_with(plan, 1)
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        let comm = &call.comm;
        let peers = move |step: u32| match self {
            Self::Staggered => (comm.ahead(step), comm.behind(step)),
            Self::InRankOrder if step <= comm.rank() => (step - 1, step - 1),
            Self::InRankOrder => (step, step),
        };
        Box::pin(async move {
            let blocks = outgoing(call).await;
            copy_own_block(call, *blocks).await;
            let receives =
                (1..comm.size()).map(peers).map(|(from, _)| comm.irecv(call.recv_block(from), from));
            let sends =
                (1..comm.size()).map(peers).map(|(_, to)| comm.isend(blocks.block(&call.layout, to), to));
            comm.wait_all(receives.chain(sends)).await;
        })
    }
}
