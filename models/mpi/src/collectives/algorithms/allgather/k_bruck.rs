//! Bruck's allgather with k - 1 ports (Bruck, Ho, Kipnis, Upfal and Weathersby, 1997), as in MPICH: in round i a rank
//! sends all that it has to the ranks j k^i behind it, for j from 1 to k - 1.

use collsim_spec::Parameters;

use crate::{
    About, Algorithm, Call, Cost, Plan, Problem, Steps,
    collectives::algorithms::shared::{
        RADIX_TWO, bruck_messages, multiples, others_blocks, powers, radix_for,
    },
};

#[derive(Clone, Copy)]
pub(super) struct KBruck;

impl Algorithm for KBruck {
    fn about(&self) -> About {
        About::new("sends all that it has to the k - 1 ranks j k^i behind in round i")
            .messages("P (k - 1) log_k P if P is a power of k, and fewer in the last round otherwise")
            .cost("ceil(log_k P) α + (P - 1) nβ")
    }

    fn defaults(&self) -> Parameters {
        RADIX_TWO
    }

    fn messages(&self, plan: &Plan) -> u64 {
        bruck_messages(radix_for(plan.ranks(), plan.parameters), plan.ranks())
    }

    fn cost(&self, plan: &Plan) -> Option<Cost> {
        let rounds = powers(radix_for(plan.ranks(), plan.parameters), plan.ranks()).count();
        Some(Cost::latencies(rounds as u32) + others_blocks(plan))
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        let Call { comm, problem: Problem { layout, .. }, .. } = call;
        let (size, radix) = (comm.size(), radix_for(comm.size(), call.parameters()));
        Box::pin(async move {
            let scratch = (comm.rank() > 0).then(|| comm.scratch(call.recv.len()));
            let rotated = scratch.as_deref().map_or(call.recv, |scratch| *scratch);
            comm.copy(call.send, rotated).await;
            for unit in powers(radix, size) {
                let requests = multiples(unit, radix, size).flat_map(|distance| {
                    let blocks = |first| rotated.blocks(layout, first..first + unit.min(size - distance));
                    [
                        comm.irecv(blocks(distance), comm.ahead(distance)),
                        comm.isend(blocks(0), comm.behind(distance)),
                    ]
                });
                comm.wait_all(requests).await;
            }
            let upper = call.recv.skip(layout.offset(comm.rank()));
            comm.copy(rotated.skip(upper.len()), call.recv).await;
            comm.copy(rotated.take(upper.len()), upper).await;
        })
    }
}
