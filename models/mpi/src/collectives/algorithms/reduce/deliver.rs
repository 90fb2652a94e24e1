//! Brings the result of a reduce to the root's receive buffer.

use collsim_payloads::Span;

use crate::Call;

/// Takes the result to the root from the rank `top`, where it is in `result`.
pub(super) async fn deliver(call: &Call, top: u32, result: Span) {
    if call.is_root() && top != call.root {
        call.comm.recv(call.recv, top).await;
    } else if call.comm.rank() == top && top != call.root {
        call.comm.send(result, call.root).await;
    }
}
