//! Sends, receives and waits.

use std::{
    future::poll_fn,
    task::{Poll, ready},
};

use collsim_faults::Injector;
use collsim_kernel::{Envelope, Outgoing, RequestId, SendMode, Status, failure, faults, protocol};
use collsim_payloads::{Access, BufferId, LoanId, Span};
use collsim_sim_core::Bytes;
use collsim_spec::{ErrorClass, Rank};
use smallvec::SmallVec;

use super::{Comm, Context};

/// An operation that has begun.
#[derive(Debug)]
#[must_use = "a request must be waited for"]
pub struct Request(pub(crate) RequestId, pub(super) LoanId);

impl Request {
    /// Waiting for it makes progress, and stops a rank that has failed.
    pub const ENDED: Self = Self::of(RequestId::NONE);

    /// One that uses no buffer.
    pub(crate) const fn of(id: RequestId) -> Self {
        Self(id, LoanId::NONE)
    }
}

impl Comm {
    /// As the peer of a receive: any rank.
    pub const ANY_SOURCE: u32 = u32::MAX;
    /// As the tag of a receive: any tag.
    pub const ANY_TAG: i32 = Envelope::ANY_TAG;

    #[inline(always)]
    fn peer(&self, position: u32) -> Option<Rank> {
        self.shared.group.member(position).or_else(|| self.reject_peer(position))
    }

    #[cold]
    fn reject_peer(&self, position: u32) -> Option<Rank> {
        let text = format!("there is no rank {position} in a communicator of {}", self.size());
        failure::abort(&mut self.kernel(), self.world_rank(), ErrorClass::RANK, text);
        None
    }

    #[inline(always)]
    fn carrier(&self, span: Span) -> Span {
        Span {
            buffer: if self.dependencies == BufferId::UNTRACKED { span.buffer } else { self.dependencies },
            ..span
        }
    }

    #[inline(always)]
    fn outgoing(&self, span: Span, to: Rank, mode: SendMode) -> Outgoing {
        let (from, span, by_program) = (self.world_rank(), self.carrier(span), !self.context.is_collective());
        Outgoing {
            from,
            to,
            context: self.context.0,
            tag: self.tag,
            span,
            mode,
            has_datatype: self.packs,
            by_program,
        }
    }

    /// The parts of a span travel in registers. A whole one is copied through memory, which stalls the processor.
    #[inline(never)]
    fn start_send(
        &self,
        buffer: BufferId,
        offset: Bytes,
        len: Bytes,
        position: u32,
        mode: SendMode,
    ) -> Request {
        self.prepare_message(Span { buffer, offset, len }, position);
        match self.shared.group.member(position) {
            Some(to) if !self.runtime.is_watched.get() => Request::of(protocol::send(
                &mut self.kernel(),
                self.outgoing(Span { buffer, offset, len }, to, mode),
            )),
            _ => self.start_watched_send(buffer, offset, len, position, mode),
        }
    }

    #[cold]
    fn start_watched_send(
        &self,
        buffer: BufferId,
        offset: Bytes,
        len: Bytes,
        position: u32,
        mode: SendMode,
    ) -> Request {
        let Some(to) = self.peer(position) else { return Request::ENDED };
        let span = Span { buffer, offset, len };
        let mode = if self.forbids_buffering(span) { SendMode::Synchronous } else { mode };
        let (mut send, mut kernel) = (self.outgoing(span, to, mode), self.kernel());
        if !faults::on_send(&mut kernel, &mut send, position, Context::point_to_point(Context::FOREIGN_ID).0)
        {
            return Request::ENDED;
        }
        if let Some(steering) = &mut kernel.steering {
            steering
                .note_message(send.to, Envelope { source: send.from, context: send.context, tag: send.tag });
        }
        let id = protocol::send(&mut kernel, send);
        drop(kernel);
        self.lend(id, span, Access::Read, to)
    }

    #[inline(never)]
    fn start_receive(&self, buffer: BufferId, offset: Bytes, len: Bytes, from: u32) -> Request {
        let Some(envelope) = self.envelope_from(from) else { return Request::ENDED };
        self.prepare_message(Span { buffer, offset, len }, from);
        if self.runtime.is_watched.get() {
            return self.start_watched_receive(buffer, offset, len, envelope.source);
        }
        let span = self.carrier(Span { buffer, offset, len });
        Request::of(protocol::receive(&mut self.kernel(), self.world_rank(), envelope, span))
    }

    #[cold]
    fn start_watched_receive(&self, buffer: BufferId, offset: Bytes, len: Bytes, source: Rank) -> Request {
        if self.skips_receive() {
            return Request::ENDED;
        }
        self.post_receive(Span { buffer, offset, len }, source)
    }

    /// A receive that no fault leaves out.
    pub(super) fn post_receive(&self, span: Span, source: Rank) -> Request {
        let (me, mut kernel) = (self.world_rank(), self.kernel());
        let envelope = Envelope { source, context: self.context.0, tag: self.tag };
        let carrier = self.carrier(span);
        let held = (!self.context.is_collective())
            .then(|| protocol::steering::hold(&mut kernel, me, envelope, carrier));
        let id = held.flatten().unwrap_or_else(|| protocol::receive(&mut kernel, me, envelope, carrier));
        drop(kernel);
        self.lend(id, span, Access::Write, source)
    }

    /// Whether a fault makes the rank leave out the receive at hand.
    pub(super) fn skips_receive(&self) -> bool {
        let skips = |(faults, caller): (&Injector, _)| faults.skips(caller, false);
        !self.context.is_collective() && faults::on_call(&self.kernel(), self.world_rank()).is_some_and(skips)
    }

    /// What a receive from position `from` matches. `None` if there is no such rank, which ends the job.
    #[inline(always)]
    pub fn envelope_from(&self, from: u32) -> Option<Envelope> {
        let source = if from == Self::ANY_SOURCE { Envelope::ANY_SOURCE } else { self.peer(from)? };
        Some(Envelope { source, context: self.context.0, tag: self.tag })
    }

    /// `MPI_Isend`.
    #[inline(always)]
    pub fn isend(&self, span: Span, to: u32) -> Request {
        self.start_send(span.buffer, span.offset, span.len, to, SendMode::Nonblocking)
    }

    /// The start of `MPI_Send`, for a caller that waits for it at once. UCX lets it go eagerly up to a larger size than
    /// [`Self::isend`].
    #[inline(always)]
    pub fn begin_send(&self, span: Span, to: u32) -> Request {
        self.start_send(span.buffer, span.offset, span.len, to, SendMode::Blocking)
    }

    /// `MPI_Issend`: it ends only once it has been received.
    pub fn issend(&self, span: Span, to: u32) -> Request {
        self.start_send(span.buffer, span.offset, span.len, to, SendMode::Synchronous)
    }

    /// `MPI_Irecv`. The message may be shorter than `span`, and is there only once the request was waited for.
    #[inline(always)]
    pub fn irecv(&self, span: Span, from: u32) -> Request {
        self.start_receive(span.buffer, span.offset, span.len, from)
    }

    #[inline(never)]
    pub(super) fn poll_wait(&self, id: RequestId) -> Poll<Status> {
        protocol::poll_request(&mut self.kernel(), self.world_rank(), id)
    }

    /// `MPI_Wait`.
    #[inline]
    pub fn wait(&self, request: Request) -> impl Future<Output = Status> {
        let id = self.settle(request);
        poll_fn(move |_| self.poll_wait(id))
    }

    /// As [`Self::wait`], but a message that is too long is cut off and does not end the job.
    pub fn wait_unchecked(&self, request: Request) -> impl Future<Output = Status> {
        let id = self.settle(request);
        poll_fn(move |_| {
            let before = self.errors_return();
            self.set_errors_return(true);
            let status = self.poll_wait(id);
            self.set_errors_return(before);
            status
        })
    }

    /// `MPI_Waitall`. An iterator is run to its end first, so that all its requests are open together.
    pub fn wait_all(&self, requests: impl IntoIterator<Item = Request>) -> impl Future<Output = ()> {
        let is_open = |request: &Request| (request.0, request.1) != (RequestId::NONE, LoanId::NONE);
        let open: SmallVec<[_; 4]> = requests.into_iter().filter(is_open).collect();
        let open = open.into_iter().map(|request| self.settle(request));
        let mut ids = open.collect::<SmallVec<[_; 4]>>().into_iter().peekable();
        poll_fn(move |_| {
            while let Some(&id) = ids.peek() {
                ready!(self.poll_wait(id));
                ids.next();
            }
            self.poll_wait(RequestId::NONE).map(drop)
        })
    }

    /// `MPI_Waitany`: takes a request that has ended out of `requests`, and gives the index that it had. `None`
    /// if there are no requests.
    pub async fn wait_any(&self, requests: &mut Vec<Request>) -> Option<(usize, Status)> {
        if requests.is_empty() {
            return None;
        }
        let ids = requests.iter().map(|request| request.0);
        let index = poll_fn(|_| protocol::poll_any(&mut self.kernel(), self.world_rank(), ids.clone())).await;
        Some((index, self.wait(requests.remove(index)).await))
    }

    /// `MPI_Send`.
    #[inline]
    pub fn send(&self, span: Span, to: u32) -> impl Future<Output = Status> {
        self.wait(self.begin_send(span, to))
    }

    /// `MPI_Ssend`.
    pub fn ssend(&self, span: Span, to: u32) -> impl Future<Output = Status> {
        self.wait(self.issend(span, to))
    }

    /// `MPI_Recv`.
    #[inline]
    pub fn recv(&self, span: Span, from: u32) -> impl Future<Output = Status> {
        self.wait(self.irecv(span, from))
    }

    /// `MPI_Sendrecv`. Gives the status of the receive.
    #[inline]
    pub fn sendrecv(&self, send: Span, to: u32, recv: Span, from: u32) -> impl Future<Output = Status> {
        let mut is_due = true;
        let (sending, receiving) = self.start_sendrecv(
            (send.buffer, to),
            (send.offset, send.len),
            (recv.buffer, from),
            (recv.offset, recv.len),
            &mut is_due,
        );
        poll_fn(move |_| {
            if std::mem::replace(&mut is_due, true) {
                self.poll_sendrecv(sending, receiving)
            } else {
                Poll::Pending
            }
        })
    }

    /// Gives the send and the receive. If it finds that one is open, the rank is woken once both have ended. Most messages
    /// of collectives begin here, and one call for all three steps is much less work than three.
    #[inline(never)]
    fn start_sendrecv(
        &self,
        (send_buffer, to): (BufferId, u32),
        (send_offset, send_len): (Bytes, Bytes),
        (buffer, from): (BufferId, u32),
        (offset, len): (Bytes, Bytes),
        may_have_ended: &mut bool,
    ) -> (RequestId, RequestId) {
        let (send, recv) =
            (Span { buffer: send_buffer, offset: send_offset, len: send_len }, Span { buffer, offset, len });
        let (me, group) = (self.world_rank(), &self.shared.group);
        let is_plain = !self.runtime.is_watched.get() && !self.runtime.has_fresh_scratch.get();
        let (Some(to), Some(source), true) = (group.member(to), group.member(from), is_plain) else {
            std::hint::cold_path();
            let (receiving, sending) = (self.irecv(recv, from), self.begin_send(send, to));
            let (receiving, sending) = (self.settle(receiving), self.settle(sending));
            return (sending, receiving);
        };
        let (kernel, wanted) =
            (&mut *self.kernel(), Envelope { source, context: self.context.0, tag: self.tag });
        let receiving = protocol::receive(kernel, me, wanted, self.carrier(recv));
        let sending = protocol::send(kernel, self.outgoing(send, to, SendMode::Blocking));
        *may_have_ended = protocol::have_ended(kernel, me, sending, receiving);
        (sending, receiving)
    }

    #[inline(never)]
    fn poll_sendrecv(&self, sending: RequestId, receiving: RequestId) -> Poll<Status> {
        protocol::poll_sendrecv(&mut self.kernel(), self.world_rank(), sending, receiving)
    }

    /// Runs `task` beside the program, as a nonblocking collective runs. It moves only while the rank is inside
    /// MPI, and the request ends with it.
    pub fn spawn(&self, task: impl Future<Output = ()> + 'static) -> Request {
        Request::of(protocol::spawn(&mut self.kernel(), self.world_rank(), Box::pin(task)))
    }
}
