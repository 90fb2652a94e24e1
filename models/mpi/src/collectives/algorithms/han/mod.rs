//! Registers the algorithms of Open MPI 5's `han` (Luo and others, 2020), which makes a collective of steps on each node
//! and steps across the nodes. The library chooses the algorithm of each step.

mod blocks;
mod levels;
mod pipeline;
mod probe;
mod steps;

use collsim_spec::Collective::*;

pub(crate) use steps::steps;

use super::shared::{Composed, Names, Restriction};
use crate::{Fallback, Registry};

/// What `han` runs by default.
pub(crate) const HAN: &str = "openmpi:han";
/// Its form without segments, all of whose steps block.
pub(crate) const HAN_SIMPLE: &str = "openmpi:han_simple";
/// What is left of it in a reduce on unequal nodes.
pub(crate) const HAN_PROBE: &str = "openmpi:han_probe";

const EVEN_NODES: Restriction = Restriction {
    text: "several nodes with several ranks, as many on each",
    test: |plan| {
        let uneven = (!plan.nodes_are_even()).then_some("the nodes hold unequal numbers of ranks");
        Restriction::SHARED_NODES.against(plan).or(uneven)
    },
};
const COMMUTATIVE_EVEN_NODES: Restriction = Restriction {
    text: "a commutative operation; several nodes with several ranks, as many on each",
    test: |plan| Restriction::COMMUTATIVE.against(plan).or(EVEN_NODES.against(plan)),
};

pub(super) fn register(registry: &mut Registry) {
    for (collective, need) in [
        (Allreduce, Restriction::COMMUTATIVE_SHARED_NODES),
        (Bcast, EVEN_NODES),
        (Reduce, COMMUTATIVE_EVEN_NODES),
    ] {
        for (name, simple) in [(HAN, false), (HAN_SIMPLE, true)] {
            Names(registry, collective).add_if(
                name,
                pipeline::Pipeline { collective, simple },
                need,
                Fallback::Native,
            );
        }
    }
    let need = Restriction::COMMUTATIVE_SHARED_NODES;
    Names(registry, Reduce).add_if(HAN_PROBE, Composed(probe::Probe), need, Fallback::Native);
    for collective in [Allgather, Barrier, Gather, Scatter] {
        let need = if collective == Barrier { Restriction::SHARED_NODES } else { EVEN_NODES };
        Names(registry, collective).add_if(HAN, Composed(blocks::Blocks(collective)), need, Fallback::Native);
    }
}
