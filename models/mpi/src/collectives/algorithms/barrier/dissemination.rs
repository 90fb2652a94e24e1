//! The dissemination barrier (Hensgen, Finkel and Manber, 1988): in round k each rank signals the one 2^k
//! ahead, so that what it has heard of doubles each round.

use collsim_payloads::Span;

use crate::{
    About, Algorithm, Call, Cost, Plan, Steps,
    collectives::algorithms::shared::{ceil_log2, doublings},
};

#[derive(Clone, Copy)]
pub(super) struct Dissemination;

impl Algorithm for Dissemination {
    fn about(&self) -> About {
        About::new("signals the rank 2^k ahead in round k").messages("P ceil(log2 P)").cost("ceil(log2 P) α")
    }

    fn messages(&self, plan: &Plan) -> u64 {
        u64::from(plan.ranks()) * u64::from(ceil_log2(plan.ranks()))
    }

    fn cost(&self, plan: &Plan) -> Option<Cost> {
        Some(Cost::latencies(ceil_log2(plan.ranks())))
    }

    fn run<'a>(&'a self, Call { comm, .. }: &'a Call) -> Steps<'a> {
        Box::pin(async move {
            for distance in doublings(comm.size()) {
                comm.sendrecv(Span::EMPTY, comm.ahead(distance), Span::EMPTY, comm.behind(distance)).await;
            }
        })
    }
}
