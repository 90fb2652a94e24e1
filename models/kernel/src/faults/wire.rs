//! Lets faults decide what becomes of a packet, an answer or a payload on its way.

use std::ops::Range;

use collsim_faults::{Delivery, Injector, Loss, MailboxRead, Outgoing};
use collsim_network::PayloadTransfer;
use collsim_payloads::PackedPayload;
use collsim_sim_core::{Bytes, EventKey, Time};
use collsim_spec::{ErrorClass, Finding, Rank};

use super::{
    lifecycle::{CRASH_FIX, raise_at},
    state::Error,
};
use crate::{
    failure,
    kernel::Kernel,
    message::{MessageName, Packet},
    observer::{FailureKind, Part},
    record,
};

const ROUTE_FIX: &str = "repair the route, let the subnet manager find another, or use an algorithm in which this pair never talks";
const IP_ROUTE_FIX: &str = "check the routing tables, the firewall and the interfaces that MPI uses on both nodes, or use an algorithm in which this pair never talks";
const RELEASE_FIX: &str = "set the flag with a store-release and read it with a load-acquire";

fn injector(kernel: &mut Kernel) -> &mut Injector {
    kernel.faults.injector.as_mut().expect("only a run with faults comes here")
}

/// Lets faults change a packet that is to leave at the time in `key`. Gives when it does, if at all, in which state, and
/// how long before a copy does.
pub(crate) fn on_departure(
    kernel: &mut Kernel,
    key: EventKey,
    mut packet: Packet,
    is_new_connection: bool,
) -> Option<(Time, Packet, Option<Time>)> {
    if key.source == packet.to.0 {
        return Some((key.time, packet, None));
    }
    let (from, to, now) = (Rank(key.source), packet.to, kernel.scheduler.now());
    let within_node = kernel.nodes.node_of(to).0 == key.owner;
    let outgoing = outgoing(kernel, from, key.time, within_node, &packet);
    let connected = key.time + if is_new_connection { injector(kernel).connection_setup } else { Time::ZERO };
    record::delay(kernel, (from, key.counter), connected, Part::Overhead);
    let rules = injector(kernel);
    let mut ready = connected + rules.jitter(from, key.counter);
    let impairments = outgoing.map(|outgoing| rules.impairments(outgoing)).unwrap_or_default();
    let envelope = Some((packet.context, packet.tag));
    let loss = |reason| Loss { from, to, envelope, bytes: packet.bytes, time: key.time, reason };
    if impairments.lost {
        rules.losses.push(loss("a LoseMessage fault dropped it".to_owned()));
        return None;
    }
    ready += impairments.delay;
    ready = pass(kernel, loss(String::new()), ready..ready).filter(|_| !kernel.scheduler.is_halted(from))?;
    ready += detour(kernel, (from, to), ready);
    if impairments.corrupted {
        kernel.payloads.in_flight.unpack(std::mem::replace(&mut packet.payload, PackedPayload::CORRUPTED));
    }
    if within_node {
        ready += pass_mailbox(kernel, from, ready, &mut packet)?;
    }
    let leaves = injector(kernel).departure((from, to), key.time, ready, now);
    record::delay(kernel, (from, key.counter), leaves, Part::Noise);
    Some((leaves, packet, impairments.copy_after))
}

/// The packet as faults select it, unless it is a NIC's own acknowledgement.
fn outgoing(kernel: &Kernel, from: Rank, time: Time, within_node: bool, packet: &Packet) -> Option<Outgoing> {
    let (Packet { to, tag, bytes, .. }, header) = (*packet, packet.active_header());
    let may_double = header.is_some() || bytes <= kernel.nodes.eager_limit(within_node);
    let has_payload = header.is_some() || bytes.0 > 0 && !packet.payload.is_signal();
    let outgoing = Outgoing { from, to, tag, bytes, time, may_double, has_payload };
    header.is_none_or(|header| header.is_counted()).then_some(outgoing)
}

/// The latency that the way round dead links adds at `time`.
fn detour(kernel: &mut Kernel, (from, to): (Rank, Rank), time: Time) -> Time {
    kernel.nodes.hop_latency() * injector(kernel).detour(from, to, time)
}

/// When an answer of the protocol that is given at `time` sets out, if it ever gets through.
#[inline(always)]
pub(crate) fn on_answer(kernel: &mut Kernel, (from, to): (Rank, Rank), time: Time) -> Option<Time> {
    if kernel.faults.injector().is_none() || from == to {
        return Some(time);
    }
    let loss = Loss { from, to, envelope: None, bytes: Bytes::ZERO, time, reason: String::new() };
    pass(kernel, loss, time..time).map(|time| time + detour(kernel, (from, to), time))
}

/// A NIC sends the message `name` by itself, as the answer to a get.
pub(crate) fn on_nic_answer(kernel: &mut Kernel, name: MessageName) {
    if kernel.faults.injector().is_some_and(|injector| injector.crash_time(name.0).is_some()) {
        kernel.faults.doomed_answers.insert(name);
    }
}

/// When a payload that the network has carried until `end` is through, if it ever is.
#[inline(always)]
pub(crate) fn on_payload(kernel: &mut Kernel, transfer: &PayloadTransfer, end: Time) -> Option<Time> {
    if kernel.faults.injector().is_none() { Some(end) } else { pass_payload(kernel, transfer, end) }
}

#[cold]
fn pass_payload(kernel: &mut Kernel, transfer: &PayloadTransfer, end: Time) -> Option<Time> {
    let &PayloadTransfer { sender, receiver, number, start, bytes, is_eager, .. } = transfer;
    let is_read =
        kernel.faults.doomed_answers.remove(&(sender, number)) || !is_eager && kernel.nodes.has_rdma();
    // A reader outlives the rank that it reads from, and its own NIC retries.
    let is_cut = is_read && injector(kernel).crash_time(sender).is_some_and(|at| at <= end);
    let (from, to) = if is_cut { (receiver, sender) } else { (sender, receiver) };
    let loss = Loss { from, to, envelope: None, bytes, time: start, reason: String::new() };
    let through = pass(kernel, loss, start..end)?;
    if !is_eager {
        return Some(through + detour(kernel, (from, to), through));
    }
    // An eager payload has paid for its detour with its envelope, and its retries are no wait in a NIC.
    if through > end {
        record::delay(kernel, (sender, number), through + transfer.latency + transfer.delay, Part::Noise);
    }
    Some(through)
}

/// When anything that is on its route for `span` is through. If it never gets through, `loss` is noted with its reason, or the sender gets its error.
#[cold]
fn pass(kernel: &mut Kernel, loss: Loss, span: Range<Time>) -> Option<Time> {
    let Loss { from, to, envelope, bytes: Bytes(bytes), .. } = loss;
    let (at, reason) = match injector(kernel).delivery(from, to, span.start, span.end) {
        Delivery::At(time) => return Some(time),
        Delivery::Lost { since, reason } => {
            injector(kernel).losses.push(Loss { time: since, reason, ..loss });
            return None;
        }
        Delivery::Failed { at, reason } => (at, reason),
    };
    let peer = match kernel.faults.peer_names.get(&from) {
        Some(&(last, position)) if last == to && position != to.0 && envelope.is_some() => {
            format!("peer {position} (world rank {to})")
        }
        _ => format!("rank {to}"),
    };
    let text = match envelope {
        Some((_, tag @ 0..)) => {
            format!("no route to host: the send of {bytes} B with tag {tag} to {peer} failed")
        }
        Some(_) => format!("no route to host: the send of {bytes} B to {peer} failed"),
        None => format!("no route to host: a transfer to {peer} broke off"),
    };
    let route_fix = if kernel.nodes.has_rdma() { ROUTE_FIX } else { IP_ROUTE_FIX };
    let cause = Finding::new("dead_route", [from.0, to.0].into_iter().collect(), reason)
        .fix(if injector(kernel).crash_time(to).is_some() { CRASH_FIX } else { route_fix });
    if kernel.scheduler.running().is_some() && at <= kernel.scheduler.clock(from) {
        failure::fail(kernel, from, FailureKind::Abort(ErrorClass::OTHER), text, Some(cause));
    } else {
        let time = at.max(kernel.scheduler.round_end());
        raise_at(kernel, from, time, Error { class: ErrorClass::OTHER, text, cause });
    }
    None
}

/// How much later the packet is read from its mailbox, and with what in it. `None` if that ends the job.
fn pass_mailbox(kernel: &mut Kernel, from: Rank, time: Time, packet: &mut Packet) -> Option<Time> {
    let to = packet.to;
    if packet.active_header().is_some() || packet.bytes > kernel.nodes.eager_limit(true) {
        return Some(Time::ZERO);
    }
    let (transit, payload) =
        (kernel.nodes.shared_memory_latency(from, to), kernel.payloads.in_flight.inspect(packet.payload));
    match injector(kernel).through_mailbox((from, to), time, transit, packet.bytes, &payload) {
        MailboxRead::Intact(lag) => return Some(lag),
        MailboxRead::Stale(bytes, payload) => {
            let stale = kernel.payloads.in_flight.pack(payload);
            kernel.payloads.in_flight.unpack(std::mem::replace(&mut packet.payload, stale));
            packet.bytes = bytes;
            kernel.observer.note_wrong_data("weak_memory", to, || {
                let text = format!("rank {to} saw the flag of the mailbox that rank {from} had filled, and read a part of the message before it");
                (text, RELEASE_FIX.to_owned())
            });
            return Some(Time::ZERO);
        }
        MailboxRead::NoHeader => {}
    }
    let text = format!("assertion failed: the packet from rank {from} is shorter than its header (length 0)");
    let cause =
        format!("rank {to} saw the flag of the mailbox that rank {from} had filled before it saw the length");
    let cause = Finding::new("weak_memory", [from.0, to.0].into_iter().collect(), cause).fix(RELEASE_FIX);
    raise_at(kernel, to, time + transit, Error { class: ErrorClass::INTERN, text, cause });
    None
}
