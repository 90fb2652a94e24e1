//! What a run notes down for its result.

use std::collections::BTreeMap;

use collsim_sim_core::{Bytes, Lookup, Time};

use super::{
    Activity, RequestId, World, active,
    event::{Message, Packet},
    rank::RankState,
};
use crate::{Detail, Rank};

const MOST_CALLS: usize = 2_000_000;
const MOST_MESSAGES: usize = 2_000_000;

/// One rank in one call.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CallSpan {
    /// Who made it.
    pub rank: Rank,
    /// Such as `MPI_Barrier`, or `compute`.
    pub call: &'static str,
    /// The line of the rank program, if there is one.
    pub line: Option<u32>,
    /// When it began.
    pub start: Time,
    /// When it returned, if it did.
    pub end: Option<Time>,
}

/// One message.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MessageSpan {
    /// The sender.
    pub from: Rank,
    /// The receiver.
    pub to: Rank,
    /// Its tag. Those of the libraries' collectives are negative.
    pub tag: i32,
    /// Its size.
    pub bytes: Bytes,
    /// When the send began.
    pub sent: Time,
    /// When the receiver had taken it in, if it ever did.
    pub received: Option<Time>,
    /// If it was never received: when it had reached the receiver whole, if it did.
    pub arrived: Option<Time>,
    /// Whether an adapter or shared memory took it in, whatever the receiver was doing.
    pub by_hardware: bool,
    /// Whether the receiver was idle until it came.
    pub awaited: bool,
    /// When its receive was posted, if the sender had to wait for that.
    pub cleared: Option<Time>,
}

impl MessageSpan {
    pub(crate) fn on_its_way(from: Rank, to: Rank, tag: i32, bytes: Bytes, sent: Time) -> Self {
        let (received, arrived, cleared) = (None, None, None);
        Self { from, to, tag, bytes, sent, received, arrived, by_hardware: false, awaited: false, cleared }
    }
}

/// The calls and messages of a run, each in the order of their starts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Timeline {
    /// The calls that the programs made.
    pub calls: Vec<CallSpan>,
    /// The messages between different ranks.
    pub messages: Vec<MessageSpan>,
    /// For each rank up to the last that did anything: when it last entered or left a call, sent or received.
    pub last_active: Vec<Time>,
    /// Whether the run went on after two million of either.
    pub truncated: bool,
}

impl Timeline {
    /// Leaves out what lies after `end`. A rank's clock may run past the time at which its run is stopped.
    pub(crate) fn cut_at(&mut self, end: Time) {
        let cut = |time: &mut Option<Time>| *time = time.filter(|&time| time <= end);
        self.calls.retain(|call| call.start <= end);
        self.calls.iter_mut().for_each(|call| cut(&mut call.end));
        self.messages.retain(|message| message.sent <= end);
        for message in &mut self.messages {
            [&mut message.received, &mut message.arrived, &mut message.cleared].into_iter().for_each(cut);
        }
        self.last_active.iter_mut().for_each(|time| *time = end.min(*time));
    }
}

#[derive(Default)]
struct Tracer {
    timeline: Timeline,
    open_calls: Lookup<Rank, usize>,
    open_messages: Lookup<(Rank, u32), usize>,
}

impl Tracer {
    fn note_activity(&mut self, rank: Rank, time: Time) {
        let (times, index) = (&mut self.timeline.last_active, rank.0 as usize);
        times.resize(times.len().max(index + 1), Time::ZERO);
        times[index] = times[index].max(time);
    }

    #[cold]
    fn enter(&mut self, rank: Rank, Activity { call, line, .. }: Activity, time: Time) {
        self.leave(rank, time);
        if self.timeline.calls.len() == MOST_CALLS {
            self.timeline.truncated = true;
            return;
        }
        self.open_calls.insert(rank, self.timeline.calls.len());
        let line = Some(line).filter(|&line| line > 0);
        self.timeline.calls.push(CallSpan { rank, call, line, start: time, end: None });
    }

    #[cold]
    fn leave(&mut self, rank: Rank, time: Time) {
        self.note_activity(rank, time);
        if let Some(index) = self.open_calls.remove(&rank) {
            self.timeline.calls[index].end = Some(time);
        }
    }

    #[cold]
    fn received(&mut self, message: Message, time: Time, awaited: bool) {
        self.note_activity(message.receiver, time);
        if let Some(index) = self.open_messages.remove(&message.name()) {
            let span = &mut self.timeline.messages[index];
            (span.received, span.awaited) = (Some(time), awaited);
            span.by_hardware = active::is_for_hardware(message);
        }
    }
}

#[derive(Default)]
pub(crate) struct Record {
    pub messages: u64,
    pub bytes: Bytes,
    /// Messages and bytes for each sender and receiver.
    pub traffic: Option<BTreeMap<(Rank, Rank), (u64, Bytes)>>,
    traffic_block: u32,
    /// The run's limit of time. A rank whose clock has run past it sends nothing that counts.
    pub until: Time,
    /// The times that ranks report in place of those of their whole programs.
    pub measured: Vec<Time>,
    /// What each rank did, in order, if a workload has asked for it.
    pub journal: Option<Vec<Vec<super::Deed>>>,
    tracer: Option<Box<Tracer>>,
}

impl Record {
    pub(super) fn new(detail: Detail) -> Self {
        Self {
            traffic: detail.traffic.then(BTreeMap::new),
            traffic_block: detail.traffic_block.max(1),
            until: Time::NEVER,
            tracer: detail.timeline.then(Box::default),
            ..Self::default()
        }
    }

    /// Whether it keeps more than totals.
    pub(super) fn is_detailed(&self) -> bool {
        self.traffic.is_some() || self.journal.is_some() || self.tracer.is_some()
    }

    #[inline(always)]
    pub(super) fn count(&mut self, sender: &RankState, bytes: Bytes) {
        if sender.counted && sender.clock <= self.until {
            self.messages = self.messages.wrapping_add(1);
            self.bytes += bytes;
        }
    }

    #[inline(always)]
    pub(super) fn sent(
        &mut self,
        from: Rank,
        state: &RankState,
        (counter, time): (u32, Time),
        Packet { to, tag, bytes, .. }: Packet,
    ) {
        if from == to {
            return;
        }
        self.count(state, bytes);
        if self.traffic.is_some() || self.tracer.is_some() {
            self.detail_send((from, counter), time, state, (to, tag, bytes));
        }
    }

    #[cold]
    fn detail_send(
        &mut self,
        (from, counter): (Rank, u32),
        sent: Time,
        state: &RankState,
        (to, tag, bytes): (Rank, i32, Bytes),
    ) {
        if let Some(traffic) = self.traffic.as_mut().filter(|_| state.counted && sent <= self.until) {
            let block = |rank: Rank| Rank(rank.0 - rank.0 % self.traffic_block);
            let pair = traffic.entry((block(from), block(to))).or_default();
            *pair = (pair.0 + 1, pair.1 + bytes);
        }
        let Some(tracer) = self.tracer.as_deref_mut() else { return };
        tracer.note_activity(from, sent);
        let Tracer { timeline, open_messages, .. } = tracer;
        if timeline.messages.len() == MOST_MESSAGES {
            timeline.truncated = true;
            return;
        }
        open_messages.insert((from, counter), timeline.messages.len());
        timeline.messages.push(MessageSpan::on_its_way(from, to, tag, bytes, sent));
    }

    /// The receiver has taken `message` in at `time`. `awaited` says whether it was idle until that came.
    #[inline(always)]
    pub(super) fn received(&mut self, message: Message, time: impl FnOnce() -> Time, awaited: bool) {
        if let Some(tracer) = &mut self.tracer {
            tracer.received(message, time(), awaited);
        }
    }

    /// A receive that is posted at `time` matches a message that came before it.
    #[inline(always)]
    pub(super) fn claimed(&mut self, message: Message, time: Time) {
        let Some(tracer) = &mut self.tracer else { return };
        if let Some(&index) = tracer.open_messages.get(&message.name()) {
            tracer.timeline.messages[index].cleared = (message.answer_to != RequestId::NONE).then_some(time);
        }
    }

    pub(crate) fn take_timeline(&mut self) -> Option<Timeline> {
        let mut timeline = self.tracer.take()?.timeline;
        timeline.calls.sort_by_key(|call| (call.start, call.rank));
        timeline.messages.sort_by_key(|message| (message.sent, message.from));
        Some(timeline)
    }
}

impl World {
    /// Notes when the messages that nobody has taken came.
    pub(crate) fn record_leftovers(&mut self) {
        let Some(tracer) = &mut self.record.tracer else { return };
        for (_, message) in self.messages.iter().filter(|(_, message)| message.ready != Time::NEVER) {
            if let Some(&index) = tracer.open_messages.get(&message.name()) {
                tracer.timeline.messages[index].arrived = Some(message.ready);
            }
        }
    }

    /// The program of `rank` enters a call, and so has left the one before.
    #[inline]
    pub(crate) fn enter_call(&mut self, rank: Rank, call: &'static str) {
        if let Some(faults) = &self.faults {
            faults.note_call(rank);
        }
        let state = &mut self.ranks[rank];
        (state.activity, state.received) = (Activity { call, line: state.activity.line, algorithm: None }, 0);
        if let Some(tracer) = &mut self.record.tracer {
            tracer.enter(rank, state.activity, state.clock);
        }
    }

    #[inline]
    pub(super) fn leave_call(&mut self, rank: Rank) {
        if let Some(tracer) = &mut self.record.tracer {
            tracer.leave(rank, self.ranks[rank].clock);
        }
    }
}
