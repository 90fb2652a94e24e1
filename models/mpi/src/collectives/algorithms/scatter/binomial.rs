//! The binomial scatter (Chan, Heimlich, Purkayastha and van de Geijn, 2007): a rank gets its subtree's blocks as
//! one message, and sends each child its share, the largest first.

use crate::{
    About, Algorithm, Call, Cost, Plan, Problem, Steps,
    collectives::algorithms::shared::{Area, Family, Subtree, others_blocks, wrapped},
};

/// Open MPI takes its own block first. MPICH takes it last, and every inner rank reserves half of all blocks.
#[derive(Clone, Copy)]
pub(super) struct Binomial(pub(super) Family);

impl Algorithm for Binomial {
    fn about(&self) -> About {
        About::new("down a binomial tree").messages("P - 1").cost("log2 F α + (P - 1) nβ")
    }

    fn messages(&self, plan: &Plan) -> u64 {
        u64::from(plan.ranks() - 1)
    }

    fn cost(&self, plan: &Plan) -> Option<Cost> {
        Some(Cost::latencies(plan.ranks().ilog2()) + others_blocks(plan))
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        let Call { comm, problem: Problem { layout, .. }, .. } = call;
        let subtree = Subtree::of(comm.rank(), call.root, comm.size());
        Box::pin(async move {
            // The subtree's blocks, from this rank's on.
            let blocks = match (subtree.rise(), self.0) {
                (None, _) => Area::given_or_scratch(comm, call.root == 0, call.send, layout.total()),
                (Some(1), _) => Area::Given(call.recv),
                (_, Family::OpenMpi) => Area::Own(comm.scratch(layout.offset(subtree.len))),
                (_, Family::Mpich) => Area::Own(comm.scratch(layout.total() / 2)),
            };
            match subtree.rise() {
                Some(rise) => drop(comm.recv(*blocks, comm.behind(rise)).await),
                None => comm.copy(*wrapped(comm, call.send, layout, call.root, comm.size()), *blocks).await,
            }
            let own = if call.is_root() && call.in_place { call.recv } else { blocks.block(layout, 0) };
            if self.0 == Family::OpenMpi {
                comm.copy(own, call.recv).await;
            }
            for branch in subtree.branches().rev() {
                comm.send(blocks.blocks(layout, branch.clone()), comm.ahead(branch.start)).await;
            }
            if self.0 == Family::Mpich {
                comm.copy(own, call.recv).await;
            }
        })
    }
}
