//! Charges for the copies that share a node's memory with those of other ranks: a rank's own, and those of the messages
//! within the node.

use std::task::Poll;

use collsim_payloads::Span;
use collsim_sim_core::{Bytes, Time};
use collsim_spec::{MemoryCause, Rank, fabric::Distance};

pub use crate::nodes::Reuse;
use crate::{
    cpu,
    kernel::Kernel,
    message::{Copying, Message, MessageId, Packet, RequestId},
    nodes::{Reading, SHARED_COPY, SharedMemoryCosts},
    observer::TraceEvent,
    protocol,
    record::Use,
};

/// Work of an algorithm on its own data, whose time is still to be charged.
#[derive(Clone, Copy, Debug)]
pub enum LocalWork {
    Copy(Bytes),
    Reduce(Bytes),
}

/// Charges for `work`, once the rank has caught up if it needs the node's memory.
#[inline]
pub fn poll_local_work(kernel: &mut Kernel, rank: Rank, work: LocalWork) -> Poll<()> {
    if !kernel.scheduler.is_attentive(rank) {
        protocol::put_off(kernel, rank);
        return Poll::Pending;
    }
    let (clock, LocalWork::Copy(bytes) | LocalWork::Reduce(bytes)) = (kernel.scheduler.clock(rank), work);
    if bytes >= SHARED_COPY && clock > kernel.scheduler.now() && kernel.nodes.is_shared(rank) {
        kernel.scheduler.resume_at(rank, clock);
        return Poll::Pending;
    }
    let (time, usage) = match work {
        LocalWork::Copy(_) => (kernel.nodes.copy_time(rank, bytes), Use::Copy(bytes)),
        LocalWork::Reduce(_) => (kernel.nodes.reduce_time(rank, bytes), Use::Reduce(bytes)),
    };
    if bytes < SHARED_COPY {
        cpu::spend_on(kernel, rank, time, usage);
    } else {
        spend_on_copy(kernel, rank, time, bytes, usage);
    }
    kernel.observer.trace(&kernel.scheduler, rank, || TraceEvent::Work(time));
    Poll::Ready(())
}

/// Notes what the open messages of the program of `rank` do to its cache, from now on.
pub fn change_reuse(kernel: &mut Kernel, rank: Rank, change: impl FnOnce(&mut Reuse)) {
    if kernel.nodes.is_shared(rank) {
        change(kernel.nodes.memory().reuse(rank));
    }
}

/// Who has written the bytes of a copy, who reads them, and how far apart the two are.
type Ends = (Rank, Rank, Distance);

#[inline(always)]
fn reading(kernel: &Kernel, (source, rank, distance): Ends, bytes: Bytes, alone: Time) -> Reading {
    let held = kernel.observer.memory().held_by(rank);
    Reading {
        source,
        rank,
        distance,
        bytes,
        alone,
        // Both are parts of one total.
        held: Bytes(held[MemoryCause::Buffers].0.wrapping_add(held[MemoryCause::Scratch].0)),
    }
}

/// Keeps the CPU of `rank` busy for `work` on bytes of its own.
pub(crate) fn spend_on_copy(kernel: &mut Kernel, rank: Rank, work: Time, bytes: Bytes, usage: Use) {
    let end = finish_copy(
        kernel,
        (rank, rank, Distance::SameCache),
        kernel.scheduler.clock(rank),
        (bytes, work),
        usage,
    );
    *kernel.scheduler.clock_mut(rank) = end;
}

/// When the reader is done with `work` on a copy. That is later if the node's memory cannot keep up with all
/// its ranks.
#[inline(always)]
fn finish_copy(
    kernel: &mut Kernel,
    ends @ (_, rank, _): Ends,
    start: Time,
    (bytes, work): (Bytes, Time),
    usage: Use,
) -> Time {
    let mut done = Time::ZERO;
    if kernel.nodes.is_shared(rank) {
        let copy = reading(kernel, ends, bytes, work);
        done = kernel.nodes.memory().queue(&copy, start);
    }
    cpu::finish(kernel, rank, start, work, usage).max(done)
}

/// Whether taking a message in draws on the node's memory, and its receiver must first catch up with the others. A copy
/// straight out of the sender's memory does its first half here.
#[inline(always)]
pub(crate) fn holds_up(kernel: &mut Kernel, id: MessageId, message: &Message) -> bool {
    let &Message { route, packet: Packet { to: rank, bytes, .. }, .. } = message;
    let Some(distance) = route.distance.filter(|_| bytes >= SHARED_COPY && kernel.nodes.is_shared(rank))
    else {
        return false;
    };
    kernel.scheduler.clock(rank) > kernel.scheduler.now()
        || route.copying != Copying::InPieces
            && kernel.nodes.shared_memory_costs(rank, distance, bytes, route.copying).single_copy
            && !kernel.nodes.memory().is_reading(rank)
            && begin_read(kernel, id, distance) > kernel.scheduler.now()
}

/// Whether `rank` is in the middle of such a copy.
#[inline]
pub fn is_reading(kernel: &mut Kernel, rank: Rank) -> bool {
    kernel.nodes.is_shared(rank) && kernel.nodes.memory().is_reading(rank)
}

/// Moves the receiver's clock to the middle of its copy, and gives that time.
#[inline(never)]
fn begin_read(kernel: &mut Kernel, id: MessageId, distance: Distance) -> Time {
    let message @ &Message { source, ready, route, packet: Packet { to: rank, bytes, .. }, .. } =
        kernel.protocol.message(id);
    let origin = origin(kernel, message);
    if kernel.observer.records() && kernel.scheduler.clock(rank) <= ready {
        kernel.observer.awaited(message.name());
    }
    let costs = kernel.nodes.shared_memory_costs(rank, distance, bytes, route.copying);
    let (mut work, start) = (costs.receive_copy, (ready + costs.delay).max(kernel.scheduler.now()));
    // Ping-pong sends the same bytes again and again, so the reader has them in its cache. What a rank
    // passes on it has just written.
    if kernel.scheduler.received(source).has_data() || kernel.nodes.memory().reuse(source).forwards {
        let near =
            kernel.nodes.shared_memory_costs(rank, Distance::SameCache, bytes, route.copying).receive_copy;
        let slowdown = (work.as_ps_f64() / near.as_ps_f64().max(1.0)).max(1.0);
        work = work.max(Time::from_ps_f64(kernel.nodes.copy_time(rank, bytes).as_ps_f64() * slowdown));
    }
    *kernel.scheduler.clock_mut(rank) = start;
    let end = cpu::finish(kernel, rank, start, work, Use::Read(id));
    let copy = reading(kernel, (source, rank, distance), bytes, work);
    kernel.nodes.memory().begin_read(&copy, origin, start..end);
    let middle = start + (end - start) / 2;
    *kernel.scheduler.clock_mut(rank) = middle;
    middle
}

/// Where the bytes of `message` lie in its sender's memory, if the send still tells.
fn origin(kernel: &Kernel, message: &Message) -> Span {
    let send = message.packet.answer_to;
    let is_open = send != RequestId::NONE && message.packet.active_header().is_none();
    if is_open { kernel.matcher.request(send).span } else { Span::untracked(message.packet.bytes) }
}

/// Advances the receiver's clock to when it has taken in a message from its own node, and gives that time.
#[inline(always)]
pub(crate) fn charge_receive(kernel: &mut Kernel, message: &Message, distance: Distance) -> Time {
    let &Message { source, ready, route, packet: Packet { to: rank, bytes, .. }, .. } = message;
    let &SharedMemoryCosts { receive: overhead, receive_copy: copy, delay, single_copy, .. } =
        kernel.nodes.shared_memory_costs(rank, distance, bytes, route.copying);
    let (mut start, mut last_copy) = ((ready + delay).max(kernel.scheduler.now()), Time::ZERO);
    if bytes < SHARED_COPY {
        last_copy = copy;
    } else if single_copy && is_reading(kernel, rank) {
        let read = reading(kernel, (source, rank, distance), bytes, copy);
        start = start.max(kernel.nodes.memory().end_read(&read));
    } else {
        start = start.max(kernel.scheduler.clock(rank));
        start = finish_copy(kernel, (source, rank, distance), start, (bytes, copy), Use::Carry(bytes));
    }
    cpu::spend_from(kernel, rank, start, overhead + last_copy, Use::TakeIn(last_copy))
}

/// Charges `rank` for seeing what another core of its node has just stored. That takes as long as from the nearest one.
pub fn charge_foreign_store(kernel: &mut Kernel, rank: Rank) {
    cpu::spend_polling(kernel, rank, kernel.nodes.latency_within(rank, Distance::SameCache));
}
