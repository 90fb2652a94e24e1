//! Open MPI's alltoall for two ranks, which is one step of its pairwise exchange. In place it turns to the
//! library's in-place exchange before it looks at the rank count.

use super::{in_place::InPlace, pairwise::Pairwise};
use crate::{
    About, Algorithm, Call, Cost, Plan, Problem, Steps, collectives::algorithms::shared::Restriction,
};

#[derive(Clone, Copy)]
pub(super) struct TwoProc;

fn acting(problem: &Problem) -> &'static dyn Algorithm {
    if problem.in_place { &InPlace } else { &Pairwise::SHIFT_OWN_LAST }
}

impl Algorithm for TwoProc {
    fn about(&self) -> About {
        About::new("one exchange between two ranks")
            .restrictions("at most two ranks, or in place")
            .messages("P(P - 1)")
            .cost("α + nβ")
    }

    fn unmet_restriction(&self, plan: &Plan) -> Option<&'static str> {
        Restriction::TWO_RANKS.against(plan).filter(|_| !plan.in_place)
    }

    fn messages(&self, plan: &Plan) -> u64 {
        acting(plan).messages(plan)
    }

    fn cost(&self, plan: &Plan) -> Option<Cost> {
        acting(plan).cost(plan)
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        acting(call).run(call)
    }
}
