//! The tournament barrier (Hensgen, Finkel and Manber, 1988): signals climb a binomial tree to rank 0, and the
//! release comes down the same tree.

use collsim_payloads::Span;

use crate::{About, Algorithm, Call, Cost, Plan, Steps, collectives::algorithms::shared::Subtree};

#[derive(Clone, Copy)]
pub(super) struct BinomialTree;

impl Algorithm for BinomialTree {
    fn about(&self) -> About {
        About::new("up a binomial tree to rank 0, and down again").messages("2(P - 1)").cost("2 log2 F α")
    }

    fn messages(&self, plan: &Plan) -> u64 {
        2 * u64::from(plan.ranks() - 1)
    }

    fn cost(&self, plan: &Plan) -> Option<Cost> {
        Some(Cost::latencies(2 * plan.ranks().ilog2()))
    }

    fn run<'a>(&'a self, Call { comm, .. }: &'a Call) -> Steps<'a> {
        let subtree = Subtree::of(comm.rank(), 0, comm.size());
        Box::pin(async move {
            for branch in subtree.branches() {
                comm.recv(Span::EMPTY, comm.ahead(branch.start)).await;
            }
            if let Some(rise) = subtree.rise() {
                comm.send(Span::EMPTY, comm.behind(rise)).await;
                comm.recv(Span::EMPTY, comm.behind(rise)).await;
            }
            for branch in subtree.branches().rev() {
                comm.send(Span::EMPTY, comm.ahead(branch.start)).await;
            }
        })
    }
}
