//! Registers the algorithms for bcast under their names.

mod binomial;
mod linear;
mod pipelined;
mod scatter_allgather;
mod smp;
mod split_binary_tree;

use collsim_spec::Collective;
use pipelined::Pipelined;
use scatter_allgather::{Allgather, ScatterAllgather};

use crate::{
    Fallback, Registry,
    collectives::algorithms::shared::{Composed, Family, Names, Restriction, Shape},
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
        names.add(&[textbook, mpich], ScatterAllgather(allgather, Family::Mpich));
        let by_elements = ScatterAllgather(allgather, Family::OpenMpi);
        names.add_if(
            open_mpi,
            by_elements,
            Restriction::ELEMENT_PER_RANK,
            Fallback::To("openmpi:basic_linear"),
        );
    }
    names.add_if("mpich:smp", Composed(smp::Smp), Restriction::SHARED_NODES, Fallback::Native);
}
