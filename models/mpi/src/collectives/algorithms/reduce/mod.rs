//! Registers the algorithms for reduce under their names.

mod binomial;
mod deliver;
mod knomial;
mod linear;
mod pipelined;
mod rabenseifner;
mod smp;

use collsim_spec::Collective;
use pipelined::Pipelined;
use rabenseifner::Rabenseifner;
use smp::{End, Smp};

use crate::{
    Fallback, Registry,
    collectives::algorithms::shared::{Composed, Inner, Names, Restriction, Shape, Split},
};

pub(super) fn register(registry: &mut Registry) {
    let mut names = Names(registry, Collective::Reduce);
    names.add(&["binomial", "mpich:binomial"], binomial::Binomial);
    names.add(&["linear", "openmpi:linear"], linear::Linear);
    names.add(&["rabenseifner"], Rabenseifner(Split::Halves));
    names.add(&["openmpi:chain"], Pipelined(Shape::Chains(4)));
    names.add_if("pipeline", Pipelined(Shape::Chains(1)), Restriction::COMMUTATIVE, Fallback::Error);
    names.add(&["openmpi:pipeline"], Pipelined(Shape::Chains(1)));
    names.add(&["openmpi:binary"], Pipelined(Shape::Binary));
    names.add(&["openmpi:binomial"], Pipelined(Shape::Binomial));
    names.add(&["openmpi:in-order_binary"], Pipelined(Shape::InOrderBinary));
    let need = Restriction::COMMUTATIVE_ELEMENT_PER_NEWRANK;
    names.add_if("openmpi:rabenseifner", Rabenseifner(Split::Halves), need, Fallback::To("openmpi:linear"));
    names.add_if("mpich:reduce_scatter_gather", Rabenseifner(Split::EvenShares), need, Fallback::Native);
    names.add_if(
        "mpich:smp",
        Composed(Smp(End::BySize, Inner::Native)),
        Restriction::COMMUTATIVE_SHARED_NODES,
        Fallback::Native,
    );
    register_specific_mpich(&mut names);
    register_intel(&mut names);
}

/// The splits by node that the file of MPICH's device can name, and its nonblocking schedules.
fn register_specific_mpich(names: &mut Names) {
    for (name, algorithm, need) in [
        ("mpich:composition_alpha", Smp(End::Handover, Inner::Native), Restriction::COMMUTATIVE_HANDOVER),
        ("mpich:composition_beta", Smp(End::NodeLast, Inner::Native), Restriction::COMMUTATIVE_SHARED_NODES),
        ("mpich:sched_smp", Smp(End::NodeLast, Inner::Scheduled), Restriction::COMMUTATIVE_SHARED_NODES),
    ] {
        names.add_specific_if(name, Composed(algorithm), need, Fallback::Native);
    }
    names.alias(&[("mpich:sched_binomial", "mpich:binomial")]);
    let need = Restriction::COMMUTATIVE_ELEMENT_PER_NEWRANK;
    names.add_specific_if(
        "mpich:sched_reduce_scatter_gather",
        Rabenseifner(Split::RestLast),
        need,
        Fallback::Native,
    );
}

fn register_intel(names: &mut Names) {
    for (flat, known, by_node) in [
        ("intel:binomial", "binomial", "intel:topology_binomial"),
        ("intel:rabenseifner", "mpich:reduce_scatter_gather", "intel:topology_rabenseifner"),
    ] {
        names.alias(&[(flat, known)]);
        let algorithm = Composed(Smp(End::NodeLast, Inner::Named(flat)));
        names.add_specific_if(by_node, algorithm, Restriction::COMMUTATIVE_SHARED_NODES, Fallback::To(flat));
    }
    names.add_specific_if("intel:knomial", knomial::Knomial, Restriction::COMMUTATIVE, Fallback::Native);
}
