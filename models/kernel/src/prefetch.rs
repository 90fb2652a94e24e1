//! Has the processor load what the next few events will need. That changes how long a run takes, and nothing else.
//!
//! An event follows a chain from its message to a rank, a request, a task and a buffer. In a large job each link is a miss
//! in the caches, and one event alone waits for them one after the other. Here a batch of events takes each link together.

use collsim_sim_core::Tasks;
use collsim_spec::Rank;
use smallvec::SmallVec;

use crate::{
    event::Event,
    kernel::Kernel,
    message::{MessageId, RequestId},
};

const BATCH: usize = 16;
/// The state of fewer ranks, with fewer messages under way than this, stays in the processor's caches.
const FEWEST_RANKS: usize = 4096;
const FEWEST_MESSAGES: usize = 16_384;
/// A round is run node by node. With an event for one in so many ranks, and one rank a node, it walks their memory in
/// order, which the processor foresees.
const DENSE: usize = 8;

/// Prefetches for the next batch of the open round, or for none of its events if that would not pay.
#[inline(always)]
pub(crate) fn next_batch(kernel: &mut Kernel, tasks: &Tasks) {
    let Kernel { scheduler, protocol, nodes, .. } = kernel;
    let ranks = scheduler.ranks().len();
    let is_scattered = || !nodes.have_one_rank_each() || scheduler.events_of_round() < ranks / DENSE;
    if ranks >= FEWEST_RANKS && is_scattered() || protocol.open_messages() >= FEWEST_MESSAGES.max(4 * ranks) {
        scheduler.advance_preview(BATCH);
        follow_chains(kernel, tasks);
    } else {
        scheduler.advance_preview(usize::MAX);
    }
}

#[inline(never)]
fn follow_chains(kernel: &Kernel, tasks: &Tasks) {
    let Kernel { scheduler, matcher, protocol, nodes, payloads, observer, .. } = kernel;
    let prefetch_record = |event| match event {
        Event::Departure(id) | Event::Arrival(id) | Event::Read(id) | Event::Landed(id) => {
            protocol.prefetch_message(id)
        }
        Event::Complete(id) => matcher.prefetch_request(id),
        _ => {}
    };
    scheduler.preview().for_each(|(_, event)| prefetch_record(event));
    if scheduler.events_of_round() < BATCH {
        scheduler.preview_next_round().take(BATCH).for_each(prefetch_record);
    }
    let mut batch = SmallVec::<[Target; BATCH]>::new();
    for target @ Target { rank, request, .. } in
        scheduler.preview().filter_map(|(source, event)| target_of(kernel, source, event))
    {
        scheduler.prefetch_process(rank);
        protocol.prefetch_endpoint(rank);
        matcher.prefetch_queues(rank);
        matcher.prefetch_request(request);
        nodes.prefetch_core(rank);
        observer.memory().prefetch(rank);
        tasks.prefetch_place(scheduler.program_of(rank).0);
        batch.push(target);
    }
    for Target { rank, arrives, request } in &mut batch {
        if let Some(id) = *arrives {
            let envelope = protocol.message(id).envelope();
            protocol.prefetch_peer(*rank, envelope.source);
            nodes.prefetch_nic(*rank, envelope.source);
            observer.memory().prefetch_node(nodes.node_of(*rank));
            *request = matcher.likely_match(*rank, envelope);
            matcher.prefetch_request(*request);
        }
        tasks.prefetch(scheduler.program_of(*rank).0);
        scheduler.algorithm_state(*rank).prefetch();
    }
    let buffers = batch.iter().filter_map(|target| matcher.awaited_buffer(target.request));
    buffers.clone().for_each(|buffer| payloads.prefetch_place(buffer));
    buffers.for_each(|buffer| payloads.prefetch_runs(buffer));
}

/// A rank that an event concerns.
#[derive(Clone, Copy)]
struct Target {
    rank: Rank,
    arrives: Option<MessageId>,
    request: RequestId,
}

#[inline(always)]
fn target_of(Kernel { protocol, matcher, nodes, .. }: &Kernel, source: Rank, event: Event) -> Option<Target> {
    match event {
        Event::Arrival(id) | Event::Landed(id) => {
            let (message, arrives) = (protocol.message(id), matches!(event, Event::Arrival(_)).then_some(id));
            Some(Target { rank: message.packet.to, arrives, request: message.matched })
        }
        Event::Departure(id) => {
            nodes.prefetch_nic(source, protocol.message(id).packet.to);
            None
        }
        Event::Complete(request) => Some(Target { rank: matcher.owner_of(request)?, arrives: None, request }),
        Event::Progress | Event::Resume(_) => {
            Some(Target { rank: source, arrives: None, request: RequestId::NONE })
        }
        _ => None,
    }
}
