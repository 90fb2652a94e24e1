//! The binomial gather (Chan, Heimlich, Purkayastha and van de Geijn, 2007): a rank collects its subtree's blocks,
//! the nearest child's first, and sends them to its parent as one message. The libraries differ in where they keep
//! the blocks meanwhile.

use collsim_payloads::Span;
use collsim_sim_core::Bytes;

use crate::{
    About, Algorithm, Call, Cost, Plan, Steps,
    collectives::algorithms::shared::{Area, Family, Subtree, others_blocks, wrapped},
};

/// The default of `MPIR_CVAR_GATHER_VSMALL_MSG_SIZE`. Below it MPICH finds a copy cheaper than a datatype.
const VERY_SMALL: Bytes = Bytes::kib(1);

#[derive(Clone, Copy)]
pub(super) struct Binomial(pub(super) Family);

impl Algorithm for Binomial {
    fn about(&self) -> About {
        About::new("up a binomial tree").messages("P - 1").cost("log2 F α + (P - 1) nβ")
    }

    fn messages(&self, plan: &Plan) -> u64 {
        u64::from(plan.ranks() - 1)
    }

    fn cost(&self, plan: &Plan) -> Option<Cost> {
        Some(Cost::latencies(plan.ranks().ilog2()) + others_blocks(plan))
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        let subtree = Subtree::of(call.comm.rank(), call.root, call.ranks());
        match (subtree.rise(), self.0) {
            (Some(rise), family) => Box::pin(forward(call, family, subtree, rise)),
            (None, Family::OpenMpi) => Box::pin(collect_and_rotate(call, subtree)),
            (None, Family::Mpich) => Box::pin(collect_directly(call, subtree)),
        }
    }
}

async fn collect(call: &Call, subtree: Subtree, blocks: Span) {
    for branch in subtree.branches() {
        call.comm.recv(blocks.blocks(&call.layout, branch.clone()), call.comm.ahead(branch.start)).await;
    }
}

async fn forward(call: &Call, family: Family, subtree: Subtree, rise: u32) {
    let (comm, size) = (&call.comm, call.size());
    let (room, copies_own) = match family {
        Family::OpenMpi if rise == 1 => (0, false),
        Family::OpenMpi => (comm.size(), true),
        Family::Mpich if size < VERY_SMALL => (subtree.len, true),
        Family::Mpich => (subtree.len - 1, false),
    };
    let scratch = comm.scratch(size * room.into());
    let blocks = if copies_own { Area::Given(*scratch) } else { Area::joined(comm, call.send, *scratch) };
    if copies_own {
        comm.copy(call.send, *blocks).await;
    }
    collect(call, subtree, *blocks).await;
    comm.send(blocks.take(size * subtree.len.into()), comm.behind(rise)).await;
}

/// The blocks come in order from the root's on, which is the wrong order unless it is rank 0.
async fn collect_and_rotate(call: &Call, subtree: Subtree) {
    let comm = &call.comm;
    let blocks = Area::given_or_scratch(comm, call.root == 0, call.recv, call.recv.len());
    comm.copy(call.send, *blocks).await;
    collect(call, subtree, *blocks).await;
    comm.copy(*blocks, *wrapped(comm, call.recv, &call.layout, call.root, comm.size())).await;
}

/// Each subtree's blocks go straight to their places, but for very small ones that wrap past the last rank.
async fn collect_directly(call: &Call, subtree: Subtree) {
    let comm = &call.comm;
    let spare =
        comm.scratch(if call.root > 0 && call.size() < VERY_SMALL { call.recv.len() } else { Bytes::ZERO });
    comm.copy(call.send, call.recv_block(call.root)).await;
    let mut postponed = None;
    for branch in subtree.branches() {
        let child = comm.ahead(branch.start);
        let places = wrapped(comm, call.recv, &call.layout, child, branch.end - branch.start);
        if matches!(places, Area::Own(_)) && !spare.is_empty() {
            comm.recv(spare.take(places.len()), child).await;
            postponed = Some(places);
        } else {
            comm.recv(*places, child).await;
        }
    }
    if let Some(places) = &postponed {
        comm.copy(spare.take(places.len()), **places).await;
    }
}
