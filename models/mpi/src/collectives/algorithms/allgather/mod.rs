//! Registers the algorithms for allgather and allgatherv under their names. The one is the other with equal blocks, so
//! most code serves both.

mod bruck;
mod gather_bcast;
mod gather_bcast_by_node;
mod hypercube;
mod k_bruck;
mod neighbor;
mod pipelined_ring;
mod recursive_doubling;
mod recursive_exchange;
mod ring;
mod sparbit;
mod two_level;
mod two_proc;

use bruck::Bruck;
use collsim_spec::Collective;
use gather_bcast::GatherBcast;
use gather_bcast_by_node::GatherBcastByNode;
use pipelined_ring::PipelinedRing;
use recursive_doubling::RecursiveDoubling;
use recursive_exchange::RecursiveExchange;

use crate::{
    Fallback, Registry,
    collectives::algorithms::shared::{Composed, Inner, Names, Restriction},
};

const DOUBLING: RecursiveDoubling = RecursiveDoubling { staged: false };

pub(super) fn register(registry: &mut Registry) {
    for collective in [Collective::Allgather, Collective::Allgatherv] {
        let mut names = Names(registry, collective);
        names.add(&["ring", "openmpi:ring"], ring::Ring);
        names.add(&["bruck", "mpich:brucks"], Bruck::InScratch);
        names.add(&["recursive_doubling"], DOUBLING);
        names.add(&["linear"], Composed(GatherBcast(Inner::Named("linear"))));
        names.add(&["hypercube"], hypercube::Hypercube);
        names.add(&["two_level"], two_level::TwoLevel);
        let neighbor = neighbor::NeighborExchange { by_datatype: collective == Collective::Allgatherv };
        names.add_specific("openmpi:sparbit", sparbit::Sparbit);
        names.add_if("openmpi:neighbor", neighbor, Restriction::EVEN_RANKS, Fallback::To("openmpi:ring"));
        names.add_if("openmpi:two_proc", two_proc::TwoProc, Restriction::TWO_RANKS, Fallback::Error);
    }

    let mut names = Names(registry, Collective::Allgather);
    names.add(&["openmpi:linear"], Composed(GatherBcast(Inner::Native)));
    names.add(&["openmpi:bruck"], Bruck::InResult);
    names.add_if(
        "openmpi:recursive_doubling",
        DOUBLING,
        Restriction::POWER_OF_TWO,
        Fallback::To("openmpi:bruck"),
    );
    names.add_if("mpich:recursive_doubling", DOUBLING, Restriction::POWER_OF_TWO, Fallback::Native);
    names.add(&["mpich:ring"], ring::Ring);

    let mut names = Names(registry, Collective::Allgatherv);
    names.add(&["openmpi:default"], Composed(GatherBcast(Inner::Native)));
    names.add(&["openmpi:bruck"], Bruck::ByDatatype);
    let staged = RecursiveDoubling { staged: true };
    names.add_if("mpich:recursive_doubling", staged, Restriction::POWER_OF_TWO, Fallback::Native);
    names.add(&["mpich:ring"], PipelinedRing { keeps_smallest_whole: false });
    register_specific(registry);
}

/// What MPICH has from 4.1 on, its nonblocking schedules, and Intel MPI's algorithms.
fn register_specific(registry: &mut Registry) {
    for collective in [Collective::Allgather, Collective::Allgatherv] {
        let mut names = Names(registry, collective);
        names.alias(&[
            ("mpich:sched_brucks", "mpich:brucks"),
            ("mpich:sched_recursive_doubling", "mpich:recursive_doubling"),
            ("intel:recursive_doubling", "recursive_doubling"),
            ("intel:bruck", "mpich:brucks"),
            ("intel:ring", "ring"),
        ]);
        let by_node = GatherBcastByNode(Inner::Named("intel:topology_binomial"));
        names.add_specific("intel:topology_gatherv_bcast", Composed(by_node));
    }
    Names(registry, Collective::Allgatherv)
        .add_specific("mpich:sched_ring", PipelinedRing { keeps_smallest_whole: true });
    let mut names = Names(registry, Collective::Allgather);
    names.alias(&[("mpich:sched_ring", "mpich:ring")]);
    names.add_specific("mpich:k_brucks", k_bruck::KBruck);
    names.add_specific("mpich:recexch_doubling", RecursiveExchange::Doubling);
    names.add_specific("mpich:recexch_halving", RecursiveExchange::Halving);
}
