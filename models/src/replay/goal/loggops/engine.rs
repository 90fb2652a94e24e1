//! The event loop. docs/replay.md states the rules that it follows.

use collsim_sim_core::{Bytes, Lookup, Time};

use super::{
    Parameters,
    queue::{Agenda, Event, Lines, Needs},
};
use crate::{
    CallSpan, MessageSpan, Rank, Timeline,
    replay::goal::schedule::{Kind, Operation, Schedule, Stage},
    transport::{Envelope, Queue, Queues},
};

/// In place of an operation's count of unmet dependencies, once it has started.
const STARTED: u32 = u32::MAX;
const MOST_SPANS: usize = 2_000_000;

#[derive(Clone, Copy)]
struct RankState {
    posted: Queue,
    unexpected: Queue,
    /// Its operations that are not complete.
    left: u32,
}

/// An operation, and whose it is.
#[derive(Clone, Copy)]
struct Owned {
    rank: u32,
    id: u32,
}

pub(super) struct Engine<'a> {
    pub schedule: &'a Schedule,
    pub parameters: Parameters,
    agenda: Agenda,
    lines: Lines,
    tickets: u32,
    /// When each resource is next free. Each rank has its CPUs, then a transmit and a receive clock a NIC.
    clocks: Vec<Time>,
    ranks: Vec<RankState>,
    posted: Queues,
    unexpected: Queues,
    needs: Vec<u32>,
    /// For an operation, when its dependencies are really over. For a send that has started, when its CPU was
    /// done with it, and then when the receiver's was. With one CPU a rank its clock says all that, and this is
    /// empty.
    holds: Vec<[Time; 2]>,
    /// What the current event has made ready.
    released: Vec<Owned>,
    /// The timeline, and the place in it of each send's message.
    timeline: Option<(Timeline, Lookup<u32, usize>)>,
    pub messages: u64,
    pub bytes: Bytes,
    pub events: u64,
}

fn envelope(source: u32, tag: u32) -> Envelope {
    Envelope { source: Rank(source), context: 0, tag: tag.cast_signed() }
}

/// LogGOPS charges for each byte after the first.
#[inline(always)]
fn time_for(send: &Operation, ps_per_byte: f64) -> Time {
    Time::from_ps((send.amount.saturating_sub(1) as f64 * ps_per_byte + 0.5) as u64)
}

impl<'a> Engine<'a> {
    pub(super) fn new(schedule: &'a Schedule, parameters: Parameters, keeps_timeline: bool) -> Self {
        let state = |left| RankState { posted: Queue::EMPTY, unexpected: Queue::EMPTY, left };
        Self {
            schedule,
            parameters,
            agenda: Agenda::new(),
            lines: Lines::default(),
            tickets: 0,
            clocks: vec![Time::ZERO; schedule.blocks.len() * (schedule.cpus + 2 * schedule.nics)],
            ranks: schedule.blocks.iter().map(|block| state(block.len() as u32)).collect(),
            posted: Queues::default(),
            unexpected: Queues::default(),
            needs: schedule.needs.clone(),
            holds: vec![[Time::ZERO; 2]; if schedule.cpus > 1 { schedule.operations.len() } else { 0 }],
            released: Vec::new(),
            timeline: keeps_timeline.then(Default::default),
            messages: 0,
            bytes: Bytes::ZERO,
            events: 0,
        }
    }

    /// False if events were left at `limit`.
    pub(super) fn run(&mut self, limit: Time) -> bool {
        let schedule = self.schedule;
        for rank in 0..self.ranks.len() as u32 {
            self.released.extend(schedule.roots(rank).map(|id| Owned { rank, id }));
            self.enqueue_released();
        }
        while let Some(event) = self.agenda.pop() {
            if event.time > limit {
                return false;
            }
            self.events += 1;
            let operation = schedule.operation(event.operation);
            if operation.kind == Kind::Receive {
                self.receive(event, operation);
            } else {
                self.serve(event, operation);
            }
            self.enqueue_released();
        }
        true
    }

    #[inline(always)]
    fn first_clock(&self, rank: u32) -> usize {
        rank as usize * (self.schedule.cpus + 2 * self.schedule.nics)
    }

    /// The CPU clock of an operation on `rank`, and the other clock that it needs, or else that one again.
    #[inline(always)]
    fn clocks_of(&self, rank: u32, operation: &Operation, is_arrival: bool) -> Needs {
        let first = self.first_clock(rank);
        let cpu = first + usize::from(operation.cpu);
        let nic = first + self.schedule.cpus + 2 * usize::from(operation.nic) + usize::from(is_arrival);
        (cpu, if operation.kind == Kind::Send { nic } else { cpu })
    }

    #[inline(always)]
    fn free_at(&self, (cpu, nic): Needs) -> Time {
        self.clocks[cpu].max(self.clocks[nic])
    }

    #[inline(always)]
    fn enqueue(&mut self, time: Time, Owned { rank, id }: Owned, is_arrival: bool) {
        self.tickets += 1;
        self.agenda.push(Event { ticket: self.tickets, time, operation: id, rank, is_arrival, waits: 0 });
    }

    #[inline(always)]
    fn enqueue_released(&mut self) {
        let schedule = self.schedule;
        if self.released.len() > 1 {
            self.released.sort_by_key(|owned| (owned.rank, schedule.operation(owned.id).kind));
        }
        for place in 0..self.released.len() {
            let owned = self.released[place];
            let free = self.free_at(self.clocks_of(owned.rank, schedule.operation(owned.id), false));
            self.enqueue(free.max(self.holds_of(owned.id)[0]), owned, false);
        }
        self.released.clear();
    }

    #[inline(always)]
    fn holds_of(&self, id: u32) -> [Time; 2] {
        self.holds.get(id as usize).copied().unwrap_or_default()
    }

    #[inline(always)]
    fn hold(&mut self, id: u32, which: usize, until: Time) {
        if let Some(holds) = self.holds.get_mut(id as usize) {
            holds[which] = holds[which].max(until);
        }
    }

    /// An operation has reached `stage`, and is really there at `time`.
    #[inline(always)]
    fn reach(&mut self, Owned { rank, id }: Owned, stage: Stage, time: Time) {
        match stage {
            Stage::Start => self.needs[id as usize] = STARTED,
            Stage::End => self.ranks[rank as usize].left -= 1,
        }
        for waiter in self.schedule.awaiting(id, stage) {
            self.hold(waiter, 0, time);
            self.needs[waiter as usize] -= 1;
            if self.needs[waiter as usize] == 0 {
                self.released.push(Owned { rank, id: waiter });
            }
        }
    }

    /// Handles an event that needs clocks, or puts it back.
    #[inline(always)]
    fn serve(&mut self, event: Event, operation: &Operation) {
        let place = if event.is_arrival { operation.peer } else { event.rank };
        let needs = self.clocks_of(place, operation, event.is_arrival);
        let (owned, now) = (Owned { rank: event.rank, id: event.operation }, event.time);
        let waiting = if self.free_at(needs) > now {
            self.lines.join(needs, event)
        } else {
            match operation.kind {
                Kind::Calc => self.calc(owned, operation, needs, now),
                _ if event.is_arrival => self.arrive(owned, operation, needs, now),
                _ => self.send(owned, operation, needs, now),
            }
            if self.timeline.is_some() {
                self.record(event, place, self.clocks[needs.0]);
            }
            self.lines.leave(needs, event)
        };
        if let Some(event) = waiting {
            self.agenda.push(Event { time: self.free_at(needs), ..event });
        }
    }

    fn calc(&mut self, owned: Owned, calc: &Operation, (cpu, _): Needs, now: Time) {
        self.clocks[cpu] = now + Time::from_ns(calc.amount);
        self.reach(owned, Stage::Start, now);
        self.reach(owned, Stage::End, self.clocks[cpu]);
    }

    #[inline(always)]
    fn send(&mut self, owned: Owned, send: &Operation, (cpu, nic): Needs, now: Time) {
        let Parameters { latency, overhead, gap, gap_per_byte, overhead_per_byte, eager_limit } =
            self.parameters;
        let done = now + overhead + time_for(send, overhead_per_byte);
        (self.clocks[cpu], self.clocks[nic]) = (done, now + gap + time_for(send, gap_per_byte));
        if send.peer != owned.rank {
            self.messages += 1;
            self.bytes += Bytes(send.amount);
        }
        self.enqueue(now + overhead + latency, owned, true);
        self.hold(owned.id, 0, done);
        self.reach(owned, Stage::Start, now);
        if send.amount <= eager_limit.0 {
            self.reach(owned, Stage::End, done);
        }
    }

    #[inline(always)]
    fn arrive(&mut self, sent: Owned, send: &Operation, (cpu, nic): Needs, now: Time) {
        let Parameters { overhead, gap, gap_per_byte, overhead_per_byte, .. } = self.parameters;
        self.clocks[cpu] = now + overhead + time_for(send, overhead_per_byte.max(gap_per_byte));
        self.clocks[nic] = now + gap + time_for(send, gap_per_byte);
        self.hold(sent.id, 1, self.clocks[cpu]);
        let (state, envelope) = (&mut self.ranks[send.peer as usize], envelope(sent.rank, send.tag));
        match self.posted.take(Rank(send.peer), &mut state.posted, envelope) {
            Some(found) => self.pair(sent, Owned { rank: send.peer, id: found.id }, now),
            None => self.unexpected.push(&mut state.unexpected, envelope, sent.id),
        }
    }

    #[inline(always)]
    fn receive(&mut self, Event { rank, operation: id, time: now, .. }: Event, receive: &Operation) {
        self.reach(Owned { rank, id }, Stage::Start, now);
        let (state, envelope) = (&mut self.ranks[rank as usize], envelope(receive.peer, receive.tag));
        let Some(found) = self.unexpected.take(Rank(rank), &mut state.unexpected, envelope) else {
            return self.posted.push(&mut state.posted, envelope, id);
        };
        if let Some((timeline, places)) = &mut self.timeline
            && let Some(message) = places.get(&found.id).map(|&place| &mut timeline.messages[place])
        {
            message.cleared = (message.bytes > self.parameters.eager_limit).then_some(now);
        }
        let is_wildcard = envelope.source == Envelope::ANY_SOURCE;
        let sender = if is_wildcard { self.schedule.owner_of(found.id) } else { receive.peer };
        self.pair(Owned { rank: sender, id: found.id }, Owned { rank, id }, now);
    }

    /// A message has met its receive.
    #[inline(always)]
    fn pair(&mut self, sent: Owned, received: Owned, now: Time) {
        let (send, [handed_over, taken_in]) = (self.schedule.operation(sent.id), self.holds_of(sent.id));
        if send.amount > self.parameters.eager_limit.0 {
            let (cpu, nic) = self.clocks_of(sent.rank, send, false);
            (self.clocks[cpu], self.clocks[nic]) = (self.clocks[cpu].max(now), self.clocks[nic].max(now));
            self.reach(sent, Stage::End, now.max(handed_over));
        }
        self.reach(received, Stage::End, now.max(taken_in));
    }

    /// Notes that `event` has kept a CPU of `rank` busy until `end`.
    #[cold]
    fn record(&mut self, event: Event, rank: u32, end: Time) {
        let Some((timeline, places)) = &mut self.timeline else { return };
        let Operation { kind, line, peer, tag, amount, .. } = *self.schedule.operation(event.operation);
        if let Some(&place) = places.get(&event.operation) {
            let message = &mut timeline.messages[place];
            (message.received, message.awaited) = (Some(end), event.waits == 0);
        }
        if timeline.calls.len() == MOST_SPANS {
            timeline.truncated = true;
            return;
        }
        let (call, line) =
            if event.is_arrival { (Kind::Receive.call(), None) } else { (kind.call(), Some(line)) };
        timeline.calls.push(CallSpan { rank: Rank(rank), call, line, start: event.time, end: Some(end) });
        if kind == Kind::Send && peer != rank {
            places.insert(event.operation, timeline.messages.len());
            let (from, to, tag, bytes) = (Rank(rank), Rank(peer), tag.cast_signed(), Bytes(amount));
            timeline.messages.push(MessageSpan {
                from,
                to,
                tag,
                bytes,
                sent: event.time,
                received: None,
                awaited: false,
                cleared: None,
            });
        }
    }

    pub(super) fn take_timeline(&mut self) -> Option<Timeline> {
        Some(self.timeline.take()?.0)
    }

    pub(super) fn has_started(&self, id: u32) -> bool {
        self.needs[id as usize] == STARTED
    }

    pub(super) fn has_finished(&self, rank: u32) -> bool {
        self.ranks[rank as usize].left == 0
    }

    /// The latest CPU clock of `rank`.
    pub(super) fn finish_of(&self, rank: u32) -> Time {
        self.clocks[self.first_clock(rank)..][..self.schedule.cpus].iter().copied().max().unwrap_or_default()
    }

    /// The receives of `rank` that no message has met.
    pub(super) fn posted_at(&self, rank: u32) -> impl Iterator<Item = u32> {
        self.posted.iter(Rank(rank), self.ranks[rank as usize].posted).map(|(_, id)| id)
    }

    /// The sends whose messages lie at `rank` without a receive, and their ranks.
    pub(super) fn unexpected_at(&self, rank: u32) -> impl Iterator<Item = (u32, u32)> {
        let messages = self.unexpected.iter(Rank(rank), self.ranks[rank as usize].unexpected);
        messages.map(|(envelope, id)| (envelope.source.0, id))
    }
}
