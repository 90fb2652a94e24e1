//! Tells the recorder of the critical path what each piece of a rank's or a message's time is spent on.
//!
//! A run that records nothing does not come here: each caller hides behind a test that it makes anyway.

use std::ops::Range;

use collsim_network::{Bottleneck, News, PayloadTransfer};
use collsim_sim_core::{Bytes, Time};
use collsim_spec::Rank;

use crate::{
    kernel::Kernel,
    matcher::Stage,
    message::{Copying, Message, MessageId, MessageName, Packet, RequestId},
    nodes::{Nodes, SHARED_COPY},
    observer::{Cause, CriticalPath, Flight, Label, Part, Path, Place, Progress, Recorder},
};

/// What a CPU works on.
#[derive(Clone, Copy)]
pub(crate) enum Use {
    Overhead,
    /// Looking for news, which is a way of waiting for it.
    Poll,
    Compute,
    Copy(Bytes),
    Reduce(Bytes),
    /// Sending, up to when the message sets out.
    Send(MessageId),
    /// Copying the bytes of a message of this size.
    Carry(Bytes),
    /// Taking a message in. So much of that is a copy.
    TakeIn(Time),
    /// Finding this message among the unexpected ones.
    Claim(MessageId),
    /// Answering the request of this rendezvous.
    Clear(MessageId),
    /// Taking that answer, and beginning to write the payload of this send.
    Write(RequestId),
    /// Copying this message straight out of its sender's memory. The clock first moves to the middle of that.
    Read(MessageId),
}

/// The latency of an idle path between two ranks.
fn latency(nodes: &Nodes, from: Rank, to: Rank) -> Time {
    match (nodes.node_of(from), nodes.node_of(to)) {
        (one, other) if one == other => nodes.shared_memory_latency(from, to),
        (one, other) => nodes.latency(one, other),
    }
}

fn recorder(kernel: &mut Kernel) -> &mut Recorder {
    kernel.observer.recorder().expect("only a run that records comes here")
}

/// The CPU of `rank` is busy for `span`, which would last for `work` without noise.
#[cold]
pub(crate) fn work(kernel: &mut Kernel, rank: Rank, span: Range<Time>, work: Time, usage: Use) {
    let (start, is_in_collective) = (span.start, kernel.scheduler.activity(rank).algorithm.is_some());
    let (part, overhead) = match usage {
        Use::Poll => return recorder(kernel).set_meanwhile(rank, Part::Overhead),
        Use::Read(id) => return read(kernel, id, span, work),
        Use::Compute => (Part::Compute, Time::ZERO),
        Use::Reduce(_) => (Part::Reduce, Time::ZERO),
        Use::Copy(_) | Use::Carry(_) => (Part::Copy, Time::ZERO),
        Use::Send(id) => (Part::Copy, send_overhead(kernel, id).min(work)),
        Use::TakeIn(copy) => (Part::Copy, work.saturating_sub(copy)),
        Use::Overhead | Use::Claim(_) | Use::Clear(_) | Use::Write(_) => (Part::Overhead, work),
    };
    if let Use::Claim(id) | Use::Clear(id) = usage {
        tell_of_envelope(kernel, id, start, matches!(usage, Use::Clear(_)));
    }
    let recorder = recorder(kernel);
    match usage {
        Use::Send(_) => recorder.post(rank, start),
        Use::Carry(_) => recorder.stay_busy(rank, start),
        Use::TakeIn(_) => recorder.end_work(rank, start),
        _ => recorder.catch_up(rank, start),
    }
    recorder.note_collective(rank, is_in_collective);
    let path = recorder.path(rank);
    path.spend_until(start + overhead, Part::Overhead);
    path.spend_until(span.end.min(start + work), part);
    path.spend_until(span.end, Part::Noise);
    // A long copy, and a sender's slot in a queue in shared memory, may take longer than the CPU's own work.
    let may_wait_for_memory = match usage {
        Use::Copy(bytes) | Use::Reduce(bytes) | Use::Carry(bytes) => {
            let cause = if part == Part::Reduce { Cause::Reduce } else { Cause::Copy };
            recorder.begin_work(rank, cause, bytes, span.clone());
            bytes >= SHARED_COPY
        }
        Use::Send(id) => send(kernel, id, start + overhead..span.end),
        _ => false,
    };
    self::recorder(kernel)
        .set_meanwhile(rank, if may_wait_for_memory { Part::Memory } else { Part::Overhead });
    match usage {
        Use::Clear(id) => clear(kernel, id),
        Use::Write(id) => write(kernel, id),
        _ => {}
    }
}

/// Noise or a fault has made the work of `rank` on a stream last through `extra` as well.
#[cold]
pub(crate) fn stretched(kernel: &mut Kernel, rank: Rank, extra: Range<Time>) {
    if !extra.is_empty() {
        let recorder = recorder(kernel);
        recorder.stay_busy(rank, extra.start);
        recorder.path(rank).spend_until(extra.end, Part::Noise);
    }
}

/// What sending the message would cost if it had no bytes to copy.
fn send_overhead(kernel: &mut Kernel, id: MessageId) -> Time {
    let &Message { source, route, packet: Packet { to, bytes, .. }, .. } = kernel.protocol.message(id);
    match route.distance {
        Some(distance) => kernel.nodes.shared_memory_costs(to, distance, Bytes::ZERO, Copying::ByStep).send,
        None => kernel.nodes.network_costs(source, bytes).send,
    }
}

/// The message sets out with its sender's path, after that `copy`. Tells whether it stays within its node.
fn send(kernel: &mut Kernel, id: MessageId, copy: Range<Time>) -> bool {
    let message @ &Message { source, route, packet: Packet { bytes, .. }, .. } = kernel.protocol.message(id);
    let (name, recorder) = (message.name(), recorder(kernel));
    if bytes >= SHARED_COPY {
        recorder.begin_work(source, Cause::Copy, bytes, copy.clone());
        recorder.end_work(source, copy.end);
    }
    recorder.path(source).carry(bytes);
    let path = recorder.path(source).clone();
    recorder.flights.insert(name, Box::new(Flight { path, progress: Progress::Sent }));
    route.within_node()
}

/// A NIC sends a message by itself, in answer to what has just reached it.
#[cold]
pub(crate) fn send_by_hardware(kernel: &mut Kernel, name @ (from, _): MessageName) {
    let (now, recorder) = (kernel.scheduler.now(), recorder(kernel));
    let mut path = recorder.latest(from, now).cloned().unwrap_or(Path::beginning(Time::ZERO, Label::NONE));
    path.spend_until(now, Part::Latency);
    recorder.flights.insert(name, Box::new(Flight { path, progress: Progress::Sent }));
}

/// A message is kept from leaving until `time`.
#[cold]
pub(crate) fn delay(kernel: &mut Kernel, name: MessageName, time: Time, part: Part) {
    if let Some(flight) = kernel.observer.recorder().and_then(|recorder| recorder.flights.get_mut(&name)) {
        flight.path.spend_until(time, part);
    }
}

/// The receiver turns to an envelope at `time`, and may have been waiting for it. If it `has_just_come` later than over
/// an idle path, it has stood in a NIC.
fn tell_of_envelope(kernel: &mut Kernel, id: MessageId, time: Time, has_just_come: bool) {
    let (message, now) = (*kernel.protocol.message(id), kernel.scheduler.now());
    let (to, latency) = (message.packet.to, latency(&kernel.nodes, message.source, message.packet.to));
    let (nic, recorder) = (Place::Nic(kernel.nodes.node_of(message.source)), recorder(kernel));
    if recorder.path(to).end() < time
        && let Some(flight) = recorder.flights.get(&message.name())
    {
        let mut path = flight.path.clone();
        path.spend(latency, Part::Latency, time);
        if has_just_come {
            path.wait_until(now, nic);
        }
        recorder.tell(to, path, now);
    }
}

/// A probe has found this message, which its receiver may have been waiting for.
#[cold]
pub(crate) fn probed(kernel: &mut Kernel, id: MessageId) {
    let clock = kernel.scheduler.clock(kernel.protocol.message(id).packet.to);
    tell_of_envelope(kernel, id, clock, false);
}

/// This message has come unexpected to a rank that polls, which may be probing for it.
#[cold]
pub(crate) fn polled_for(kernel: &mut Kernel, id: MessageId) {
    tell_of_envelope(kernel, id, kernel.scheduler.now(), true);
}

/// Tells `to` of an answer of the protocol that `from` gives now. A fault may keep it back until `leaves`.
#[cold]
pub(crate) fn answer(kernel: &mut Kernel, (from, to): (Rank, Rank), leaves: Time) {
    let (now, latency, recorder) =
        (kernel.scheduler.now(), latency(&kernel.nodes, from, to), recorder(kernel));
    let mut path = recorder.path(from).clone();
    path.spend_until(leaves, Part::Noise);
    path.spend(latency, Part::Latency, Time::NEVER);
    recorder.tell(to, path, now);
}

/// The payload of a rendezvous follows from what `rank` has just done.
fn hand_over(kernel: &mut Kernel, rank: Rank, name: MessageName, bytes: Bytes) {
    let recorder = recorder(kernel);
    recorder.path(rank).carry(bytes);
    let path = recorder.path(rank).clone();
    recorder.flights.get_mut(&name).into_iter().for_each(|flight| flight.path = path.clone());
}

fn clear(kernel: &mut Kernel, id: MessageId) {
    let message = *kernel.protocol.message(id);
    match kernel.nodes.has_rdma() {
        true => hand_over(kernel, message.packet.to, message.name(), message.packet.bytes),
        false => answer(kernel, (message.packet.to, message.source), Time::ZERO),
    }
}

fn write(kernel: &mut Kernel, id: RequestId) {
    let request = kernel.matcher.request(id);
    let (sender, bytes, Stage::Sent(number)) = (request.owner, request.span.len(), request.stage) else {
        return;
    };
    hand_over(kernel, sender, (sender, number), bytes);
    recorder(kernel).set_meanwhile(sender, Part::Copy);
}

/// The network model is about to be given the payloads of a lookahead round. `tell` hears of each.
pub fn transfers_begin(kernel: &mut Kernel, mut tell: impl FnMut(&PayloadTransfer)) {
    for place in 0..kernel.protocol.transfers().len() {
        let transfer = kernel.protocol.transfers()[place];
        transfer_begins(kernel, &transfer);
        tell(&transfer);
    }
}

fn transfer_begins(kernel: &mut Kernel, transfer: &PayloadTransfer) {
    let &PayloadTransfer { sender, receiver, number, start, latency, is_eager, .. } = transfer;
    let nic = Place::Nic(kernel.nodes.node_of(if is_eager { sender } else { receiver }));
    let Some(flight) = recorder(kernel).flights.get_mut(&(sender, number)) else { return };
    if !is_eager {
        flight.path.spend(latency, Part::Latency, start);
    }
    flight.path.wait_until(start, nic);
    flight.progress = Progress::Started;
}

/// The network model has `news` of a payload. `bottleneck` is asked if that was slower than on an idle path.
pub fn transfer_ends(
    kernel: &mut Kernel,
    transfer: &PayloadTransfer,
    news: News,
    bottleneck: impl FnOnce(Time) -> Bottleneck,
) {
    let &PayloadTransfer { sender, number, latency, delay, idle_time, .. } = transfer;
    let (News::Through(end) | News::Late(Some(end))) = news else { return };
    let (now, round_end, recorder) = (kernel.scheduler.now(), kernel.scheduler.round_end(), recorder(kernel));
    let Some(Flight { path, progress }) =
        recorder.flights.get_mut(&(sender, number)).map(|flight| &mut **flight)
    else {
        return;
    };
    path.spend(idle_time, Part::Transfer, end);
    if path.end() < end {
        let Bottleneck { alone, link } = bottleneck(end);
        // Each model rounds the end of a transfer in its own way.
        let rounding = if end - path.end() < Time::from_ns(1) { Time::from_ns(1) } else { Time::ZERO };
        path.spend(alone.saturating_sub(idle_time).max(rounding), Part::Transfer, end);
        link.into_iter().for_each(|link| path.wait_until(end, Place::Link(link)));
        path.spend_until(end, Part::Links);
    }
    let arrival = match news {
        News::Through(_) => (end + latency + Time::from_ps(1)).max(round_end),
        News::Late(_) => end + latency,
    };
    *progress = if matches!(news, News::Through(_)) { Progress::Delivered } else { Progress::Carried };
    path.spend_until(arrival, Part::Latency);
    let completion = transfer.send.map(|_| path.clone());
    path.spend_until(arrival + delay, Part::Latency);
    completion.into_iter().for_each(|path| recorder.tell(sender, path, now));
}

/// The path of a message whose last byte is in.
fn land(kernel: &mut Kernel, message: &Message) -> Option<Box<Flight>> {
    let &Message { source, ready, route, packet: Packet { to, bytes, .. }, .. } = message;
    let mut flight = recorder(kernel).flights.remove(&message.name())?;
    let Flight { path, progress } = &mut *flight;
    let (node, latency) = (kernel.nodes.node_of(to), latency(&kernel.nodes, source, to));
    if route.within_node() {
        path.spend(latency, Part::Latency, ready);
        path.wait_until(ready, Place::Memory(node));
        return Some(flight);
    }
    if matches!(progress, Progress::Sent | Progress::Started) {
        let costs = kernel.nodes.network_costs(to, bytes);
        path.spend(latency + costs.delay, Part::Latency, ready);
        path.spend(costs.stream_time, Part::Transfer, ready);
    }
    path.spend(kernel.faults.stall(message.name(), bytes), Part::Noise, ready);
    match progress {
        // No model has heard of it, so it is not known in which of the two NICs it stood.
        Progress::Sent => path.spend_until(ready, Part::Nics),
        Progress::Started | Progress::Carried => path.wait_until(ready, Place::Nic(node)),
        Progress::Delivered => path.spend_until(ready, Part::Noise),
    }
    Some(flight)
}

/// The receiver's CPU turns to a message that is in. If it has been idle, it goes on with the path of that.
#[cold]
pub(crate) fn begin_receive(kernel: &mut Kernel, message: &Message) {
    let &Message { route, packet: Packet { to, bytes, .. }, .. } = message;
    let Some(mut flight) = land(kernel, message) else { return };
    let path = &mut flight.path;
    if let Some(distance) = route.distance {
        let delay = kernel.nodes.shared_memory_costs(to, distance, bytes, route.copying).delay;
        path.spend(delay, Part::Latency, Time::NEVER);
    }
    let (clock, recorder) = (kernel.scheduler.clock(to), recorder(kernel));
    if path.end() > recorder.path(to).end() {
        *recorder.path(to) = flight.path;
    }
    recorder.path(to).carry(bytes);
    recorder.forget_work(to);
    recorder.catch_up(to, clock);
    recorder.set_meanwhile(to, if route.within_node() { Part::Overhead } else { Part::Copy });
}

/// The receiver has taken it in.
#[cold]
pub(crate) fn end_receive(kernel: &mut Kernel, message: &Message) {
    let &Message { source, route, packet: packet @ Packet { to, answer_to, .. }, .. } = message;
    recorder(kernel).set_copy_left(to, Time::ZERO);
    if answer_to != RequestId::NONE
        && packet.active_header().is_none()
        && (route.eager || route.within_node())
    {
        answer(kernel, (to, source), Time::ZERO);
    }
}

fn read(kernel: &mut Kernel, id: MessageId, span: Range<Time>, work: Time) {
    let message = *kernel.protocol.message(id);
    begin_receive(kernel, &message);
    let (rank, recorder) = (message.packet.to, recorder(kernel));
    recorder.catch_up(rank, span.start);
    let (length, path) = (span.end - span.start, recorder.path(rank));
    let middle = span.start + length / 2;
    path.spend(length.saturating_sub(work), Part::Noise, middle);
    path.spend_until(middle, Part::Copy);
    recorder.set_copy_left(rank, span.end - middle);
    recorder.set_meanwhile(rank, Part::Memory);
    recorder.begin_work(rank, Cause::Copy, message.packet.bytes, span);
}

/// A NIC or shared memory has taken a message in.
#[cold]
pub(crate) fn receive_by_hardware(kernel: &mut Kernel, message: &Message) {
    if let Some(flight) = land(kernel, message) {
        let now = kernel.scheduler.now();
        recorder(kernel).tell(message.packet.to, flight.path, now);
    }
}

/// What a rank says of itself.
#[derive(Clone, Copy)]
pub enum Note<'a> {
    /// Its algorithm begins a phase of this name.
    Phase(&'a str),
    /// Its algorithm calls the collective of this name.
    EnterInner(&'a str),
    LeaveInner,
    /// It begins something that counts towards the time that it will report.
    BeginTiming,
    EndTiming,
    /// Another of its CPUs computes until then.
    ComputesUntil(Time),
}

#[inline]
pub fn note(kernel: &mut Kernel, rank: Rank, note: Note) {
    if kernel.observer.records() {
        take_note(kernel, rank, note);
    }
}

#[cold]
fn take_note(kernel: &mut Kernel, rank: Rank, note: Note) {
    let (now, clock, recorder) = (kernel.scheduler.now(), kernel.scheduler.clock(rank), recorder(kernel));
    match note {
        Note::Phase(name) => recorder.enter_phase(rank, Some(name), clock),
        Note::EnterInner(name) => recorder.enter_inner(rank, name, clock),
        Note::LeaveInner => recorder.leave_inner(rank, clock),
        Note::BeginTiming => recorder.begin_timing(rank, clock),
        Note::EndTiming => recorder.end_timing(rank, clock),
        Note::ComputesUntil(end) => {
            recorder.catch_up(rank, clock);
            let mut path = recorder.path(rank).clone();
            path.spend_until(end, Part::Compute);
            recorder.tell(rank, path, now);
        }
    }
}

/// The program of `rank` has ended.
#[cold]
pub(crate) fn finish(kernel: &mut Kernel, rank: Rank) {
    let start = kernel.faults.injector().map_or(Time::ZERO, |faults| faults.lateness(rank, 0));
    let end = kernel.scheduler.clock(rank);
    kernel.observer.leave_call(rank, end);
    recorder(kernel).finish(rank, start..end);
}

/// The critical path of a run whose ranks have all finished, if it was recorded. If the run `was_disturbed`, that
/// is taken to be why ranks entered a timed call apart.
pub fn critical_path(kernel: &mut Kernel, was_disturbed: bool) -> Option<CriticalPath> {
    Some(kernel.observer.recorder()?.conclude(kernel.nodes.cluster(), was_disturbed))
}
