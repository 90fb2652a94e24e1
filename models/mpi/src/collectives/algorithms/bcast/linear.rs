//! The flat broadcast, as in Open MPI's `coll/base`: the root starts a send to each rank, and waits for them all.

use crate::{About, Algorithm, Call, Cost, Plan, Steps, collectives::algorithms::shared::flat_cost};

#[derive(Clone, Copy)]
pub(super) struct Linear;

impl Algorithm for Linear {
    fn about(&self) -> About {
        About::new("the root sends to every rank").messages("P - 1").cost("α + (P - 1) nβ")
    }

    fn messages(&self, plan: &Plan) -> u64 {
        u64::from(plan.ranks() - 1)
    }

    fn cost(&self, plan: &Plan) -> Option<Cost> {
        Some(flat_cost(plan))
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        let comm = &call.comm;
        Box::pin(async move {
            if call.is_root() {
                let others = (0..comm.size()).filter(|&rank| rank != call.root);
                comm.wait_all(others.map(|rank| comm.isend(call.send, rank))).await;
            } else {
                comm.recv(call.recv, call.root).await;
            }
        })
    }
}
