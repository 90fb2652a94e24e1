//! Turns the final state of a run into its outcome.

use collsim_kernel::{Activity, Failure, FailureKind, dispatch, record};
use collsim_network::{BATCHING_ERROR, NetworkDriver, NetworkModel, PacketCounts};
use collsim_sim_core::{RangeSet, Time};
use collsim_spec::Finding;
use collsim_topologies::{Device, Routing, TopologySpec};

use super::{annotate::annotate, engine::Engine, tally::Tally};
use crate::{Job, LinkUse, MpiError, Outcome, Source, Verdict, diagnosis};

pub(super) fn conclude(job: &Job, engine: &Engine) -> Outcome {
    let tally = Tally::of(job, engine);
    let mut kernel = engine.kernel();
    let mut outcome = tally.into_outcome(job, kernel.nodes.cluster());
    outcome.timeline = dispatch::take_timeline(&mut kernel);
    let source = engine.runtime.source.get();
    let mut wrong_data = kernel.observer.take_wrong_data();
    let (failure, all_finished) = (kernel.observer.failure().cloned(), outcome.time.is_some());
    outcome.warnings = kernel.observer.take_warnings();
    if let Some(faults) = kernel.faults.injector() {
        faults.note_loads(
            || engine.network.link_loads().into_iter().map(|(link, _)| link).collect(),
            outcome.end,
        );
        if !all_finished {
            // The ranks' clocks stand where they began to wait for a transfer that broke off later.
            outcome.end = faults.losses.iter().map(|loss| loss.time).fold(outcome.end, Time::max);
        }
        outcome.faults = faults.fired();
        outcome.warnings.extend(faults.idle_faults());
    }
    drop(kernel);
    if let Some(failure) = failure.filter(|failure| failure.time <= engine.time_limit || !engine.out_of_time)
    {
        let in_collective = may_be_in_collective(failure.activity).then_some(failure.rank);
        report_failure(failure, source, &mut outcome);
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
    if outcome.verdict != Verdict::BudgetExceeded {
        // A stale message looks to its receiver like any mistake of the program.
        outcome.causes.splice(..0, wrong_data.extract_if(.., |finding| finding.kind == "weak_memory"));
    }
    if outcome.verdict == Verdict::WrongData { &mut outcome.causes } else { &mut outcome.warnings }
        .extend(wrong_data);
    let matching = engine.kernel().steering.as_ref().map(|steering| steering.matching());
    if let Some((picks, matching)) = job.matches.as_ref().zip(matching) {
        diagnosis::explain_matches(picks, &matching, source, &mut outcome);
        outcome.matching = Some(matching);
    }
    if job.detail.path && outcome.time.is_some() {
        let has_stalls = job.fabric.link.stalls.are_possible() && outcome.machine.nodes > 1;
        let was_disturbed = has_stalls || job.shuffle || !job.noise.is_empty() || !outcome.faults.is_empty();
        outcome.critical_path = record::critical_path(&mut engine.kernel(), was_disturbed);
    }
    annotate(&engine.runtime, &mut outcome);
    outcome.printed = engine.runtime.transcript.take();
    add_remarks(job, engine, &mut outcome);
    outcome
}

/// Adds what the tuning file and the network model have to say.
pub(super) fn add_remarks(job: &Job, engine: &Engine, outcome: &mut Outcome) {
    let planner = &engine.runtime.planner;
    outcome.warnings.extend(
        planner.tuning_warnings().iter().map(|text| Finding::new("tuning", RangeSet::default(), text)),
    );
    outcome.tuned = planner.has_tuned.get();
    outcome.network.links = busiest_links(job, engine, outcome.end);
    report_network(job, &engine.network, outcome);
    if job.topology == TopologySpec::default()
        && job.routing.is_none()
        && routes_collide(job, engine, outcome)
    {
        let text = "routes collide in the default fat tree, which may not be yours; give your --topology, or Star for none";
        outcome.machine.assumptions.push(text.into());
    }
}

/// Whether a link between switches was busy for much of the run, and clearly more so than that of any host.
fn routes_collide(job: &Job, engine: &Engine, outcome: &Outcome) -> bool {
    if job.model == NetworkModel::LogGp
        || outcome.network.links.first().is_none_or(|link| link.utilisation < 0.5)
    {
        return false;
    }
    let (kernel, mut most) = (engine.kernel(), [0; 2]);
    for (link, bytes) in engine.network.link_loads() {
        let is_inner =
            matches!(kernel.nodes.cluster().topology.link_ends(link), (Device::Switch(_), Device::Switch(_)));
        most[usize::from(is_inner)] = most[usize::from(is_inner)].max(bytes.0);
    }
    most[1] > most[0] + most[0] / 5
}

/// A nonblocking collective goes on while its rank waits or tests.
fn may_be_in_collective(Activity { call, algorithm, .. }: Activity) -> bool {
    algorithm.is_some() || call.starts_with("MPI_Wait") || call.starts_with("MPI_Test")
}

fn report_failure(
    Failure { time, rank, activity, kind, text, cause }: Failure,
    source: Option<&Source>,
    outcome: &mut Outcome,
) {
    (outcome.end, outcome.time) = (time, None);
    let plain = |kind| Finding::new(kind, [rank.0].into_iter().collect(), &text);
    match kind {
        FailureKind::Abort(class) => {
            outcome.verdict = Verdict::Abort;
            outcome.causes.push(cause.unwrap_or_else(|| plain("error")));
            let line = Source::number(source, activity.line);
            let has_many_files = |source: &&Source| matches!(source, Source::Sites(_));
            let file = Source::place(source.filter(has_many_files), activity.line).map(|place| place.file);
            outcome.error = Some(MpiError { rank, call: activity.call, class, text, file, line });
        }
        FailureKind::BudgetExceeded => {
            outcome.verdict = Verdict::BudgetExceeded;
            outcome.causes.push(cause.unwrap_or_else(|| plain("budget")));
        }
    }
}

fn credit_loop(engine: &Engine) -> Option<Finding> {
    let kernel = engine.kernel();
    let links: Vec<_> = engine
        .network
        .credit_loop()
        .into_iter()
        .map(|link| kernel.nodes.cluster().topology.link_name(link))
        .collect();
    let text =
        format!("each of these links waits for a buffer that the next one holds: {}", links.join(", "));
    let finding = Finding::new("credit_loop", RangeSet::default(), text);
    (!links.is_empty()).then(|| finding.fix("use routes without a cycle of turns, or virtual lanes"))
}

fn busiest_links(job: &Job, engine: &Engine, end: Time) -> Vec<LinkUse> {
    let kernel = engine.kernel();
    let cluster = kernel.nodes.cluster();
    let (topology, link) = (&cluster.topology, job.fabric.link.of_one_port(cluster.ports_in_use()));
    let load = |(id, bytes)| {
        let rate = link.payload_rate(topology.link_rate(id).unwrap_or(link.rate)).scaled(link.rails.into());
        let rate = kernel.faults.injector().map_or(rate, |faults| rate.scaled(faults.share_of(id, end / 2)));
        (std::cmp::Reverse(rate.time_for(bytes)), id, bytes)
    };
    let mut loads: Vec<_> = engine.network.link_loads().into_iter().map(load).collect();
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

/// Adds what the network model counted, approximated or left without effect.
fn report_network(job: &Job, network: &NetworkDriver, outcome: &mut Outcome) {
    let mut warn = |kind, text: String, fix| {
        outcome.warnings.push(Finding::new(kind, RangeSet::default(), text).fix(fix));
    };
    let packets = network.packet_counts();
    if let Some(PacketCounts { packets, drops: drops @ 1.., timeouts: timeouts @ 1.., .. }) = packets {
        let text = format!(
            "full switch buffers dropped {drops} of {packets} packets; TCP timeouts, each of 200 ms or more: {timeouts}"
        );
        warn("tcp_timeout", text, "let fewer ranks send to one at a time, or use deeper buffers");
    }
    if let (NetworkModel::LogGp, Some(routing @ (Routing::Adaptive | Routing::Ecmp))) =
        (job.model, job.routing)
    {
        warn(
            "no_effect",
            format!("{routing} routing spreads load, and under loggp links have none"),
            "use --model flow",
        );
    }
    let has_own_wiring =
        job.topology != TopologySpec::default() || job.routing.is_some() || job.routes.is_some();
    if job.model == NetworkModel::LogGp && has_own_wiring && outcome.machine.nodes > 1 {
        let text =
            "under loggp no link limits: the topology and its routes give only the length of each path";
        outcome.machine.assumptions.push(text.into());
    }
    if let Some(other) = job.library.profile().assumes_choice_of.filter(|_| !outcome.algorithms.is_empty()) {
        outcome.machine.assumptions.push(format!(
            "{} does not publish its default choice or the details of its algorithms: `native` is that of {other}, \
             and the others follow the textbook",
            job.library
        ));
    }
    let wait = network.longest_batching_wait();
    if wait > Time::ZERO {
        outcome.machine.assumptions.push(format!(
                "the flow solver batched changes (longest wait {wait}): the finish time may be off by up to {:.0}%",
                100.0 * BATCHING_ERROR
            ));
    }
    (outcome.network.packets, outcome.network.batching_wait) = (packets, wait);
}
