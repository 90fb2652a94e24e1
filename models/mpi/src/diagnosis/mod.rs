//! Explains why a run hangs, and what may make a completed one fail another time.
//!
//! Nothing here runs while ranks still move. At quiescence the open requests become a list of waits. Each
//! kind of cause then explains the waits that it accounts for, and the rest belong to victims.

mod agreement;
mod buffering;
mod causes;
mod cycles;
mod dead_ends;
mod eager_limits;
mod folding;
mod graph;
mod injected;
mod leftovers;
mod matches;
mod mismatches;
mod near_misses;
mod quiescence;
mod requests;
#[cfg(test)]
mod tests;
mod wait_graph;
mod waits;
mod words;
mod wrong_communicator;

pub(crate) use buffering::{job_without_buffering, warn_of_buffering};
use causes::Causes;
use collsim_kernel::Snapshot;
use collsim_spec::{Finding, Rank};
pub(crate) use matches::explain_matches;
use quiescence::Quiescence;
pub use wait_graph::{Blocked, WaitEdge, WaitGraph, WaitNode};

use crate::{Outcome, comm::Runtime, rma, split_barrier};

/// Nothing can move and some rank has not finished: fills in who is blocked, and why.
pub(crate) fn explain_hang(runtime: &Runtime, outcome: &mut Outcome) {
    let kernel = runtime.kernel.borrow();
    let snapshot = Snapshot::of(&kernel);
    let mut quiescence = Quiescence::new(runtime, snapshot);
    let (mut causes, mut warnings) = (Causes::default(), Causes::default());
    injected::blame_crashes(&mut quiescence, &mut causes);
    let lost = injected::lost_active_messages(&quiescence);
    injected::blame_losses(&mut quiescence, &lost, &mut causes);
    let cycles = graph::find_cycles(&mut quiescence);
    for Finding { kind, ranks, text, fix } in rma::find_hang_causes(runtime) {
        // A holder whose message was lost may well have unlocked.
        if kind != "held_lock" || !lost.keys().any(|rank| ranks.contains(rank.0)) {
            causes.note((kind, ""), &ranks, || (text, fix));
        }
    }
    agreement::blame_collectives(&mut quiescence, &mut causes, &mut warnings);
    dead_ends::blame_protocols(&mut quiescence, &mut causes, true);
    near_misses::blame(&mut quiescence, &mut causes);
    agreement::blame_receives_for_collectives(&mut quiescence, &mut causes);
    dead_ends::blame_finished_ranks(&quiescence, &mut causes);
    cycles::blame(&quiescence, &cycles, &mut causes);
    if causes.is_empty() && outcome.causes.is_empty() {
        dead_ends::blame_protocols(&mut quiescence, &mut causes, false);
        dead_ends::blame_stall(&quiescence, &mut causes);
    }
    outcome.causes.extend(causes.finish());
    outcome.warnings.extend(warnings.finish());
    folding::fold(&quiescence, outcome);
}

/// An error has ended the job. If it came from the messages of a collective on which the ranks had disagreed, that goes
/// before its own cause. `in_collective` is the rank that failed, if it may have been in one.
pub(crate) fn explain_abort(runtime: &Runtime, in_collective: Option<Rank>, outcome: &mut Outcome) {
    let (mut causes, mut warnings) = (Causes::default(), Causes::default());
    let may_follow = outcome.causes.iter().all(|cause| matches!(cause.kind, "size_mismatch" | "error"));
    agreement::find_mismatches(runtime, in_collective.filter(|_| may_follow), &mut causes, &mut warnings);
    outcome.causes.splice(..0, causes.finish());
    outcome.warnings.splice(..0, warnings.finish());
}

/// Every rank has finished: adds the mismatches that explain wrong data, and warnings for what went well only by luck.
pub(crate) fn find_latent_bugs(runtime: &Runtime, outcome: &mut Outcome) {
    let (mut causes, mut warnings) = (Causes::default(), Causes::default());
    let explained = agreement::find_mistakes(runtime, &mut causes, &mut warnings);
    outcome.causes.extend(causes.finish());
    leftovers::find_unreceived_messages(Snapshot::of(&runtime.kernel.borrow()), &explained, &mut warnings);
    outcome.machine.assumptions.extend(rma::skipped_rounds(runtime));
    outcome.warnings.extend(rma::find_open_epochs(runtime));
    outcome.warnings.extend(split_barrier::find_open_barriers(runtime));
    outcome.warnings.extend(warnings.finish());
}
