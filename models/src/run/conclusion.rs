//! From the final state of a run to its outcome.

use collsim_sim_core::{RangeSet, Time};

use super::{engine::Engine, tally::Tally};
use crate::{
    Finding, Job, LinkUse, MpiError, Outcome, Planner, Verdict, diagnosis,
    program::Transcript,
    transport::{Activity, Failure, FailureKind},
};

pub(super) fn conclude(job: &Job, engine: &Engine) -> Outcome {
    let tally = Tally::of(job, engine);
    let mut world = engine.runtime.world.borrow_mut();
    let mut outcome = tally.into_outcome(job, &world);
    outcome.timeline = world.record.take_timeline();
    let wrong_data = world.wrong_data.take();
    let (failure, all_finished) = (world.failure.take(), outcome.time.is_some());
    outcome.warnings = world.warnings.take();
    world.unpark_all(all_finished);
    if let Some(faults) = &world.faults {
        outcome.faults = faults.fired();
        outcome.warnings.extend(faults.idle_faults());
    }
    drop(world);
    if let Some(failure) = failure.filter(|failure| failure.time <= engine.time_limit || !engine.out_of_time)
    {
        let in_collective = may_be_in_collective(failure.activity).then_some(failure.rank);
        report_failure(failure, &mut outcome);
        diagnosis::explain_abort(&engine.runtime, in_collective, &mut outcome);
    } else if engine.out_of_time || outcome.end > engine.time_limit {
        outcome.stop_at(engine.time_limit);
    } else if !all_finished {
        outcome.verdict = Verdict::Hang;
        outcome.causes.extend(credit_loop(engine));
        diagnosis::explain_hang(&engine.runtime, &mut outcome);
    } else {
        outcome.verdict = if wrong_data.is_empty() { Verdict::Completed } else { Verdict::WrongData };
        diagnosis::find_latent_bugs(&engine.runtime, &mut outcome);
    }
    if outcome.verdict == Verdict::WrongData { &mut outcome.causes } else { &mut outcome.warnings }
        .extend(wrong_data);
    outcome.printed = Transcript::take(&engine.runtime);
    add_remarks(job, engine, &mut outcome);
    outcome
}

/// Adds what the tuning file and the network model have to say.
pub(super) fn add_remarks(job: &Job, engine: &Engine, outcome: &mut Outcome) {
    let planner = engine.runtime.find_state::<Planner>().expect("every run has a planner");
    outcome.warnings.extend(
        planner.tuning_warnings().iter().map(|text| Finding::new("tuning", RangeSet::default(), text)),
    );
    outcome.tuned = planner.has_tuned.get();
    outcome.network.links = busiest_links(job, engine, outcome.end);
    engine.backbone.report(job, outcome);
}

/// A nonblocking collective goes on while its rank waits or tests.
fn may_be_in_collective(Activity { call, algorithm, .. }: Activity) -> bool {
    algorithm.is_some() || call.starts_with("MPI_Wait") || call.starts_with("MPI_Test")
}

fn report_failure(Failure { time, rank, activity, kind, text, cause }: Failure, outcome: &mut Outcome) {
    (outcome.end, outcome.time) = (time, None);
    let plain = |kind| Finding::new(kind, [rank.0].into_iter().collect(), &text);
    match kind {
        FailureKind::Abort(class) => {
            outcome.verdict = Verdict::Abort;
            outcome.causes.push(cause.unwrap_or_else(|| plain("error")));
            let line = Some(activity.line).filter(|&line| line > 0);
            outcome.error = Some(MpiError { rank, call: activity.call, class, text, line });
        }
        FailureKind::BudgetExceeded => {
            outcome.verdict = Verdict::BudgetExceeded;
            outcome.causes.push(cause.unwrap_or_else(|| plain("budget")));
        }
    }
}

fn credit_loop(engine: &Engine) -> Option<Finding> {
    let world = engine.runtime.world.borrow();
    let links: Vec<_> = engine
        .backbone
        .credit_loop()
        .into_iter()
        .map(|link| world.cluster.topology.link_name(link))
        .collect();
    let text =
        format!("each of these links waits for a buffer that the next one holds: {}", links.join(", "));
    let finding = Finding::new("credit_loop", RangeSet::default(), text);
    (!links.is_empty()).then(|| finding.fix("use routes without a cycle of turns, or virtual lanes"))
}

fn busiest_links(job: &Job, engine: &Engine, end: Time) -> Vec<LinkUse> {
    let (world, link) = (engine.runtime.world.borrow(), job.fabric.link);
    let topology = &world.cluster.topology;
    let load = |(id, bytes)| {
        let rate = link.payload_rate(topology.link_rate(id).unwrap_or(link.rate)).scaled(link.rails.into());
        let rate = world.faults.as_ref().map_or(rate, |faults| rate.scaled(faults.share_of(id, end / 2)));
        (std::cmp::Reverse(rate.time_for(bytes)), id, bytes)
    };
    let mut loads: Vec<_> = engine.backbone.link_loads().into_iter().map(load).collect();
    if !job.detail.links && loads.len() > Outcome::BUSIEST_LINKS {
        loads.select_nth_unstable(Outcome::BUSIEST_LINKS);
        loads.truncate(Outcome::BUSIEST_LINKS);
    }
    loads.sort_unstable();
    let share = |busy: Time| (busy.as_secs_f64() / end.as_secs_f64()).min(1.0);
    loads
        .into_iter()
        .map(|(busy, id, bytes)| LinkUse { name: topology.link_name(id), bytes, utilisation: share(busy.0) })
        .collect()
}
