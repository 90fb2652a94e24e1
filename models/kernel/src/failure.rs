//! Ends a job before its ranks do.

use collsim_payloads::BadAccess;
use collsim_spec::{ErrorClass, Finding, Rank};

use crate::{
    kernel::Kernel,
    observer::{Failure, FailureKind},
    scheduler::Activity,
};

/// Ends the job with an MPI error on `rank`, now.
#[cold]
pub fn abort(kernel: &mut Kernel, rank: Rank, class: ErrorClass, text: String) {
    fail(kernel, rank, FailureKind::Abort(class), text, None);
}

/// Ends the job since `rank` has passed a bad span to `call`, such as "a send to".
#[cold]
pub(crate) fn abort_access(kernel: &mut Kernel, rank: Rank, call: &str, peer: Rank, access: BadAccess) {
    abort(kernel, rank, ErrorClass::BUFFER, format!("in {call} rank {peer}, {access}"));
}

/// Stops `rank` now, and the job with it.
#[cold]
pub fn fail(kernel: &mut Kernel, rank: Rank, kind: FailureKind, text: String, cause: Option<Finding>) {
    let scheduler = &mut kernel.scheduler;
    if !scheduler.halt(rank) {
        return;
    }
    let activity = match scheduler.finish_time(rank) {
        Some(_) => Activity { call: "MPI_Finalize", ..Activity::default() },
        None => scheduler.activity(rank),
    };
    let time = scheduler.clock(rank).max(scheduler.now());
    kernel.observer.note_failure(Failure { time, rank, activity, kind, text, cause });
}

/// Ends a run that has used up a budget of the simulator's, through no rank in particular.
#[cold]
pub fn give_up(kernel: &mut Kernel, cause: Finding) {
    if kernel.observer.failure().is_none() {
        let (time, activity, kind) =
            (kernel.scheduler.now(), Activity::default(), FailureKind::BudgetExceeded);
        let (text, cause) = (cause.text.clone(), Some(cause));
        kernel.observer.note_failure(Failure { time, rank: Rank(0), activity, kind, text, cause });
    }
}
