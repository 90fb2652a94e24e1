//! Tells a run how much memory is left on the machine that simulates it.

use std::sync::Arc;

use collsim_sim_core::{Bytes, InputError, RangeSet};
use collsim_spec::Finding;

const FIX: &str = "use fewer ranks, an algorithm with fewer open messages, or a host with more memory";

/// Memory that a run may soon ask for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Growth {
    /// The addresses.
    pub reserved: Bytes,
    /// The part of them that it would write to.
    pub written: Bytes,
    /// The number of allocations that they are spread over.
    pub pieces: u64,
}

impl Growth {
    /// That of a full table of this size, which is copied into one twice as large.
    pub fn doubling(table: Bytes) -> Self {
        Self { reserved: table * 2, written: table, pieces: 1 }
    }
}

/// Tells a run whether it may grow. A run that may not is refused, or ends as `budget_exceeded`. The default
/// allows everything.
#[derive(Clone, Default)]
pub struct HostMemory(Option<Arc<dyn Fn(Growth) -> bool + Send + Sync>>);

impl HostMemory {
    /// The kind of the cause of a run that was stopped.
    pub const CAUSE: &str = "host_memory";

    /// A run asks `has_room` many thousand times a second.
    pub fn new(has_room: impl Fn(Growth) -> bool + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(has_room)))
    }

    /// Whether the host has room for `growth`.
    pub fn allows(&self, growth: Growth) -> bool {
        self.0.as_ref().is_none_or(|has_room| has_room(growth))
    }

    /// Refuses a job whose `ranks` ranks cannot be set up with that much `each`.
    pub(crate) fn admit(&self, ranks: u32, each: Growth) -> Result<(), InputError> {
        let all =
            Growth { reserved: each.reserved * ranks.into(), written: each.written * ranks.into(), ..each };
        if self.allows(all) {
            return Ok(());
        }
        Err(InputError::new(format!("this host has too little free memory to simulate {ranks} ranks"))
            .fix(FIX))
    }

    /// Why a run was stopped.
    pub fn shortage() -> Finding {
        let text = "the simulator needs more memory than this host gives it";
        Finding::new(Self::CAUSE, RangeSet::default(), text).fix(FIX)
    }
}
