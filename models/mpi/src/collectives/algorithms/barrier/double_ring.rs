//! A token goes round the ring twice, as in Open MPI's `coll/base`: once to find that all have entered, and
//! once, by synchronous sends, to tell them.

use collsim_payloads::Span;

use crate::{About, Algorithm, Call, Comm, Cost, Plan, Steps};

#[derive(Clone, Copy)]
pub(super) struct DoubleRing;

impl Algorithm for DoubleRing {
    fn about(&self) -> About {
        About::new("a token goes round the ring twice").messages("2P").cost("(2P + 1) α")
    }

    fn messages(&self, plan: &Plan) -> u64 {
        if plan.ranks() == 1 { 0 } else { 2 * u64::from(plan.ranks()) }
    }

    fn cost(&self, plan: &Plan) -> Option<Cost> {
        Some(Cost::latencies(if plan.ranks() == 1 { 0 } else { 2 * plan.ranks() + 1 }))
    }

    fn run<'a>(&'a self, Call { comm, .. }: &'a Call) -> Steps<'a> {
        Box::pin(async move {
            if comm.size() == 1 {
                return;
            }
            for pass_on in [Comm::isend, Comm::issend] {
                if comm.rank() > 0 {
                    comm.recv(Span::EMPTY, comm.behind(1)).await;
                }
                comm.wait(pass_on(comm, Span::EMPTY, comm.ahead(1))).await;
                if comm.rank() == 0 {
                    comm.recv(Span::EMPTY, comm.behind(1)).await;
                }
            }
        })
    }
}
