//! Charges time to a rank's own CPU.

use collsim_sim_core::{Bytes, Time};
use collsim_spec::Rank;

use crate::{
    kernel::Kernel,
    message::{Copying, Message, Packet},
    nodes::NetworkCosts,
    record::{self, Use},
};

/// When `rank` would be done with `work`.
#[inline(always)]
pub fn busy_until(kernel: &mut Kernel, rank: Rank, work: Time) -> Time {
    kernel.faults.on_work(rank, kernel.scheduler.clock(rank), work)
}

/// When `rank` is done with `work` that it does begin at `start`. Its clock is yet to follow.
#[inline(always)]
pub(crate) fn finish(kernel: &mut Kernel, rank: Rank, start: Time, work: Time, usage: Use) -> Time {
    if kernel.faults.is_work_plain(rank, start..start + work) {
        start + work
    } else {
        finish_watched(kernel, rank, start, work, &{ usage })
    }
}

/// When `rank` is done with `work` of its program.
#[inline]
pub fn begin_computing(kernel: &mut Kernel, rank: Rank, work: Time) -> Time {
    finish(kernel, rank, kernel.scheduler.clock(rank), work, Use::Compute)
}

/// When work ends that noise and faults may stretch, or that is recorded. Callers pass a copy of `usage`, so that only this
/// rare way stores it.
#[inline(never)]
fn finish_watched(kernel: &mut Kernel, rank: Rank, start: Time, work: Time, usage: &Use) -> Time {
    if kernel.observer.records() {
        return finish_recorded(kernel, rank, start, work, *usage);
    }
    kernel.faults.on_work(rank, start, work)
}

#[inline(never)]
fn finish_recorded(kernel: &mut Kernel, rank: Rank, start: Time, work: Time, usage: Use) -> Time {
    let end = kernel.faults.on_work(rank, start, work);
    record::work(kernel, rank, start..end, work, usage);
    end
}

/// Keeps the CPU of `rank` busy for `work` of MPI, and gives when that ends.
#[inline(always)]
pub fn spend(kernel: &mut Kernel, rank: Rank, work: Time) -> Time {
    spend_on(kernel, rank, work, Use::Overhead)
}

/// The same for a look at the clock or for news.
#[inline(always)]
pub fn spend_polling(kernel: &mut Kernel, rank: Rank, work: Time) -> Time {
    spend_on(kernel, rank, work, Use::Poll)
}

/// The same for any use.
#[inline(always)]
pub(crate) fn spend_on(kernel: &mut Kernel, rank: Rank, work: Time, usage: Use) -> Time {
    spend_from(kernel, rank, Time::ZERO, work, usage)
}

/// The same, beginning no sooner than `earliest`.
#[inline(always)]
pub(crate) fn spend_from(kernel: &mut Kernel, rank: Rank, earliest: Time, work: Time, usage: Use) -> Time {
    let clock = kernel.scheduler.clock_mut(rank);
    let start = earliest.max(*clock);
    if kernel.faults.is_work_plain(rank, start..start + work) {
        *clock = start + work;
        return *clock;
    }
    let end = finish_watched(kernel, rank, start, work, &{ usage });
    *kernel.scheduler.clock_mut(rank) = end;
    end
}

/// Charges `rank` for a handler that combines `bytes` with its own memory.
pub fn spend_reducing(kernel: &mut Kernel, rank: Rank, bytes: Bytes) {
    spend_on(kernel, rank, kernel.nodes.reduce_time(rank, bytes), Use::Reduce(bytes));
}

/// Charges for taking a message of the protocol and answering it, which begins a rendezvous. Gives when that is done.
#[inline(always)]
pub(crate) fn open_stream(kernel: &mut Kernel, rank: Rank, usage: Use) -> Time {
    let end = spend_from(kernel, rank, kernel.scheduler.now(), kernel.nodes.costs(rank).control(), usage);
    if !kernel.nodes.has_rdma() {
        let done = kernel.nodes.streams_done(rank);
        *done = end.max(*done);
    }
    end
}

/// Charges for the payload of a rendezvous. Without RDMA the CPU moves it piece by piece while it waits, so the work
/// counts from the start of the stream, and follows only that for the rank's other streams.
#[inline(always)]
pub(crate) fn spend_on_stream(kernel: &mut Kernel, rank: Rank, work: Time) {
    if kernel.nodes.has_rdma() {
        spend_on(kernel, rank, work, Use::TakeIn(work));
        return;
    }
    spend_beside_wire(kernel, rank, work);
}

fn spend_beside_wire(kernel: &mut Kernel, rank: Rank, work: Time) {
    let done = kernel.nodes.streams_done(rank);
    let start = *done;
    let end = kernel.faults.on_work(rank, start, work);
    *done = end;
    kernel.scheduler.idle_until(rank, end);
    if kernel.observer.records() {
        record::stretched(kernel, rank, start + work..end);
    }
}

/// From now on `rank` can copy the pieces of a message as they come.
pub(crate) fn begin_pieces(kernel: &mut Kernel, rank: Rank) {
    begin_pieces_at(kernel, rank, kernel.scheduler.clock(rank));
}

#[inline(always)]
fn begin_pieces_at(kernel: &mut Kernel, rank: Rank, clock: Time) {
    let done = kernel.nodes.streams_done(rank);
    *done = clock.max(kernel.scheduler.now()).max(*done);
}

/// Charges a sender for the pieces that follow the first. Those that it receives meanwhile must wait.
#[inline(always)]
pub(crate) fn spend_on_pieces(kernel: &mut Kernel, rank: Rank, work: Time, bytes: Bytes) {
    let end = spend_on(kernel, rank, work, Use::Carry(bytes));
    begin_pieces_at(kernel, rank, end);
}

/// Advances the receiver's clock to when it has taken in a message from another node, and gives that time.
#[inline(always)]
pub(crate) fn charge_receive(kernel: &mut Kernel, message: &Message) -> Time {
    let &Message { ready, route, packet: Packet { to: rank, bytes, .. }, .. } = message;
    let &NetworkCosts { receive, receive_copy, .. } = kernel.nodes.network_costs(rank, bytes);
    let mut last_copy = Time::ZERO;
    match route.copying {
        Copying::ByStep | Copying::Emulated if route.eager => last_copy = receive_copy,
        Copying::InPieces => {
            let copy = kernel.nodes.piece_costs(rank, bytes).copy;
            spend_beside_wire(kernel, rank, copy);
        }
        _ => spend_on_stream(kernel, rank, receive_copy),
    }
    spend_from(kernel, rank, ready.max(kernel.scheduler.now()), receive + last_copy, Use::TakeIn(last_copy))
}
