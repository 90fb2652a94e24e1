//! Holds what the alltoall algorithms share: where their blocks come from, and what sending them costs.

use std::ops::Range;

use collsim_payloads::Span;
use collsim_spec::Library;

use crate::{Buffer, Call, Cost, Plan, collectives::algorithms::shared::Area};

/// The blocks to send. In place they are put aside first, since those that arrive take their room.
pub(super) async fn outgoing(call: &Call) -> Area {
    let blocks = Area::given_or_scratch(&call.comm, !call.in_place, call.send, call.send.len());
    call.comm.copy(call.send, *blocks).await;
    blocks
}

pub(super) fn copy_own_block(call: &Call, outgoing: Span) -> impl Future<Output = ()> {
    call.comm.copy(outgoing.block(&call.layout, call.comm.rank()), call.recv_block(call.comm.rank()))
}

/// In Bruck's algorithms: the runs of blocks that go `distance` ahead, which is a multiple of `unit`.
pub(super) fn movers(distance: u32, unit: u32, radix: u32, size: u32) -> impl Iterator<Item = Range<u32>> {
    (distance..size).step_by(unit as usize * radix as usize).map(move |first| first..(first + unit).min(size))
}

/// The blocks of `span` in runs of `unit`, one of which begins every `period` blocks from `first` on. All have one size.
pub(super) fn spaced(call: &Call, span: Span, first: u32, unit: u32, period: u64) -> Buffer {
    let periods = u64::from(call.ranks() - first) / period;
    let run = |first: u32| span.blocks(&call.layout, first..first + unit);
    let stride = (call.layout.largest() * period).0.cast_signed();
    call.comm.strided_view([(run(first), stride, periods), (run(first + (periods * period) as u32), 0, 1)])
}

/// The blocks of the result from that of the own rank backwards. All have one size.
pub(super) fn backwards(call: &Call) -> Buffer {
    let (rank, last, stride) = (call.comm.rank(), call.ranks() - 1, -call.layout.largest().0.cast_signed());
    let down_from = |block, count: u32| (call.recv_block(block), stride, count.into());
    call.comm.strided_view([down_from(rank, rank + 1), down_from(last, last - rank)])
}

/// Whether `library` is a release of Open MPI whose alltoallv sends nothing for an empty block.
pub(super) fn alltoallv_skips_empty_blocks(library: Library) -> bool {
    library.profile().open_mpi.is_some_and(|release| release.alltoallv_skips_empty_blocks)
}

/// So many latencies, and the link of the rank that gets the most.
pub(super) fn cost_with(plan: &Plan, latencies: u32) -> Option<Cost> {
    Some(
        Cost::latencies(latencies.min(plan.ranks() - 1))
            + Cost::transfer(plan.layout.largest()) * (plan.ranks() - 1),
    )
}
