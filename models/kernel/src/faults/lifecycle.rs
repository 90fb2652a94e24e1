//! Lets faults decide how a rank starts, what it runs out of, and how it ends.

use collsim_faults::{Shortage, WhenFull};
use collsim_sim_core::{Bytes, RangeSet, Time};
use collsim_spec::{ErrorClass, Finding, MemoryCause, Rank};

use super::{calls::on_call, state::Error};
use crate::{call, event::Event, failure, kernel::Kernel, observer::FailureKind};

pub(super) const CRASH_FIX: &str = "MPI cannot go on without a rank: restart the job from a checkpoint";

/// `MPI_Init`. Gives the time at which the program of `rank` can start.
#[inline]
pub(crate) fn on_init(kernel: &mut Kernel, rank: Rank) -> Time {
    let Some(injector) = kernel.faults.injector() else { return Time::ZERO };
    let start = injector.lateness(rank, 0) + injector.start_up_time(rank);
    let (crash, shortage) =
        (injector.crash_time(rank), injector.context_shortage(|| kernel.nodes.place_on_nic(rank)));
    if start > Time::ZERO || shortage.is_some() {
        call::enter(kernel, rank, "MPI_Init");
    }
    suffer(kernel, rank, shortage);
    if let Some(time) = crash {
        kernel.scheduler.schedule(rank, time, Event::Crash);
    }
    start
}

/// `rank` has booked one more request, of which each takes `size`.
#[inline(always)]
pub(crate) fn on_request(kernel: &mut Kernel, rank: Rank, size: Bytes) {
    if let Some((injector, caller)) = on_call(kernel, rank) {
        std::hint::cold_path();
        let open = kernel.observer.memory().held_by(rank)[MemoryCause::Requests].0 / size.0;
        suffer(kernel, rank, injector.request_shortage(caller, open));
    }
}

/// `rank` has opened one more connection.
#[inline(always)]
pub(crate) fn on_connect(kernel: &mut Kernel, rank: Rank) {
    if let Some((_, caller)) = on_call(kernel, rank).filter(|_| kernel.nodes.connections().is_connected) {
        std::hint::cold_path();
        let shortage =
            kernel.faults.injector.as_mut().and_then(|injector| injector.queue_pair_shortage(caller));
        suffer(kernel, rank, shortage);
    }
}

#[cold]
fn suffer(kernel: &mut Kernel, rank: Rank, shortage: Option<Shortage>) {
    let Some(Shortage { when_full, text, fix }) = shortage else { return };
    let cause = |text| Finding::new("resource_cap", RangeSet::from_iter([rank.0]), text).fix(fix);
    match when_full {
        WhenFull::Abort => {
            failure::fail(
                kernel,
                rank,
                FailureKind::Abort(ErrorClass::INTERN),
                text.clone(),
                Some(cause(text)),
            );
        }
        // Only the rank's own next call could free one.
        WhenFull::Wait => {
            stop(kernel, rank, cause(format!("{text}, and the library waits for ever for one to come free")))
        }
    }
}

/// Stops `rank` for good, while the job goes on.
fn stop(kernel: &mut Kernel, rank: Rank, why: Finding) {
    if let Some(injector) = kernel.faults.injector.as_mut().filter(|_| kernel.scheduler.halt(rank)) {
        injector.stoppages.insert(rank, why);
    }
}

/// False if `rank`, whose clock has run ahead to `time`, crashes before then.
#[inline(always)]
pub(crate) fn lives_until(kernel: &mut Kernel, rank: Rank, time: Time) -> bool {
    let dies = kernel
        .faults
        .injector()
        .is_some_and(|injector| injector.crash_time(rank).is_some_and(|at| at <= time));
    if dies {
        crash(kernel, rank);
    }
    !dies
}

#[cold]
pub(crate) fn crash(kernel: &mut Kernel, rank: Rank) {
    let Some(injector) = &mut kernel.faults.injector else { return };
    let finished = kernel.scheduler.finish_time(rank).unwrap_or(Time::NEVER);
    let Some(time) = injector.crash_time(rank).filter(|&time| time < finished) else { return };
    injector.note_crash(rank);
    kernel.scheduler.rewind(rank, time);
    let why = Finding::new("crash", RangeSet::from_iter([rank.0]), format!("crashed at {time}"));
    stop(kernel, rank, why.fix(CRASH_FIX));
}

/// Gives `rank` an error at `time`, which is not in the past.
pub(super) fn raise_at(kernel: &mut Kernel, rank: Rank, time: Time, error: Error) {
    kernel.scheduler.schedule(rank, time, Event::Error(kernel.faults.errors.insert(error)));
}

/// The time of an error that [`raise_at`] has stored has come.
#[cold]
pub(crate) fn raise(kernel: &mut Kernel, rank: Rank, error: u32) {
    let Error { class, text, cause } = kernel.faults.errors.remove(error);
    failure::fail(kernel, rank, FailureKind::Abort(class), text, Some(cause));
}

/// `MPI_Finalize`.
#[inline]
pub(crate) fn on_finalize(kernel: &mut Kernel, rank: Rank) {
    let Some((injector, caller)) = on_call(kernel, rank) else { return };
    let held = kernel.observer.memory().held_by(rank);
    let leftovers = [
        (MemoryCause::Windows, "a window"),
        (MemoryCause::Requests, "a request"),
        (MemoryCause::Unexpected, "an unreceived message"),
    ];
    let Some((_, leftover)) = leftovers.into_iter().find(|&(cause, _)| held[cause].0 > 0) else { return };
    if injector.finalize_fails_if_busy(caller) {
        let cause = format!("rank {rank} still has {leftover} in MPI_Finalize");
        let cause = Finding::new("busy_domain", RangeSet::from_iter([rank.0]), cause)
            .fix("free each window, wait for each request and receive each message first");
        let text = "the network domain cannot be closed: device or resource busy".to_owned();
        failure::fail(kernel, rank, FailureKind::Abort(ErrorClass::OTHER), text, Some(cause));
    }
}
