mod butterfly;
mod noncommutative;
mod pairwise;
mod recursive_doubling;
mod recursive_halving;
mod reduce_then_scatter;
mod ring;

use collsim_spec::Collective;
use recursive_halving::RecursiveHalving;
use reduce_then_scatter::ReduceThenScatter;

use crate::{
    Buffer, Call, Cost, Fallback, Plan, Registry,
    collectives::algorithms::shared::{Composed, Fold, Inner, Names, Operands, Restriction},
};

pub(super) fn register(registry: &mut Registry) {
    let mut names = Names(registry, Collective::ReduceScatter);
    names.add_if("recursive_halving", RecursiveHalving, Restriction::COMMUTATIVE, Fallback::Error);
    names.add_if("ring", ring::Ring, Restriction::COMMUTATIVE, Fallback::Error);
    // Open MPI runs these two whatever the operation.
    names.add(&["openmpi:recursive_halving"], RecursiveHalving);
    names.add(&["openmpi:ring"], ring::Ring);
    names.add_if("pairwise", pairwise::Pairwise, Restriction::COMMUTATIVE, Fallback::Error);
    names.add(&["recursive_doubling", "mpich:recursive_doubling"], recursive_doubling::RecursiveDoubling);
    names.add(&["linear"], Composed(ReduceThenScatter(Inner::Named("linear"))));
    names.add(&["openmpi:non-overlapping"], Composed(ReduceThenScatter(Inner::Native)));
    names.add(&["openmpi:butterfly"], butterfly::Butterfly);
    names.add_if("mpich:recursive_halving", RecursiveHalving, Restriction::COMMUTATIVE, Fallback::Native);
    names.add_if("mpich:pairwise", pairwise::Pairwise, Restriction::COMMUTATIVE, Fallback::Native);
    names.add(&["mpich:noncommutative"], noncommutative::Noncommutative);
}

/// Two copies' room for the whole vector, with this rank's operand in the first.
async fn workspace(call: &Call) -> (Buffer, Operands) {
    let (len, scratch) = (call.send.len(), call.comm.scratch(call.send.len() * 2));
    call.comm.copy(call.send, *scratch).await;
    let operands = Operands { mine: scratch.take(len), inbox: scratch.skip(len) };
    (scratch, operands)
}

/// The cost of halving the vector down to a newrank's blocks, with that of folding the excluded ranks in.
fn halving_cost(plan: &Plan, fold: Fold) -> Cost {
    let pass = |bytes| Cost::transfer(bytes) + Cost::reduction(bytes);
    let total = plan.layout.total();
    Cost::latencies(fold.rounds())
        + pass(total - total / fold.core.into())
        + (Cost::latencies(1) + pass(total)) * fold.pairs.min(1)
}
