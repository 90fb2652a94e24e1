//! Alltoall and alltoallv. The one is the other with equal blocks, so most code serves both.

mod all_at_once;
mod bruck;
mod hypercube;
mod in_place;
mod linear;
mod linear_sync;
mod pairwise;
mod scattered;
mod sendrecv_replace;
mod two_proc;

use bruck::Bruck;
use collsim_payloads::Span;
use collsim_spec::Collective;
use linear::Linear;
use pairwise::Pairwise;

use crate::{
    Call, Cost, Fallback, Plan, Registry,
    collectives::algorithms::shared::{Area, Family, Names, Restriction},
};

const IN_PLACE: Restriction =
    Restriction { text: "in place", test: |plan| (!plan.in_place).then_some("the call is not in place") };
const OPEN_MPI_IN_PLACE: Fallback = Fallback::To("openmpi:basic_inplace");

pub(super) fn register(registry: &mut Registry) {
    for collective in [Collective::Alltoall, Collective::Alltoallv] {
        let mut names = Names(registry, collective);
        names.add(&["pairwise"], Pairwise::XOR);
        names.add(&["linear"], Linear::Staggered);
        names.add(&["hypercube"], hypercube::Hypercube);
        names.add_if("openmpi:basic_inplace", in_place::InPlace, IN_PLACE, Fallback::Native);
        names.add_if("mpich:scattered", scattered::Scattered, Restriction::NOT_IN_PLACE, Fallback::Native);
        names.add_if(
            "mpich:pairwise_sendrecv_replace",
            sendrecv_replace::SendrecvReplace,
            IN_PLACE,
            Fallback::Native,
        );
    }

    let mut names = Names(registry, Collective::Alltoall);
    names.add(&["bruck"], Bruck(Family::Mpich));
    names.add_if("openmpi:linear", Linear::Staggered, Restriction::NOT_IN_PLACE, OPEN_MPI_IN_PLACE);
    names.add_if("openmpi:pairwise", Pairwise::SHIFT_OWN_LAST, Restriction::NOT_IN_PLACE, OPEN_MPI_IN_PLACE);
    names.add_if(
        "openmpi:modified_bruck",
        Bruck(Family::OpenMpi),
        Restriction::NOT_IN_PLACE,
        OPEN_MPI_IN_PLACE,
    );
    names.add_if(
        "openmpi:linear_sync",
        linear_sync::LinearSync,
        Restriction::NOT_IN_PLACE,
        OPEN_MPI_IN_PLACE,
    );
    names.add(&["openmpi:two_proc"], two_proc::TwoProc);
    names.add_if("mpich:brucks", Bruck(Family::Mpich), Restriction::NOT_IN_PLACE, Fallback::Native);
    names.add_if("mpich:pairwise", Pairwise::XOR, Restriction::NOT_IN_PLACE, Fallback::Native);

    let mut names = Names(registry, Collective::Alltoallv);
    names.add(&["all_at_once"], all_at_once::AllAtOnce);
    names.add_if("openmpi:basic_linear", Linear::InRankOrder, Restriction::NOT_IN_PLACE, OPEN_MPI_IN_PLACE);
    names.add_if("openmpi:pairwise", Pairwise::SHIFT, Restriction::NOT_IN_PLACE, OPEN_MPI_IN_PLACE);
}

/// The blocks to send. In place they are put aside first, since those that arrive take their room.
async fn outgoing(call: &Call) -> Area {
    let blocks = Area::given_or_scratch(&call.comm, !call.in_place, call.send, call.send.len());
    call.comm.copy(call.send, *blocks).await;
    blocks
}

fn copy_own_block(call: &Call, outgoing: Span) -> impl Future<Output = ()> {
    call.comm.copy(outgoing.block(&call.layout, call.comm.rank()), call.recv_block(call.comm.rank()))
}

/// The messages if empty blocks are left out, and every rank has the counts of `plan`.
fn filled_pairs(plan: &Plan) -> u64 {
    u64::from(plan.layout.filled()) * u64::from(plan.ranks() - 1)
}

/// So many latencies, and the link of the rank that gets the most.
fn cost_with(plan: &Plan, latencies: u32) -> Option<Cost> {
    Some(
        Cost::latencies(latencies.min(plan.ranks() - 1))
            + Cost::transfer(plan.layout.largest()) * (plan.ranks() - 1),
    )
}
