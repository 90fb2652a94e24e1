//! What the ranks of a node share: its memory, and the adapter's two queues.

use collsim_sim_core::{Bytes, Time};

use crate::QueueUse;

/// The worst that the queues of all adapters have seen.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct AdapterUse {
    pub transmit: QueueUse,
    pub receive: QueueUse,
}

#[derive(Default)]
pub(crate) struct NodeState {
    /// What its ranks hold together.
    pub(super) memory: Bytes,
    /// When each queue is next free. Both serve in the order of arrival.
    transmit_free: Time,
    receive_free: Time,
}

impl NodeState {
    /// When a packet that comes at `time` starts to leave.
    #[inline(always)]
    pub(super) fn transmit(&mut self, time: Time, occupancy: Time, worst: &mut AdapterUse) -> Time {
        queue(&mut self.transmit_free, time, occupancy, &mut worst.transmit)
    }

    /// When a packet that comes at `time` would start to enter.
    #[inline(always)]
    pub(super) fn receive_start(&self, time: Time) -> Time {
        time.max(self.receive_free)
    }

    /// When a packet that comes at `time` starts to enter.
    #[inline(always)]
    pub(super) fn receive(&mut self, time: Time, occupancy: Time, worst: &mut AdapterUse) -> Time {
        queue(&mut self.receive_free, time, occupancy, &mut worst.receive)
    }
}

#[inline(always)]
fn queue(free: &mut Time, time: Time, occupancy: Time, worst: &mut QueueUse) -> Time {
    let start = time.max(*free);
    *free = start + occupancy;
    if start > time {
        std::hint::cold_path();
        note_wait(start - time, occupancy, worst);
    }
    start
}

#[inline(always)]
fn note_wait(wait: Time, occupancy: Time, worst: &mut QueueUse) {
    worst.longest_wait = worst.longest_wait.max(wait);
    // The queue is a time and no list, so its depth is counted in messages like this one.
    worst.deepest = worst.deepest.max(wait.as_ps().div_ceil(occupancy.as_ps().max(1)));
}
