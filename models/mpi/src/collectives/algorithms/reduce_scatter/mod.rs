//! Registers the algorithms for reduce_scatter under their names.

mod butterfly;
mod noncommutative;
mod pairwise;
mod recursive_doubling;
mod recursive_halving;
mod reduce_then_scatter;
mod ring;
mod workspace;

use collsim_spec::Collective;
use recursive_halving::RecursiveHalving;
use reduce_then_scatter::ReduceThenScatter;

use crate::{
    Fallback, Registry,
    collectives::algorithms::shared::{Composed, Inner, Names, Restriction},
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
