//! The profile of the GADGET-4 code (Springel, Pakmor, Zier and Reinecke, 2021), which brings collectives of its own.

use collsim_payloads::Span;
use collsim_sim_core::Bytes;
use collsim_spec::Parameters;

use super::Segments;
use crate::{Call, Comm, Cost, Plan};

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

/// What two partners have yet to trade. Each sendrecv takes up to a limit each way, and the direction that is done first goes
/// on with empty messages.
pub(crate) struct Trade {
    pub(crate) send: Span,
    pub(crate) recv: Span,
}

impl Trade {
    /// Passes over one sendrecv of up to `limit`. False if that was the last.
    #[inline]
    pub(crate) fn goes_on_after(&mut self, limit: Bytes) -> bool {
        let goes_on = self.send.len() > limit || self.recv.len() > limit;
        if goes_on {
            (self.send, self.recv) = (self.send.skip(limit), self.recv.skip(limit));
        }
        goes_on
    }
}

/// The most that one sendrecv of `call` takes each way. A segment of zero is no limit.
pub(crate) fn size_limit(call: &Call) -> Bytes {
    call.parameters().segment.filter(|&limit| limit > Bytes::ZERO).unwrap_or(Bytes(u64::MAX))
}

/// The messages of the [`Trade`]s between all pairs, each of which exchanges the blocks of its two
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

/// The cost of a [`Trade`] of the largest block in every round.
pub(crate) fn limited_cost(plan: &Plan) -> Cost {
    let pieces = Segments::new(plan.layout.largest(), plan.parameters.segment.unwrap_or_default());
    (Cost::latencies(pieces.count().max(1) as f64) + Cost::transfer(pieces.total()))
        * xor_rounds(plan.ranks())
}
