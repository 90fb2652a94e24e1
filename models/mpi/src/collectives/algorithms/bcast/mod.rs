//! Registers the algorithms for bcast under their names.

mod binomial;
mod linear;
mod pipelined;
mod radix_tree;
mod scatter_allgather;
mod smp;
mod split_binary_tree;

use collsim_spec::Collective;
use pipelined::Pipelined;
use radix_tree::DownTree;
use scatter_allgather::{Allgather, Scatter, ScatterAllgather};
use smp::{Smp, Start};

use crate::{
    Fallback, Registry,
    collectives::algorithms::shared::{Composed, Inner, Names, Restriction, Shape},
};

pub(super) fn register(registry: &mut Registry) {
    let mut names = Names(registry, Collective::Bcast);
    names.add(&["binomial", "mpich:binomial"], binomial::Binomial);
    names.add(&["linear", "openmpi:basic_linear"], linear::Linear);
    names.add(&["openmpi:chain"], Pipelined(Shape::Chains(4)));
    names.add(&["pipeline", "openmpi:pipeline"], Pipelined(Shape::Chains(1)));
    names.add(&["openmpi:binary_tree"], Pipelined(Shape::Binary));
    names.add(&["openmpi:binomial"], Pipelined(Shape::InterleavedBinomial));
    names.add(&["openmpi:knomial"], Pipelined(Shape::Knomial(4)));
    // Open MPI falls back to its `chain` with one chain, which is its `pipeline`.
    names.add_or(
        "openmpi:split_binary_tree",
        split_binary_tree::SplitBinaryTree,
        Fallback::To("openmpi:pipeline"),
    );
    for (allgather, textbook, mpich, open_mpi) in [
        (
            Allgather::Doubling,
            "recursive_doubling",
            "mpich:scatter_recursive_doubling_allgather",
            "openmpi:scatter_allgather",
        ),
        (Allgather::Ring, "ring", "mpich:scatter_ring_allgather", "openmpi:scatter_allgather_ring"),
    ] {
        names.add(&[textbook, mpich], ScatterAllgather(allgather, Scatter::Bytes));
        let by_elements = ScatterAllgather(allgather, Scatter::Elements);
        names.add_if(
            open_mpi,
            by_elements,
            Restriction::ELEMENT_PER_RANK,
            Fallback::To("openmpi:basic_linear"),
        );
    }
    names.add_if(
        "mpich:smp",
        Composed(Smp(Start::BySize, Inner::Native)),
        Restriction::SHARED_NODES,
        Fallback::Native,
    );
    register_specific_mpich(&mut names);
    register_intel(&mut names);
}

/// What MPICH has from 4.1 on, the splits by node that its device's file can name, and its nonblocking schedules.
fn register_specific_mpich(names: &mut Names) {
    names.add_specific("mpich:tree", DownTree::Whole);
    names.add_specific("mpich:pipelined_tree", DownTree::Pipelined);
    for (name, algorithm, need) in [
        ("mpich:composition_alpha", Smp(Start::Handover, Inner::Native), Restriction::HANDOVER),
        ("mpich:composition_beta", Smp(Start::NodeFirst, Inner::Native), Restriction::SHARED_NODES),
        ("mpich:sched_smp", Smp(Start::Handover, Inner::Scheduled), Restriction::SHARED_NODES),
    ] {
        names.add_specific_if(name, Composed(algorithm), need, Fallback::Native);
    }
    names.add_specific("mpich:sched_binomial", DownTree::Binomial);
    let scheduled = |allgather| ScatterAllgather(allgather, Scatter::ToTheEnd);
    let (need, native) = (Restriction::POWER_OF_TWO, Fallback::Native);
    names.add_specific_if(
        "mpich:sched_scatter_recursive_doubling_allgather",
        scheduled(Allgather::Doubling),
        need,
        native,
    );
    names.add_specific("mpich:sched_scatter_ring_allgather", scheduled(Allgather::Ring));
}

fn register_intel(names: &mut Names) {
    for (flat, textbook, by_node) in [
        ("intel:binomial", "binomial", "intel:topology_binomial"),
        ("intel:recursive_doubling", "recursive_doubling", "intel:topology_recursive_doubling"),
        ("intel:ring", "ring", "intel:topology_ring"),
    ] {
        names.alias(&[(flat, textbook)]);
        let algorithm = Composed(Smp(Start::Handover, Inner::Named(flat)));
        names.add_specific_if(by_node, algorithm, Restriction::SHARED_NODES, Fallback::To(flat));
    }
    names.alias(&[("intel:knomial", "openmpi:knomial")]);
}
