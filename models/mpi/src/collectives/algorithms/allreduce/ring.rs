//! The ring allreduce (Patarasuk and Yuan, 2009): the vector is cut into P blocks, each of which goes round the
//! ring once to be reduced and once more to be shared. Open MPI's segmented form makes the first trip in phases,
//! each with a part of every block. Neither keeps rank order, and Open MPI runs both whatever the operation.

use std::ops::Range;

use collsim_spec::Parameters;

use crate::{
    About, Algorithm, Call, Cost, Plan, Problem, Steps,
    collectives::algorithms::shared::{
        SEGMENTED, Segments, Shares, all_pairs, circulate, part, reduce_round_ring, ring_inbox_blocks,
    },
};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Ring {
    Textbook,
    /// It allocates its two blocks one by one.
    OpenMpi,
    Segmented,
}

/// How often the ring is filled with a segment for each rank. A rest counts if it is over half a filling.
fn phases(problem: &Problem, parameters: Parameters) -> u64 {
    if parameters.segment.is_none() {
        return 1;
    }
    let (count, ranks) = (problem.count(), u64::from(problem.ranks()));
    let filling =
        ranks.saturating_mul(Segments::of(problem, parameters).piece().0 / problem.element.0).max(1);
    let rest = count % filling;
    count / filling + u64::from(count >= filling && rest >= ranks && rest > filling / 2)
}

impl Algorithm for Ring {
    fn about(&self) -> About {
        match self {
            Self::Textbook | Self::OpenMpi => {
                About::new("a reduce-scatter round a ring, then an allgather round it")
                    .messages("2P(P - 1)")
                    .cost("2(P - 1) α + (P - 1)/P n(2β + γ)")
            }
            Self::Segmented => {
                About::new("a reduce-scatter round a ring in phases, then an allgather round it")
                    .restrictions("at least P segments")
                    .messages("(S + 1) P(P - 1), for S phases")
                    .cost("(S + 1)(P - 1) α + (P - 1)/P n(2β + γ)")
            }
        }
    }

    fn defaults(&self) -> Parameters {
        if *self == Self::Segmented { SEGMENTED } else { Parameters::default() }
    }

    fn unmet_restriction(&self, plan: &Plan) -> Option<&'static str> {
        (phases(plan, plan.parameters) == 0).then_some("there are fewer segments than ranks")
    }

    fn messages(&self, plan: &Plan) -> u64 {
        all_pairs(plan.ranks()).saturating_mul(phases(plan, plan.parameters) + 1)
    }

    fn cost(&self, plan: &Plan) -> Option<Cost> {
        let block = plan.element * plan.count().div_ceil(plan.ranks().into());
        let trips = (phases(plan, plan.parameters) + 1) as f64;
        Some(
            (Cost::latencies(trips) + Cost::transfer(block * 2) + Cost::reduction(block))
                * (plan.ranks() - 1),
        )
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        let (comm, phases) = (&call.comm, phases(call, call.parameters()));
        let blocks = Shares::new(call.count(), comm.size().into());
        let elements =
            move |span, range: Range<u64>| part(span, call.element * range.start..call.element * range.end);
        let block = move |index: u32| elements(call.recv, blocks.items(index.into()));
        Box::pin(async move {
            comm.phase("reduce_scatter");
            comm.copy(call.send, call.recv).await;
            let largest = call.element * blocks.largest().div_ceil(phases);
            let inbox = match self {
                Self::Textbook => comm.scratch(largest * ring_inbox_blocks(comm)),
                Self::OpenMpi | Self::Segmented => comm.scratch_blocks(largest, ring_inbox_blocks(comm)),
            };
            for phase in 0..phases {
                let piece = |index: u32| {
                    if phases == 1 {
                        return block(index);
                    }
                    let Range { start, end } = blocks.items(index.into());
                    elements(block(index), Shares::new(end - start, phases).items(phase))
                };
                reduce_round_ring(comm, comm.rank(), (*inbox, largest), piece).await;
            }
            comm.phase("allgather");
            circulate(comm, comm.ahead(1), block).await;
        })
    }
}
