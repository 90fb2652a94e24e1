//! Charges time to a rank's own CPU, and to the memory that it shares with the other ranks of its node.

use std::task::Poll;

use collsim_sim_core::{Bytes, Time};
use collsim_spec::{MemoryCause, Rank};

use crate::{kernel::Kernel, message::Message, nodes::SHARED_COPY, observer::TraceEvent};

/// Work of an algorithm on its own data, whose time is still to be charged.
#[derive(Clone, Copy, Debug)]
pub enum LocalWork {
    Copy(Bytes),
    Reduce(Bytes),
}

/// When `rank` would be done with `work`.
#[inline(always)]
pub fn busy_until(kernel: &mut Kernel, rank: Rank, work: Time) -> Time {
    kernel.faults.on_work(rank, kernel.scheduler.clock(rank), work)
}

/// Keeps the CPU of `rank` busy for `work`, and gives when that ends.
#[inline(always)]
pub fn spend(kernel: &mut Kernel, rank: Rank, work: Time) -> Time {
    let end = busy_until(kernel, rank, work);
    kernel.scheduler.set_clock(rank, end);
    end
}

/// Charges `rank` for a handler that combines `bytes` with its own memory.
pub fn spend_reducing(kernel: &mut Kernel, rank: Rank, bytes: Bytes) {
    spend(kernel, rank, kernel.nodes.reduce_time(bytes));
}

/// Charges for `work`, once the rank has caught up if it needs the node's memory.
#[inline]
pub fn poll_local_work(kernel: &mut Kernel, rank: Rank, work: LocalWork) -> Poll<()> {
    let (bytes, time) = match work {
        LocalWork::Copy(bytes) => (bytes, kernel.nodes.copy_time(bytes)),
        LocalWork::Reduce(bytes) => (bytes, kernel.nodes.reduce_time(bytes)),
    };
    if kernel.scheduler.is_halted(rank) {
        return Poll::Pending;
    }
    let clock = kernel.scheduler.clock(rank);
    if bytes < SHARED_COPY {
        spend(kernel, rank, time);
    } else if kernel.nodes.is_shared(rank) && clock > kernel.scheduler.now() {
        kernel.scheduler.resume_at(rank, clock);
        return Poll::Pending;
    } else {
        spend_on_memory(kernel, rank, time, bytes);
    }
    kernel.observer.trace(rank, || TraceEvent::Work(time));
    Poll::Ready(())
}

/// Queues a copy that `rank` begins now, and gives when its socket's memory is done with it.
fn book_memory(kernel: &mut Kernel, rank: Rank, bytes: Bytes) -> Time {
    let held = kernel.observer.memory().held_by(rank);
    let held = held[MemoryCause::Buffers] + held[MemoryCause::Scratch];
    kernel.nodes.book_memory(rank, kernel.scheduler.clock(rank), held, bytes)
}

/// Keeps the CPU busy for `work`, and for longer if the node's memory cannot keep up with all its ranks.
pub(crate) fn spend_on_memory(kernel: &mut Kernel, rank: Rank, work: Time, bytes: Bytes) {
    let done = if kernel.nodes.is_shared(rank) { book_memory(kernel, rank, bytes) } else { Time::ZERO };
    spend(kernel, rank, work);
    kernel.scheduler.idle_until(rank, done);
}

/// Charges for taking a message of the protocol and answering it, which begins a rendezvous. Gives when that is done.
#[inline]
pub(crate) fn open_stream(kernel: &mut Kernel, rank: Rank) -> Time {
    kernel.scheduler.idle_until(rank, kernel.scheduler.now());
    let end = spend(kernel, rank, kernel.nodes.costs(rank).control());
    if !kernel.nodes.has_rdma() {
        let done = kernel.nodes.streams_done(rank);
        *done = end.max(*done);
    }
    end
}

/// Charges for the payload of a rendezvous. Without RDMA the CPU moves it piece by piece while it waits, so the work
/// counts from the start of the stream, and follows only that for the rank's other streams.
#[inline]
pub(crate) fn spend_on_stream(kernel: &mut Kernel, rank: Rank, work: Time) {
    if kernel.nodes.has_rdma() {
        spend(kernel, rank, work);
        return;
    }
    let done = kernel.nodes.streams_done(rank);
    *done = kernel.faults.on_work(rank, *done, work);
    kernel.scheduler.idle_until(rank, *done);
}

/// Whether taking `message` in draws on the memory that the ranks of a node share.
#[inline(always)]
pub(crate) fn uses_shared_memory(kernel: &Kernel, message: &Message) -> bool {
    message.route.within_node
        && message.packet.bytes >= SHARED_COPY
        && kernel.nodes.is_shared(message.packet.to)
}

/// For such a message: whether its receiver must catch up with the others before it can end its copy. A copy straight
/// out of the sender's memory does its first half here.
pub(crate) fn waits_for_memory(kernel: &mut Kernel, message: &Message) -> bool {
    let (rank, bytes, now) = (message.packet.to, message.packet.bytes, kernel.scheduler.now());
    let step = kernel.nodes.costs(rank).step(true, bytes);
    if kernel.scheduler.clock(rank) <= now && step.single_copy && !kernel.nodes.is_reading(rank) {
        let (mut work, start) = (step.receive_copy.time_for(bytes), (message.ready + step.delay).max(now));
        // Ping-pong sends the same bytes again and again, so the reader has them in its cache. What a rank
        // passes on in a collective it has just written.
        if kernel.scheduler.received(message.source) > 0 {
            work = work.max(kernel.nodes.copy_time(bytes));
        }
        kernel.scheduler.idle_until(rank, start);
        book_memory(kernel, rank, bytes);
        let end = busy_until(kernel, rank, work);
        kernel.nodes.begin_read(rank, message.source, work, start..end);
        kernel.scheduler.idle_until(rank, start + (end - start) / 2);
    }
    kernel.scheduler.clock(rank) > now
}

/// Advances the receiver's clock to when it has taken `message` in.
#[inline(always)]
pub(crate) fn charge_receive(kernel: &mut Kernel, message: &Message) {
    let (rank, bytes) = (message.packet.to, message.packet.bytes);
    if message.route.within_node {
        return charge_shared_memory_receive(kernel, (message.source, rank), bytes, message.ready);
    }
    let step = kernel.nodes.costs(rank).step(false, bytes);
    let (mut work, copy) = (step.receive, step.receive_copy.time_for(bytes));
    if message.route.eager {
        work += copy;
    } else {
        spend_on_stream(kernel, rank, copy);
    }
    kernel.scheduler.idle_until(rank, message.ready.max(kernel.scheduler.now()));
    spend(kernel, rank, work);
}

#[inline(never)]
fn charge_shared_memory_receive(
    kernel: &mut Kernel,
    (source, rank): (Rank, Rank),
    bytes: Bytes,
    ready: Time,
) {
    let step = kernel.nodes.costs(rank).step(true, bytes);
    let (mut overhead, copy) = (step.receive, step.receive_copy.time_for(bytes));
    if let Some(penalty) = kernel.nodes.socket_penalty(source, rank) {
        // The receiver pulls over each cache line that the sender has written.
        let copies = if step.single_copy { Time::ZERO } else { step.send_copy.time_for(bytes) + copy };
        overhead += (step.send + step.receive + copies).scaled(penalty - 1.0);
    }
    kernel.scheduler.idle_until(rank, (ready + step.delay).max(kernel.scheduler.now()));
    if bytes < SHARED_COPY {
        overhead += copy;
    } else if kernel.nodes.is_shared(rank) && kernel.nodes.is_reading(rank) {
        kernel.scheduler.idle_until(rank, kernel.nodes.end_read(rank, source));
    } else {
        spend_on_memory(kernel, rank, copy, bytes);
    }
    spend(kernel, rank, overhead);
}
