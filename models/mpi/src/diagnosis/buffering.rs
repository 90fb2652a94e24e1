//! Finds out whether a program completes only because the library buffers its messages.
//!
//! MPI lets any send wait for its receive, and any collective for all of its ranks. A program is safe if it
//! completes even then, so it is run a second time in that way.

use collsim_kernel::{Envelope, FailureKind, Snapshot};
use collsim_sim_core::RangeSet;
use collsim_spec::Finding;

use super::{
    Quiescence, cycles, eager_limits, graph,
    waits::{Awaited, Wait},
    words::set_of,
};
use crate::{Detail, Instances, Job, Limits, Outcome, Verdict, comm::Runtime};

/// A longer run is not repeated.
const MOST_EVENTS: u64 = 1_000_000;
/// The second run adds the messages that make collectives wait, and gives up after this many in all.
const MOST_MESSAGES: u64 = 4 * MOST_EVENTS;

/// The job for the second run, if one is called for: a program has completed, and has mixed kinds of
/// communication that could wait for each other.
pub(crate) fn job_without_buffering(job: &Job, runtime: &Runtime, outcome: &mut Outcome) -> Option<Job> {
    let is_explained = |warning: &Finding| {
        matches!(warning.kind, "unreceived_message" | "skipped_collective")
            || warning.kind.ends_with("_mismatch")
    };
    let has_several_orders = runtime.instances.left_the_world();
    if outcome.verdict != Verdict::Completed
        || !(runtime.kernel.borrow().protocol.program_sends() || has_several_orders)
        || outcome.warnings.iter().any(is_explained)
    {
        return None;
    }
    if outcome.events > MOST_EVENTS {
        let note =
            format!("a run of over {MOST_EVENTS} events is not checked for reliance on eager buffering");
        outcome.machine.assumptions.push(note);
        return None;
    }
    // The question is about the program, so nothing else may make it fail.
    let (faults, noise, limits) = (Vec::new(), Vec::new(), Limits { messages: MOST_MESSAGES, ..job.limits });
    Some(Job {
        faults,
        noise,
        limits,
        node_memory: None,
        matches: None,
        detail: Detail::default(),
        ..job.clone()
    })
}

/// Adds a warning to the `outcome` of the first run if the second, in `runtime`, has hung. The waits of the ranks in
/// `doubtful` count for nothing.
pub(crate) fn warn_of_buffering(runtime: &Runtime, doubtful: &RangeSet, outcome: &mut Outcome) {
    let kernel = runtime.kernel.borrow();
    let snapshot = Snapshot::of(&kernel);
    if let Some(failure) = snapshot.failure() {
        if failure == FailureKind::BudgetExceeded {
            outcome
                .machine
                .assumptions
                .push("the check for reliance on eager buffering ran out of budget".into());
        }
        return;
    }
    let mut quiescence = Quiescence::new(runtime, snapshot);
    let Some(first) = quiescence.waits.first().cloned() else { return };
    let mut found = graph::find_cycles(&mut quiescence);
    found.retain(|cycle| !cycle.ranks.iter().any(|rank| doubtful.contains(rank)));
    let is_forced = |wait: &&Wait| match wait.need {
        Awaited::Receive { is_above_eager_limit, .. } => {
            !is_above_eager_limit && quiescence.call_of(wait.rank) != "MPI_Ssend"
        }
        Awaited::Message(Envelope { tag, .. }) => tag == Instances::ENTRY_BARRIER,
        _ => false,
    };
    let forced: Vec<_> =
        found.iter().filter(|cycle| cycles::hops(&quiescence, cycle).iter().any(is_forced)).collect();
    let Some(cycle) = forced.first() else {
        if !doubtful.is_empty() {
            return;
        }
        let wait = quiescence.waits.iter().find(|wait| wait.is_root()).unwrap_or(&first);
        let text = format!(
            "the run depends on timing: if sends wait for their receives, as MPI allows, it hangs, and {}",
            quiescence.tell(wait)
        );
        let finding = Finding::new("timing_dependent", set_of([wait.rank]), text);
        return outcome.warnings.push(finding.fix("name the source of each receive, or use distinct tags"));
    };
    let hops = cycles::hops(&quiescence, cycle);
    let waits: Vec<_> = hops.iter().copied().filter(is_forced).collect();
    let limits = waits.iter().filter_map(|wait| eager_limits::Limits::of(&quiescence, wait));
    let limits = limits.max_by_key(eager_limits::Limits::bytes);
    let text = format!(
        "the run completes only because the library buffers messages. It would hang {}, in {}{}",
        threshold(&quiescence, &waits, limits),
        cycles::describe(&quiescence, &hops),
        limits.map(eager_limits::Limits::contrast).unwrap_or_default()
    );
    let ranks = RangeSet::from_ranges(forced.iter().flat_map(|cycle| cycle.ranks.ranges()));
    outcome.warnings.push(Finding::new("eager_dependent", ranks, text).fix(cycles::fix(&quiescence, &hops)));
}

/// From what size the waits that were forced would be real.
fn threshold(quiescence: &Quiescence, forced: &[&Wait], limits: Option<eager_limits::Limits>) -> String {
    let collective = forced.iter().find(|wait| !matches!(wait.need, Awaited::Receive { .. }));
    let early = collective.map(|wait| {
        format!("if {} waits for all ranks, as it may and for large data does", quiescence.call_of(wait.rank))
    });
    limits.map(eager_limits::Limits::sizes_above).into_iter().chain(early).collect::<Vec<_>>().join(", and ")
}
