//! Does the steps of a protocol that need a rank's CPU. As in a real library they get done one at a time, and only
//! while the rank is inside MPI.

use collsim_sim_core::{Bytes, Time};
use collsim_spec::Rank;

use super::{requests, send, state::Work, wire};
use crate::{
    cpu,
    event::Event,
    kernel::{Arrival, Kernel},
    matcher::Stage,
    message::{Message, MessageId, Packet, RequestId, Route},
    record::{self, Use},
    shared_memory,
};

/// Whether the CPU of `rank` can turn to a piece of work at once.
#[inline(always)]
fn is_free(kernel: &Kernel, rank: Rank) -> bool {
    kernel.protocol.endpoints[rank].work.is_empty() && kernel.scheduler.is_attentive(rank)
}

/// Has `rank` do `work`: at once if it can, and else after what it has before it.
#[inline(never)]
pub(super) fn enqueue(kernel: &mut Kernel, rank: Rank, work: Work) {
    if is_free(kernel, rank) && !must_catch_up(kernel, work) {
        perform(kernel, rank, work);
    } else {
        defer(kernel, rank, work);
    }
}

#[inline(never)]
fn defer(kernel: &mut Kernel, rank: Rank, work: Work) {
    let protocol = &mut kernel.protocol;
    protocol.work.push(&mut protocol.endpoints[rank].work, work);
    work_off(kernel, rank);
}

/// One turn of the progress engine of `rank`.
#[inline(always)]
pub fn progress(kernel: &mut Kernel, rank: Rank) {
    if !kernel.protocol.endpoints[rank].work.is_empty() {
        work_off(kernel, rank);
    }
}

/// `rank` has caught up with its own clock.
pub(crate) fn resume_progress(kernel: &mut Kernel, rank: Rank) {
    kernel.protocol.endpoints[rank].progress_due = false;
    progress(kernel, rank);
}

/// The receiver of the rendezvous `send` has asked for the payload.
pub(crate) fn clear_to_send(kernel: &mut Kernel, send: RequestId) {
    enqueue(kernel, kernel.matcher.request(send).owner, Work::SendPayload(send));
}

#[inline(never)]
fn work_off(kernel: &mut Kernel, rank: Rank) {
    while let Some(work) = kernel.protocol.work.front(kernel.protocol.endpoints[rank].work) {
        if !kernel.scheduler.is_attentive(rank) || kernel.protocol.endpoints[rank].progress_due {
            return;
        }
        if must_catch_up(kernel, work) {
            kernel.protocol.endpoints[rank].progress_due = true;
            return kernel.scheduler.schedule(rank, kernel.scheduler.clock(rank), Event::Progress);
        }
        let protocol = &mut kernel.protocol;
        protocol.work.pop(&mut protocol.endpoints[rank].work);
        perform(kernel, rank, work);
    }
}

/// Whether the work draws on the node's memory while the rank's clock is ahead of the others.
#[inline(always)]
fn must_catch_up(kernel: &mut Kernel, work: Work) -> bool {
    let Work::Receive(id) = work else { return false };
    let message = *kernel.protocol.message(id);
    shared_memory::holds_up(kernel, id, &message)
}

#[inline(always)]
fn perform(kernel: &mut Kernel, rank: Rank, work: Work) {
    match work {
        Work::Receive(id) => take_in(kernel, id),
        Work::ClearToSend(id) => clear(kernel, rank, id),
        Work::SendPayload(id) => write_payload(kernel, rank, id),
        Work::Search(passed) => search(kernel, rank, passed),
        Work::Handle(id) => handle(kernel, id),
        Work::Resume(task) => requests::wake(kernel, rank, task),
    }
}

/// Has its receiver take in a message whose payload is there, and which has just been matched.
#[inline(always)]
pub(super) fn receive(kernel: &mut Kernel, id: MessageId, message: &Message) {
    if is_free(kernel, message.packet.to) && !shared_memory::holds_up(kernel, id, message) {
        return end_receive(kernel, id, message);
    }
    kernel.matcher.note_match(message.matched, id);
    defer(kernel, message.packet.to, Work::Receive(id));
}

#[inline(never)]
fn take_in(kernel: &mut Kernel, id: MessageId) {
    let message = *kernel.protocol.message(id);
    end_receive(kernel, id, &message);
}

/// The receiver takes in a matched message whose payload is there, which ends its receive.
#[inline(always)]
fn end_receive(kernel: &mut Kernel, id: MessageId, message: &Message) {
    let &Message { source, route, matched, packet: Packet { to: receiver, answer_to, .. }, .. } = message;
    kernel.protocol.endpoints[receiver].burst.end();
    charge(kernel, id, message);
    // The sender of a rendezvous between nodes hears from the network instead.
    if answer_to != RequestId::NONE && (route.eager || route.within_node()) {
        answer(kernel, (receiver, source), route, answer_to);
    }
    requests::end(kernel, matched, Stage::Received(id));
}

#[inline(always)]
fn charge(kernel: &mut Kernel, id: MessageId, message: &Message) {
    if kernel.observer.records() {
        charge_and_record(kernel, id);
    } else {
        spend_receiving(kernel, message);
    }
}

/// Advances the receiver's clock to when it has taken a message in, and gives that time.
#[inline(always)]
fn spend_receiving(kernel: &mut Kernel, message: &Message) -> Time {
    match message.route.distance {
        Some(distance) => shared_memory::charge_receive(kernel, message, distance),
        None => cpu::charge_receive(kernel, message),
    }
}

#[cold]
fn charge_and_record(kernel: &mut Kernel, id: MessageId) {
    let message = *kernel.protocol.message(id);
    let awaited = kernel.scheduler.clock(message.packet.to) <= message.ready;
    record::begin_receive(kernel, &message);
    let end = spend_receiving(kernel, &message);
    record::end_receive(kernel, &message);
    kernel.observer.received(&message, end, awaited);
}

#[inline(never)]
fn answer(kernel: &mut Kernel, (receiver, sender): (Rank, Rank), route: Route, send: RequestId) {
    wire::send_control(kernel, receiver, sender, Event::Complete(send));
    // The measured time of a rendezvous already holds its answer.
    if route.eager {
        let (cost, _) = send::send_cost(kernel, receiver, Route::short(route.distance), Bytes::ZERO);
        cpu::spend(kernel, receiver, cost);
    }
}

#[inline(never)]
fn search(kernel: &mut Kernel, rank: Rank, passed: u32) {
    cpu::spend_from(
        kernel,
        rank,
        kernel.scheduler.now(),
        kernel.protocol.profile.search_step * passed.into(),
        Use::Overhead,
    );
}

/// Answers the request of a rendezvous.
#[inline(never)]
fn clear(kernel: &mut Kernel, rank: Rank, id: MessageId) {
    cpu::open_stream(kernel, rank, Use::Clear(id));
    wire::ask_for_payload(kernel, id);
}

#[inline(never)]
fn write_payload(kernel: &mut Kernel, rank: Rank, id: RequestId) {
    let (start, bytes) =
        (cpu::open_stream(kernel, rank, Use::Write(id)), kernel.matcher.request(id).span.len());
    let copy = kernel.nodes.network_costs(rank, bytes).send_copy;
    cpu::spend_on_stream(kernel, rank, copy);
    wire::send_payload(kernel, id, start);
}

#[inline(never)]
fn handle(kernel: &mut Kernel, id: MessageId) {
    let message = *kernel.protocol.message(id);
    charge(kernel, id, &message);
    run_handler(kernel, id);
}

/// The payload of an active message is in.
pub(super) fn take_active(kernel: &mut Kernel, id: MessageId) {
    let (message, now) = (*kernel.protocol.message(id), kernel.scheduler.now());
    let receiver = message.packet.to;
    if !message.is_for_hardware() {
        return enqueue(kernel, receiver, Work::Handle(id));
    }
    if kernel.observer.records() {
        let awaited = kernel.scheduler.clock(receiver) <= now && !kernel.scheduler.is_away(receiver);
        kernel.observer.received(&message, now, awaited);
        record::receive_by_hardware(kernel, &message);
    }
    run_handler(kernel, id);
}

fn run_handler(kernel: &mut Kernel, id: MessageId) {
    let Message { packet, source, .. } = kernel.protocol.messages.remove(id.0);
    let header = packet.active_header().expect("only an active message has a handler");
    kernel.handlers.remove(header.handler())(kernel, Arrival { corrupted: packet.payload.is_corrupted() });
    // What a rank sends itself, such as the release of its own lock, is no news to it.
    if source != packet.to {
        requests::notice(kernel, packet.to);
    }
}
