//! Registers the algorithms for barrier under their names.

mod dissemination;
mod double_ring;
mod linear;
mod recursive_doubling;
mod smp;
mod tree;

use collsim_spec::Collective;
use dissemination::Dissemination;
use recursive_doubling::RecursiveDoubling;

use crate::{
    Fallback, Registry,
    collectives::algorithms::shared::{Composed, Names, Restriction},
};

pub(super) fn register(registry: &mut Registry) {
    let mut names = Names(registry, Collective::Barrier);
    names.add(&["dissemination", "bruck", "openmpi:bruck", "mpich:dissemination"], Dissemination);
    names.add(&["recursive_doubling"], RecursiveDoubling { synchronous_release: false });
    names.add(&["openmpi:recursive_doubling"], RecursiveDoubling { synchronous_release: true });
    names.add(&["binomial", "openmpi:tree"], tree::BinomialTree);
    names.add(&["linear", "openmpi:linear"], linear::Linear);
    names.add(&["ring", "openmpi:double_ring"], double_ring::DoubleRing);
    names.add_if("openmpi:two_proc", Dissemination, Restriction::TWO_RANKS, Fallback::Error);
    names.add_if("mpich:smp", Composed(smp::Smp), Restriction::SHARED_NODE, Fallback::Native);
}
