//! Marks the MPI call that a rank's program is in.

use collsim_spec::Rank;

use crate::kernel::Kernel;

/// The program of `rank` enters a call, and so has left the one before.
#[inline]
pub fn enter(kernel: &mut Kernel, rank: Rank, call: &'static str) {
    if let Some(injector) = kernel.faults.injector() {
        injector.note_call(rank);
    }
    kernel.scheduler.enter(rank, call);
    kernel.observer.enter_call(rank, kernel.scheduler.activity(rank), kernel.scheduler.clock(rank));
}
