//! Lets a rank read its clock, and make the calls that look at other ranks without blocking.

use std::{future::poll_fn, task::Poll};

use collsim_kernel::{
    Status, cpu, protocol,
    record::{self, Note},
    shared_memory,
};
use collsim_payloads::Span;
use collsim_sim_core::Time;

use super::{Comm, Pollers, Request};

impl Comm {
    /// The time of a poll. Assumed.
    pub(crate) const POLL: Time = Time::from_ns(50);

    /// `MPI_Wtime`.
    #[inline]
    pub fn now(&self) -> Time {
        self.kernel().scheduler.clock(self.world_rank())
    }

    /// How long `work` would take this rank from now on, with its noise and its faults.
    pub fn duration_of(&self, work: Time) -> Time {
        let (kernel, me) = (&mut *self.kernel(), self.world_rank());
        cpu::busy_until(kernel, me, work).saturating_sub(kernel.scheduler.clock(me))
    }

    /// Works for `duration` outside MPI, where the rank moves no message along.
    pub async fn compute(&self, duration: Time) {
        let me = self.world_rank();
        self.finish_reading().await;
        self.enter("compute");
        let end = {
            let mut kernel = self.kernel();
            kernel.scheduler.set_away(me, true);
            cpu::begin_computing(&mut kernel, me, duration)
        };
        self.sleep_until(end).await;
        self.kernel().scheduler.set_away(me, false);
    }

    /// Waits until `time` inside MPI.
    pub fn sleep_until(&self, time: Time) -> impl Future<Output = ()> {
        let mut armed = false;
        poll_fn(move |_| self.kernel().scheduler.poll_until(self.world_rank(), time, &mut armed))
    }

    /// One turn of the progress engine: afterwards this rank knows all that has reached it.
    pub async fn make_progress(&self) {
        cpu::spend_polling(&mut self.kernel(), self.world_rank(), Self::POLL);
        protocol::progress(&mut self.kernel(), self.world_rank());
        // A copy waits until the queue has reached the rank's clock. If the next poll came first, it would put that off again.
        self.catch_up().await;
        self.finish_reading().await;
    }

    /// Waits until the queue has reached this rank's clock, and all that it has put off to then is done.
    fn catch_up(&self) -> impl Future<Output = ()> {
        let (end, mut armed) = (self.now(), false);
        poll_fn(move |_| self.kernel().scheduler.poll_until_last(self.world_rank(), end, &mut armed))
    }

    /// The CPU makes a copy out of another rank's memory, so it cannot leave MPI in the middle of one.
    async fn finish_reading(&self) {
        while shared_memory::is_reading(&mut self.kernel(), self.world_rank()) {
            self.catch_up().await;
        }
    }

    /// Takes the time until this rank sees what another has just stored in memory that they share.
    pub async fn see_store(&self) {
        shared_memory::charge_foreign_store(&mut self.kernel(), self.world_rank());
        self.catch_up().await;
    }

    /// `MPI_Test`, except that it leaves the request to be closed by [`Comm::wait`], which then returns at once.
    pub async fn test(&self, request: &Request) -> bool {
        self.make_progress().await;
        self.kernel().matcher.is_complete(request.0)
    }

    /// `MPI_Iprobe`.
    pub async fn iprobe(&self, from: u32) -> Option<Status> {
        let envelope = self.envelope_from(from);
        self.make_progress().await;
        self.peek(envelope?)
    }

    /// `MPI_Probe`. Only a rank's program may call it, and not an algorithm.
    pub async fn probe(&self, from: u32) -> Status {
        loop {
            if let Some(status) = self.iprobe(from).await {
                return status;
            }
            if !Pollers::of(self).sleep(self, |_| false).await {
                // No message will come. A receive shows the hang report which one was wanted.
                let stand_in =
                    self.envelope_from(from).map(|wanted| self.post_receive(Span::EMPTY, wanted.source));
                return self.wait(stand_in.unwrap_or(Request::ENDED)).await;
            }
        }
    }

    /// Sleeps inside MPI until a message reaches this rank or one of its requests ends, and then gives true. If
    /// nothing in the whole job can move before that, it gives false. Only a rank's program may call it.
    pub(crate) async fn next_news(&self) -> bool {
        let me = self.world_rank();
        let quiescences = self.kernel().scheduler.quiescences();
        self.kernel().scheduler.watch(me);
        protocol::progress(&mut self.kernel(), me);
        poll_fn(|_| if self.kernel().scheduler.is_watching(me) { Poll::Pending } else { Poll::Ready(()) })
            .await;
        self.kernel().scheduler.quiescences() == quiescences
    }

    /// Makes `time` what this rank contributes to the result's times, in place of the length of its program.
    pub fn report_time(&self, time: Time) {
        self.kernel().observer.report_time(self.world_rank(), time);
    }

    /// Tells the critical path of something that takes no time.
    #[inline]
    pub(crate) fn note(&self, note: Note) {
        record::note(&mut self.kernel(), self.world_rank(), note);
    }

    /// Names the steps of this rank from here to its next phase or call, for timelines and the critical path.
    #[inline]
    pub fn phase(&self, name: &str) {
        self.note(Note::Phase(name));
    }

    /// Tells the critical path that another CPU of this rank computes from now until `time`.
    pub fn computes_aside_until(&self, time: Time) {
        self.note(Note::ComputesUntil(time));
    }

    /// Sets whether this rank's sends count in the result. At first they do.
    pub fn count_messages(&self, counted: bool) {
        self.kernel().observer.count_sends_of(self.world_rank(), counted);
    }
}
