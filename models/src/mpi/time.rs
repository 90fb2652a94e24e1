//! A rank's clock, and the calls that look at the others without blocking.

use std::{future::poll_fn, task::Poll};

use collsim_sim_core::Time;

use super::{Comm, Pollers, Request};
use crate::{Span, Status};

impl Comm {
    /// The time of a poll. Assumed.
    pub(crate) const POLL: Time = Time::from_ns(50);

    /// `MPI_Wtime`.
    #[inline]
    pub fn now(&self) -> Time {
        self.world().ranks[self.world_rank()].clock
    }

    /// Works for `duration` outside MPI, where the rank moves no message along.
    pub async fn compute(&self, duration: Time) {
        let me = self.world_rank();
        self.enter("compute");
        let end = {
            let mut world = self.world();
            world.ranks[me].away = true;
            world.busy_until(me, duration)
        };
        self.sleep_until(end).await;
        self.world().ranks[me].away = false;
    }

    /// Waits until `time` inside MPI.
    pub(crate) fn sleep_until(&self, time: Time) -> impl Future<Output = ()> {
        let mut armed = false;
        poll_fn(move |_| self.world().poll_until(self.world_rank(), time, &mut armed))
    }

    /// One turn of the progress engine: afterwards this rank knows all that has reached it.
    pub(crate) async fn make_progress(&self) {
        self.world().spend(self.world_rank(), Self::POLL);
        self.world().progress(self.world_rank());
        self.sleep_until(self.now()).await;
    }

    /// `MPI_Test`, except that it leaves the request to be closed by [`Comm::wait`], which then returns at once.
    pub async fn test(&self, request: &Request) -> bool {
        self.make_progress().await;
        self.world().is_complete(request.0)
    }

    /// `MPI_Iprobe`.
    pub async fn iprobe(&self, from: u32) -> Option<Status> {
        let envelope = self.envelope_from(from);
        self.make_progress().await;
        self.world().probe(self.world_rank(), envelope?)
    }

    /// `MPI_Probe`. Only a rank's program may call it, and not an algorithm.
    pub async fn probe(&self, from: u32) -> Status {
        loop {
            if let Some(status) = self.iprobe(from).await {
                return status;
            }
            if !Pollers::of(self).sleep(self, |_| false).await {
                // No message will come. A receive shows the hang report which one was wanted.
                return self.recv(Span::EMPTY, from).await;
            }
        }
    }

    /// Sleeps inside MPI until a message reaches this rank or one of its requests ends, and then gives true. If
    /// nothing in the whole job can move before that, it gives false. Only a rank's program may call it.
    pub(crate) async fn next_news(&self) -> bool {
        let me = self.world_rank();
        let standstills = self.world().standstills;
        self.world().watch(me);
        self.world().progress(me);
        poll_fn(|_| if self.world().is_watching(me) { Poll::Pending } else { Poll::Ready(()) }).await;
        self.world().standstills == standstills
    }

    /// Makes `time` what this rank contributes to the result's times, in place of the length of its program.
    pub fn report_time(&self, time: Time) {
        self.world().record.measured.push(time);
    }

    /// Sets whether this rank's sends count in the result. At first they do.
    pub fn count_messages(&self, counted: bool) {
        self.world().ranks[self.world_rank()].counted = counted;
    }
}
