//! Sends the messages of a window, and acts on each where it arrives.

use std::rc::Rc;

use collsim_kernel::{
    Kernel, cpu, failure,
    protocol::{self, Active, Agent},
};
use collsim_sim_core::{Bytes, Time};
use collsim_spec::ErrorClass;

use super::{
    LockKind,
    component::TargetCpu,
    conflicts::MemoryAccess,
    lock_queue::Level,
    message::{Leg, Message, Signal},
    state::{Shared, Slot},
    transfer::{INTEGER, Transfer},
};

impl Shared {
    pub(super) fn share_a_node(&self, kernel: &Kernel, one: u32, other: u32) -> bool {
        kernel.nodes.node_of(self.rank(one)) == kernel.nodes.node_of(self.rank(other))
    }

    /// Who takes the messages between two members.
    pub(super) fn agent(&self, kernel: &Kernel, one: u32, other: u32) -> Agent {
        let needs_cpu = match self.profile.target_cpu {
            TargetCpu::Never => false,
            TargetCpu::OnOtherNodes => !self.share_a_node(kernel, one, other),
            TargetCpu::Always => one != other,
        };
        if needs_cpu { Agent::Cpu } else { Agent::Hardware }
    }

    /// Sends a message from the CPU of `from`.
    pub(super) fn send(self: &Rc<Self>, kernel: &mut Kernel, from: u32, to: u32, message: Message) {
        let counted = kernel.observer.counts_sends_of(self.rank(from));
        self.transmit(kernel, Leg { from, to, counted }, (Agent::Cpu, Time::ZERO), message);
    }

    /// Sends a message from whoever takes those that come the other way.
    fn reply(self: &Rc<Self>, kernel: &mut Kernel, leg: Leg, message: Message) {
        self.transmit(kernel, leg, (self.agent(kernel, leg.from, leg.to), Time::ZERO), message);
    }

    fn answer(self: &Rc<Self>, kernel: &mut Kernel, request: Leg, id: u64, value: i64) {
        self.reply(kernel, request.back(), Message::Answer { id, value, bytes: Bytes::ZERO });
    }

    /// Sends a message that stands for retries which were left out, or for the end of a rendezvous. It costs no CPU to send, and does not count.
    pub(super) fn hint(self: &Rc<Self>, kernel: &mut Kernel, from: u32, to: u32, message: Message) {
        self.transmit(kernel, Leg { from, to, counted: false }, (Agent::Hardware, Time::ZERO), message);
    }

    fn transmit(
        self: &Rc<Self>,
        kernel: &mut Kernel,
        leg: Leg,
        (sent_by, not_before): (Agent, Time),
        message: Message,
    ) {
        let (from, to, bytes) = (self.rank(leg.from), self.rank(leg.to), message.bytes());
        let handled_by = self.agent(kernel, leg.from, leg.to);
        let counted = sent_by == Agent::Cpu || bytes > Bytes::ZERO;
        let is_emulated = self.profile.is_emulated;
        let active = Active {
            from,
            to,
            tag: message.tag(),
            purpose: message.purpose(),
            bytes,
            sent_by,
            handled_by,
            counted,
            is_emulated,
            not_before,
        };
        // A passive target does not know which of the origin's calls are being measured.
        let own_setting = kernel.observer.counts_sends_of(from);
        kernel.observer.count_sends_of(from, leg.counted);
        let ticket = message.lane().map(|lane| self.in_order.borrow_mut().send(leg.from, leg.to, lane));
        let shared = self.clone();
        protocol::send_active(kernel, active, move |kernel, arrival| {
            let message = if arrival.corrupted { shared.damage(kernel, leg, message) } else { Some(message) };
            match (message, ticket) {
                (None, _) => {}
                (Some(message), None) => shared.deliver(kernel, leg, message),
                (Some(message), Some(ticket)) => {
                    let due = shared.in_order.borrow_mut().arrive(ticket, (leg, message));
                    due.into_iter().for_each(|(leg, message)| shared.deliver(kernel, leg, message));
                }
            }
        });
        kernel.observer.count_sends_of(from, own_setting);
    }

    /// What is left of a corrupted message: wrong data, or nothing that the library can read.
    fn damage(&self, kernel: &mut Kernel, leg: Leg, message: Message) -> Option<Message> {
        let (from, to) = (self.rank(leg.from), self.rank(leg.to));
        if message.data() == Bytes::ZERO {
            failure::abort(
                kernel,
                to,
                ErrorClass::INTERN,
                format!("a window's message from rank {from} is malformed"),
            );
            return None;
        }
        kernel.observer.note_wrong_data("corrupted", to, || {
            let text =
                format!("the data of a one-sided operation reached rank {to} from rank {from} corrupted");
            (text, "check the path between the two, or add a checksum to the data".to_owned())
        });
        Some(match message {
            Message::Transfer(transfer) => Message::Transfer(transfer.corrupted()),
            Message::Answer { id, value, bytes } => Message::Answer { id, value: value ^ 1, bytes },
            other => other,
        })
    }

    fn deliver(self: &Rc<Self>, kernel: &mut Kernel, leg: Leg, message: Message) {
        let Leg { from, to, .. } = leg;
        self.note_news(to, message);
        match message {
            Message::Transfer(transfer) => return self.take_transfer(kernel, leg, transfer),
            Message::TakeTicket { id } => {
                let counter = &mut self.member(to).posts.counter;
                let ticket = std::mem::replace(counter, counter.wrapping_add(1));
                return self.answer(kernel, leg, id, ticket.into());
            }
            Message::Lock(level, kind) => return self.take_lock_request(kernel, leg, level, kind),
            Message::Answer { id, value, .. } => {
                let outstanding = &mut self.member(to).outstanding;
                outstanding.give_back(kernel, (from, id));
                if let Some(Some(reply)) = outstanding.unanswered.remove(&(from, id)) {
                    reply.set(Some(value));
                }
            }
            Message::ClaimSlot { id, slot } => {
                let won = self.claim_slot(leg, slot);
                self.answer(kernel, leg, id, won.into());
            }
            Message::SlotFreed => self.member(to).outstanding.slot_freed = true,
            // Its arrival wakes the rank, as any news does.
            Message::IntegerChanged => {}
            Message::Post => self.take_post(kernel, to, from),
            Message::Granted(Level::Member) => self.admit(kernel, to, from),
            Message::Granted(Level::Window) => self.member(to).outstanding.wants_window = None,
            Message::After(0, signal) => self.take_signal(kernel, leg, signal),
            Message::After(writes, signal) => {
                self.member(to).inflow.entry(from).or_default().held_back = Some((writes, signal));
                self.release_signal(kernel, leg);
            }
        }
        self.member(to).wake(kernel);
    }

    /// Notes what the arrival of `message` may tell the program of member `to`.
    fn note_news(&self, to: u32, message: Message) {
        let (order, rank) = (&self.order, self.rank(to));
        match message {
            Message::Transfer(transfer) if transfer.action.usage().writes() => order.note_write_to(rank),
            Message::Answer { bytes, .. } if bytes > Bytes::ZERO => order.hear(rank),
            Message::Granted(_) if order.has_exclusive_locks.get() => order.hear(rank),
            _ => {}
        }
    }

    fn take_transfer(self: &Rc<Self>, kernel: &mut Kernel, leg: Leg, transfer: Transfer) {
        let payload = self.payloads.borrow_mut().remove(&(leg.from, transfer.id));
        let location = payload
            .as_ref()
            .and_then(|payload| payload.ranges.first())
            .map_or(transfer.offset, |range| range.start);
        let has_written = payload.is_some_and(|payload| (payload.arrive)(transfer.is_corrupted));
        let old = transfer.apply(&mut self.member(leg.to));
        if has_written || !transfer.action.fetches() || self.member(leg.to).integer(transfer.offset) != old {
            self.note_write(kernel, leg.to);
        }
        let agent = self.agent(kernel, leg.from, leg.to);
        if agent == Agent::Cpu && transfer.is_atomic() {
            cpu::spend_reducing(kernel, self.rank(leg.to), transfer.bytes);
        }
        if transfer.is_answered(agent) {
            let takes_turns = agent == Agent::Hardware && transfer.is_atomic();
            let turn =
                if takes_turns { self.take_turn(kernel, leg, location, transfer.bytes) } else { Time::ZERO };
            let answer = Message::Answer { id: transfer.id, value: old, bytes: transfer.inbound() };
            return self.transmit(kernel, leg.back(), (agent, turn), answer);
        }
        if self.is_read_in_place(kernel, leg.from, leg.to, transfer) {
            self.hint(
                kernel,
                leg.to,
                leg.from,
                Message::Answer { id: transfer.id, value: 0, bytes: Bytes::ZERO },
            );
        }
        self.member(leg.to).inflow.entry(leg.from).or_default().taken += 1;
        self.release_signal(kernel, leg);
    }

    /// When the hardware gets to an atomic that arrives now, after the earlier ones on its location.
    fn take_turn(&self, kernel: &Kernel, Leg { from, to, .. }: Leg, offset: Bytes, bytes: Bytes) -> Time {
        /// No gap between atomics is as long, so older ones are forgotten.
        const MEMORY: Time = Time::from_us(10);
        const REMEMBERED: usize = 64;
        let (now, origin, last) =
            (kernel.scheduler.now(), self.rank(from), &mut self.member(to).last_atomics);
        // An origin holds a lock while it reduces a vector, so two of them cannot do that at once.
        let hold = if bytes > INTEGER { kernel.nodes.reduce_time(self.rank(to), bytes) } else { Time::ZERO };
        let after = |&(time, before): &(Time, _)| {
            time + hold + protocol::atomic_gap(kernel, [before, origin], self.rank(to))
        };
        let turn = last.get(&offset).map_or(now, after).max(now);
        if last.insert(offset, (turn, origin)).is_none() && last.len().is_multiple_of(REMEMBERED) {
            last.retain(|_, &mut (time, _)| time + MEMORY > now);
        }
        turn
    }

    /// Acts on the signal that was held back, if the writes before it are in.
    fn release_signal(self: &Rc<Self>, kernel: &mut Kernel, leg: Leg) {
        let mut target = self.member(leg.to);
        let inflow = &target.inflow[&leg.from];
        if let Some((_, signal)) = inflow.held_back.filter(|&(writes, _)| inflow.taken >= writes) {
            target.inflow.remove(&leg.from);
            target.wake(kernel);
            drop(target);
            self.take_signal(kernel, leg, signal);
        }
    }

    fn take_signal(self: &Rc<Self>, kernel: &mut Kernel, leg: Leg, signal: Signal) {
        match signal {
            Signal::Flush { id } => self.answer(kernel, leg, id, 0),
            Signal::Complete => self.member(leg.to).completions.push(leg.from),
            Signal::Unlock { level, id } => {
                if let Some(id) = id {
                    self.member(leg.to).log.retire(leg.from);
                    self.answer(kernel, leg, id, 0);
                }
                let successors = self.member(leg.to).lock_queue(level).release(level, leg.from);
                for to in successors {
                    self.reply(kernel, Leg { to, ..leg.back() }, Message::Granted(level));
                }
            }
        }
    }

    fn take_lock_request(self: &Rc<Self>, kernel: &mut Kernel, leg: Leg, level: Level, kind: LockKind) {
        if self.member(leg.to).lock_queue(level).request(level, leg.from, kind) {
            self.reply(kernel, leg.back(), Message::Granted(level));
        }
    }

    fn claim_slot(&self, Leg { from, to, .. }: Leg, slot: u32) -> bool {
        let slots = &mut self.member(to).posts.slots;
        if let Some(taken) = slots.get_mut(&slot) {
            taken.retrying.push(from);
            return false;
        }
        slots.insert(slot, Slot { poster: from, retrying: Vec::new() });
        true
    }

    /// Takes the posts out of the slots of `me`.
    pub(super) fn empty_slots(self: &Rc<Self>, kernel: &mut Kernel, me: u32) {
        let slots = std::mem::take(&mut self.member(me).posts.slots);
        for Slot { poster, retrying } in slots.into_values() {
            self.take_post(kernel, me, poster);
            for to in retrying {
                self.hint(kernel, me, to, Message::SlotFreed);
            }
        }
    }

    fn take_post(self: &Rc<Self>, kernel: &mut Kernel, me: u32, poster: u32) {
        let mut member = self.member(me);
        if member.starts_on(poster) && member.outstanding.deferred.contains_key(&poster) {
            drop(member);
            self.admit(kernel, me, poster);
        } else {
            *member.posts.unmatched.entry(poster).or_default() += 1;
        }
    }

    /// `origin` may now reach `target`, and sends what it has deferred.
    fn admit(self: &Rc<Self>, kernel: &mut Kernel, origin: u32, target: u32) {
        let deferred = self.member(origin).outstanding.deferred.remove(&target);
        for transfer in deferred.into_iter().flatten() {
            self.launch(kernel, origin, target, transfer);
        }
    }

    /// Whether the data of a write stays in the origin's buffer until the target has taken it, as that of a rendezvous does.
    fn is_read_in_place(&self, kernel: &Kernel, origin: u32, target: u32, transfer: Transfer) -> bool {
        let within_node = self.share_a_node(kernel, origin, target);
        let is_copied_by_origin = within_node && self.agent(kernel, origin, target) == Agent::Hardware;
        !is_copied_by_origin && transfer.bytes > kernel.nodes.eager_limit(within_node)
    }

    /// Sends an operation to a target that the origin may reach.
    pub(super) fn launch(self: &Rc<Self>, kernel: &mut Kernel, origin: u32, target: u32, transfer: Transfer) {
        let Transfer { id, offset, bytes, action, line, time, .. } = transfer;
        let (call, ranges) = match self.payloads.borrow().get(&(origin, id)) {
            Some(payload) => (payload.call, payload.ranges.clone()),
            None => (action.call(), std::iter::once(offset..offset + bytes).collect()),
        };
        let is_answered = transfer.is_answered(self.agent(kernel, origin, target));
        let is_copied = !self.is_read_in_place(kernel, origin, target, transfer);
        let mut member = self.member(origin);
        let outstanding = &mut member.outstanding;
        *outstanding.unflushed.entry(target).or_default() += u64::from(!is_answered);
        if !is_answered && is_copied {
            outstanding.unanswered.remove(&(target, id));
        }
        if action.fetches() {
            outstanding.reading.insert(target);
        } else if is_copied {
            outstanding.give_back(kernel, (target, id));
        }
        drop(member);
        self.send(kernel, origin, target, Message::Transfer(transfer));
        for range in ranges.into_iter().filter(|range| !range.is_empty()) {
            let (usage, began, fetches) = (action.usage(), self.order.now(), action.fetches());
            let access =
                MemoryAccess { origin, call, line, time, usage, range, began, fetches, is_local: false };
            self.check_operation(kernel, target, &access);
        }
    }
}
