//! Charges the receiver of a message within a node, whose copy shares the node's memory with those of other ranks.

use collsim_payloads::Span;
use collsim_sim_core::{Bytes, Time};
use collsim_spec::{MemoryCause, Rank};

use crate::{
    cpu::{self, spend_on},
    kernel::Kernel,
    message::{Copying, Message, MessageId, RequestId},
    nodes::{Reading, SHARED_COPY, SharedMemoryCosts},
    record::Use,
};

/// The buffers and the scratch that `rank` works on.
#[inline]
fn working_set(kernel: &Kernel, rank: Rank) -> Bytes {
    let held = kernel.observer.memory().held_by(rank);
    held[MemoryCause::Buffers] + held[MemoryCause::Scratch]
}

fn reading(kernel: &Kernel, (source, rank): (Rank, Rank), bytes: Bytes, alone: Time) -> Reading {
    Reading { source, rank, bytes, alone, held: working_set(kernel, rank) }
}

/// Keeps the CPU of `rank` busy for `work` on what `source` has written, and for longer if the node's memory cannot
/// keep up with all its ranks.
pub(crate) fn spend_on_copy(
    kernel: &mut Kernel,
    (source, rank): (Rank, Rank),
    work: Time,
    bytes: Bytes,
    usage: Use,
) {
    let mut done = Time::ZERO;
    if kernel.nodes.is_shared(rank) {
        done = kernel
            .nodes
            .queue_copy(reading(kernel, (source, rank), bytes, work), kernel.scheduler.clock(rank));
    }
    spend_on(kernel, rank, work, usage);
    kernel.scheduler.idle_until(rank, done);
}

/// For a message that draws on the shared memory: whether its receiver must catch up with the others before it can end
/// its copy. A copy straight out of the sender's memory does its first half here.
pub(crate) fn holds_up(kernel: &mut Kernel, id: MessageId) -> bool {
    let message = kernel.protocol.message(id);
    let (source, rank, ready) = (message.source, message.packet.to, message.ready);
    let (bytes, copying, now) = (message.packet.bytes, message.route.copying, kernel.scheduler.now());
    let costs = kernel.nodes.shared_memory_costs((source, rank), bytes, copying);
    if kernel.scheduler.clock(rank) <= now && costs.single_copy && !kernel.nodes.is_reading(rank) {
        let (mut work, start) = (costs.receive_copy, (ready + costs.delay).max(now));
        // Ping-pong sends the same bytes again and again, so the reader has them in its cache. What a rank
        // passes on in a collective it has just written.
        if kernel.scheduler.received(source) > 0 {
            let near = kernel.nodes.shared_memory_costs((rank, rank), bytes, copying).receive_copy;
            let distance = work.as_secs_f64() / near.as_secs_f64().max(1e-12);
            work = work.max(kernel.nodes.copy_time(rank, bytes).scaled(distance.max(1.0)));
        }
        kernel.scheduler.idle_until(rank, start);
        let end = cpu::begin(kernel, rank, work, Use::Read(id));
        kernel.nodes.begin_read(
            reading(kernel, (source, rank), bytes, work),
            origin(kernel, kernel.protocol.message(id)),
            start..end,
        );
        kernel.scheduler.idle_until(rank, start + (end - start) / 2);
    }
    kernel.scheduler.clock(rank) > now
}

/// Where the bytes of `message` lie in its sender's memory, if the send still tells.
fn origin(kernel: &Kernel, message: &Message) -> Span {
    let send = message.packet.answer_to;
    let is_open = send != RequestId::NONE && message.packet.active_header().is_none();
    if is_open { kernel.matcher.request(send).span } else { Span::untracked(message.packet.bytes) }
}

/// Advances the receiver's clock to when it has taken in a message that is `ready`.
#[inline(never)]
pub(crate) fn charge_receive(
    kernel: &mut Kernel,
    (source, rank): (Rank, Rank),
    (bytes, copying): (Bytes, Copying),
    ready: Time,
) -> Time {
    let SharedMemoryCosts { receive: overhead, receive_copy: copy, delay, .. } =
        kernel.nodes.shared_memory_costs((source, rank), bytes, copying);
    kernel.scheduler.idle_until(rank, (ready + delay).max(kernel.scheduler.now()));
    let mut last_copy = Time::ZERO;
    if bytes < SHARED_COPY {
        last_copy = copy;
    } else if kernel.nodes.is_shared(rank) && kernel.nodes.is_reading(rank) {
        let end = kernel.nodes.end_read(reading(kernel, (source, rank), bytes, copy));
        kernel.scheduler.idle_until(rank, end);
    } else {
        spend_on_copy(kernel, (source, rank), copy, bytes, Use::Carry(bytes));
    }
    spend_on(kernel, rank, overhead + last_copy, Use::TakeIn(last_copy))
}
