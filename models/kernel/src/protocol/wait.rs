//! Waits for requests and closes them. Data reaches a buffer only here, so that an algorithm which does not wait is
//! always caught.

use std::task::Poll;

use collsim_payloads::{BufferId, CORRUPTION_FIX};
use collsim_sim_core::Bytes;
use collsim_spec::{ErrorClass, Finding, Rank};

use super::progress::progress;
use crate::{
    cpu, failure,
    kernel::Kernel,
    matcher::{Request, Stage},
    memory,
    message::{Message, Packet, RequestId, Status},
    observer::{FailureKind, TraceEvent},
};

/// `MPI_Wait`: makes progress, and either closes the request or has the running task woken for it.
#[inline(always)]
pub fn poll_request(kernel: &mut Kernel, rank: Rank, id: RequestId) -> Poll<Status> {
    if have_ended(kernel, rank, RequestId::NONE, id) { close(kernel, id) } else { Poll::Pending }
}

/// The same for the two requests of `MPI_Sendrecv`.
#[inline(always)]
pub fn poll_sendrecv(kernel: &mut Kernel, rank: Rank, send: RequestId, receive: RequestId) -> Poll<Status> {
    if !have_ended(kernel, rank, send, receive) {
        return Poll::Pending;
    }
    if send != RequestId::NONE {
        take(kernel, send);
        kernel.observer.trace(&kernel.scheduler, rank, || TraceEvent::Waited(send, None));
    }
    close(kernel, receive)
}

/// Makes progress, and tells whether both requests have ended. If not, the running task is woken once they have.
#[inline(always)]
pub fn have_ended(kernel: &mut Kernel, rank: Rank, one: RequestId, other: RequestId) -> bool {
    progress(kernel, rank);
    if kernel.scheduler.is_halted(rank) {
        return false;
    }
    let task = kernel.scheduler.maybe_running();
    let has_one = one == RequestId::NONE || kernel.matcher.poll(one, other, task);
    kernel.matcher.poll(other, one, task) && has_one
}

/// `MPI_Waitany`, up to finding which of `ids` has ended.
pub fn poll_any(
    kernel: &mut Kernel,
    rank: Rank,
    ids: impl Iterator<Item = RequestId> + Clone,
) -> Poll<usize> {
    progress(kernel, rank);
    let ended = ids.clone().position(|id| kernel.matcher.is_complete(id));
    let waiter = kernel.scheduler.running().filter(|_| ended.is_none());
    if ended.is_some() {
        // The library walks the whole list to watch the requests, and again to let go of them (Open MPI, req_wait.c).
        cpu::spend(kernel, rank, kernel.protocol.software.request_scan * ids.clone().count() as u64);
    }
    ids.filter(|&id| id != RequestId::NONE).for_each(|id| kernel.matcher.set_waiter(id, waiter));
    kernel.matcher.set_waits_for_any(rank, ended.is_none());
    ended.map_or(Poll::Pending, Poll::Ready)
}

#[inline(always)]
fn take(kernel: &mut Kernel, id: RequestId) -> Request {
    let request = kernel.matcher.close(id);
    memory::release_request(kernel, request.owner, kernel.protocol.profile.request_size);
    request
}

/// Closes a request that has ended. Pending if that ends the job.
#[inline(always)]
fn close(kernel: &mut Kernel, id: RequestId) -> Poll<Status> {
    if id == RequestId::NONE {
        return Poll::Ready(Status::default());
    }
    let Request { owner, span, stage, .. } = take(kernel, id);
    let Stage::Received(message) = stage else {
        kernel.observer.trace(&kernel.scheduler, owner, || TraceEvent::Waited(id, None));
        return Poll::Ready(Status::default());
    };
    let &Message { source, packet: Packet { tag, bytes, ref payload, .. }, .. } =
        &kernel.protocol.messages[message.0];
    kernel.observer.trace(&kernel.scheduler, owner, || TraceEvent::Waited(id, Some(bytes)));
    kernel.scheduler.count_receive(owner, bytes);
    let truncated = bytes > span.len();
    if truncated && !kernel.protocol.errors_return(owner) {
        abort_truncated(kernel, owner, source, bytes, span.len());
        return Poll::Pending;
    }
    // No later check would see damage in a buffer that is not tracked.
    if payload.is_corrupted() && span.buffer == BufferId::UNTRACKED {
        kernel.observer.note_wrong_data("corrupted_data", owner, || {
            (format!("rank {owner} got a damaged message from rank {source}"), CORRUPTION_FIX.to_owned())
        });
    }
    if let Err(access) = kernel.payloads.unload(span.take(bytes), payload) {
        failure::abort_access(kernel, owner, "a receive from", source, access);
        return Poll::Pending;
    }
    kernel.protocol.messages.discard(message.0);
    Poll::Ready(Status { source, tag, bytes, truncated })
}

#[cold]
fn abort_truncated(kernel: &mut Kernel, rank: Rank, source: Rank, Bytes(sent): Bytes, Bytes(room): Bytes) {
    let text = format!("rank {source} sent {sent} B, and the receive has room for {room} B");
    let cause = format!("ranks {source} and {rank} disagree on the size of a message");
    let cause = Finding::new("size_mismatch", [source.0, rank.0].into_iter().collect(), cause)
        .fix("pass matching counts on both sides; in a collective, also use one algorithm on all ranks");
    failure::fail(kernel, rank, FailureKind::Abort(ErrorClass::TRUNCATE), text, Some(cause));
}
