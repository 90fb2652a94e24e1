//! Takes an envelope through shared memory or the sender's NIC, and a payload through the network model.

use collsim_network::{News, PayloadTransfer};
use collsim_sim_core::{Bytes, EventKey, Time};
use collsim_spec::{MemoryCause, Node, Rank, Reach};

use super::flow_control;
use crate::{
    event::Event,
    faults,
    kernel::Kernel,
    matcher::Stage,
    memory,
    message::{ActiveHeader, Copying, Message, MessageId, MessageName, Packet, RequestId, Route},
    nodes::{NetworkCosts, Nodes},
    observer::Part,
    record,
    scheduler::RemoteEvents,
};

/// What the way of a packet depends on.
#[derive(Clone, Copy)]
pub(super) struct Heading {
    to: Rank,
    node: Node,
    bytes: Bytes,
    route: Route,
    /// The latency through shared memory, if it stays within its node.
    pub passage: Option<Time>,
}

impl Heading {
    #[inline(always)]
    pub(super) fn new(kernel: &Kernel, (to, node): (Rank, Node), bytes: Bytes, route: Route) -> Self {
        let passage = route.distance.map(|distance| kernel.nodes.latency_within(to, distance));
        Self { to, node, bytes, route, passage }
    }

    #[inline(always)]
    fn of(kernel: &Kernel, id: MessageId) -> Self {
        let &Message { packet: Packet { to, bytes, .. }, route, .. } = kernel.protocol.message(id);
        Self::new(kernel, (to, kernel.nodes.node_of(to)), bytes, route)
    }
}

/// Hands a packet to shared memory or to the NIC. The key says who does so, where and when. If it `may_be_overtaken`, the
/// packets after it need not wait for it.
#[inline(always)]
pub(super) fn dispatch(
    kernel: &mut Kernel,
    key: EventKey,
    id: MessageId,
    heading: Heading,
    may_be_overtaken: bool,
) {
    if kernel.faults.injector().is_some() {
        return dispatch_past_faults(kernel, key.time, id, may_be_overtaken);
    }
    if !heading.route.within_node() {
        connect(kernel, Rank(key.source), heading.to);
    }
    hand_on(kernel, key, id, heading, may_be_overtaken);
}

/// Faults may stop the sender first, and delay, lose, damage or double the packet.
#[cold]
fn dispatch_past_faults(kernel: &mut Kernel, time: Time, id: MessageId, may_be_overtaken: bool) {
    let Message { packet, source, number, route, .. } = kernel.protocol.messages.remove(id.0);
    if !faults::lives_until(kernel, source, time) {
        return;
    }
    let key = EventKey { time, owner: kernel.nodes.node_of(source).0, source: source.0, counter: number };
    let is_new_connection = !route.within_node() && connect(kernel, source, packet.to);
    let Some((time, packet, copy_after)) = faults::on_departure(kernel, key, packet, is_new_connection)
    else {
        return;
    };
    let copy =
        copy_after.map(|after| (kernel.scheduler.next_key(source, time + after), duplicate(kernel, packet)));
    for (key, packet) in std::iter::once((EventKey { time, ..key }, packet)).chain(copy) {
        let id =
            MessageId(kernel.protocol.messages.insert(Message::new((source, key.counter), packet, route)));
        hand_on(kernel, key, id, Heading::of(kernel, id), may_be_overtaken || kernel.faults.may_reorder());
    }
}

/// A copy that nobody waits for.
fn duplicate(kernel: &mut Kernel, packet: Packet) -> Packet {
    let share = |header: ActiveHeader| {
        let handler = kernel.handlers.insert(kernel.handlers[header.handler()].clone());
        ActiveHeader::new(handler, header.is_for_cpu(), header.is_counted()).packed()
    };
    let answer_to = packet.active_header().map_or(RequestId::NONE, share);
    Packet { answer_to, payload: kernel.payloads.in_flight.duplicate(packet.payload), ..packet }
}

#[inline(always)]
fn hand_on(kernel: &mut Kernel, key: EventKey, id: MessageId, heading: Heading, may_be_overtaken: bool) {
    let from = Rank(key.source);
    if let Some(passage) = heading.passage {
        kernel.scheduler.post_here(EventKey { time: key.time + passage, ..key }, Event::Arrival(id));
    } else if !flow_control::lets_go(kernel, key, id, heading.to) {
        // It comes by here again.
    } else if kernel.nodes.shares_nic(from) || may_be_overtaken {
        // The NIC must see the node's packets in time order, so the event queue sorts them first.
        kernel.scheduler.post_here(key, Event::Departure(id));
    } else {
        transmit(kernel, key, id, heading);
    }
}

/// A NIC has acknowledged a message of the key's rank, which lets go of the packets that flow control has kept back.
#[inline(never)]
pub(crate) fn acknowledged(kernel: &mut Kernel, key: EventKey) {
    let rank = Rank(key.source);
    kernel.protocol.endpoints[rank].burst.awaited -= 1;
    while let Some((time, id)) = flow_control::release(kernel, rank) {
        let key = EventKey { time: time.max(key.time), counter: kernel.protocol.message(id).number, ..key };
        hand_on(kernel, key, id, Heading::of(kernel, id), kernel.faults.may_reorder());
    }
}

/// A packet's turn at the NIC of its sender has come.
#[inline(never)]
pub(crate) fn leave_shared_nic(kernel: &mut Kernel, key: EventKey, id: MessageId) {
    let &Message { packet: Packet { to, bytes, .. }, route, .. } = kernel.protocol.message(id);
    transmit(kernel, key, id, Heading { to, node: kernel.nodes.node_of(to), bytes, route, passage: None });
}

/// Passes a packet through the NIC of the key's owner, and on to the node of its receiver.
#[inline(always)]
fn transmit(kernel: &mut Kernel, key: EventKey, id: MessageId, heading: Heading) {
    let (node, sender) = (Node(key.owner), Rank(key.source));
    let costs @ NetworkCosts { carriage, .. } = *kernel.nodes.network_costs(sender, heading.bytes);
    let start = kernel.nodes.transmit((sender, heading.to), key.time, carriage.occupancy);
    let (latency, stays) =
        (kernel.nodes.latency(node, heading.node), kernel.scheduler.owns_node(heading.node));
    if heading.route.eager && carriage.is_modelled {
        let (name, ends) = ((sender, key.counter), (node, heading.node, latency));
        let transfer = transfer(&kernel.nodes, &costs, start, name, (heading.to, heading.bytes), ends);
        let (is_awaited, message) = (carriage.is_awaited, stays.then_some(id.0));
        kernel.protocol.transfers.push(PayloadTransfer { is_eager: true, is_awaited, message, ..transfer });
        if is_awaited || heading.route.copying == Copying::Emulated {
            adapt_eager(kernel, heading.route.copying);
        }
    }
    if kernel.faults.injector().is_some() && heading.route.eager && !carriage.is_awaited {
        meet_outages(kernel, start, id);
    }
    let arrival = EventKey { time: start + latency, owner: heading.node.0, ..key };
    if stays {
        kernel.scheduler.post_here(arrival, Event::Arrival(id));
    } else {
        export(kernel, arrival.time, id);
    }
}

/// A payload that is taken to come with its envelope leaves its NIC at `start`. Its route may have died while it was queued.
#[cold]
fn meet_outages(kernel: &mut Kernel, start: Time, id: MessageId) {
    let &Message { source, number, packet: Packet { to, bytes, .. }, .. } = kernel.protocol.message(id);
    let costs = *kernel.nodes.network_costs(source, bytes);
    let end = start + costs.stream_time;
    if !kernel.faults.injector().is_some_and(|injector| injector.interrupts(source, to, start, end)) {
        return;
    }
    match kernel.protocol.transfers.last_mut().filter(|_| costs.carriage.is_modelled && bytes > Bytes::ZERO) {
        // The network then finds it late, and so tells of it.
        Some(transfer) => transfer.idle_time = Time::ZERO,
        None => {
            let transfer = transfer(
                &kernel.nodes,
                &costs,
                start,
                (source, number),
                (to, bytes),
                ends(kernel, source, to),
            );
            let transfer = PayloadTransfer { is_eager: true, message: Some(id.0), ..transfer };
            hear_from_network(kernel, &transfer, News::Late(Some(end)));
        }
    }
}

/// Moves a message to the partition where it arrives at `time`.
#[inline(never)]
fn export(kernel: &mut Kernel, time: Time, id: MessageId) {
    let message = kernel.protocol.messages.remove(id.0);
    let node = kernel.nodes.node_of(message.packet.to);
    let remote = kernel.scheduler.remote_for(node).expect("the node is in another partition");
    remote.messages.push(message);
    if message.packet.payload.is_stored() {
        remote.payloads.push(kernel.payloads.in_flight.unpack(message.packet.payload));
    }
    let key = EventKey { time, owner: node.0, source: message.source.0, counter: message.number };
    kernel.scheduler.post(key, Event::Arrival(id));
}

/// Takes in what another partition has caused for this one.
pub fn accept_remote(kernel: &mut Kernel, remote: RemoteEvents) {
    let (mut messages, mut payloads) = (remote.messages.into_iter(), remote.payloads.into_iter());
    for (key, mut event) in remote.events {
        if let Event::Arrival(id) = &mut event {
            let mut message = messages.next().expect("a message travels with its arrival");
            if message.packet.payload.is_stored() {
                let payload = payloads.next().expect("a payload travels with its packet");
                message.packet.payload = kernel.payloads.in_flight.pack(payload);
            }
            *id = MessageId(kernel.protocol.messages.insert(message));
        }
        kernel.scheduler.post_here(key, event);
    }
    for (name, ready) in remote.late {
        kernel.protocol.late.insert(name, ready);
    }
}

/// Accounts for the connection to a peer on another node. True on its first use.
#[inline(always)]
pub(super) fn connect(kernel: &mut Kernel, rank: Rank, peer: Rank) -> bool {
    let protocol = &mut kernel.protocol;
    let is_new = protocol.peer_sets.insert(&mut protocol.endpoints[rank].peers, rank, peer);
    if is_new {
        memory::hold(kernel, rank, MemoryCause::Connections, kernel.nodes.connections().per_peer);
        kernel.nodes.connect(rank);
        faults::on_connect(kernel, rank);
    }
    is_new
}

/// Sends an answer of the protocol itself, which is too small to queue.
#[inline(always)]
pub(super) fn send_control(kernel: &mut Kernel, from: Rank, to: Rank, event: Event) {
    let Some(leaves) = control_departure(kernel, from, to) else { return };
    if leaves > kernel.scheduler.clock(from) && kernel.observer.records() {
        record::answer(kernel, (from, to), leaves);
    }
    let (key, node) = (kernel.scheduler.next_key(from, leaves), kernel.nodes.node_of(to));
    let latency = match node.0 == key.owner {
        true => kernel.nodes.shared_memory_latency(from, to),
        false => kernel.nodes.latency(Node(key.owner), node),
    };
    kernel.scheduler.post(EventKey { time: leaves + latency, owner: node.0, ..key }, event);
}

/// When an answer that `from` gives now sets out for `to`, if it ever gets there.
#[inline(always)]
fn control_departure(kernel: &mut Kernel, from: Rank, to: Rank) -> Option<Time> {
    let clock = kernel.scheduler.clock(from);
    faults::on_answer(kernel, (from, to), clock)
}

/// The nodes of a sender and a receiver, and the latency from the one to the other.
type Ends = (Node, Node, Time);

#[inline(always)]
fn ends(kernel: &Kernel, sender: Rank, receiver: Rank) -> Ends {
    let (from, to) = (kernel.nodes.node_of(sender), kernel.nodes.node_of(receiver));
    (from, to, kernel.nodes.latency(from, to))
}

/// The payload of a message, as one of its ends describes it to the network.
#[inline(always)]
fn transfer(
    nodes: &Nodes,
    costs: &NetworkCosts,
    start: Time,
    (sender, number): MessageName,
    (receiver, bytes): (Rank, Bytes),
    (from, to, latency): Ends,
) -> PayloadTransfer {
    let (from, to) = (nodes.host_of(from), nodes.host_of(to));
    PayloadTransfer {
        start,
        sender,
        receiver,
        number,
        from,
        to,
        bytes,
        rate_limit: costs.stream,
        latency,
        delay: costs.delay,
        idle_time: costs.stream_time,
        send: None,
        message: None,
        is_eager: false,
        is_awaited: true,
    }
}

/// The steps above a nonblocking send's limit are those of a rendezvous. This fits them to the eager payload that has just set out.
#[inline(never)]
fn adapt_eager(Kernel { protocol, nodes, .. }: &mut Kernel, copying: Copying) {
    let Some(transfer) = protocol.transfers.last_mut() else { return };
    let bytes = transfer.bytes;
    if copying == Copying::InPieces {
        copy_in_pieces(nodes, transfer.sender, transfer);
    } else if let (Copying::Emulated, Some(rate)) = (copying, protocol.software.emulation_rate) {
        transfer.rate_limit = transfer.rate_limit.min(rate);
        // A receiver that does not wait for the network reckons with the fabric's own time, and is told if it comes later.
        if transfer.is_awaited {
            transfer.idle_time = transfer.rate_limit.time_for(bytes);
        }
    }
    // Where a ping-pong is eager, what its step counts as the handshake is the time to fill and drain the pipeline.
    if bytes > nodes.eager_limit(false) && Some(bytes) <= nodes.eager_limits().of(Reach::BetweenNodes, true) {
        transfer.delay += nodes.handshake(transfer.sender);
    }
}

/// Slows a payload to what the CPUs can copy.
#[inline]
fn copy_in_pieces(nodes: &mut Nodes, rank: Rank, transfer: &mut PayloadTransfer) {
    let costs = nodes.piece_costs(rank, transfer.bytes);
    (transfer.rate_limit, transfer.idle_time) = (costs.stream, costs.stream_time);
}

/// The receiver of a rendezvous asks for its payload. With RDMA the sender has no part in that.
#[inline(always)]
pub(super) fn ask_for_payload(kernel: &mut Kernel, id: MessageId) {
    let &Message { source, number, packet: Packet { to: receiver, bytes, answer_to, .. }, .. } =
        kernel.protocol.message(id);
    if !kernel.nodes.has_rdma() {
        return send_control(kernel, receiver, source, Event::ClearToSend(answer_to));
    }
    let Some(asked) = control_departure(kernel, receiver, source) else { return };
    if asked > kernel.scheduler.clock(receiver) {
        record::delay(kernel, (source, number), asked, Part::Noise);
    }
    let node = kernel.nodes.node_of(receiver);
    match kernel.nodes.admit_read(node, asked, bytes) {
        // In an alltoall most reads wait, and an event takes far less room than a transfer.
        time if time > asked => {
            let key = EventKey { time, owner: node.0, source: source.0, counter: number };
            kernel.scheduler.post_here(key, Event::Read(id));
        }
        time => read_payload(kernel, time, id),
    }
}

/// The receiver's NIC sends the request of an RDMA read at `time`.
#[inline(never)]
pub(crate) fn read_payload(kernel: &mut Kernel, time: Time, id: MessageId) {
    let &Message { source, number, route, packet: Packet { to: receiver, bytes, answer_to, .. }, .. } =
        kernel.protocol.message(id);
    let ends @ (from, to, _) = ends(kernel, source, receiver);
    let (start, costs) =
        (time + kernel.nodes.latency(to, from), *kernel.nodes.network_costs(receiver, bytes));
    let mut transfer = transfer(&kernel.nodes, &costs, start, (source, number), (receiver, bytes), ends);
    if route.copying == Copying::InPieces {
        copy_in_pieces(&mut kernel.nodes, receiver, &mut transfer);
    }
    kernel.protocol.transfers.push(PayloadTransfer {
        send: Some(answer_to.0),
        message: Some(id.0),
        ..transfer
    });
}

/// Without RDMA, the sender's CPU begins to write the payload of a rendezvous.
pub(super) fn send_payload(kernel: &mut Kernel, id: RequestId, start: Time) {
    let request = kernel.matcher.request(id);
    let Stage::Sent(number) = request.stage else {
        unreachable!("only an open send is asked for its payload")
    };
    let (sender, receiver, bytes) = (request.owner, request.envelope.source, request.span.len());
    let (ends, costs) = (ends(kernel, sender, receiver), *kernel.nodes.network_costs(sender, bytes));
    let transfer = transfer(&kernel.nodes, &costs, start, (sender, number), (receiver, bytes), ends);
    kernel.protocol.transfers.push(PayloadTransfer { send: Some(id.0), ..transfer });
}

/// Passes what the network says of a payload on to its receiver and to its sender, in whichever partition they are.
#[inline]
pub fn hear_from_network(kernel: &mut Kernel, transfer: &PayloadTransfer, news: News) {
    let &PayloadTransfer { sender, receiver, number, bytes, latency, delay, .. } = transfer;
    let mut pass = |end| faults::on_payload(kernel, transfer, end);
    let end = match news {
        News::Through(end) => pass(end),
        News::Late(end) => {
            let (name, ready) = ((sender, number), end.and_then(pass).map(|end| end + latency + delay));
            match kernel.scheduler.remote_for(kernel.nodes.node_of(receiver)) {
                Some(remote) => remote.late.push((name, ready)),
                None if let Some((id, ready)) =
                    transfer.message.zip(ready.filter(|&ready| ready != Time::NEVER)) =>
                {
                    kernel.protocol.messages[id].ready = ready
                }
                None => _ = kernel.protocol.late.insert(name, ready),
            }
            return;
        }
    };
    let Some(end) = end else { return };
    // The extra picosecond keeps even an empty payload behind its envelope.
    let time = (end + latency + Time::from_ps(1)).max(kernel.scheduler.round_end());
    let key = EventKey { time, owner: kernel.nodes.node_of(receiver).0, source: sender.0, counter: number };
    let landing = EventKey { time: time + delay + kernel.faults.stall((sender, number), bytes), ..key };
    kernel
        .scheduler
        .post(landing, transfer.message.map_or(Event::Payload, |id| Event::Landed(MessageId(id))));
    if let Some(send) = transfer.send {
        let key = EventKey { owner: kernel.nodes.node_of(sender).0, ..key };
        kernel.scheduler.post(key, Event::Complete(RequestId(send)));
    }
}
