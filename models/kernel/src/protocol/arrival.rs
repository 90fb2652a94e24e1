//! Brings a message and its receive together, whichever comes first.

use collsim_payloads::Span;
use collsim_sim_core::{Bytes, EventKey, Time};
use collsim_spec::{LibraryFamily, MemoryCause, Rank, Transport};

use super::{flow_control, progress, requests, send, state::Work, wire};
use crate::{
    cpu,
    event::Event,
    kernel::Kernel,
    matcher::{Found, RequestKind, Stage},
    memory,
    message::{Copying, Envelope, Message, MessageId, Packet, RequestId, Route, Status},
    nodes::NetworkCosts,
    observer::TraceEvent,
    record::{self, Use},
};

/// When the last byte of a message that has arrived is in.
#[derive(Clone, Copy)]
enum Landing {
    /// Now, or so soon that the wait is charged to the receiver's clock.
    Soon(Time),
    /// An event must say so then.
    At(Time),
    /// The network will say so.
    Awaited,
}

/// A packet has reached the node of its receiver.
#[inline(always)]
pub(crate) fn arrive(kernel: &mut Kernel, key: EventKey, id: MessageId) {
    let message = *kernel.protocol.message(id);
    let (envelope, receiver) = (message.envelope(), message.packet.to);
    let found = if envelope.context == Envelope::ACTIVE {
        None
    } else {
        kernel.matcher.take_posted(receiver, envelope)
    };
    if let Some(found) = found.filter(|found| found.passed > 0) {
        search_posted(kernel, receiver, found, message.route);
    }
    let matched = found.map(|found| RequestId(found.id));
    if message.route.within_node() {
        return go_on(kernel, key, (id, message), matched, Landing::Soon(key.time));
    }
    wire::connect(kernel, receiver, envelope.source);
    let landing = pass_nic(kernel, key, &message);
    go_on(kernel, key, (id, message), matched, landing);
}

/// Has a message that has arrived taken in, or lets it wait for its payload or its receive.
#[inline(always)]
fn go_on(
    kernel: &mut Kernel,
    key: EventKey,
    (id, mut message): (MessageId, Message),
    matched: Option<RequestId>,
    landing: Landing,
) {
    let (envelope, receiver, route) = (message.envelope(), message.packet.to, message.route);
    let is_active = envelope.context == Envelope::ACTIVE;
    (message.matched, message.ready) = (matched.unwrap_or(RequestId::NONE), Time::NEVER);
    match landing {
        Landing::Soon(time) => message.ready = time,
        Landing::At(time) => kernel.scheduler.post_here(EventKey { time, ..key }, Event::Landed(id)),
        // The receiver will fetch this payload itself.
        Landing::Awaited if !route.eager && kernel.nodes.has_rdma() => {}
        // The network knows the id of a message that has not changed partitions.
        Landing::Awaited if route.eager && kernel.scheduler.owns(envelope.source) => {}
        Landing::Awaited => _ = kernel.protocol.awaiting_payload.insert((envelope.source, key.counter), id),
    }
    let stored = &mut kernel.protocol.messages[id.0];
    (stored.matched, stored.ready) = (message.matched, message.ready);
    match (matched, landing) {
        (Some(_), Landing::Soon(_)) => progress::receive(kernel, id, &message),
        (Some(request), _) => await_payload(kernel, receiver, request, id, route),
        (None, Landing::Soon(_)) if is_active => progress::take_active(kernel, id),
        (None, _) if is_active => await_active(kernel, receiver, route),
        (None, _) => keep_unexpected(kernel, id),
    }
}

#[inline(always)]
fn pass_nic(kernel: &mut Kernel, key: EventKey, message: &Message) -> Landing {
    let Packet { to: receiver, bytes, context, .. } = message.packet;
    let &NetworkCosts { carriage, transit, .. } = kernel.nodes.network_costs(receiver, bytes);
    let start = kernel.nodes.receive((receiver, Rank(key.source)), key.time, carriage.occupancy);
    if message.is_acknowledged {
        flow_control::acknowledge(kernel, key, start + carriage.occupancy);
    }
    if carriage.is_awaited {
        return Landing::Awaited;
    }
    let (name, mut ready) = ((Rank(key.source), key.counter), start + transit);
    if message.ready != Time::NEVER {
        ready = ready.max(message.ready);
    } else if !kernel.protocol.late.is_empty() {
        match kernel.protocol.late.remove(&name) {
            Some(Some(late)) => ready = ready.max(late),
            Some(None) => return Landing::Awaited,
            None => {}
        }
    }
    ready += kernel.faults.stall(name, bytes);
    // A long wait would keep the rank from other work, and a NIC that acts alone has no clock to charge.
    let patience = if context == Envelope::ACTIVE { Time::ZERO } else { kernel.nodes.short_wait() };
    if ready - key.time > patience { Landing::At(ready) } else { Landing::Soon(ready) }
}

/// Goes on with a message that has just been matched, and whose payload is not in yet.
#[inline(always)]
fn await_payload(kernel: &mut Kernel, receiver: Rank, request: RequestId, id: MessageId, route: Route) {
    kernel.matcher.note_match(request, id);
    if route.copying == Copying::InPieces {
        cpu::begin_pieces(kernel, receiver);
    }
    if !route.eager {
        progress::enqueue(kernel, receiver, Work::ClearToSend(id));
    }
}

/// The same for an active message.
#[inline(never)]
fn await_active(kernel: &mut Kernel, receiver: Rank, route: Route) {
    if route.copying == Copying::Streamed {
        cpu::begin_pieces(kernel, receiver);
    }
}

#[inline(never)]
fn keep_unexpected(kernel: &mut Kernel, id: MessageId) {
    let message = kernel.protocol.message(id);
    let (receiver, size) = (message.packet.to, unexpected_size(kernel, message));
    kernel.matcher.keep_unexpected(receiver, message.envelope(), id);
    memory::hold(kernel, receiver, MemoryCause::Unexpected, size);
    if kernel.observer.records() && kernel.scheduler.is_watching(receiver) {
        record::polled_for(kernel, id);
    }
    requests::notice(kernel, receiver);
}

fn unexpected_size(kernel: &Kernel, message: &Message) -> Bytes {
    kernel.protocol.profile.unexpected_overhead
        + if message.route.eager { message.packet.bytes } else { Bytes::ZERO }
}

/// The network has delivered the payload of the message that `key` names.
pub(crate) fn payload_arrived(kernel: &mut Kernel, key: EventKey) {
    let id = kernel.protocol.awaiting_payload.remove(&(Rank(key.source), key.counter));
    landed(kernel, id.expect("a payload follows its envelope"));
}

/// The last byte of a message that has arrived is in.
#[inline]
pub(crate) fn landed(kernel: &mut Kernel, id: MessageId) {
    let message = &mut kernel.protocol.messages[id.0];
    message.ready = kernel.scheduler.now();
    let receiver = message.packet.to;
    if message.packet.active_header().is_some() {
        progress::take_active(kernel, id);
    } else if message.matched != RequestId::NONE {
        progress::enqueue(kernel, receiver, Work::Receive(id));
    }
}

/// `MPI_Irecv`.
#[inline(always)]
pub fn receive(kernel: &mut Kernel, rank: Rank, wanted: Envelope, span: Span) -> RequestId {
    if kernel.matcher.open_requests() > kernel.protocol.most_open {
        send::exceed_budget(kernel, rank);
    }
    if kernel.scheduler.is_halted(rank) {
        return RequestId::NONE;
    }
    let id = requests::open(kernel, rank, RequestKind::Receive, (wanted, span), Stage::Open);
    kernel.observer.trace(&kernel.scheduler, rank, || TraceEvent::Receive(wanted, span.len(), id));
    post(kernel, rank, id, wanted);
    id
}

#[inline(always)]
pub(super) fn post(kernel: &mut Kernel, rank: Rank, id: RequestId, wanted: Envelope) {
    if let Some(found) = kernel.matcher.match_or_post(rank, id, wanted) {
        claim(kernel, id, found, wanted.has_wildcard());
    }
}

/// How many entries the library has passed over on the way to a match without wildcards. UCX and PSM2 hash the envelope
/// (tag_match.inl, psm_mq_internal.h), ob1 keeps a list for each peer (pml_ob1_comm.h), and MPICH's own shared memory
/// one list for all (mpidig_recvq.h).
fn searched(kernel: &Kernel, found: Found, route: Route) -> usize {
    match kernel.nodes.eager_limits().transport {
        Transport::Ob1 => found.passed_of_source,
        Transport::Auto
            if route.within_node() && kernel.protocol.profile.family != LibraryFamily::OpenMpi =>
        {
            found.passed
        }
        Transport::Auto | Transport::Ucx => 0,
    }
}

#[inline(never)]
fn search_posted(kernel: &mut Kernel, receiver: Rank, found: Found, route: Route) {
    let passed = searched(kernel, found, route);
    if passed > 0 {
        progress::enqueue(kernel, receiver, Work::Search(passed as u32));
    }
}

/// A receive has matched an unexpected message, and pays for those that it has passed over.
#[inline(never)]
fn claim(kernel: &mut Kernel, request: RequestId, found: Found, has_wildcard: bool) {
    let id = MessageId(found.id);
    kernel.protocol.messages[id.0].matched = request;
    let message = kernel.protocol.message(id);
    let (receiver, ready, route, size) =
        (message.packet.to, message.ready, message.route, unexpected_size(kernel, message));
    let passed = if has_wildcard { found.passed } else { searched(kernel, found, route) };
    let time =
        cpu::spend_on(kernel, receiver, kernel.protocol.profile.search_step * passed as u64, Use::Claim(id));
    memory::release(kernel, receiver, MemoryCause::Unexpected, size);
    kernel.observer.claimed(kernel.protocol.message(id), time);
    if ready == Time::NEVER {
        await_payload(kernel, receiver, request, id, route);
    } else {
        if route.copying == Copying::InPieces {
            cpu::begin_pieces(kernel, receiver);
        }
        let message = *kernel.protocol.message(id);
        progress::receive(kernel, id, &message);
    }
}

/// The message that a receive of `rank` with this envelope would match.
pub(super) fn probe(kernel: &mut Kernel, rank: Rank, wanted: Envelope) -> Option<Status> {
    let (Envelope { source, tag, .. }, id) =
        kernel.matcher.unexpected_of(rank).find(|entry| entry.0.fits(wanted))?;
    if kernel.observer.records() {
        record::probed(kernel, id);
    }
    Some(Status { source, tag, bytes: kernel.protocol.message(id).packet.bytes, truncated: false })
}

/// A message that `MPI_Mprobe` has taken out of its queue, so that no other receive matches it.
pub struct Probed(Found);

/// Takes the message that a probe has just found out of its queue. Its sender learns nothing of that.
pub fn set_aside(kernel: &mut Kernel, rank: Rank, envelope: Envelope) -> Option<Probed> {
    kernel.matcher.set_aside(rank, envelope).map(Probed)
}

/// `MPI_Imrecv`.
pub fn receive_probed(kernel: &mut Kernel, rank: Rank, Probed(found): Probed, span: Span) -> RequestId {
    if kernel.scheduler.is_halted(rank) {
        return RequestId::NONE;
    }
    let envelope = kernel.protocol.message(MessageId(found.id)).envelope();
    let id = requests::open(kernel, rank, RequestKind::Receive, (envelope, span), Stage::Open);
    kernel.observer.trace(&kernel.scheduler, rank, || TraceEvent::Receive(envelope, span.len(), id));
    kernel.matcher.take_up(found);
    claim(kernel, id, found, false);
    id
}
