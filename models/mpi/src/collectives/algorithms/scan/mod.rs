//! Registers the algorithms for scan under their names.

mod linear;
mod recursive_doubling;
mod smp;

use collsim_spec::Collective;
use recursive_doubling::RecursiveDoubling;

use crate::{
    Fallback, Registry,
    collectives::algorithms::shared::{Composed, Inner, Names, Restriction, ResultPlacement},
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
        Composed(smp::Smp(Inner::Native)),
        Restriction::SHARED_NODE,
        Fallback::To("mpich:recursive_doubling"),
    );
    names.alias(&[
        ("mpich:sched_recursive_doubling", "mpich:recursive_doubling"),
        ("intel:partial_results", "mpich:recursive_doubling"),
    ]);
    for (name, bcasts, flat) in [
        ("mpich:sched_smp", Inner::Scheduled, "mpich:sched_recursive_doubling"),
        ("intel:topology_partial_results", Inner::Named("binomial"), "intel:partial_results"),
    ] {
        names.add_specific_if(
            name,
            Composed(smp::Smp(bcasts)),
            Restriction::SHARED_NODES,
            Fallback::To(flat),
        );
    }
}
