//! Registers the algorithms for reduce_scatter and reduce_scatter_block under their names. The one is the other with
//! equal blocks, so most code serves both.

mod block_butterfly;
mod butterfly;
mod mirror;
mod noncommutative;
mod pairwise;
mod recursive_doubling;
mod recursive_halving;
mod reduce_then_scatter;
mod ring;
mod workspace;

use collsim_spec::Collective;
use noncommutative::Noncommutative;
use pairwise::Pairwise;
use recursive_doubling::RecursiveDoubling;
use recursive_halving::RecursiveHalving;
use reduce_then_scatter::ReduceThenScatter;

use crate::{
    Fallback, Registry,
    collectives::algorithms::shared::{Composed, Inner, Names, Restriction},
};

pub(super) fn register(registry: &mut Registry) {
    for collective in [Collective::ReduceScatter, Collective::ReduceScatterBlock] {
        let mut names = Names(registry, collective);
        names.add_if("recursive_halving", RecursiveHalving, Restriction::COMMUTATIVE, Fallback::Error);
        names.add_if("ring", ring::Ring, Restriction::COMMUTATIVE, Fallback::Error);
        names.add_if("pairwise", Pairwise, Restriction::COMMUTATIVE, Fallback::Error);
        names.add(&["recursive_doubling", "mpich:recursive_doubling"], RecursiveDoubling);
        names.add(&["linear"], Composed(ReduceThenScatter::by(Inner::Named("linear"))));
        names.add_if("mpich:recursive_halving", RecursiveHalving, Restriction::COMMUTATIVE, Fallback::Native);
        names.add_if("mpich:pairwise", Pairwise, Restriction::COMMUTATIVE, Fallback::Native);
    }

    let mut names = Names(registry, Collective::ReduceScatter);
    // Open MPI runs these two whatever the operation.
    names.add(&["openmpi:recursive_halving"], RecursiveHalving);
    names.add(&["openmpi:ring"], ring::Ring);
    names.add(&["openmpi:non-overlapping"], Composed(ReduceThenScatter::by(Inner::Native)));
    names.add(&["openmpi:butterfly"], butterfly::Butterfly);
    names.add(&["mpich:noncommutative"], Noncommutative);

    let mut names = Names(registry, Collective::ReduceScatterBlock);
    names.add(&["openmpi:basic_linear"], Composed(ReduceThenScatter::by(Inner::Native)));
    names.add(&["openmpi:recursive_doubling"], RecursiveDoubling);
    names.add_if(
        "openmpi:recursive_halving",
        RecursiveHalving,
        Restriction::COMMUTATIVE,
        Fallback::To("openmpi:basic_linear"),
    );
    names.add(&["openmpi:butterfly"], block_butterfly::BlockButterfly);
    names.add_if("mpich:noncommutative", Noncommutative, Restriction::POWER_OF_TWO, Fallback::Native);
    register_specific(registry);
}

/// MPICH's nonblocking schedules, and Intel MPI's algorithms.
fn register_specific(registry: &mut Registry) {
    for collective in [Collective::ReduceScatter, Collective::ReduceScatterBlock] {
        Names(registry, collective).alias(&[
            ("mpich:sched_noncommutative", "mpich:noncommutative"),
            ("mpich:sched_pairwise", "mpich:pairwise"),
            ("mpich:sched_recursive_doubling", "mpich:recursive_doubling"),
            ("mpich:sched_recursive_halving", "mpich:recursive_halving"),
        ]);
    }
    let mut names = Names(registry, Collective::ReduceScatter);
    names.alias(&[
        ("intel:recursive_halving", "recursive_halving"),
        ("intel:pairwise", "pairwise"),
        ("intel:recursive_doubling", "recursive_doubling"),
    ]);
    for (name, reduce) in [
        ("intel:reduce_scatterv", "intel:binomial"),
        ("intel:topology_reduce_scatterv", "intel:topology_binomial"),
    ] {
        names.add_specific(
            name,
            Composed(ReduceThenScatter { reduce: Inner::Named(reduce), scatter: Inner::Named("linear") }),
        );
    }
}
