//! Registers the algorithms for scan under their names.

mod linear;
mod recursive_doubling;
mod smp;

use collsim_spec::Collective;
use recursive_doubling::RecursiveDoubling;

use crate::{
    Fallback, Registry,
    collectives::algorithms::shared::{Composed, Names, Restriction, ResultPlacement},
};

pub(super) fn register(registry: &mut Registry) {
    let mut names = Names(registry, Collective::Scan);
    names.add(
        &["recursive_doubling", "openmpi:recursive_doubling"],
        RecursiveDoubling(ResultPlacement::SwapIfOrdered),
    );
    names.add(&["mpich:recursive_doubling"], RecursiveDoubling(ResultPlacement::CopyIfOrdered));
    names.add(&["linear", "openmpi:linear"], linear::Linear);
    names.add_if(
        "mpich:smp",
        Composed(smp::Smp),
        Restriction::SHARED_NODES,
        Fallback::To("mpich:recursive_doubling"),
    );
}
