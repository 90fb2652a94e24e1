//! Operations that have begun, and waiting for their end.

use std::task::Poll;

use collsim_sim_core::{Bytes, RangeSet};

use super::{Deed, Envelope, ErrorClass, TaskId, World};
use crate::{
    Finding, MemoryCause, Rank, Span,
    data::{BufferId, CORRUPTION_FIX},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct RequestId(pub u32);

impl RequestId {
    /// No request. An eager send has none, since it is over when it returns.
    pub(crate) const NONE: Self = Self(u32::MAX);
    /// Stands for a [parked](super::parking) receive, within the future that waits for it.
    pub(crate) const PARKED: Self = Self(u32::MAX - 1);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RequestKind {
    Receive,
    /// Above the eager limit.
    RendezvousSend,
    SynchronousSend,
    /// Anything else that a rank can wait for. [`World::awaiting`] describes it.
    Other,
}

pub(crate) struct RequestState {
    pub owner: Rank,
    pub kind: RequestKind,
    /// Orders the requests of a rank as they were opened, which their ids do not.
    pub serial: u32,
    pub done: bool,
    /// The task that is blocked on it.
    pub waiter: Option<TaskId>,
    /// Another request that the same task must see end before it can go on.
    beside: RequestId,
    /// For a send, `source` holds the destination.
    pub envelope: Envelope,
    pub span: Span,
    /// For a receive, the message that it has matched. For a send, the sender's number for its message.
    pub message: Option<u32>,
}

/// What a request that is neither a send nor a receive waits for.
#[derive(Clone, Debug, Default)]
pub(crate) struct Awaiting {
    /// The ranks that must act.
    pub ranks: RangeSet,
    /// Whether one of them is enough.
    pub any: bool,
    /// What they must do, such as "to call MPI_Win_post".
    pub what: String,
    /// What is wrong, if the protocol itself can tell.
    pub cause: Option<Finding>,
}

/// How a receive ended. That of another request says nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Status {
    /// The sender.
    pub source: Rank,
    /// The tag of the message.
    pub tag: i32,
    /// The size of the message.
    pub bytes: Bytes,
    /// Whether the message was longer than the receive, and the rank has asked for errors to be returned.
    pub truncated: bool,
}

impl World {
    #[inline(always)]
    pub(super) fn open_request(
        &mut self,
        owner: Rank,
        kind: RequestKind,
        envelope: Envelope,
        span: Span,
        message: Option<u32>,
    ) -> RequestId {
        self.unpark(owner);
        self.hold_memory(owner, MemoryCause::Requests, self.habits.request_size);
        if self.faults.is_some() && kind != RequestKind::Other {
            self.check_request_cap(owner);
        }
        self.store_request(owner, kind, envelope, span, message)
    }

    #[inline(always)]
    pub(super) fn store_request(
        &mut self,
        owner: Rank,
        kind: RequestKind,
        envelope: Envelope,
        span: Span,
        message: Option<u32>,
    ) -> RequestId {
        self.requests_opened = self.requests_opened.wrapping_add(1);
        let (serial, done, waiter, beside) = (self.requests_opened, false, None, RequestId::NONE);
        let request = RequestState { owner, kind, serial, done, waiter, beside, envelope, span, message };
        RequestId(self.requests.insert(request))
    }

    /// The requests that pass `test`, by rank, and for each rank as they were opened.
    pub(crate) fn requests_in_order(&self, test: impl Fn(&RequestState) -> bool) -> Vec<(Rank, RequestId)> {
        let found = self.requests.iter().filter(|(_, request)| test(request));
        let mut found: Vec<_> = found.map(|(id, request)| (request.owner, request.serial, id)).collect();
        found.sort_unstable();
        found.into_iter().map(|(owner, _, id)| (owner, RequestId(id))).collect()
    }

    /// A request that ends when [`Self::complete`] is called. `describe` is asked only if the job hangs.
    pub(crate) fn open_wait(&mut self, owner: Rank, describe: impl Fn() -> Awaiting + 'static) -> RequestId {
        let nobody = Envelope { source: owner, context: 0, tag: 0 };
        let id = self.open_request(owner, RequestKind::Other, nobody, Span::EMPTY, None);
        self.descriptions.insert(id, Box::new(describe));
        id
    }

    pub(crate) fn awaiting(&self, id: RequestId) -> Option<Awaiting> {
        self.descriptions.get(&id).map(|describe| describe())
    }

    /// Ends a request. Only an event at its owner's node may do so.
    #[inline(always)]
    pub(crate) fn complete(&mut self, id: RequestId) {
        let request = &mut self.requests[id.0];
        request.done = true;
        let (owner, beside) = (request.owner, request.beside);
        match request.waiter.take() {
            Some(_) if !self.is_complete(beside) => {}
            Some(task) => self.wake(owner, task),
            None => self.notice(owner),
        }
    }

    #[inline(always)]
    pub(crate) fn is_complete(&self, id: RequestId) -> bool {
        id == RequestId::NONE || self.requests[id.0].done
    }

    /// `MPI_Wait`: makes progress, and either closes the request or has the current task woken for it.
    #[inline(never)]
    pub(crate) fn poll_request(&mut self, rank: Rank, id: RequestId) -> Poll<Status> {
        self.progress(rank);
        if self.ranks[rank].halted {
            return Poll::Pending;
        }
        if id == RequestId::NONE {
            return Poll::Ready(Status::default());
        }
        let request = &mut self.requests[id.0];
        if !request.done {
            request.waiter = self.running;
            return Poll::Pending;
        }
        self.close(id)
    }

    /// Waits for a send and a receive with one wake-up, and closes the send.
    pub(crate) fn poll_pair(&mut self, rank: Rank, send: RequestId, receive: RequestId) -> Poll<Status> {
        self.progress(rank);
        if self.is_complete(send) && self.is_complete(receive) {
            return self.poll_request(rank, send);
        }
        for (id, other) in [(send, receive), (receive, send)] {
            if let Some(request) = self.requests.get_mut(id.0).filter(|request| !request.done) {
                (request.waiter, request.beside) = (self.running, other);
            }
        }
        Poll::Pending
    }

    /// `MPI_Waitany`, up to finding which of `ids` has ended.
    pub(crate) fn poll_any(
        &mut self,
        rank: Rank,
        ids: impl Iterator<Item = RequestId> + Clone,
    ) -> Poll<usize> {
        self.progress(rank);
        let ended = ids.clone().position(|id| self.is_complete(id));
        let waiter = self.running.filter(|_| ended.is_none());
        ids.filter(|&id| id != RequestId::NONE).for_each(|id| self.requests[id.0].waiter = waiter);
        if ended.is_none() {
            self.waits_for_any.insert(rank, ());
            return Poll::Pending;
        }
        self.waits_for_any.remove(&rank);
        ended.map_or(Poll::Pending, Poll::Ready)
    }

    /// The data reaches the buffer only here, so that an algorithm which does not wait is always caught.
    #[inline(always)]
    fn close(&mut self, id: RequestId) -> Poll<Status> {
        let RequestState { owner, kind, span, message, .. } = self.requests.remove(id.0);
        self.release_memory(owner, MemoryCause::Requests, self.habits.request_size);
        let received = message.filter(|_| kind == RequestKind::Receive);
        self.record.note(owner, || Deed::Waited(id, received.map(|at| self.messages[at].bytes)));
        let rank = &mut self.ranks[owner];
        rank.received = rank.received.wrapping_add((kind == RequestKind::Receive).into());
        let Some(message) = received else {
            if kind == RequestKind::Other {
                self.descriptions.remove(&id);
            }
            return Poll::Ready(Status::default());
        };
        let message = self.messages.remove(message);
        let Envelope { source, tag, .. } = message.envelope;
        let status = Status { source, tag, bytes: message.bytes, truncated: message.bytes > span.len() };
        if status.truncated && !rank.errors_return {
            self.abort_truncated(owner, source, message.bytes, span.len());
            return Poll::Pending;
        }
        if message.cargo.is_corrupted() && span.buffer == BufferId::UNTRACKED {
            self.note_damage(owner, source);
        }
        if let Err(access) = self.buffers.unload(span.take(message.bytes), message.cargo) {
            self.abort_access(owner, "a receive from", source, access);
            return Poll::Pending;
        }
        Poll::Ready(status)
    }

    /// No later check would see damage in a buffer that is not tracked.
    #[cold]
    fn note_damage(&mut self, rank: Rank, source: Rank) {
        self.wrong_data.note("corrupted_data", rank, || {
            (format!("rank {rank} got a damaged message from rank {source}"), CORRUPTION_FIX.to_owned())
        });
    }

    #[cold]
    fn abort_truncated(&mut self, rank: Rank, source: Rank, Bytes(sent): Bytes, Bytes(room): Bytes) {
        let text = format!("rank {source} sent {sent} B, and the receive has room for {room} B");
        let ranks = [source.0, rank.0].into_iter().collect();
        let cause = Finding::new(
            "size_mismatch",
            ranks,
            format!("ranks {source} and {rank} disagree on the size of a message"),
        )
        .fix("pass matching counts on both sides; in a collective, also use one algorithm on all ranks");
        self.fail(rank, super::FailureKind::Abort(ErrorClass::TRUNCATE), text, Some(cause));
    }
}
