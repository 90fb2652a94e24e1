//! Holds back a rank's burst of eager messages to many peers until the first of them have been acknowledged.
//!
//! A connectionless transport has a few initiators, and each serves one peer until that peer's NIC has answered (UCX,
//! dc_mlx5_ep.h). So a crowded NIC holds up all that its senders have queued for others. Here only the last message of
//! each half of the initiators is acknowledged, and a rank that receives between its sends is never in a burst.

use collsim_sim_core::{EventKey, Time};
use collsim_spec::{Node, Rank};

use crate::{event::Event, kernel::Kernel, message::MessageId};

/// Whether a message from `key`'s rank to `peer` on another node may leave. If not, it is kept until it may.
#[inline(always)]
pub(super) fn lets_go(kernel: &mut Kernel, key: EventKey, id: MessageId, peer: Rank) -> bool {
    let protocol = &mut kernel.protocol;
    let Some(half) = protocol.half_window else { return true };
    let burst = &mut protocol.endpoints[Rank(key.source)].burst;
    burst.peers = burst.peers.saturating_add(u16::from(burst.last_peer != peer.0));
    burst.last_peer = peer.0;
    burst.peers < half.get() && burst.awaited < 2 || mark_or_hold(kernel, key.time, id)
}

#[inline(never)]
fn mark_or_hold(kernel: &mut Kernel, time: Time, id: MessageId) -> bool {
    let protocol = &mut kernel.protocol;
    let message = &mut protocol.messages[id.0];
    let burst = &mut protocol.endpoints[message.source].burst;
    burst.end();
    if message.packet.active_header().is_some() {
        return true;
    }
    if burst.awaited == 2 {
        protocol.held.entry(message.source).or_default().push_back((time, id));
        return false;
    }
    // The request of a rendezvous is too small to crowd a NIC.
    message.is_acknowledged = message.route.eager;
    burst.awaited += u8::from(message.is_acknowledged);
    true
}

/// The NIC at the key's node has taken in a marked message at `time`.
#[inline(never)]
pub(super) fn acknowledge(kernel: &mut Kernel, key: EventKey, time: Time) {
    let node = kernel.nodes.node_of(Rank(key.source));
    let time = time + kernel.nodes.latency(Node(key.owner), node);
    kernel.scheduler.post(EventKey { time, owner: node.0, ..key }, Event::Acknowledged);
}

/// The next message that `rank` has kept back, if it has a free initiator, with the time from which that could leave.
pub(super) fn release(kernel: &mut Kernel, rank: Rank) -> Option<(Time, MessageId)> {
    let protocol = &mut kernel.protocol;
    let held = protocol.held.get_mut(&rank).filter(|_| protocol.endpoints[rank].burst.awaited < 2)?;
    let next = held.pop_front();
    if held.is_empty() {
        protocol.held.remove(&rank);
    }
    next
}
