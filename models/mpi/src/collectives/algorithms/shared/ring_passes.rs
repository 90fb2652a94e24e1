//! Passes blocks round a ring, either to reduce them or to share them. `block` gives the place of each.

use collsim_payloads::Span;
use collsim_sim_core::Bytes;

use super::behind;
use crate::Comm;

/// Sends block `first` ahead, and then each block as it arrives, until this rank has them all.
pub(crate) async fn circulate(comm: &Comm, first: u32, block: impl Fn(u32) -> Span) {
    let (size, left, right) = (comm.size(), comm.behind(1), comm.ahead(1));
    let (mut index, mut newest) = (first, block(first));
    for _ in 1..size {
        index = behind(index, 1, size);
        let send = std::mem::replace(&mut newest, block(index));
        comm.sendrecv(send, right, newest, left).await;
    }
}

/// The blocks that [`reduce_round_ring`] needs room for: the next receive is posted before the last one is waited for.
pub(crate) fn ring_inbox_blocks(comm: &Comm) -> u64 {
    (comm.size() - 1).min(2).into()
}

/// Sends block `first` ahead, and then adds to each block that arrives and sends it on, until block `first + 1`
/// is complete. The `inbox` has room for blocks of the `largest` size.
pub(crate) async fn reduce_round_ring(
    comm: &Comm,
    first: u32,
    (inbox, largest): (Span, Bytes),
    block: impl Fn(u32) -> Span,
) {
    let (size, left, right) = (comm.size(), comm.behind(1), comm.ahead(1));
    if size == 1 {
        return;
    }
    let (mut index, mut filling, mut spare) = (first, inbox.take(largest), inbox.skip(largest));
    let mut arriving = Some(comm.irecv(filling, left));
    comm.send(block(index), right).await;
    let mut more = size - 1;
    while let Some(request) = arriving {
        (index, more) = (behind(index, 1, size), more - 1);
        arriving = (more > 0).then(|| comm.irecv(spare, left));
        comm.wait(request).await;
        let sum = block(index);
        comm.reduce(filling.take(sum.len()), sum).await;
        if more > 0 {
            comm.send(sum, right).await;
            comm.spend(sum);
        }
        (filling, spare) = (spare, filling);
    }
}
