//! Registers the algorithms for allreduce under their names.

mod chunked_ring;
mod inboxes;
mod k_rabenseifner;
mod rabenseifner;
mod recursive_doubling;
mod recursive_exchange;
mod recursive_multiplying;
mod reduce_bcast;
mod ring;
mod tree;
mod two_level;

use collsim_spec::Collective;
use rabenseifner::Rabenseifner;
use recursive_doubling::RecursiveDoubling;
use reduce_bcast::ReduceBcast;
use ring::Ring;
use two_level::TwoLevel;

use crate::{
    Fallback, Registry,
    collectives::algorithms::shared::{Composed, Inner, Names, Restriction, ResultPlacement, Split},
};

pub(super) fn register(registry: &mut Registry) {
    let mut names = Names(registry, Collective::Allreduce);
    names.add(
        &["recursive_doubling", "mpich:recursive_doubling"],
        RecursiveDoubling(ResultPlacement::CopyIfOrdered),
    );
    names.add(&["openmpi:recursive_doubling"], RecursiveDoubling(ResultPlacement::Swap));
    names.add(&["rabenseifner"], Rabenseifner(Split::Halves));
    names.add_if("ring", Ring::Textbook, Restriction::COMMUTATIVE, Fallback::Error);
    names.add(&["binomial"], Composed(ReduceBcast(Inner::Named("binomial"))));
    names.add(&["linear", "openmpi:basic_linear"], Composed(ReduceBcast(Inner::Named("linear"))));
    names.add(&["openmpi:nonoverlapping"], Composed(ReduceBcast(Inner::Native)));
    names.add_if("two_level", Composed(TwoLevel::Textbook), Restriction::COMMUTATIVE, Fallback::Error);
    names.add_if(
        "openmpi:ring",
        Ring::OpenMpi,
        Restriction::ELEMENT_PER_RANK,
        Fallback::To("openmpi:recursive_doubling"),
    );
    names.add_or("openmpi:segmented_ring", Ring::Segmented, Fallback::To("openmpi:ring"));
    let need = Restriction::COMMUTATIVE_ELEMENT_PER_NEWRANK;
    names.add_if(
        "openmpi:rabenseifner",
        Rabenseifner(Split::Halves),
        need,
        Fallback::To("openmpi:basic_linear"),
    );
    names.add_if("mpich:reduce_scatter_allgather", Rabenseifner(Split::EvenShares), need, Fallback::Native);
    names.add_if(
        "mpich:smp",
        Composed(TwoLevel::By(Inner::Native)),
        Restriction::COMMUTATIVE_SHARED_NODES,
        Fallback::Native,
    );
    register_specific_mpich(&mut names);
    register_intel(&mut names);
}

/// What MPICH has from 4.1 on, and its nonblocking schedules.
fn register_specific_mpich(names: &mut Names) {
    let (commutative, native) = (Restriction::COMMUTATIVE, Fallback::Native);
    names.add_specific("mpich:tree", tree::UpAndDown { radix: 2 });
    names.add_specific("mpich:recexch", recursive_exchange::RecursiveExchange);
    names.add_specific_if(
        "mpich:recursive_multiplying",
        recursive_multiplying::RecursiveMultiplying,
        commutative,
        native,
    );
    names.add_specific_if(
        "mpich:k_reduce_scatter_allgather",
        k_rabenseifner::KRabenseifner,
        commutative,
        native,
    );
    names.add_specific_if("mpich:ring", chunked_ring::ChunkedRing, commutative, native);

    names.alias(&[("mpich:sched_recursive_doubling", "mpich:recursive_doubling")]);
    names.add_specific("mpich:sched_naive", Composed(ReduceBcast(Inner::Scheduled)));
    let need = Restriction::COMMUTATIVE_ELEMENT_PER_NEWRANK;
    names.add_specific_if(
        "mpich:sched_reduce_scatter_allgather",
        Rabenseifner(Split::RestLast),
        need,
        native,
    );
    let by_node = Composed(TwoLevel::By(Inner::Scheduled));
    names.add_specific_if("mpich:sched_smp", by_node, Restriction::COMMUTATIVE_SHARED_NODES, native);
}

fn register_intel(names: &mut Names) {
    names.alias(&[
        ("intel:recursive_doubling", "recursive_doubling"),
        ("intel:rabenseifner", "mpich:reduce_scatter_allgather"),
        ("intel:binomial", "binomial"),
        ("intel:ring", "ring"),
    ]);
    names.add_specific("intel:reduce_bcast", Composed(ReduceBcast(Inner::Native)));
    names.add_specific("intel:knomial", tree::UpAndDown { radix: 4 });
    let need = Restriction::COMMUTATIVE_SHARED_NODES;
    for (name, flat) in
        [("intel:topology_reduce_bcast", "intel:reduce_bcast"), ("intel:topology_binomial", "intel:binomial")]
    {
        let by_node = Composed(TwoLevel::Named { within: "binomial", between: flat });
        names.add_specific_if(name, by_node, need, Fallback::To(flat));
    }
}
