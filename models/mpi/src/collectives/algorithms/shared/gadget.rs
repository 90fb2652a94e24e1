//! The profile of the GADGET-4 code (Springel, Pakmor, Zier and Reinecke, 2021), which brings collectives of its own.

use collsim_payloads::Span;
use collsim_sim_core::Bytes;
use collsim_spec::Parameters;

use super::Segments;
use crate::{Comm, Cost, Plan};

/// The default of its `MPI_MESSAGE_SIZELIMIT_IN_MB`.
pub(crate) const GADGET_PARAMETERS: Parameters =
    Parameters { segment: Some(Bytes::mib(200)), ..super::SEGMENTED };

/// Q - 1, where Q is `size` rounded up to a power of two.
pub(crate) fn xor_rounds(size: u32) -> u32 {
    size.next_power_of_two() - 1
}

/// The rounds g in which this rank has a partner, each with that partner: its rank XOR g.
pub(crate) fn xor_partners(comm: &Comm) -> impl Iterator<Item = (u32, u32)> + use<> {
    let (rank, size) = (comm.rank(), comm.size());
    (1..xor_rounds(size) + 1).map(move |round| (round, rank ^ round)).filter(move |&(_, peer)| peer < size)
}

/// The spans of each sendrecv with a partner: up to `limit` bytes each way until both directions are done. The one that
/// is done first goes on with empty messages. A limit of zero is none.
#[inline]
pub(crate) fn limited_pieces(send: Span, recv: Span, limit: Bytes) -> impl Iterator<Item = (Span, Span)> {
    let limit = if limit == Bytes::ZERO { Bytes(u64::MAX) } else { limit };
    let longest = send.len().max(recv.len());
    let count = if longest <= limit { 1 } else { longest.0.div_ceil(limit.0) };
    (0..count).map(move |index| (send.skip(limit * index).take(limit), recv.skip(limit * index).take(limit)))
}

/// The messages of the [`limited_pieces`] between all pairs, each of which exchanges the blocks of its two
/// ranks and sends at least `least` messages each way.
pub(crate) fn limited_messages(plan: &Plan, least: u64) -> u64 {
    let limit = plan.parameters.segment.unwrap_or_default();
    let pieces = |block| Segments::new(plan.layout.size(block), limit).count().max(least);
    let mut counts: Vec<_> = (0..plan.ranks()).map(pieces).collect();
    counts.sort_unstable();
    // A block sets the count for its pair with each smaller one.
    (0..)
        .zip(counts)
        .fold(0, |sum: u64, (smaller, count)| sum.saturating_add(count.saturating_mul(2 * smaller)))
}

/// The cost of the [`limited_pieces`] of the largest block in every round.
pub(crate) fn limited_cost(plan: &Plan) -> Cost {
    let pieces = Segments::new(plan.layout.largest(), plan.parameters.segment.unwrap_or_default());
    (Cost::latencies(pieces.count().max(1) as f64) + Cost::transfer(pieces.total()))
        * xor_rounds(plan.ranks())
}
