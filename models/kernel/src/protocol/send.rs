//! Starts a message: chooses its protocol, and charges the sender.

use std::rc::Rc;

use collsim_payloads::{BufferId, PackedPayload};
use collsim_sim_core::{Bytes, EventKey, Time};
use collsim_spec::{Node, Rank, Reach, Transport};

use super::{
    requests,
    wire::{self, Heading},
};
use crate::{
    cpu, failure, faults,
    kernel::{Arrival, Kernel},
    matcher::{RequestKind, Stage},
    message::{
        ActiveHeader, Copying, Envelope, MaybeTask, Message, MessageId, Outgoing, Packet, RequestId, Route,
        SendMode,
    },
    nodes::{NetworkCosts, SHARED_COPY},
    observer::{FailureKind, Part, Purpose, TraceEvent},
    record::{self, Use},
    shared_memory,
};

/// Starts a send. An eager send needs no request.
#[inline(always)]
pub fn send(kernel: &mut Kernel, outgoing: Outgoing) -> RequestId {
    let Outgoing { from, to, span, by_program, .. } = outgoing;
    let payload = match kernel.payloads.load(span) {
        Ok(payload) => payload,
        Err(access) => {
            failure::abort_access(kernel, from, "a send to", to, access);
            return RequestId::NONE;
        }
    };
    admit(kernel, from);
    let Some(key) = kernel.scheduler.next_key_if_alive(from) else { return RequestId::NONE };
    kernel.protocol.program_sends |= by_program;
    match kernel.nodes.node_of(to) {
        node if node.0 == key.owner => set_out::<true>(kernel, outgoing, payload, key, node),
        node => set_out::<false>(kernel, outgoing, payload, key, node),
    }
}

/// Most steps ask whether the message stays within its node, so the compiler is told.
#[inline(always)]
fn set_out<const WITHIN_NODE: bool>(
    kernel: &mut Kernel,
    outgoing: Outgoing,
    payload: PackedPayload,
    mut key: EventKey,
    node: Node,
) -> RequestId {
    let Outgoing { from, to, context, tag, span, mode, has_datatype, by_program } = outgoing;
    let distance = WITHIN_NODE.then(|| kernel.nodes.distance(from, to));
    let (bytes, reach) = (span.len(), Reach::of(from == to, WITHIN_NODE));
    let (eager, copying) = match Some(bytes) <= kernel.nodes.eager_limits().of(reach, false) {
        true => (true, Copying::ByStep),
        false => protocol_of_long(kernel, from, reach, (span.buffer, bytes), (mode, has_datatype)),
    };
    let route = Route { distance, eager, copying };
    let (envelope, mut answer_to) = (Envelope { source: to, context, tag }, RequestId::NONE);
    if !route.eager || mode == SendMode::Synchronous || by_program && kernel.protocol.is_unbuffered {
        let kind = if route.eager { RequestKind::SynchronousSend } else { RequestKind::RendezvousSend };
        answer_to = requests::open(kernel, from, kind, (envelope, span), Stage::Sent(key.counter));
    }
    let packet = Packet { to, context, tag, answer_to, bytes, payload };
    let id = MessageId(kernel.protocol.messages.insert(Message::new((from, key.counter), packet, route)));
    kernel.observer.trace(&kernel.scheduler, from, || TraceEvent::Send(envelope, bytes, answer_to));
    kernel.observer.sent((from, key.counter), key.time, to, tag, bytes);
    let (first, rest) = send_cost(kernel, from, route, bytes);
    key.time = cpu::finish(kernel, from, key.time, first, Use::Send(id));
    let heading = Heading::new(kernel, (to, node), bytes, route);
    if let Some(passage) = heading.passage.filter(|_| from != to) {
        key.time = kernel.nodes.claim_slot((from, to), key.time, passage);
    }
    *kernel.scheduler.clock_mut(from) = key.time;
    wire::dispatch(kernel, key, id, heading, false);
    if rest > Time::ZERO {
        cpu::spend_on_pieces(kernel, from, rest, bytes);
    }
    answer_to
}

/// For a message that is too long for a nonblocking send to let it go eagerly: whether it does go so, and who copies it.
#[inline(always)]
fn protocol_of_long(
    kernel: &Kernel,
    from: Rank,
    reach: Reach,
    (buffer, bytes): (BufferId, Bytes),
    (mode, has_datatype): (SendMode, bool),
) -> (bool, Copying) {
    let (limits, within_node) = (kernel.nodes.eager_limits(), reach != Reach::BetweenNodes);
    // A nonblocking collective runs beside the program, and none of its sends blocks.
    let blocks = mode == SendMode::Blocking
        && kernel.scheduler.maybe_running() == MaybeTask::of(kernel.scheduler.program_of(from));
    let eager = blocks && Some(bytes) <= limits.of(reach, true);
    // UCX is handed every derived datatype as one to pack, unless it starts at the buffer (pml_ucx_datatype.c).
    let is_packed = || kernel.payloads.is_view(buffer) || has_datatype && limits.transport == Transport::Ucx;
    let copying = if eager || is_packed() && (within_node || kernel.nodes.has_rdma()) {
        Copying::InPieces
    } else if !blocks && reach == Reach::WithinNode && limits.transport != Transport::Auto {
        // The steps follow a ping-pong, which shows only blocking sends.
        Copying::Once
    } else {
        Copying::ByStep
    };
    (eager, copying)
}

/// The sender's CPU time until the message sets out, and after that. A rendezvous between nodes first sends only its
/// request.
#[inline(always)]
pub(super) fn send_cost(kernel: &mut Kernel, from: Rank, route: Route, bytes: Bytes) -> (Time, Time) {
    if let Some(distance) = route.distance {
        let costs = kernel.nodes.shared_memory_costs(from, distance, bytes, route.copying);
        return (costs.send, costs.send_rest);
    }
    let &NetworkCosts { send, send_copy, .. } = kernel.nodes.network_costs(from, bytes);
    match route.copying {
        Copying::InPieces => (send, kernel.nodes.piece_costs(from, bytes).copy),
        _ if route.eager => (send + send_copy, Time::ZERO),
        _ => (send, Time::ZERO),
    }
}

/// Counts a send of `rank`. One too many halts it.
#[inline(always)]
fn admit(kernel: &mut Kernel, rank: Rank) {
    let protocol = &mut kernel.protocol;
    protocol.sends = protocol.sends.wrapping_add(1);
    if protocol.sends > protocol.most_sends || protocol.messages.len() > protocol.most_open {
        exceed_budget(kernel, rank);
    }
}

#[cold]
pub(super) fn exceed_budget(kernel: &mut Kernel, rank: Rank) {
    let protocol = &kernel.protocol;
    let text = match protocol.sends > protocol.most_sends {
        true => {
            format!("the run has used up its {} messages; --max-messages raises that", protocol.most_sends)
        }
        false => format!("more than {} messages and requests are open at once", protocol.most_open),
    };
    failure::fail(kernel, rank, FailureKind::BudgetExceeded, text, None);
}

/// Who acts at one end of an active message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Agent {
    /// The rank, which pays for it, and receives only while it is inside MPI.
    Cpu,
    /// The NIC or shared memory, whatever the rank is doing.
    Hardware,
}

/// An active message matches nothing, and runs a handler where it arrives. One-sided operations and named barriers are
/// made of them. It is eager at any size, and a small one may overtake a large one.
#[derive(Clone, Copy, Debug)]
pub struct Active {
    pub from: Rank,
    pub to: Rank,
    /// What timelines show and faults select.
    pub tag: i32,
    pub purpose: Purpose,
    pub bytes: Bytes,
    pub sent_by: Agent,
    pub handled_by: Agent,
    /// Whether it is a message of the protocol above, as a NIC's own acknowledgement is not.
    pub counted: bool,
    /// Whether it stands for RDMA that a driver emulates.
    pub is_emulated: bool,
    /// When hardware may send it, if that must first finish other work.
    pub not_before: Time,
}

/// How long after an atomic of `before` the hardware can make one of `origin` on the same location of `target`. Within a
/// node, the cache line must go from the one core to the other.
pub fn atomic_gap(kernel: &Kernel, [before, origin]: [Rank; 2], target: Rank) -> Time {
    let is_near = |rank| kernel.nodes.node_of(rank) == kernel.nodes.node_of(target);
    match (is_near(origin), is_near(before)) {
        (false, _) => kernel.protocol.software.atomic,
        _ if before == origin => Time::ZERO,
        (_, is_here) => kernel.nodes.shared_memory_latency(if is_here { before } else { target }, origin),
    }
}

pub fn send_active(kernel: &mut Kernel, active: Active, handler: impl Fn(&mut Kernel, Arrival) + 'static) {
    let Active { from, to, tag, bytes, .. } = active;
    admit(kernel, from);
    if kernel.scheduler.is_halted(from) {
        return;
    }
    let (now, node) = (kernel.scheduler.now(), kernel.nodes.node_of(to));
    let mut key = kernel.scheduler.next_key(from, now);
    let handler = kernel.handlers.insert(Rc::new(handler));
    let answer_to = ActiveHeader::new(handler, active.handled_by == Agent::Cpu, active.counted).packed();
    let packet =
        Packet { to, context: Envelope::ACTIVE, tag, answer_to, bytes, payload: PackedPayload::EMPTY };
    let distance = (node.0 == key.owner).then(|| kernel.nodes.distance(from, to));
    let copying = match distance {
        None if active.is_emulated => Copying::Emulated,
        None if !kernel.nodes.has_rdma() && bytes > kernel.nodes.eager_limit(false) => Copying::Streamed,
        _ => Copying::ByStep,
    };
    let route = Route { distance, eager: true, copying };
    let id = MessageId(kernel.protocol.messages.insert(Message::new((from, key.counter), packet, route)));
    if active.sent_by == Agent::Cpu {
        kernel.scheduler.idle_until(from, now);
        key.time = kernel.scheduler.clock(from);
    }
    if active.counted {
        kernel.observer.sent((from, key.counter), key.time, to, tag, bytes);
        kernel.observer.note_purpose((from, key.counter), active.purpose);
    }
    let mut beside_wire = Time::ZERO;
    if active.sent_by == Agent::Cpu {
        // A sender that reaches into shared memory has paid for its copy already.
        let bytes =
            if route.within_node() && active.handled_by == Agent::Hardware { Bytes::ZERO } else { bytes };
        let (first, rest) = send_cost(kernel, from, route, bytes);
        if copying == Copying::Streamed {
            beside_wire = kernel.nodes.network_costs(from, bytes).send_copy;
        }
        let cost = first + rest - beside_wire;
        // The node's memory serves in time order, so a rank that has run ahead must not queue for it.
        if route.within_node() && bytes >= SHARED_COPY && key.time <= now {
            shared_memory::spend_on_copy(kernel, from, cost, bytes, Use::Send(id));
        } else {
            cpu::spend_on(kernel, from, cost, Use::Send(id));
        }
        key.time = kernel.scheduler.clock(from);
    } else if kernel.observer.records() {
        record::send_by_hardware(kernel, (from, key.counter));
    }
    if active.sent_by == Agent::Hardware && !route.within_node() {
        faults::on_nic_answer(kernel, (from, key.counter));
    }
    if copying == Copying::Emulated {
        key.time += kernel.protocol.software.emulation;
        record::delay(kernel, (from, key.counter), key.time, Part::Overhead);
    }
    let must_wait = active.not_before > key.time;
    if must_wait {
        key.time = active.not_before;
        let part = if route.within_node() { Part::Memory } else { Part::Nics };
        record::delay(kernel, (from, key.counter), key.time, part);
    }
    wire::dispatch(kernel, key, id, Heading::new(kernel, (to, node), bytes, route), must_wait);
    if beside_wire > Time::ZERO {
        cpu::spend_on_pieces(kernel, from, beside_wire, bytes);
    }
}
