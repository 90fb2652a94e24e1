use std::{
    future::poll_fn,
    hint::cold_path,
    task::{Poll, ready},
};

use collsim_sim_core::Bytes;
use smallvec::SmallVec;

use super::{
    Comm, Context,
    waiting::{Receiving, Waiting},
};
use crate::{
    ErrorClass, Rank, Span, Status,
    data::{Access, BufferId, LoanId},
    faults::Injector,
    transport::{Envelope, Outgoing, RequestId},
};

/// An operation that has begun.
#[derive(Debug)]
#[must_use = "a request must be waited for"]
pub struct Request(pub(crate) RequestId, pub(super) LoanId);

impl Request {
    /// Waiting for it makes progress, and stops a rank that has failed.
    pub(crate) const ENDED: Self = Self::of(RequestId::NONE);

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
        self.world().abort(self.world_rank(), ErrorClass::RANK, text);
        None
    }

    #[inline(always)]
    fn carrier(&self, span: Span) -> Span {
        Span { buffer: if self.hearsay == BufferId::UNTRACKED { span.buffer } else { self.hearsay }, ..span }
    }

    #[inline(always)]
    fn outgoing(&self, span: Span, to: Rank, synchronous: bool) -> Outgoing {
        let (from, span, by_program) = (self.world_rank(), self.carrier(span), !self.context.is_collective());
        Outgoing { from, to, context: self.context.0, tag: self.tag, span, synchronous, by_program }
    }

    #[inline(never)]
    fn start_send(&self, span: Span, position: u32, synchronous: bool) -> Request {
        let Some(to) = self.peer(position) else { return Request::ENDED };
        let mut send = self.outgoing(span, to, synchronous || self.forbids_buffering(span));
        let mut world = self.world();
        if world.faults.is_some() {
            let foreign = Context::point_to_point(Context::FOREIGN_ID).0;
            let Some(changed) = world.tamper_with(send, position, foreign) else { return Request::ENDED };
            send = changed;
        }
        let id = world.send(send);
        drop(world);
        self.lend(id, span, Access::Read, to)
    }

    #[inline(always)]
    pub(crate) fn envelope_from(&self, from: u32) -> Option<Envelope> {
        let source = if from == Self::ANY_SOURCE { Envelope::ANY_SOURCE } else { self.peer(from)? };
        Some(Envelope { source, context: self.context.0, tag: self.tag })
    }

    /// `MPI_Isend`.
    #[inline(always)]
    pub fn isend(&self, span: Span, to: u32) -> Request {
        self.isend_parts(span.buffer, span.offset, span.len, to)
    }

    /// The parts of a span travel in registers. A whole one is copied through memory, which stalls the processor.
    #[inline(never)]
    fn isend_parts(&self, buffer: BufferId, offset: Bytes, len: Bytes, to: u32) -> Request {
        let span = Span { buffer, offset, len };
        match self.shared.group.member(to) {
            Some(peer) if self.world().send_express(self.outgoing(span, peer, false), None).is_some() => {
                Request::ENDED
            }
            _ => {
                cold_path();
                self.start_send(span, to, false)
            }
        }
    }

    /// `MPI_Issend`: it ends only once it has been received.
    pub fn issend(&self, span: Span, to: u32) -> Request {
        self.start_send(span, to, true)
    }

    /// `MPI_Irecv`. The message may be shorter than `span`, and is there only once the request was waited for.
    #[inline(never)]
    pub fn irecv(&self, span: Span, from: u32) -> Request {
        let Some(envelope) = self.envelope_from(from) else { return Request::ENDED };
        let mut world = self.world();
        let skips =
            |(faults, caller): (&Injector, _)| !self.context.is_collective() && faults.skips(caller, false);
        if world.faults_for(self.world_rank()).is_some_and(skips) {
            return Request::ENDED;
        }
        let id = world.receive(self.world_rank(), envelope, self.carrier(span));
        drop(world);
        self.lend(id, span, Access::Write, envelope.source)
    }

    /// A receive that only [`Receiving`] may wait for.
    #[inline(never)]
    fn start_receive(&self, buffer: BufferId, offset: Bytes, len: Bytes, from: u32) -> RequestId {
        let span = Span { buffer, offset, len };
        if let Some(source) = self.shared.group.member(from) {
            let envelope = Envelope { source, context: self.context.0, tag: self.tag };
            if self.world().receive_express(self.world_rank(), envelope, self.carrier(span)).is_some() {
                return RequestId::PARKED;
            }
        }
        cold_path();
        self.settle(self.irecv(span, from))
    }

    /// A receive for [`Receiving`], and a send.
    #[inline(never)]
    fn start_exchange(&self, send: &Span, to: u32, recv: &Span, from: u32) -> (RequestId, RequestId) {
        let group = &self.shared.group;
        if let (Some(peer), Some(source)) = (group.member(to), group.member(from))
            && self.world().send_express(self.outgoing(*send, peer, false), Some((source, recv))).is_some()
        {
            return (RequestId::PARKED, RequestId::NONE);
        }
        cold_path();
        self.start_both(send, to, recv, from)
    }

    #[inline(never)]
    fn start_both(&self, send: &Span, to: u32, recv: &Span, from: u32) -> (RequestId, RequestId) {
        let (receiving, sending) = (self.irecv(*recv, from), self.isend(*send, to));
        (self.settle(receiving), self.settle(sending))
    }

    #[inline(always)]
    pub(super) fn poll_wait(&self, id: RequestId) -> Poll<Status> {
        let (mut world, me) = (self.world(), self.world_rank());
        if id == RequestId::NONE && world.ranks[me].is_free() {
            return Poll::Ready(Status::default());
        }
        world.poll_request(me, id)
    }

    /// `MPI_Wait`.
    #[inline]
    pub fn wait(&self, request: Request) -> impl Future<Output = Status> {
        Waiting { comm: self, id: self.settle(request) }
    }

    /// As [`Self::wait`], but a message that is too long is cut off and does not end the job.
    pub fn wait_unchecked(&self, request: Request) -> impl Future<Output = Status> {
        let mut waiting = Waiting { comm: self, id: self.settle(request) };
        let set =
            move |value| std::mem::replace(&mut self.world().ranks[self.world_rank()].errors_return, value);
        std::future::poll_fn(move |context| {
            let before = set(true);
            let status = std::pin::Pin::new(&mut waiting).poll(context);
            set(before);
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
        let index = poll_fn(|_| self.world().poll_any(self.world_rank(), ids.clone())).await;
        Some((index, self.wait(requests.remove(index)).await))
    }

    /// `MPI_Send`.
    #[inline]
    pub fn send(&self, span: Span, to: u32) -> impl Future<Output = Status> {
        self.wait(self.isend(span, to))
    }

    /// `MPI_Ssend`.
    pub fn ssend(&self, span: Span, to: u32) -> impl Future<Output = Status> {
        self.wait(self.issend(span, to))
    }

    /// `MPI_Recv`.
    #[inline]
    pub fn recv(&self, span: Span, from: u32) -> impl Future<Output = Status> {
        let receiving = self.start_receive(span.buffer, span.offset, span.len, from);
        Receiving { comm: self, receiving, sending: RequestId::NONE }
    }

    /// `MPI_Sendrecv`. Gives the status of the receive.
    #[inline]
    pub fn sendrecv(&self, send: Span, to: u32, recv: Span, from: u32) -> impl Future<Output = Status> {
        let (receiving, sending) = self.start_exchange(&send, to, &self.carrier(recv), from);
        Receiving { comm: self, receiving, sending }
    }

    /// Runs `task` beside the program, as a nonblocking collective runs. It moves only while the rank is inside
    /// MPI, and the request ends with it.
    pub fn spawn(&self, task: impl Future<Output = ()> + 'static) -> Request {
        Request::of(self.world().spawn(self.world_rank(), Box::pin(task)))
    }
}
