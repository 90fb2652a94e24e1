//! The dissemination barrier (Hensgen, Finkel and Manber, 1988): in round k each rank signals the one 2^k
//! ahead, so that what it has heard of doubles each round.

use crate::{About, Algorithm, Call, Cost, Plan, Span, Steps};

pub(crate) struct Dissemination;

impl Algorithm for Dissemination {
    fn about(&self) -> About {
        About::new("signals the rank 2^k ahead in round k").messages("P ceil(log2 P)").cost("ceil(log2 P) α")
    }

    fn messages(&self, plan: &Plan) -> u64 {
        u64::from(plan.ranks()) * u64::from(plan.ranks().next_power_of_two().ilog2())
    }

    fn cost(&self, plan: &Plan) -> Option<Cost> {
        Some(Cost::latencies(plan.ranks().next_power_of_two().ilog2()))
    }

    fn run<'a>(&'a self, Call { comm, .. }: &'a Call) -> Steps<'a> {
        Box::pin(async move {
            let mut distance = 1;
            while distance < comm.size() {
                comm.sendrecv(Span::EMPTY, comm.ahead(distance), Span::EMPTY, comm.behind(distance)).await;
                distance *= 2;
            }
        })
    }
}
