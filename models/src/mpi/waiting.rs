//! The futures of the commonest waits. Unlike those of `poll_fn` they become part of the algorithm that awaits them.

use std::{
    pin::Pin,
    task::{Context, Poll, ready},
};

use super::Comm;
use crate::{Status, transport::RequestId};

/// Waits for a request.
pub(super) struct Waiting<'a> {
    pub comm: &'a Comm,
    pub id: RequestId,
}

impl Future for Waiting<'_> {
    type Output = Status;

    #[inline(always)]
    fn poll(self: Pin<&mut Self>, _: &mut Context) -> Poll<Status> {
        self.comm.poll_wait(self.id)
    }
}

/// Waits for a receive, which may be parked, and for the send that began with it.
pub(super) struct Receiving<'a> {
    pub comm: &'a Comm,
    pub receiving: RequestId,
    /// `NONE` beside a parked receive.
    pub sending: RequestId,
}

impl Receiving<'_> {
    #[inline(never)]
    fn poll_requests(&mut self) -> Poll<Status> {
        let (mut world, me) = (self.comm.world(), self.comm.world_rank());
        if self.receiving == RequestId::PARKED {
            self.receiving = world.reclaim(me);
        }
        if self.sending != RequestId::NONE {
            ready!(world.poll_pair(me, self.sending, self.receiving));
            self.sending = RequestId::NONE;
        }
        world.poll_request(me, self.receiving)
    }
}

impl Future for Receiving<'_> {
    type Output = Status;

    #[inline(always)]
    fn poll(mut self: Pin<&mut Self>, _: &mut Context) -> Poll<Status> {
        if self.receiving == RequestId::PARKED
            && let Some(poll) = self.comm.world().poll_parked(self.comm.world_rank())
        {
            return poll;
        }
        self.poll_requests()
    }
}
