//! The two queues of each NIC of a node. Both serve in the order of arrival.

use collsim_sim_core::Time;
use collsim_spec::nanoseconds;
use serde::Serialize;

use super::contexts::Contexts;

/// The worst of one kind of queue over all NICs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct QueueUse {
    /// The longest that a message stood in it.
    #[serde(rename = "longest_wait_ns", serialize_with = "nanoseconds")]
    pub longest_wait: Time,
}

/// When each queue is next free, and which connections the NIC has at hand.
#[derive(Default)]
pub(super) struct Nic {
    pub transmit: Time,
    pub receive: Time,
    pub contexts: Contexts,
}

/// Puts a packet that comes at `time` into the queue that is `free` then, and gives when its turn begins.
#[inline(always)]
pub(super) fn enqueue(free: &mut Time, time: Time, occupancy: Time, worst: &mut QueueUse) -> Time {
    let start = time.max(*free);
    *free = start + occupancy;
    worst.longest_wait = worst.longest_wait.max(start - time);
    start
}
