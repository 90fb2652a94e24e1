//! The event loop. docs/replay.md states the rules that it follows.

use crate::goal::schedule::{ANY, Kind, Operation, Schedule, Stage};
use collsim_kernel::{CriticalPath, Envelope, Queue, Queues, Timeline};
use collsim_mpi::{Detail, Progress, Rank};
use collsim_sim_core::{Bytes, Time, cache};

use super::{
    parameters::Parameters,
    paths::Paths,
    queue::{Agenda, Event, Lines, Needs},
    recorder::Recorder,
};

const MOST_PREFETCHED: usize = 2;

#[derive(Clone, Copy)]
struct RankState {
    posted: Queue,
    unexpected: Queue,
    /// Its operations that are not complete.
    left: u32,
    /// The size of its open sends and receives.
    buffers: Bytes,
}

/// An operation, and whose it is.
#[derive(Clone, Copy)]
struct Owned<'a> {
    rank: u32,
    id: u32,
    operation: &'a Operation,
}

impl<'a> Owned<'a> {
    #[inline(always)]
    fn of(schedule: &'a Schedule, rank: u32, id: u32) -> Self {
        Self { rank, id, operation: schedule.operation(id) }
    }
}

/// How long a message of `size` keeps each resource busy.
#[derive(Clone, Copy)]
struct Costs {
    size: u64,
    sender: Time,
    receiver: Time,
    nic: Time,
}

impl Costs {
    fn of(size: u64, parameters: &Parameters) -> Self {
        let Parameters { overhead, gap, gap_per_byte, overhead_per_byte, .. } = *parameters;
        // LogGOPS charges for each byte after the first.
        let bytes_at =
            |ps_per_byte: f64| Time::from_ps((size.saturating_sub(1) as f64 * ps_per_byte + 0.5) as u64);
        let (on_cpu, on_wire) = (bytes_at(overhead_per_byte), bytes_at(gap_per_byte));
        Self { size, sender: overhead + on_cpu, receiver: overhead + on_cpu.max(on_wire), nic: gap + on_wire }
    }
}

/// Those who record the run, of whom there is at least one.
struct Watchers {
    recorder: Option<Recorder>,
    paths: Option<Paths>,
}

pub(super) struct Engine<'a> {
    pub schedule: &'a Schedule,
    pub parameters: Parameters,
    /// Those of the last message, since the next mostly has its size.
    costs: Costs,
    agenda: Agenda,
    lines: Lines,
    tickets: u32,
    /// When each resource is next free. Each rank has its CPUs, then a transmit and a receive clock a NIC.
    clocks: Vec<Time>,
    cpus: u16,
    clocks_per_rank: u16,
    ranks: Vec<RankState>,
    posted: Queues,
    unexpected: Queues,
    /// A bit for each operation.
    started: Vec<u64>,
    /// For each operation with several dependencies, how many of them are met.
    met: Vec<u32>,
    /// For an operation, when its dependencies are really over. For a send that has started, when its CPU was
    /// done with it, and then when the receiver's was. With one CPU a rank its clock says all that, and this is
    /// empty.
    holds: Vec<[Time; 2]>,
    /// What the current event has made ready.
    released: Vec<Owned<'a>>,
    watchers: Option<Box<Watchers>>,
    pub messages: u64,
    pub bytes: Bytes,
    pub events: u64,
    /// The most that any rank had in open sends and receives.
    pub peak_buffers: Bytes,
}

fn envelope(source: u32, tag: u32) -> Envelope {
    Envelope { source: Rank(source), context: 0, tag: tag.cast_signed() }
}

impl<'a> Engine<'a> {
    pub(super) fn new(schedule: &'a Schedule, parameters: Parameters, detail: Detail) -> Self {
        let state =
            |left| RankState { posted: Queue::EMPTY, unexpected: Queue::EMPTY, left, buffers: Bytes::ZERO };
        let clocks_per_rank = schedule.cpus + 2 * schedule.nics;
        Self {
            schedule,
            parameters,
            costs: Costs::of(0, &parameters),
            agenda: Agenda::new(),
            lines: Lines::default(),
            tickets: 0,
            clocks: vec![Time::ZERO; schedule.blocks.len() * clocks_per_rank],
            cpus: schedule.cpus as u16,
            clocks_per_rank: clocks_per_rank as u16,
            ranks: schedule.blocks.iter().map(|block| state(block.len() as u32)).collect(),
            posted: Queues::new(false),
            unexpected: Queues::new(false),
            started: vec![0; schedule.operations.len().div_ceil(64)],
            met: vec![0; schedule.operations.len()],
            holds: vec![[Time::ZERO; 2]; if schedule.cpus > 1 { schedule.operations.len() } else { 0 }],
            released: Vec::new(),
            watchers: (detail.timeline || detail.path).then(|| {
                let paths = detail.path.then(|| Paths::new(schedule, parameters));
                Box::new(Watchers { recorder: detail.timeline.then(Default::default), paths })
            }),
            messages: 0,
            bytes: Bytes::ZERO,
            events: 0,
            peak_buffers: Bytes::ZERO,
        }
    }

    /// False if events were left at `limit`.
    pub(super) fn run(&mut self, limit: Time, progress: &Progress) -> bool {
        let schedule = self.schedule;
        for rank in 0..self.ranks.len() as u32 {
            self.released.extend(schedule.roots(rank).map(|id| Owned::of(schedule, rank, id)));
            self.enqueue_released();
        }
        loop {
            while let Some(event) = self.agenda.pop() {
                self.handle(event);
            }
            progress.set(self.messages);
            match self.agenda.advance() {
                Some(time) if time <= limit => {}
                next => return next.is_none(),
            }
        }
    }

    #[inline(always)]
    fn handle(&mut self, event: Event) {
        self.events += 1;
        let owned = Owned::of(self.schedule, event.rank, event.operation);
        match owned.operation.kind {
            Kind::Receive => self.receive(owned, event.time),
            Kind::Calc => self.serve(event, owned, owned.rank, Self::calc),
            Kind::Send if event.is_arrival => self.serve(event, owned, owned.operation.peer, Self::arrive),
            Kind::Send => self.serve(event, owned, owned.rank, Self::send),
        }
        if !self.released.is_empty() {
            self.enqueue_released();
        }
    }

    #[inline(always)]
    fn first_clock(&self, rank: u32) -> usize {
        rank as usize * usize::from(self.clocks_per_rank)
    }

    /// The CPU clock of an operation on `rank`, and the other clock that it needs, or else that one again.
    #[inline(always)]
    fn clocks_of(&self, rank: u32, operation: &Operation, is_arrival: bool) -> Needs {
        let first = self.first_clock(rank);
        let cpu = first + usize::from(operation.cpu);
        let nic = first + usize::from(self.cpus) + 2 * usize::from(operation.nic) + usize::from(is_arrival);
        (cpu, if operation.kind == Kind::Send { nic } else { cpu })
    }

    #[inline(always)]
    fn free_at(&self, (cpu, nic): Needs) -> Time {
        self.clocks[cpu].max(self.clocks[nic])
    }

    #[inline(always)]
    fn enqueue(&mut self, time: Time, Owned { rank, id, .. }: Owned, is_arrival: bool) {
        self.tickets += 1;
        self.agenda.push(Event { ticket: self.tickets, time, operation: id, rank, is_arrival, waits: 0 });
    }

    #[inline(always)]
    fn enqueue_released(&mut self) {
        let order = |owned: &Owned| u64::from(owned.rank) << 8 | owned.operation.kind as u64;
        if !self.released.is_sorted_by_key(order) {
            self.released.sort_by_key(order);
        }
        for place in 0..self.released.len() {
            let owned = self.released[place];
            // Each event is of another rank, far off in memory, so what this one will release is loaded meanwhile.
            for waiter in self.schedule.dependants_of(owned.operation).take(MOST_PREFETCHED) {
                cache::prefetch(self.schedule.operation(waiter.operation()));
            }
            let free = self.free_at(self.clocks_of(owned.rank, owned.operation, false));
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
    fn reach(&mut self, Owned { rank, id, operation }: Owned<'a>, stage: Stage, time: Time) {
        let state = &mut self.ranks[rank as usize];
        let buffer = Bytes(if operation.kind == Kind::Calc { 0 } else { operation.amount });
        match stage {
            Stage::Start => {
                self.started[id as usize / 64] |= 1 << (id % 64);
                state.buffers += buffer;
                self.peak_buffers = self.peak_buffers.max(state.buffers);
            }
            Stage::End => {
                (state.left, state.buffers) = (state.left - 1, state.buffers.saturating_sub(buffer))
            }
        }
        if operation.fan_out == 0 {
            return;
        }
        for id in self.schedule.awaiting(operation, stage) {
            let waiter = Owned::of(self.schedule, rank, id);
            self.hold(id, 0, time);
            if waiter.operation.needs > 1 {
                self.met[id as usize] += 1;
                if self.met[id as usize] < waiter.operation.needs {
                    continue;
                }
            }
            self.released.push(waiter);
        }
    }

    /// Lets `act` handle an event if its clocks on `rank` are free, or else puts it back.
    #[inline(always)]
    fn serve(
        &mut self,
        event: Event,
        owned: Owned<'a>,
        rank: u32,
        act: impl Fn(&mut Self, Owned<'a>, Needs, Time),
    ) {
        let needs = self.clocks_of(rank, owned.operation, event.is_arrival);
        let waiting = if self.free_at(needs) > event.time {
            self.lines.join(needs, event)
        } else {
            act(self, owned, needs, event.time);
            if self.watchers.is_some() {
                self.record(event, rank, self.clocks[needs.0]);
            }
            self.lines.leave(needs, event)
        };
        if let Some(event) = waiting {
            self.agenda.push(Event { time: self.free_at(needs), ..event });
        }
    }

    #[inline(always)]
    fn costs_of(&mut self, send: &Operation) -> Costs {
        if self.costs.size != send.amount {
            self.costs = Costs::of(send.amount, &self.parameters);
        }
        self.costs
    }

    fn calc(&mut self, calc: Owned<'a>, (cpu, _): Needs, now: Time) {
        self.clocks[cpu] = now + Time::from_ns(calc.operation.amount);
        self.reach(calc, Stage::Start, now);
        self.reach(calc, Stage::End, self.clocks[cpu]);
    }

    #[inline(always)]
    fn send(&mut self, send: Owned<'a>, (cpu, nic): Needs, now: Time) {
        let costs = self.costs_of(send.operation);
        let done = now + costs.sender;
        (self.clocks[cpu], self.clocks[nic]) = (done, now + costs.nic);
        if send.operation.peer != send.rank {
            self.messages += 1;
            self.bytes += Bytes(costs.size);
        }
        self.enqueue(now + self.parameters.overhead + self.parameters.latency, send, true);
        self.hold(send.id, 0, done);
        self.reach(send, Stage::Start, now);
        if costs.size <= self.parameters.eager_limit.0 {
            self.reach(send, Stage::End, done);
        }
    }

    #[inline(always)]
    fn arrive(&mut self, send: Owned<'a>, (cpu, nic): Needs, now: Time) {
        let (costs, &Operation { peer, tag, .. }) = (self.costs_of(send.operation), send.operation);
        (self.clocks[cpu], self.clocks[nic]) = (now + costs.receiver, now + costs.nic);
        self.hold(send.id, 1, now + costs.receiver);
        let (state, envelope) = (&mut self.ranks[peer as usize], envelope(send.rank, tag));
        match self.posted.take(Rank(peer), &mut state.posted, envelope) {
            Some(found) => self.pair(send, Owned::of(self.schedule, peer, found.id), now),
            None => self.unexpected.push(&mut state.unexpected, envelope, send.id),
        }
    }

    #[inline(always)]
    fn receive(&mut self, receive: Owned<'a>, now: Time) {
        self.reach(receive, Stage::Start, now);
        let Operation { peer, tag, .. } = *receive.operation;
        let (state, envelope) = (&mut self.ranks[receive.rank as usize], envelope(peer, tag));
        let Some(found) = self.unexpected.take(Rank(receive.rank), &mut state.unexpected, envelope) else {
            return self.posted.push(&mut state.posted, envelope, receive.id);
        };
        if self.watchers.is_some() {
            self.record_late_receive(found.id, receive.rank, now);
        }
        let sender = if peer == ANY { self.schedule.owner_of(found.id) } else { peer };
        self.pair(Owned::of(self.schedule, sender, found.id), receive, now);
    }

    /// A message has met its receive.
    #[inline(always)]
    fn pair(&mut self, send: Owned<'a>, receive: Owned<'a>, now: Time) {
        let [handed_over, taken_in] = self.holds_of(send.id);
        if send.operation.amount > self.parameters.eager_limit.0 {
            let (cpu, nic) = self.clocks_of(send.rank, send.operation, false);
            (self.clocks[cpu], self.clocks[nic]) = (self.clocks[cpu].max(now), self.clocks[nic].max(now));
            self.reach(send, Stage::End, now.max(handed_over));
        }
        self.reach(receive, Stage::End, now.max(taken_in));
    }

    #[cold]
    fn record(&mut self, event: Event, rank: u32, end: Time) {
        let Some(Watchers { recorder, paths }) = self.watchers.as_deref_mut() else { return };
        recorder.iter_mut().for_each(|recorder| recorder.record(self.schedule, event, rank, end));
        paths.iter_mut().for_each(|paths| paths.record(self.schedule, event, rank, end));
    }

    #[cold]
    fn record_late_receive(&mut self, send: u32, receiver: u32, now: Time) {
        let Some(Watchers { recorder, paths }) = self.watchers.as_deref_mut() else { return };
        let eager_limit = self.parameters.eager_limit;
        recorder.iter_mut().for_each(|recorder| recorder.note_late_receive(send, eager_limit, now));
        if let Some(paths) = paths.as_mut().filter(|_| self.schedule.operation(send).amount > eager_limit.0) {
            paths.release(receiver, self.schedule.owner_of(send), now);
        }
    }

    pub(super) fn take_timeline(&mut self) -> Option<Timeline> {
        Some(self.watchers.as_mut()?.recorder.take()?.timeline)
    }

    /// That of a run whose ranks have all finished, if it was asked for.
    pub(super) fn critical_path(&self) -> Option<CriticalPath> {
        let finish_times = (0..self.ranks.len() as u32).map(|rank| self.finish_of(rank));
        self.watchers.as_ref()?.paths.as_ref()?.conclude(finish_times)
    }

    pub(super) fn has_started(&self, id: u32) -> bool {
        self.started[id as usize / 64] & 1 << (id % 64) != 0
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
