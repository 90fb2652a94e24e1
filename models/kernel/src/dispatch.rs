//! Hands each event to the part that it concerns, and marks the start and the end of a rank's program.

use collsim_sim_core::{Bytes, EventKey, Tasks, Time};
use collsim_spec::{MemoryCause, Rank};

use crate::{
    event::Event, faults, kernel::Kernel, memory, message::TaskId, observer::Timeline, prefetch, protocol,
    record, scheduler::Turn,
};

/// Handles the events of the open lookahead round until a task can run. `None` once the round is over.
#[inline(always)]
pub fn next_turn(kernel: &mut Kernel, tasks: &Tasks) -> Option<Turn> {
    loop {
        if let Some(turn) = kernel.scheduler.next_turn() {
            return Some(turn);
        }
        if kernel.scheduler.needs_preview() {
            prefetch::next_batch(kernel, tasks);
        }
        let (key, event) = kernel.scheduler.next_event()?;
        handle(kernel, key, event);
    }
}

#[inline(always)]
fn handle(kernel: &mut Kernel, key: EventKey, event: Event) {
    let rank = Rank(key.source);
    match event {
        Event::Departure(message) => protocol::leave_shared_nic(kernel, key, message),
        Event::Arrival(message) => protocol::arrive(kernel, key, message),
        Event::Payload => protocol::payload_arrived(kernel, key),
        Event::Landed(message) => protocol::landed(kernel, message),
        Event::Acknowledged => protocol::acknowledged(kernel, key),
        Event::ClearToSend(send) => protocol::clear_to_send(kernel, send),
        Event::Read(message) => protocol::read_payload(kernel, key.time, message),
        Event::Complete(request) => protocol::complete(kernel, request),
        Event::Post(receive) => protocol::steering::post(kernel, rank, receive),
        Event::Progress => protocol::resume_progress(kernel, rank),
        Event::Resume(task) => kernel.scheduler.make_runnable(task),
        Event::Notice => protocol::notice(kernel, rank),
        Event::Crash => faults::crash(kernel, rank),
        Event::Error(error) => faults::raise(kernel, rank, error),
    }
}

/// Counts what `MPI_Init` takes for the transport between nodes, whether or not a rank ever uses it.
pub fn open_transports(kernel: &mut Kernel) {
    if kernel.nodes.cluster().ranks.nodes() > 1 {
        for rank in kernel.scheduler.ranks() {
            memory::hold(kernel, rank, MemoryCause::Connections, kernel.nodes.connections().per_rank);
        }
    }
}

/// `MPI_Init`: makes the program of `rank` runnable, at once or when a fault lets it.
#[inline]
pub fn start_rank(kernel: &mut Kernel, rank: Rank) {
    let program = kernel.scheduler.program_of(rank);
    match faults::on_init(kernel, rank) {
        Time::ZERO => kernel.scheduler.make_runnable(program),
        start => {
            kernel.observer.recorder().into_iter().for_each(|recorder| recorder.begin_anew(rank, start));
            kernel.scheduler.schedule(rank, start, Event::Resume(program));
        }
    }
}

/// The running task has ended. For a program that is `MPI_Finalize`.
pub fn end_task(kernel: &mut Kernel, task: TaskId) {
    match kernel.scheduler.end_task(task) {
        Some((_, Some(request))) => protocol::complete(kernel, request),
        Some((rank, None)) => {
            if kernel.observer.records() {
                record::finish(kernel, rank);
            }
            protocol::progress(kernel, rank);
            faults::on_finalize(kernel, rank);
        }
        None => {}
    }
}

/// A bound on the size of the largest table that grows with what is open. The first entries of each rank are left out,
/// since room for them is made at the start.
pub fn largest_table(kernel: &Kernel) -> Bytes {
    let open = kernel.matcher.open_requests().max(kernel.protocol.open_messages());
    Bytes(128) * open.saturating_sub(2 * kernel.scheduler.ranks().len()) as u64
}

/// About the most messages and requests that have been open at once.
pub fn most_open(kernel: &Kernel) -> u64 {
    (kernel.matcher.peak_requests() + kernel.protocol.peak_messages()) as u64
}

/// The calls and messages of a run that has ended, if they were recorded.
pub fn take_timeline(kernel: &mut Kernel) -> Option<Timeline> {
    let mut timeline = kernel.observer.take_timeline(kernel.protocol.messages())?;
    if let Some(faults) = kernel.faults.injector().filter(|faults| !faults.stoppages.is_empty()) {
        // A rank's clock may have run ahead of its crash.
        let crash = |rank| faults.stoppages.get(&rank).and_then(|_| faults.crash_time(rank));
        timeline.cut_each(|rank| crash(rank).unwrap_or(Time::NEVER));
    }
    Some(timeline)
}
