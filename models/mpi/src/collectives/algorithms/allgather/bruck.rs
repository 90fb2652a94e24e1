//! Bruck's allgather (Bruck, Ho, Kipnis, Upfal and Weathersby, 1997): in round k a rank sends all that it has to
//! the rank 2^k behind it. It collects the blocks from its own on, so they end up rotated.

use collsim_payloads::Span;

use crate::{
    About, Algorithm, Call, Comm, Cost, Plan, Problem, Steps,
    collectives::algorithms::shared::{
        Area, behind, ceil_log2, doublings, others_blocks, wrapped, wrapped_size,
    },
};

/// Where the rotated blocks are kept.
#[derive(Clone, Copy)]
pub(super) enum Bruck {
    /// In scratch, from which they are copied to their places.
    InScratch,
    /// In the result, which is then turned round.
    InResult,
    /// Nowhere: a datatype takes each block from its place and to it.
    ByDatatype,
}

impl Algorithm for Bruck {
    fn about(&self) -> About {
        About::new("sends all that it has to the rank 2^k behind in round k")
            .messages("P ceil(log2 P)")
            .cost("ceil(log2 P) α + (P - 1) nβ")
    }

    fn messages(&self, plan: &Plan) -> u64 {
        u64::from(plan.ranks()) * u64::from(ceil_log2(plan.ranks()))
    }

    fn cost(&self, plan: &Plan) -> Option<Cost> {
        Some(Cost::latencies(ceil_log2(plan.ranks())) + others_blocks(plan))
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        match self {
            Self::InScratch => Box::pin(in_scratch(call)),
            Self::InResult => Box::pin(in_result(call)),
            Self::ByDatatype => Box::pin(async move {
                let comm = &call.comm;
                comm.copy(call.send, call.recv_block(comm.rank())).await;
                let blocks = |first, count| wrapped(comm, call.recv, &call.layout, first, count);
                for distance in doublings(comm.size()) {
                    let count = distance.min(comm.size() - distance);
                    round(&comm.with_datatypes([count; 2]), distance, blocks).await;
                }
            }),
        }
    }
}

/// `blocks` gives the place of so many blocks from one on.
pub(super) async fn rounds(comm: &Comm, blocks: impl Fn(u32, u32) -> Area) {
    for distance in doublings(comm.size()) {
        round(comm, distance, &blocks).await;
    }
}

async fn round(comm: &Comm, distance: u32, blocks: impl Fn(u32, u32) -> Area) {
    let count = distance.min(comm.size() - distance);
    let (send, recv) = (blocks(comm.rank(), count), blocks(comm.ahead(distance), count));
    comm.sendrecv(*send, comm.behind(distance), *recv, comm.ahead(distance)).await;
}

/// Fills `rotated` with all blocks from this rank's on.
async fn collect(call: &Call, rotated: Span) {
    let Call { comm, problem: Problem { layout, .. }, .. } = call;
    comm.copy(call.send, rotated).await;
    let blocks = |first, count| {
        let start = wrapped_size(layout, comm.rank(), behind(first, comm.rank(), comm.size()));
        Area::Given(rotated.slice(start, wrapped_size(layout, first, count)))
    };
    rounds(comm, blocks).await;
}

async fn in_scratch(call: &Call) {
    let (comm, rotated) = (&call.comm, call.comm.scratch(call.recv.len()));
    collect(call, *rotated).await;
    let upper = call.recv.skip(call.layout.offset(comm.rank()));
    comm.copy(rotated.take(upper.len()), upper).await;
    comm.copy(rotated.skip(upper.len()), call.recv).await;
}

async fn in_result(call: &Call) {
    let comm = &call.comm;
    collect(call, call.recv).await;
    if comm.rank() > 0 {
        let upper = call.recv.skip(call.layout.offset(comm.rank()));
        let aside = comm.scratch(upper.len());
        comm.copy(call.recv.take(upper.len()), *aside).await;
        comm.copy(call.recv.skip(upper.len()), call.recv).await;
        comm.copy(*aside, upper).await;
    }
}
