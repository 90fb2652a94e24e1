//! What the ranks of a node share: the adapter's two queues.

use collsim_sim_core::Time;

use crate::QueueUse;

/// The worst that the queues of all adapters have seen.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct AdapterUse {
    pub transmit: QueueUse,
    pub receive: QueueUse,
}

/// When each resource is next free. All serve in the order of arrival.
#[derive(Default)]
pub(crate) struct NodeState {
    transmit_free: Time,
    receive_free: Time,
}

impl NodeState {
    /// When a packet that comes at `time` starts to leave.
    #[inline(always)]
    pub(super) fn transmit(&mut self, time: Time, occupancy: Time, worst: &mut AdapterUse) -> Time {
        queue(&mut self.transmit_free, time, occupancy, &mut worst.transmit)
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
    let wait = start - time;
    if wait > Time::ZERO {
        worst.longest_wait = worst.longest_wait.max(wait);
        // The queue is a time and no list, so its depth is counted in messages like this one.
        worst.deepest = worst.deepest.max(wait.as_ps().div_ceil(occupancy.as_ps().max(1)));
    }
    start
}
