//! Takes an envelope through shared memory or the sender's NIC, and a payload through the network model.

use collsim_network::{News, PayloadTransfer};
use collsim_sim_core::{Bytes, EventKey, Time};
use collsim_spec::{MemoryCause, Node, Rank};

use crate::{
    event::Event,
    faults::{self, Departure},
    kernel::Kernel,
    matcher::Stage,
    memory,
    message::{ActiveHeader, MessageId, MessageName, Packet, RequestId},
    scheduler::RemoteEvents,
};

/// Hands a packet to shared memory or to the NIC. The key says who does so, where and when.
#[inline(always)]
pub(super) fn dispatch(kernel: &mut Kernel, mut key: EventKey, peer_node: Node, mut packet: Packet) {
    let from = Rank(key.source);
    if !faults::lives_until(kernel, from, key.time) {
        return;
    }
    let is_new_connection = peer_node.0 != key.owner && connect(kernel, from, packet.to);
    match faults::on_departure(kernel, &mut key, &mut packet, is_new_connection) {
        Departure::Once => hand_on(kernel, key, peer_node, packet),
        Departure::Never => {}
        Departure::Twice { after } => hand_on_twice(kernel, key, peer_node, packet, after),
    }
}

#[cold]
fn hand_on_twice(kernel: &mut Kernel, key: EventKey, peer_node: Node, packet: Packet, after: Time) {
    let share = |header: ActiveHeader| {
        let handler = kernel.handlers.insert(kernel.handlers[header.handler()].clone());
        ActiveHeader::new(handler, header.is_for_cpu(), header.is_counted()).packed()
    };
    let answer_to = packet.active_header().map_or(RequestId::NONE, share);
    let copy = Packet { answer_to, payload: kernel.payloads.in_flight.duplicate(packet.payload), ..packet };
    let copy_key = kernel.scheduler.next_key(Rank(key.source), key.time + after);
    for (key, packet) in [(key, packet), (copy_key, copy)] {
        hand_on(kernel, key, peer_node, packet);
    }
}

#[inline(always)]
fn hand_on(kernel: &mut Kernel, key: EventKey, peer_node: Node, packet: Packet) {
    let from = Rank(key.source);
    let key = if peer_node.0 == key.owner {
        EventKey { time: key.time + kernel.nodes.shared_memory_latency(from, packet.to), ..key }
    } else if kernel.nodes.is_shared(from) || kernel.faults.may_reorder() {
        // The NIC must see the node's packets in time order, so the event queue sorts them first.
        key
    } else {
        transmit(kernel, key, peer_node, &packet)
    };
    post_packet(kernel, key, packet);
}

/// A packet's turn at the NIC of its sender has come.
#[inline(always)]
pub(crate) fn leave_shared_nic(kernel: &mut Kernel, key: EventKey, peer_node: Node, packet: Packet) {
    let arrival = transmit(kernel, key, peer_node, &packet);
    post_packet(kernel, arrival, packet);
}

/// Passes a packet through the NIC of the key's owner, and gives the key of its arrival.
#[inline(always)]
fn transmit(kernel: &mut Kernel, key: EventKey, peer_node: Node, packet: &Packet) -> EventKey {
    let (node, carriage) = (Node(key.owner), kernel.nodes.carriage(packet.bytes));
    let start = kernel.nodes.transmit(node, key.time, carriage.occupancy);
    let is_eager = packet.bytes <= kernel.nodes.eager_limit(false) || packet.active_header().is_some();
    if is_eager && carriage.is_modelled {
        let sender = Rank(key.source);
        let transfer = transfer(kernel, sender, start, (sender, key.counter), packet.to, packet.bytes);
        kernel.protocol.transfers.push(PayloadTransfer {
            is_eager,
            is_awaited: carriage.is_awaited,
            ..transfer
        });
    }
    EventKey { time: start + kernel.nodes.latency(node, peer_node), owner: peer_node.0, ..key }
}

#[inline(always)]
fn post_packet(kernel: &mut Kernel, key: EventKey, packet: Packet) {
    if packet.payload.is_stored()
        && let Some(remote) = kernel.scheduler.remote_for(Node(key.owner))
    {
        remote.payloads.push(kernel.payloads.in_flight.unpack(packet.payload));
    }
    kernel.scheduler.post(key, Event::Packet(packet));
}

/// Takes in what another partition has caused for this one.
pub fn accept_remote(kernel: &mut Kernel, remote: RemoteEvents) {
    let mut payloads = remote.payloads.into_iter();
    for (key, mut event) in remote.events {
        if let Event::Packet(packet) = &mut event
            && packet.payload.is_stored()
        {
            packet.payload =
                kernel.payloads.in_flight.pack(payloads.next().expect("a payload travels with its packet"));
        }
        kernel.scheduler.post(key, event);
    }
    for (name, ready) in remote.late {
        kernel.protocol.late.insert(name, ready);
    }
}

/// Accounts for the connection to a peer on another node. True on its first use.
#[inline(always)]
pub(super) fn connect(kernel: &mut Kernel, rank: Rank, peer: Rank) -> bool {
    let is_new = kernel.protocol.endpoints[rank].peers.insert(rank, peer, kernel.nodes.job_size());
    if is_new {
        memory::hold(kernel, rank, MemoryCause::Connections, kernel.nodes.connections().per_peer);
        faults::on_connect(kernel, rank);
    }
    is_new
}

/// Sends an answer of the protocol itself, which is too small to queue.
pub(super) fn send_control(kernel: &mut Kernel, from: Rank, to: Rank, event: Event) {
    if let Some(time) = control_arrival(kernel, from, to) {
        let key = EventKey { owner: kernel.nodes.node_of(to).0, ..kernel.scheduler.next_key(from, time) };
        kernel.scheduler.post(key, event);
    }
}

/// When an answer that `from` gives now reaches `to`, if it ever does.
#[inline(always)]
fn control_arrival(kernel: &mut Kernel, from: Rank, to: Rank) -> Option<Time> {
    let clock = kernel.scheduler.clock(from);
    let leaves = faults::on_passage(kernel, (from, to), Bytes::ZERO, clock..clock)?;
    let (nodes, node, peer_node) = (&kernel.nodes, kernel.nodes.node_of(from), kernel.nodes.node_of(to));
    Some(
        leaves
            + if node == peer_node {
                nodes.shared_memory_latency(from, to)
            } else {
                nodes.latency(node, peer_node)
            },
    )
}

/// The payload of a message, as `rank`, which is at one of its ends, describes it to the network.
#[inline(always)]
fn transfer(
    kernel: &Kernel,
    rank: Rank,
    start: Time,
    (sender, number): MessageName,
    receiver: Rank,
    bytes: Bytes,
) -> PayloadTransfer {
    let nodes = &kernel.nodes;
    let (node, peer_node, step) =
        (nodes.node_of(sender), nodes.node_of(receiver), nodes.costs(rank).step(false, bytes));
    PayloadTransfer {
        start,
        sender,
        receiver,
        number,
        from: nodes.host_of(node),
        to: nodes.host_of(peer_node),
        bytes,
        rate_limit: step.stream,
        latency: nodes.latency(node, peer_node),
        delay: step.delay,
        idle_time: step.stream_pace.time_for(bytes),
        send: None,
        message: None,
        is_eager: false,
        is_awaited: true,
    }
}

/// The receiver of a rendezvous asks for its payload. With RDMA the sender has no part in that, and so no event.
pub(super) fn ask_for_payload(kernel: &mut Kernel, id: MessageId) {
    let message = kernel.protocol.message(id);
    let (name @ (sender, _), Packet { to: receiver, bytes, answer_to, .. }) =
        (message.name(), message.packet);
    if !kernel.nodes.has_rdma() {
        return send_control(kernel, receiver, sender, Event::ClearToSend(answer_to));
    }
    if let Some(start) = control_arrival(kernel, receiver, sender) {
        let transfer = transfer(kernel, receiver, start, name, receiver, bytes);
        kernel.protocol.transfers.push(PayloadTransfer {
            send: Some(answer_to.0),
            message: Some(id.0),
            ..transfer
        });
    }
}

/// Without RDMA, the sender's CPU begins to write the payload of a rendezvous.
pub(super) fn send_payload(kernel: &mut Kernel, id: RequestId, start: Time) {
    let request = kernel.matcher.request(id);
    let Stage::Sent(number) = request.stage else {
        unreachable!("only an open send is asked for its payload")
    };
    let (sender, receiver) = (request.owner, request.envelope.source);
    let transfer = transfer(kernel, sender, start, (sender, number), receiver, request.span.len());
    kernel.protocol.transfers.push(PayloadTransfer { send: Some(id.0), ..transfer });
}

/// Passes what the network says of a payload on to its receiver and to its sender, in whichever partition they are.
#[inline]
pub fn hear_from_network(kernel: &mut Kernel, transfer: &PayloadTransfer, news: News) {
    let &PayloadTransfer { sender, receiver, number, start, bytes, latency, delay, .. } = transfer;
    let mut pass = |end| faults::on_passage(kernel, (sender, receiver), bytes, start..end);
    let end = match news {
        News::Through(end) => pass(end),
        News::Late(end) => {
            let (name, ready) = ((sender, number), end.and_then(pass).map(|end| end + latency + delay));
            match kernel.scheduler.remote_for(kernel.nodes.node_of(receiver)) {
                Some(remote) => remote.late.push((name, ready)),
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
