//! One large run on several threads, each with a stretch of the nodes.
//!
//! All run the same window, exchange what they have caused for each other, and go on to the next. Each node
//! meets its events in the same order as on one thread, so the outcome is the same. To explain a failure takes
//! the whole job in one place, so a run that goes wrong in any way is left to the single thread.
//!
//! The same holds for a run with sleeping nodes, which comes here even as one part.

use std::{
    sync::{
        Arc,
        mpsc::{Receiver, Sender, channel},
    },
    thread,
};

use collsim_sim_core::Time;
use collsim_topologies::Cluster;

use super::{conclusion, engine::Engine, tally::Tally};
use crate::{
    Job, Outcome, Source, Workload,
    collectives::{Meetings, Minutes},
    network::Body,
    program::Transcript,
    transport::{Mail, Part},
};

/// With fewer nodes a window is too short to be worth waking a thread for.
#[cfg(not(test))]
const LEAST_NODES_A_THREAD: u32 = 8192;
#[cfg(test)]
const LEAST_NODES_A_THREAD: u32 = 4;

/// The events for a part, and the window that it is to run; or none, if the run is over.
type Order = (Vec<Mail>, Option<Time>);

/// What a part has caused for others in a window, and when it next has work.
struct Report {
    mail: Vec<Mail>,
    bodies: Vec<Body>,
    next: Option<Time>,
    sends: u64,
}

/// The outcome, if the run can be divided and completes without any finding.
pub(crate) fn try_run(job: &Job, cluster: &Arc<Cluster>, workload: &dyn Workload) -> Option<Outcome> {
    let threads = job.threads.try_into().unwrap_or(u32::MAX).max(1);
    let count = (cluster.ranks.nodes() / LEAST_NODES_A_THREAD).min(threads);
    let initiator = workload.initiator().filter(|rank| rank.0 < job.ranks);
    let is_worth_it = count >= if initiator.is_some() { 1 } else { 2 };
    let needs_the_whole = job.detail.timeline || job.detail.memory || job.fabric.link.latency == Time::ZERO;
    let is_divisible = workload.is_divisible() && cluster.ranks.is_block() && job.faults.is_empty();
    if !is_worth_it || needs_the_whole || !is_divisible {
        return None;
    }
    let part = |index| {
        let engine = Engine::new(job, cluster, Part { index, count, initiator }).ok()?;
        // Late arrivals and jitter act as faults too.
        let has_faults = engine.runtime.world.borrow().faults.is_some();
        (!has_faults).then_some(engine)
    };
    thread::scope(|scope| {
        let (mut links, mut workers) = (Vec::new(), Vec::new());
        for index in 1..count {
            let ((orders, incoming), (outgoing, reports)) = (channel(), channel());
            let work = move || follow(job, part(index)?, workload, &incoming, &outgoing);
            workers.push(thread::Builder::new().spawn_scoped(scope, work).ok()?);
            links.push((orders, reports));
        }
        let mut engine = part(0)?;
        lead(job, &mut engine, workload, links)?;
        let (mut tally, mut minutes) = sum_up(job, &mut engine, workload)?;
        for worker in workers {
            let (more, other) = worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            tally.absorb(more);
            minutes.absorb(other);
        }
        let mut outcome = tally.into_outcome(job, &engine.runtime.world.borrow());
        conclusion::add_remarks(job, &engine, &mut outcome);
        (minutes.are_in_order() && outcome.time.is_some() && outcome.end <= engine.time_limit)
            .then_some(outcome)
    })
}

/// Runs the first part and the network model, and tells the other parts what to do.
fn lead(
    job: &Job,
    engine: &mut Engine,
    workload: &dyn Workload,
    links: Vec<(Sender<Order>, Receiver<Report>)>,
) -> Option<()> {
    engine.start(workload);
    let mut end = Time::ZERO;
    loop {
        let mut reports = links.iter().map(|link| link.1.recv().ok()).collect::<Option<Vec<_>>>()?;
        engine
            .runtime
            .world
            .borrow_mut()
            .bodies
            .extend(reports.iter_mut().flat_map(|report| report.bodies.drain(..)));
        engine.run_network(end);
        reports.insert(0, report(engine)?);
        let next = reports.iter().filter_map(|report| report.next).chain(engine.backbone.next_event()).min();
        let sends = reports.iter().map(|report| report.sends).sum();
        if next.is_some_and(|next| next > engine.time_limit) || sends > job.limits.messages {
            return None;
        }
        job.progress.set(sends);
        let mut mail_for = |part: usize| {
            reports.iter_mut().map(|report| std::mem::take(&mut report.mail[part])).collect::<Vec<_>>()
        };
        for (link, part) in links.iter().zip(1..) {
            link.0.send((mail_for(part), next)).ok()?;
        }
        let Some(time) = next else { return Some(()) };
        end = step(engine, workload, mail_for(0), time);
    }
}

fn follow(
    job: &Job,
    mut engine: Engine,
    workload: &dyn Workload,
    orders: &Receiver<Order>,
    reports: &Sender<Report>,
) -> Option<(Tally, Minutes)> {
    engine.start(workload);
    loop {
        reports.send(report(&engine)?).ok()?;
        let (mail, Some(time)) = orders.recv().ok()? else { return sum_up(job, &mut engine, workload) };
        step(&mut engine, workload, mail, time);
    }
}

fn step(engine: &mut Engine, workload: &dyn Workload, mail: Vec<Mail>, time: Time) -> Time {
    let mut world = engine.runtime.world.borrow_mut();
    mail.into_iter().for_each(|mail| world.deliver(mail));
    drop(world);
    engine.run_window(workload, time)
}

/// Whether a rank of the part has failed, or runs a script, whose output would be out of order.
fn is_given_up(Engine { runtime, .. }: &Engine) -> bool {
    let has_failed = runtime.world.borrow().failure.is_some();
    has_failed || runtime.find_state::<Source>().is_some() || !Transcript::take(runtime).is_empty()
}

fn report(engine: &Engine) -> Option<Report> {
    if is_given_up(engine) {
        return None;
    }
    let mut world = engine.runtime.world.borrow_mut();
    let (mail, earliest) = world.outbox.take();
    let next = earliest.into_iter().chain(world.queue.next_window()).min();
    Some(Report { mail, bodies: std::mem::take(&mut world.bodies), next, sends: world.sends })
}

/// `None` if the part has anything to say beyond its measurements.
fn sum_up(job: &Job, engine: &mut Engine, workload: &dyn Workload) -> Option<(Tally, Minutes)> {
    engine.wake_the_rest(workload);
    let mut world = engine.runtime.world.borrow_mut();
    let is_tidy = world.messages.is_empty()
        && world.requests.is_empty()
        && world.wrong_data.take().is_empty()
        && world.warnings.take().is_empty();
    drop(world);
    let minutes = engine.runtime.state_or(Meetings::default).minutes();
    (is_tidy && !is_given_up(engine)).then(|| (Tally::of(job, engine), minutes))
}
