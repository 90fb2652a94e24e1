//! Runs one large job on several threads, each with a partition of the nodes.
//!
//! All run the same lookahead round, exchange what they have caused for each other, and go on to the next. Each node
//! meets its events in the same order as on one thread, so the outcome is the same. To explain a failure takes
//! the whole job in one place, so a run that goes wrong in any way is left to the single thread.

use std::{
    sync::{
        Arc,
        mpsc::{Receiver, Sender, TryRecvError, channel},
    },
    thread,
};

use collsim_kernel::{Partition, RemoteEvents, protocol};
use collsim_network::PayloadTransfer;
use collsim_sim_core::Time;
use collsim_topologies::Cluster;

use super::{conclusion, engine::Engine, tally::Tally};
use crate::{Job, Outcome, Workload, collectives::PartitionSummary};

/// After every so many lookahead rounds, a run whose rounds are too empty for threads starts again on one,
const ROUNDS_JUDGED: u64 = 1024;
/// unless more than one in so many of its messages have been received, which would then be simulated twice.
const MOST_REDONE: u64 = 8;
/// The fewest events of a round that pay for the exchange with a thread.
const EVENTS_A_THREAD: u64 = 10;
const LOOKS_AWAKE: u32 = 2000;

/// The events for a partition, and the lookahead round that it is to run; or none, if the run is over.
type Order = (Vec<RemoteEvents>, Option<Time>);

/// What a partition has caused for others in a lookahead round, and when it next has work.
struct Report {
    remote: Vec<RemoteEvents>,
    transfers: Vec<PayloadTransfer>,
    next: Option<Time>,
    sends: u64,
    open_messages: u64,
    events: u64,
}

/// The outcome, if the run can be divided, gains by that, and completes without any finding. It will send about so many
/// `messages`, or an unknown number if that is 0.
pub(crate) fn try_run(
    job: &Job,
    cluster: &Arc<Cluster>,
    workload: &dyn Workload,
    messages: u64,
) -> Option<Outcome> {
    let threads = job.threads.try_into().unwrap_or(u32::MAX).max(1);
    let count = (job.ranks / job.ranks_an_exchange.max(1)).isqrt().min(cluster.ranks.nodes()).min(threads);
    let needs_the_whole = job.detail.timeline
        || job.detail.path
        || job.detail.load
        || job.detail.memory
        || job.fabric.link.latency == Time::ZERO;
    let is_divisible = workload.is_divisible()
        && workload.may_run_twice()
        && cluster.ranks.is_block()
        && job.faults.is_empty();
    if count < 2 || needs_the_whole || !is_divisible {
        return None;
    }
    let worth_dividing =
        fewest_rounds(job, cluster, workload).saturating_mul(EVENTS_A_THREAD * u64::from(count));
    if (1..worth_dividing).contains(&messages) {
        return None;
    }
    let partition = |index| {
        let engine = Engine::new(job, cluster, workload, Partition { index, count }).ok()?;
        // Late arrivals and jitter act as faults too.
        let has_faults = engine.kernel().faults.injector().is_some();
        (!has_faults).then_some(engine)
    };
    thread::scope(|scope| {
        let (mut links, mut workers) = (Vec::new(), Vec::new());
        for index in 1..count {
            let ((orders, incoming), (outgoing, reports)) = (channel(), channel());
            let work = move || follow(job, partition(index)?, &incoming, &outgoing);
            workers.push(thread::Builder::new().spawn_scoped(scope, work).ok()?);
            links.push((orders, reports));
        }
        let mut engine = partition(0)?;
        lead(job, messages, &mut engine, links)?;
        let (mut tally, mut summary) = sum_up(job, &engine)?;
        for worker in workers {
            let (more, other) = worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            tally.absorb(more);
            summary.absorb(other);
        }
        let mut outcome = tally.into_outcome(job, cluster);
        conclusion::add_remarks(job, &engine, &mut outcome);
        (summary.are_in_order() && outcome.time.is_some() && outcome.end <= engine.time_limit)
            .then_some(outcome)
    })
}

/// The lookahead rounds that the NICs need for the payload. Where they are many, few messages begin or end in each.
fn fewest_rounds(job: &Job, cluster: &Cluster, workload: &dyn Workload) -> u64 {
    let (nodes, link) = (cluster.ranks.nodes(), job.fabric.link);
    link.node_rate().time_for(workload.bytes_between_nodes(nodes) / nodes.into()).as_ps()
        / link.latency.as_ps()
}

/// Runs the first partition and the network model, and tells the other partitions what to do.
fn lead(
    job: &Job,
    messages: u64,
    engine: &mut Engine,
    links: Vec<(Sender<Order>, Receiver<Report>)>,
) -> Option<()> {
    engine.start();
    let (mut end, mut rounds, mut judged) = (Time::ZERO, 0, 0);
    loop {
        let mut reports = links.iter().map(|link| receive(&link.1)).collect::<Option<Vec<_>>>()?;
        let transfers: Vec<_> =
            reports.iter_mut().map(|report| std::mem::take(&mut report.transfers)).collect();
        engine.run_network(end, &transfers);
        reports.insert(0, report(engine)?);
        let next = reports.iter().filter_map(|report| report.next).chain(engine.network.next_event()).min();
        let total = |count: fn(&Report) -> u64| reports.iter().map(count).sum::<u64>();
        let sends = total(|report| report.sends);
        if next.is_some_and(|next| next > engine.time_limit) || sends > job.limits.messages {
            return None;
        }
        job.progress.set(sends);
        rounds += 1;
        if rounds % ROUNDS_JUDGED == 0 {
            let (events, open) = (total(|report| report.events), total(|report| report.open_messages));
            let is_sparse = events - std::mem::replace(&mut judged, events)
                < ROUNDS_JUDGED * EVENTS_A_THREAD * reports.len() as u64;
            if is_sparse && sends - open < messages / MOST_REDONE {
                return None;
            }
        }
        let mut remote_for = |partition: usize| {
            reports.iter_mut().map(|report| std::mem::take(&mut report.remote[partition])).collect::<Vec<_>>()
        };
        for (link, partition) in links.iter().zip(1..) {
            link.0.send((remote_for(partition), next)).ok()?;
        }
        let Some(time) = next else { return Some(()) };
        end = step(engine, remote_for(0), time);
    }
}

fn follow(
    job: &Job,
    mut engine: Engine,
    orders: &Receiver<Order>,
    reports: &Sender<Report>,
) -> Option<(Tally, PartitionSummary)> {
    engine.start();
    loop {
        reports.send(report(&engine)?).ok()?;
        let (remote, Some(time)) = receive(orders)? else { return sum_up(job, &engine) };
        step(&mut engine, remote, time);
    }
}

/// Waits without sleeping at first, since to be woken takes longer than most rounds. It leaves the core to any other thread
/// that wants it.
fn receive<T>(receiver: &Receiver<T>) -> Option<T> {
    for _ in 0..LOOKS_AWAKE {
        match receiver.try_recv() {
            Err(TryRecvError::Empty) => thread::yield_now(),
            result => return result.ok(),
        }
    }
    receiver.recv().ok()
}

fn step(engine: &mut Engine, remote: Vec<RemoteEvents>, time: Time) -> Time {
    remote.into_iter().for_each(|remote| protocol::accept_remote(&mut engine.kernel(), remote));
    engine.run_round(time)
}

/// Whether a rank of the partition has failed, or runs a script, whose output would be out of order.
fn is_given_up(Engine { runtime, .. }: &Engine) -> bool {
    let has_failed = runtime.kernel.borrow().observer.failure().is_some();
    has_failed || runtime.source.get().is_some() || !runtime.transcript.take().is_empty()
}

fn report(engine: &Engine) -> Option<Report> {
    if is_given_up(engine) {
        return None;
    }
    let mut kernel = engine.kernel();
    let (remote, earliest) = kernel.scheduler.take_remote();
    let next = earliest.into_iter().chain(kernel.scheduler.next_round()).min();
    let transfers = kernel.protocol.transfers().to_vec();
    kernel.protocol.forget_transfers();
    let (sends, open_messages) = (kernel.protocol.sends(), kernel.protocol.open_messages() as u64);
    Some(Report { remote, transfers, next, sends, open_messages, events: kernel.scheduler.events_handled() })
}

/// `None` if the partition has anything to say beyond its measurements.
fn sum_up(job: &Job, engine: &Engine) -> Option<(Tally, PartitionSummary)> {
    let mut kernel = engine.kernel();
    let is_tidy = kernel.protocol.open_messages() + kernel.matcher.open_requests() == 0
        && kernel.observer.take_wrong_data().is_empty()
        && kernel.observer.take_warnings().is_empty();
    drop(kernel);
    let summary = engine.runtime.instances.partition_summary();
    (is_tidy && !is_given_up(engine)).then(|| (Tally::of(job, engine), summary))
}
