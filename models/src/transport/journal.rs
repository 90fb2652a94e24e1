//! The order in which each rank starts operations and waits for them, for exporting an algorithm.

use collsim_sim_core::{Bytes, Time};

use super::{Envelope, RequestId, World};
use crate::Rank;

/// One thing that a rank did.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Deed {
    /// The envelope names the destination. An eager send has no request.
    Send(Envelope, Bytes, RequestId),
    Receive(Envelope, Bytes, RequestId),
    /// A wait for this request has returned. For a receive, the size is that of the message.
    Waited(RequestId, Option<Bytes>),
    /// A copy or a reduction.
    Work(Time),
}

impl World {
    /// Notes what `rank` did, if the run keeps a journal.
    #[inline(always)]
    pub(super) fn note(&mut self, rank: Rank, deed: impl FnOnce(&Self) -> Deed) {
        if self.record.journal.is_some() {
            let deed = deed(self);
            self.write_down(rank, deed);
        }
    }

    #[cold]
    fn write_down(&mut self, rank: Rank, deed: Deed) {
        self.record.journal.iter_mut().for_each(|journal| journal[rank.0 as usize].push(deed));
    }
}
