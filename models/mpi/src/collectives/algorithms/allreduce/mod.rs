//! Registers the algorithms for allreduce under their names.

mod rabenseifner;
mod recursive_doubling;
mod reduce_bcast;
mod ring;
mod two_level;

use collsim_spec::Collective;
use rabenseifner::Rabenseifner;
use recursive_doubling::RecursiveDoubling;
use reduce_bcast::ReduceBcast;
use ring::Ring;
use two_level::TwoLevel;

use crate::{
    Fallback, Registry,
    collectives::algorithms::shared::{Composed, Family, Inner, Names, Restriction, ResultPlacement},
};

pub(super) fn register(registry: &mut Registry) {
    let mut names = Names(registry, Collective::Allreduce);
    names.add(
        &["recursive_doubling", "mpich:recursive_doubling"],
        RecursiveDoubling(ResultPlacement::CopyIfOrdered),
    );
    names.add(&["openmpi:recursive_doubling"], RecursiveDoubling(ResultPlacement::Swap));
    names.add(&["rabenseifner"], Rabenseifner(Family::OpenMpi));
    names.add_if("ring", Ring { segmented: false }, Restriction::COMMUTATIVE, Fallback::Error);
    names.add(&["binomial"], Composed(ReduceBcast(Inner::Named("binomial"))));
    names.add(&["linear", "openmpi:basic_linear"], Composed(ReduceBcast(Inner::Named("linear"))));
    names.add(&["openmpi:nonoverlapping"], Composed(ReduceBcast(Inner::Native)));
    names.add_if("two_level", Composed(TwoLevel::Textbook), Restriction::COMMUTATIVE, Fallback::Error);
    names.add_if(
        "openmpi:ring",
        Ring { segmented: false },
        Restriction::ELEMENT_PER_RANK,
        Fallback::To("openmpi:recursive_doubling"),
    );
    names.add_or("openmpi:segmented_ring", Ring { segmented: true }, Fallback::To("openmpi:ring"));
    let need = Restriction::COMMUTATIVE_ELEMENT_PER_NEWRANK;
    names.add_if(
        "openmpi:rabenseifner",
        Rabenseifner(Family::OpenMpi),
        need,
        Fallback::To("openmpi:basic_linear"),
    );
    names.add_if("mpich:reduce_scatter_allgather", Rabenseifner(Family::Mpich), need, Fallback::Native);
    names.add_if(
        "mpich:smp",
        Composed(TwoLevel::Native),
        Restriction::COMMUTATIVE_SHARED_NODES,
        Fallback::Native,
    );
}
