//! The order in which each rank starts operations and waits for them, for exporting an algorithm.

use collsim_sim_core::{Bytes, Time};

use super::{Envelope, RequestId, World, record::Record};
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
    /// Keeps a journal from now on.
    pub(crate) fn keep_journal(&mut self) {
        self.record.journal.get_or_insert_with(|| vec![Vec::new(); self.size as usize]);
        self.choose_way();
    }
}

impl Record {
    /// Notes what `rank` did, if the run keeps a journal.
    #[inline(always)]
    pub(super) fn note(&mut self, rank: Rank, deed: impl FnOnce() -> Deed) {
        if let Some(journal) = &mut self.journal {
            write_down(journal, rank, deed());
        }
    }
}

#[cold]
fn write_down(journal: &mut [Vec<Deed>], rank: Rank, deed: Deed) {
    journal[rank.0 as usize].push(deed);
}
