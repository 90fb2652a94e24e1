//! MPICH's butterfly (Träff, 2005): the blocks are first put in mirrored order, so that each rank ends with its
//! own and no last exchange is needed.

use super::{mirror, workspace::halving_cost};
use crate::{
    About, Algorithm, Call, Cost, Plan, Steps,
    collectives::algorithms::shared::{Fold, Operands, Restriction, Survivor},
};

#[derive(Clone, Copy)]
pub(super) struct Noncommutative;

impl Algorithm for Noncommutative {
    fn about(&self) -> About {
        About::new("mirrors the order of the blocks, then trades half of what is left with rank XOR 2^k")
            .restrictions("P is a power of two; equal blocks")
            .messages("P log2 P")
            .cost("log2 P α + (P - 1) n(β + γ)")
    }

    fn unmet_restriction(&self, plan: &Plan) -> Option<&'static str> {
        Restriction::POWER_OF_TWO.against(plan).or(Restriction::EQUAL_BLOCKS.against(plan))
    }

    fn messages(&self, plan: &Plan) -> u64 {
        Fold::new(plan.ranks(), Survivor::Odd).messages()
    }

    fn cost(&self, plan: &Plan) -> Option<Cost> {
        Some(halving_cost(plan, Fold::new(plan.ranks(), Survivor::Odd)))
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        let (comm, fold) = (&call.comm, Fold::new(call.ranks(), Survivor::Odd));
        Box::pin(async move {
            let (len, scratch) = (call.send.len(), comm.scratch(call.send.len() * 2));
            let mut operands = Operands { mine: scratch.take(len), inbox: scratch.skip(len) };
            mirror::copy_in(call, fold, operands.mine).await;
            super::butterfly::halve(call, fold, &mut operands).await;
            mirror::copy_out(call, fold, operands.mine).await;
        })
    }
}
