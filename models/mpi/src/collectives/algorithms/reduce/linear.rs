//! The flat reduce, as in Open MPI's `coll/base`: the root receives from one rank after another, the last rank
//! first, which keeps the operands in order.

use crate::{
    About, Algorithm, Call, Cost, Plan, Steps,
    collectives::algorithms::shared::{Area, flat_cost},
};

#[derive(Clone, Copy)]
pub(super) struct Linear;

impl Algorithm for Linear {
    fn about(&self) -> About {
        About::new("the root receives from every rank in turn").messages("P - 1").cost("α + (P - 1) n(β + γ)")
    }

    fn messages(&self, plan: &Plan) -> u64 {
        u64::from(plan.ranks() - 1)
    }

    fn cost(&self, plan: &Plan) -> Option<Cost> {
        Some(flat_cost(plan) + Cost::reduction(plan.size()) * (plan.ranks() - 1))
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        let comm = &call.comm;
        if !call.is_root() {
            return Box::pin(async move {
                comm.send(call.send, call.root).await;
            });
        }
        Box::pin(async move {
            let result = Area::given_or_scratch(comm, !call.in_place, call.recv, call.size());
            let (inbox, last) = (comm.scratch(call.size()), comm.size() - 1);
            if last == call.root {
                comm.copy(call.send, *result).await;
            } else {
                comm.recv(*result, last).await;
            }
            for rank in (0..last).rev() {
                if rank != call.root {
                    comm.recv(*inbox, rank).await;
                }
                comm.reduce(if rank == call.root { call.send } else { *inbox }, *result).await;
            }
            comm.copy(*result, call.recv).await;
        })
    }
}
