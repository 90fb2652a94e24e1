//! Asks the host now and then whether a run may go on growing.

use collsim_sim_core::Bytes;

use crate::{Growth, HostMemory};

/// Each task may post a request for every rank. So the tables are looked at before that could add so many, but not more often
/// than at every eighth task.
const REQUESTS_UNWATCHED: u32 = 1 << 16;
const FEWEST_POLLS: u32 = 8;
/// The host is asked after so many tasks, and whenever a table has grown by this much.
const POLLS_UNASKED: u32 = 64;
const GROWTH_UNASKED: Bytes = Bytes::mib(1);

pub(super) struct HostWatch {
    host: HostMemory,
    polls_a_look: u32,
    polls_unwatched: u32,
    looks_unasked: u32,
    /// The size of the largest table when the host was last asked.
    table_asked_for: Bytes,
}

impl HostWatch {
    pub(super) fn new(host: HostMemory, ranks: u32) -> Self {
        let polls_a_look = (REQUESTS_UNWATCHED / ranks.max(1)).clamp(FEWEST_POLLS, POLLS_UNASKED);
        Self { host, polls_a_look, polls_unwatched: 0, looks_unasked: 0, table_asked_for: Bytes::ZERO }
    }

    /// Whether one more task may run. `largest_table` gives the size of the table that may double next.
    #[inline(always)]
    pub(super) fn has_room(&mut self, largest_table: impl FnOnce() -> Bytes) -> bool {
        match self.polls_unwatched.checked_sub(1) {
            Some(left) => self.polls_unwatched = left,
            None => return self.look_at(largest_table()),
        }
        true
    }

    #[cold]
    fn look_at(&mut self, table: Bytes) -> bool {
        if self.looks_unasked == 0 || table > self.table_asked_for + GROWTH_UNASKED {
            if !self.host.allows(Growth::doubling(table)) {
                return false;
            }
            (self.looks_unasked, self.table_asked_for) = (POLLS_UNASKED / self.polls_a_look, table);
        }
        (self.polls_unwatched, self.looks_unasked) = (self.polls_a_look - 1, self.looks_unasked - 1);
        true
    }
}
