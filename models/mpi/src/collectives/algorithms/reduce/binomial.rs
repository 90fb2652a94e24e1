//! The binomial reduce (Thakur, Rabenseifner and Gropp, 2005): a rank takes in its children's vectors, the
//! nearest first, and sends the result to its parent. If order matters the tree hangs from rank 0, which passes
//! the result to the root.

use super::deliver::deliver;
use crate::{
    About, Algorithm, Call, Cost, Plan, Steps,
    collectives::algorithms::shared::{Area, Operands, ResultPlacement, Subtree, ceil_log2, top},
};

#[derive(Clone, Copy)]
pub(super) struct Binomial;

impl Algorithm for Binomial {
    fn about(&self) -> About {
        About::new("up a binomial tree, with blocking receives")
            .messages("P - 1, and one more if order matters and the root is not 0")
            .cost("log2 F α + ceil(log2 P) n(β + γ)")
    }

    fn messages(&self, plan: &Plan) -> u64 {
        u64::from(plan.ranks() - 1) + u64::from(top(plan) != plan.root)
    }

    fn cost(&self, plan: &Plan) -> Option<Cost> {
        let step = Cost::transfer(plan.size()) + Cost::reduction(plan.size());
        let delivery = Cost::message(plan.size()) * u32::from(top(plan) != plan.root);
        Some(Cost::latencies(plan.ranks().ilog2()) + step * ceil_log2(plan.ranks()) + delivery)
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        let comm = &call.comm;
        let subtree = Subtree::of(comm.rank(), top(call), comm.size());
        Box::pin(async move {
            let inbox = comm.scratch(call.size());
            let result = Area::given_or_scratch(comm, call.is_root(), call.recv, call.size());
            comm.copy(call.send, *result).await;
            let mut operands = Operands { mine: *result, inbox: *inbox };
            for branch in subtree.branches() {
                let child = comm.ahead(branch.start);
                comm.recv(*inbox, child).await;
                operands.absorb_all(call, ResultPlacement::CopyIfOrdered, child).await;
            }
            if let Some(rise) = subtree.rise() {
                comm.send(*result, comm.behind(rise)).await;
            }
            deliver(call, top(call), *result).await;
        })
    }
}
