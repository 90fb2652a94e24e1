//! Asks the host now and then whether a run may go on growing.

use collsim_sim_core::Bytes;

use crate::{Growth, HostMemory};

/// So many tasks run between two looks at the tables. Each may post a request for every rank.
const POLLS_UNWATCHED: u32 = 7;
/// The host is asked at every so many looks, and whenever a table has grown by this much.
const LOOKS_UNASKED: u32 = 8;
const GROWTH_UNASKED: Bytes = Bytes::mib(1);

pub(super) struct HostWatch {
    host: HostMemory,
    polls_unwatched: u32,
    looks_unasked: u32,
    /// The size of the largest table when the host was last asked.
    table_asked_for: Bytes,
}

impl HostWatch {
    pub(super) fn new(host: HostMemory) -> Self {
        Self { host, polls_unwatched: 0, looks_unasked: 0, table_asked_for: Bytes::ZERO }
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
            (self.looks_unasked, self.table_asked_for) = (LOOKS_UNASKED, table);
        }
        (self.polls_unwatched, self.looks_unasked) = (POLLS_UNWATCHED, self.looks_unasked - 1);
        true
    }
}
