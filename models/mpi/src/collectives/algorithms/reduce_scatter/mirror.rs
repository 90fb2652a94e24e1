//! Puts the blocks of a vector in mirrored order, and takes a rank's own out of it.
//!
//! That order has P pieces on each rank, which the check of the data would follow in P^2 steps. So a large call has each
//! block described by its new place, as a part of one whole vector, and the block that comes out by its old place again.

use collsim_payloads::{Content, Payload, Span};

use crate::{Call, collectives::algorithms::shared::Fold};

/// A step of another algorithm may be given a vector that is in pieces already.
fn is_described_whole(call: &Call) -> bool {
    call.ranks() > Content::EXACT_CONTRIBUTORS && !call.is_step
}

pub(super) async fn copy_in(call: &Call, fold: Fold, vector: Span) {
    let comm = &call.comm;
    let mirrored = || comm.view((0..comm.size()).map(|block| call.send_block(fold.mirror(block))));
    if !is_described_whole(call) {
        return comm.copy(*mirrored(), vector).await;
    }
    comm.copy(call.send, vector).await;
    if comm.bytes_in(call.send_block(0)).is_some() {
        comm.store(vector, &comm.load(*mirrored()));
    }
}

pub(super) async fn copy_out(call: &Call, fold: Fold, vector: Span) {
    let (comm, place) = (&call.comm, fold.mirror(call.comm.rank()));
    let block = vector.block(&call.layout, place);
    if is_described_whole(call) {
        let (payloads, [old, new]) =
            (&mut comm.kernel().payloads, [comm.rank(), place].map(|place| call.layout.offset(place).0));
        // A block in several pieces is wrong under any description.
        if let Ok(Payload::Uniform(content)) = payloads.read(block) {
            payloads.write(block, &Payload::Uniform(content.carried(old, new))).ok();
        }
    }
    comm.copy(block, call.recv).await;
}
