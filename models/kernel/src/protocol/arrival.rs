//! Brings a message and its receive together, whichever comes first.

use collsim_payloads::Span;
use collsim_sim_core::{Bytes, EventKey, Time};
use collsim_spec::{MemoryCause, Node, Rank};

use super::{progress, requests, send, state::Work, wire};
use crate::{
    cpu,
    event::Event,
    kernel::Kernel,
    matcher::{RequestKind, Stage},
    memory,
    message::{Envelope, Message, MessageId, Packet, RequestId, Route, Status},
    observer::TraceEvent,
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
pub(crate) fn arrive(kernel: &mut Kernel, key: EventKey, packet: Packet) {
    let (source, receiver, is_active) = (Rank(key.source), packet.to, packet.active_header().is_some());
    let envelope = Envelope { source, context: packet.context, tag: packet.tag };
    let matched = if is_active { None } else { kernel.matcher.take_posted(receiver, envelope) };
    let within_node = kernel.nodes.node_of(source).0 == key.owner;
    let landing = if within_node {
        Landing::Soon(key.time)
    } else {
        wire::connect(kernel, receiver, source);
        pass_nic(kernel, key, &packet)
    };
    let eager = is_active || kernel.nodes.is_eager((source, receiver), within_node, packet.bytes);
    let message = Message {
        packet,
        source,
        number: key.counter,
        ready: if let Landing::Soon(time) = landing { time } else { Time::NEVER },
        matched: matched.unwrap_or(RequestId::NONE),
        route: Route { within_node, eager },
    };
    if matched.is_some() && can_take_in(kernel, &message) {
        progress::take_in(kernel, &message);
    } else {
        keep(kernel, key, message, landing);
    }
}

#[inline(always)]
fn pass_nic(kernel: &mut Kernel, key: EventKey, packet: &Packet) -> Landing {
    let (name, bytes) = ((Rank(key.source), key.counter), packet.bytes);
    let carriage = kernel.nodes.carriage(bytes);
    let start = kernel.nodes.receive(Node(key.owner), key.time, carriage.occupancy);
    if carriage.is_awaited {
        return Landing::Awaited;
    }
    let step = kernel.nodes.costs(packet.to).step(false, bytes);
    let mut ready = start + step.delay + step.stream_pace.time_for(bytes);
    if !kernel.protocol.late.is_empty() {
        match kernel.protocol.late.remove(&name) {
            Some(Some(late)) => ready = ready.max(late),
            Some(None) => return Landing::Awaited,
            None => {}
        }
    }
    ready += kernel.faults.stall(name, bytes);
    // A long wait would keep the rank from other work, and a NIC that acts alone has no clock to charge.
    let patience = if packet.active_header().is_some() { Time::ZERO } else { kernel.nodes.short_wait() };
    if ready > key.time + patience { Landing::At(ready) } else { Landing::Soon(ready) }
}

/// Whether the receiver can take a matched message in at once.
#[inline(always)]
fn can_take_in(kernel: &Kernel, message: &Message) -> bool {
    message.ready != Time::NEVER
        && progress::is_free(kernel, message.packet.to)
        && !cpu::uses_shared_memory(kernel, message)
}

/// Stores a message that must wait, and sees to it that it hears of what it waits for.
#[inline(never)]
fn keep(kernel: &mut Kernel, key: EventKey, message: Message, landing: Landing) {
    let (id, is_active) =
        (MessageId(kernel.protocol.messages.insert(message)), message.packet.active_header().is_some());
    match landing {
        Landing::Soon(_) if is_active => progress::take_active(kernel, id),
        Landing::Soon(_) => {}
        Landing::At(time) => kernel.scheduler.post(EventKey { time, ..key }, Event::Landed(id)),
        // The receiver will fetch this payload itself.
        Landing::Awaited if !message.route.eager && kernel.nodes.has_rdma() => {}
        Landing::Awaited => _ = kernel.protocol.awaiting_payload.insert(message.name(), id),
    }
    if message.matched != RequestId::NONE {
        pair(kernel, id, &message);
    } else if !is_active {
        let receiver = message.packet.to;
        kernel.matcher.keep_unexpected(receiver, message.envelope(), id);
        memory::hold(kernel, receiver, MemoryCause::Unexpected, unexpected_size(kernel, &message));
        requests::notice(kernel, receiver);
    }
}

fn unexpected_size(kernel: &Kernel, message: &Message) -> Bytes {
    kernel.protocol.profile.unexpected_overhead
        + if message.route.eager { message.packet.bytes } else { Bytes::ZERO }
}

/// Goes on with a stored message that has just been matched.
#[inline(always)]
fn pair(kernel: &mut Kernel, id: MessageId, message: &Message) {
    kernel.matcher.note_match(message.matched, id);
    if message.ready != Time::NEVER {
        progress::enqueue(kernel, message.packet.to, Work::Receive(id));
    } else if !message.route.eager {
        progress::enqueue(kernel, message.packet.to, Work::ClearToSend(id));
    }
}

/// The network has delivered the payload of the message that `key` names.
pub(crate) fn payload_arrived(kernel: &mut Kernel, key: EventKey) {
    let id = kernel.protocol.awaiting_payload.remove(&(Rank(key.source), key.counter));
    landed(kernel, id.expect("a payload follows its envelope"));
}

/// The last byte of a stored message is in.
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
    kernel.observer.trace(rank, || TraceEvent::Receive(wanted, span.len(), id));
    if let Some((message, passed)) = kernel.matcher.match_or_post(rank, id, wanted) {
        claim(kernel, id, message, if wanted.has_wildcard() { passed } else { 0 });
    }
    id
}

/// A receive has matched the unexpected message `id`, and pays for having passed over `passed` others.
#[inline(never)]
fn claim(kernel: &mut Kernel, request: RequestId, id: MessageId, passed: usize) {
    kernel.protocol.messages[id.0].matched = request;
    let message = *kernel.protocol.message(id);
    let receiver = message.packet.to;
    let time = cpu::spend(kernel, receiver, kernel.protocol.profile.search_step * passed as u64);
    memory::release(kernel, receiver, MemoryCause::Unexpected, unexpected_size(kernel, &message));
    kernel.observer.claimed(&message, time);
    pair(kernel, id, &message);
}

/// The message that a receive of `rank` with this envelope would match.
pub fn probe(kernel: &Kernel, rank: Rank, wanted: Envelope) -> Option<Status> {
    let (Envelope { source, tag, .. }, id) =
        kernel.matcher.unexpected_of(rank).find(|entry| entry.0.fits(wanted))?;
    Some(Status { source, tag, bytes: kernel.protocol.message(id).packet.bytes, truncated: false })
}
