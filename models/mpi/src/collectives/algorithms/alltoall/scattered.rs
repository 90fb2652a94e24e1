//! MPICH's direct alltoall in batches (Thakur, Rabenseifner and Gropp, 2005): a rank posts a batch of receives
//! going forwards and of sends going backwards, and waits for all of it. Its own block is the first of each, and
//! empty blocks are left out.

use collsim_spec::Parameters;

use super::blocks::{copy_own_block, cost_with};
use crate::{About, Algorithm, Call, Cost, Plan, Steps, collectives::algorithms::shared::filled_pairs};

pub(super) struct Scattered;

fn batch(ranks: u32, parameters: Parameters) -> u32 {
    parameters.requests.filter(|&limit| limit > 0 && limit < ranks).unwrap_or(ranks)
}

impl Algorithm for Scattered {
    fn about(&self) -> About {
        About::new("posts receives and sends in batches, and waits for each batch")
            .messages("P(P - 1), less the empty blocks")
            .cost("ceil(P / requests) α + (P - 1) n_max β")
    }

    fn defaults(&self) -> Parameters {
        // The default of `MPIR_CVAR_ALLTOALL_THROTTLE`.
        Parameters { requests: Some(32), ..Parameters::default() }
    }

    fn messages(&self, plan: &Plan) -> u64 {
        filled_pairs(plan)
    }

    fn cost(&self, plan: &Plan) -> Option<Cost> {
        cost_with(plan, plan.ranks().div_ceil(batch(plan.ranks(), plan.parameters)))
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        let (comm, batch) = (&call.comm, batch(call.ranks(), call.parameters()));
        Box::pin(async move {
            let mut open = Vec::new();
            for first in (0..comm.size()).step_by(batch as usize) {
                let steps = first.max(1)..(first + batch).min(comm.size());
                let sources =
                    steps.clone().map(|step| comm.ahead(step)).map(|from| (call.recv_block(from), from));
                open.extend(
                    sources
                        .filter(|(block, _)| !block.is_empty())
                        .map(|(block, from)| comm.irecv(block, from)),
                );
                if first == 0 {
                    copy_own_block(call, call.send).await;
                }
                let targets = steps.map(|step| comm.behind(step)).map(|to| (call.send_block(to), to));
                open.extend(
                    targets.filter(|(block, _)| !block.is_empty()).map(|(block, to)| comm.isend(block, to)),
                );
                comm.wait_all(open.drain(..)).await;
            }
        })
    }
}
