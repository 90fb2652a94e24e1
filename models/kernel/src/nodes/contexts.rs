//! Slows a NIC that serves more connections than it can keep the contexts of.
//!
//! A NIC caches those contexts, and fetches the others from the host's memory (Kalia, Kaminsky and Andersen, 2016).
//! The cache is direct-mapped here, and is followed only once the NIC has more connections than it holds.

use collsim_sim_core::Time;
use collsim_spec::{Rank, fabric::Connections};

/// The connections of one NIC.
#[derive(Default)]
pub(super) struct Contexts {
    connections: u32,
    /// The hash of the connection in each slot.
    #[expect(clippy::box_collection, reason = "most NICs have none, and a job can have a million NICs")]
    slots: Option<Box<Vec<u32>>>,
}

/// What all NICs of a job have in common.
#[derive(Clone, Copy)]
pub(super) struct ContextCache {
    /// 0 is no limit.
    size: u32,
    miss_gap: Time,
}

impl ContextCache {
    pub(super) fn new(connections: &Connections) -> Self {
        Self { size: connections.cached_connections.into(), miss_gap: connections.miss_gap }
    }

    #[inline(always)]
    pub(super) fn connect(self, contexts: &mut Contexts) {
        if contexts.connections == self.size && self.size > 0 {
            self.begin_to_follow(contexts);
        }
        contexts.connections = contexts.connections.saturating_add(1);
    }

    #[cold]
    fn begin_to_follow(self, contexts: &mut Contexts) {
        contexts.slots = Some(Box::new(vec![0; self.size as usize]));
    }

    /// How long a packet between `rank` and `peer` holds the NIC, if that is `usual` without a miss.
    #[inline(always)]
    pub(super) fn occupancy(self, contexts: &mut Contexts, (rank, peer): (Rank, Rank), usual: Time) -> Time {
        let Some(slots) = &mut contexts.slots else { return usual };
        let hash = mix(rank, peer);
        let slot = &mut slots[((u64::from(hash) * u64::from(self.size)) >> 32) as usize];
        if std::mem::replace(slot, hash) == hash { usual } else { usual.max(self.miss_gap) }
    }
}

/// Fibonacci hashing. It is never 0, which marks an empty slot.
#[inline(always)]
fn mix(rank: Rank, peer: Rank) -> u32 {
    let pair = u64::from(rank.0) << 32 | u64::from(peer.0);
    (pair.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32 | 1
}
