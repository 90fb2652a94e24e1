//! Registers the algorithms for reduce under their names.

mod binomial;
mod deliver;
mod linear;
mod pipelined;
mod rabenseifner;
mod smp;

use collsim_spec::Collective;
use pipelined::Pipelined;
use rabenseifner::Rabenseifner;

use crate::{
    Fallback, Registry,
    collectives::algorithms::shared::{Composed, Family, Names, Restriction, Shape},
};

pub(super) fn register(registry: &mut Registry) {
    let mut names = Names(registry, Collective::Reduce);
    names.add(&["binomial", "mpich:binomial"], binomial::Binomial);
    names.add(&["linear", "openmpi:linear"], linear::Linear);
    names.add(&["rabenseifner"], Rabenseifner(Family::OpenMpi));
    names.add(&["openmpi:chain"], Pipelined(Shape::Chains(4)));
    names.add_if("pipeline", Pipelined(Shape::Chains(1)), Restriction::COMMUTATIVE, Fallback::Error);
    names.add(&["openmpi:pipeline"], Pipelined(Shape::Chains(1)));
    names.add(&["openmpi:binary"], Pipelined(Shape::Binary));
    names.add(&["openmpi:binomial"], Pipelined(Shape::Binomial));
    names.add(&["openmpi:in-order_binary"], Pipelined(Shape::InOrderBinary));
    let need = Restriction::COMMUTATIVE_ELEMENT_PER_NEWRANK;
    names.add_if("openmpi:rabenseifner", Rabenseifner(Family::OpenMpi), need, Fallback::To("openmpi:linear"));
    names.add_if("mpich:reduce_scatter_gather", Rabenseifner(Family::Mpich), need, Fallback::Native);
    names.add_if("mpich:smp", Composed(smp::Smp), Restriction::COMMUTATIVE_SHARED_NODES, Fallback::Native);
}
