//! Lets a front end that keeps many requests look at them without waiting.

use std::{future::poll_fn, task::Poll};

use collsim_kernel::{Awaiting, Envelope, RequestId, Status, protocol, protocol::Probed};
use collsim_payloads::{Access, Span};

use super::{Comm, Request};

impl Request {
    /// What names it while it is open. [`RequestId::NONE`] if it was over when it began, as an eager send is.
    #[inline]
    pub fn id(&self) -> RequestId {
        self.0
    }
}

impl Comm {
    /// Whether the request has ended. It makes no progress and takes no time.
    #[inline]
    pub fn has_ended(&self, id: RequestId) -> bool {
        self.kernel().matcher.is_complete(id)
    }

    /// `MPI_Cancel`. True if it is a receive that has matched nothing, and has now ended. It must still be waited for.
    pub fn cancel(&self, request: &Request) -> bool {
        protocol::cancel(&mut self.kernel(), request.0)
    }

    /// Marks a request that will be waited for next, so that a hang shows it too.
    pub fn await_too(&self, request: &Request) {
        let kernel = &mut *self.kernel();
        if !kernel.matcher.is_complete(request.0) {
            kernel.matcher.set_waiter(request.0, kernel.scheduler.running());
        }
    }

    /// Waits until one of `ids` has ended, and gives its place. The request stays open.
    pub fn first_ended(&self, ids: &[RequestId]) -> impl Future<Output = usize> {
        poll_fn(|_| protocol::poll_any(&mut self.kernel(), self.world_rank(), ids.iter().copied()))
    }

    /// Moves this rank's messages along, as far as they have come. It takes no time of its own.
    #[inline]
    pub fn progress(&self) {
        protocol::progress(&mut self.kernel(), self.world_rank());
    }

    /// One step of [`Self::wait`]. Once it is ready, the request must not be used again.
    #[inline]
    pub fn poll_request(&self, request: &Request) -> Poll<Status> {
        self.poll_wait(request.0)
    }

    /// Lets the tasks that were just [spawned](Self::spawn) take their first steps, as a nonblocking call does before it returns.
    pub fn let_tasks_begin(&self) -> impl Future<Output = ()> {
        let mut has_yielded = false;
        poll_fn(move |_| {
            if std::mem::replace(&mut has_yielded, true) {
                return Poll::Ready(());
            }
            let scheduler = &mut self.kernel().scheduler;
            scheduler.make_runnable(scheduler.running().expect("only a task awaits"));
            Poll::Pending
        })
    }

    /// Lets this rank's program go on, from a task that it has [spawned](Self::spawn).
    pub fn wake_program(&self) {
        let scheduler = &mut self.kernel().scheduler;
        scheduler.make_runnable(scheduler.program_of(self.world_rank()));
    }

    /// The message that a receive of `wanted` would match now. It makes no progress and takes no time.
    pub fn peek(&self, wanted: Envelope) -> Option<Status> {
        protocol::steering::probe(&mut self.kernel(), self.world_rank(), wanted)
    }

    /// What `MPI_Mprobe` does with the message that a probe has just `found`: it keeps it from all other receives.
    pub fn set_aside(&self, found: Status) -> Option<Probed> {
        let envelope = Envelope { source: found.source, context: self.context.0, tag: found.tag };
        protocol::set_aside(&mut self.kernel(), self.world_rank(), envelope)
    }

    /// `MPI_Imrecv` of the `message` that has been set aside with the status `found`.
    pub fn imrecv(&self, span: Span, message: Probed, found: Status) -> Request {
        if self.skips_receive() {
            return Request::ENDED;
        }
        let id = protocol::receive_probed(&mut self.kernel(), self.world_rank(), message, span);
        self.lend(id, span, Access::Write, found.source)
    }

    /// A receive that shows a hang report which message an endless loop has probed for.
    pub fn stand_in_receive(&self, wanted: Envelope) -> RequestId {
        protocol::receive(&mut self.kernel(), self.world_rank(), wanted, Span::EMPTY)
    }

    /// A request that never ends, and shows a hang report what else such a loop has polled for.
    pub fn stand_in(&self, awaiting: Awaiting) -> RequestId {
        protocol::open_wait(&mut self.kernel(), self.world_rank(), move || awaiting.clone())
    }
}
