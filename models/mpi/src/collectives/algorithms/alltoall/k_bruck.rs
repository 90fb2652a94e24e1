//! Bruck's alltoall with radix k (Bruck, Ho, Kipnis, Upfal and Weathersby, 1997), as in MPICH: the blocks are rotated so
//! that block b has b ranks to go, and in round i those whose digit i is j go j k^i ahead. A larger radix takes more
//! messages, and moves each block less often.

use collsim_payloads::Span;
use collsim_sim_core::Bytes;
use collsim_spec::Parameters;

use super::blocks::{backwards, movers, spaced};
use crate::{
    About, Algorithm, Call, Cost, Plan, Problem, Steps,
    collectives::algorithms::shared::{RADIX_TWO, bruck_messages, multiples, powers, radix_for, wrapped},
};

#[derive(Clone, Copy)]
pub(super) struct KBruck;

impl Algorithm for KBruck {
    fn about(&self) -> About {
        About::new("forwards a k-th of the blocks to each of the ranks j k^i ahead in round i")
            .messages("P (k - 1) log_k P if P is a power of k, and fewer in the last round otherwise")
            .cost("ceil(log_k P) α + nβ for each non-zero digit of 1 to P - 1")
    }

    fn defaults(&self) -> Parameters {
        RADIX_TWO
    }

    fn messages(&self, plan: &Plan) -> u64 {
        bruck_messages(radix_for(plan.ranks(), plan.parameters), plan.ranks())
    }

    fn cost(&self, plan: &Plan) -> Option<Cost> {
        let (size, radix) = (plan.ranks(), radix_for(plan.ranks(), plan.parameters));
        let moved = |unit| {
            let runs = multiples(unit, radix, size).flat_map(|distance| movers(distance, unit, radix, size));
            runs.map(|run| plan.layout.size_of(run)).sum()
        };
        Some(powers(radix, size).map(moved).map(Cost::message).sum())
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        let Call { comm, problem: Problem { layout, .. }, .. } = call;
        let radix = radix_for(comm.size(), call.parameters());
        Box::pin(async move {
            let room = call.size() * powers(radix, comm.size()).next_back().unwrap_or(1).into();
            let (scratch, packs) =
                (comm.scratch(call.recv.len()), comm.scratch(room * (2 * (radix - 1)).into()));
            comm.copy(*wrapped(comm, call.send, layout, comm.rank(), comm.size()), call.recv).await;
            for unit in powers(radix, comm.size()) {
                Box::pin(round(call, unit, radix, *packs, room)).await;
            }
            // Block b has now come from the rank b behind.
            comm.copy(call.recv, *scratch).await;
            comm.copy(*scratch, *backwards(call)).await;
        })
    }
}

/// `packs` has `room` for what goes to each partner, and for what comes from it.
async fn round(call: &Call, unit: u32, radix: u32, packs: Span, room: Bytes) {
    let (comm, size) = (&call.comm, call.ranks());
    let (mut open, mut arriving) = (Vec::new(), Vec::new());
    for (port, distance) in (0..).zip(multiples(unit, radix, size)) {
        let moving = spaced(call, call.recv, distance, unit, u64::from(unit) * u64::from(radix));
        let [outbox, inbox] = [0, 1].map(|side| packs.slice(room * (2 * port + side), moving.len()));
        comm.copy(*moving, outbox).await;
        open.extend([comm.irecv(inbox, comm.behind(distance)), comm.isend(outbox, comm.ahead(distance))]);
        arriving.push((inbox, moving));
    }
    comm.wait_all(open).await;
    for (inbox, moving) in arriving {
        comm.copy(inbox, *moving).await;
    }
}
