//! All that a run notes down for its result.

use std::{collections::BTreeMap, ops::Range};

use collsim_payloads::Verification;
use collsim_sim_core::{Bytes, Time};
use collsim_spec::{ErrorClass, Finding, Findings, Rank, Table};
use collsim_topologies::RankMap;

use super::{
    accounts::MemoryAccounts,
    annotations::{Annotations, Purpose},
    path::Recorder,
    timeline::{Timeline, Tracer},
    trace::TraceEvent,
};
use crate::{
    message::{Message, MessageName},
    scheduler::{Activity, Scheduler},
};

/// What a run notes, and for how long.
#[derive(Clone, Copy, Debug)]
pub struct Recording {
    /// Messages and bytes for each pair of blocks of this many ranks.
    pub traffic: Option<u32>,
    pub timeline: bool,
    /// The critical path. A timeline needs its recorder too, for the steps.
    pub path: bool,
    /// The run's limit of time. A rank whose clock has run past it sends nothing that counts.
    pub until: Time,
}

impl Recording {
    pub fn follows_paths(self) -> bool {
        self.path || self.timeline
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureKind {
    Abort(ErrorClass),
    BudgetExceeded,
}

/// What ends a job before its ranks do.
#[derive(Clone, Debug)]
pub struct Failure {
    pub time: Time,
    pub rank: Rank,
    pub activity: Activity,
    pub kind: FailureKind,
    pub text: String,
    /// Why it came to this, where the one who failed can tell.
    pub cause: Option<Finding>,
}

/// The counts of a run.
#[derive(Default)]
pub struct Measurements {
    pub messages: u64,
    pub bytes: Bytes,
    /// Messages and bytes for each sender and receiver.
    pub traffic: Option<BTreeMap<(Rank, Rank), (u64, Bytes)>>,
    /// The times that ranks report in place of those of their whole programs.
    pub reported: Vec<Time>,
    /// The least exact check that any result has had.
    pub verification: Verification,
}

pub struct Observer {
    measurements: Measurements,
    traffic_block: u32,
    until: Time,
    /// Whether each rank's sends count in the result.
    counted: Table<Rank, bool>,
    /// Whether there is more to do for a send than to count it.
    is_detailed: bool,
    memory: MemoryAccounts,
    tracer: Option<Box<Tracer>>,
    recorder: Option<Box<Recorder>>,
    /// Whether the recorder or the traces want to hear of each receive, wait and copy.
    follows_ranks: bool,
    /// What each rank did, in order. Empty unless a workload has asked for it.
    traces: Vec<Vec<TraceEvent>>,
    warnings: Findings,
    wrong_data: Findings,
    failure: Option<Failure>,
}

impl Observer {
    pub(crate) fn new(
        map: &RankMap,
        members: (Range<u32>, Range<u32>),
        recording: Recording,
        node_memory: Option<Bytes>,
    ) -> Self {
        let recorder = || Box::new(Recorder::new(map, members.0.clone(), recording.timeline));
        let (traffic, verification) = (recording.traffic.map(|_| BTreeMap::new()), Verification::Exact);
        Self {
            measurements: Measurements { traffic, verification, ..Measurements::default() },
            traffic_block: recording.traffic.unwrap_or(1).max(1),
            until: recording.until,
            counted: Table::new(members.0.clone(), |_| true),
            is_detailed: recording.timeline || recording.traffic.is_some(),
            recorder: recording.follows_paths().then(recorder),
            follows_ranks: recording.follows_paths(),
            memory: MemoryAccounts::new(map, members, node_memory),
            tracer: recording.timeline.then(Box::default),
            traces: Vec::new(),
            warnings: Findings::default(),
            wrong_data: Findings::default(),
            failure: None,
        }
    }

    #[inline(always)]
    pub fn memory(&self) -> &MemoryAccounts {
        &self.memory
    }

    #[inline(always)]
    pub fn memory_mut(&mut self) -> &mut MemoryAccounts {
        &mut self.memory
    }

    // Counts.

    pub fn counts_sends_of(&self, rank: Rank) -> bool {
        self.counted[rank]
    }

    pub fn count_sends_of(&mut self, rank: Rank, counted: bool) {
        (self.counted[rank], self.is_detailed) = (counted, true);
    }

    pub fn report_time(&mut self, rank: Rank, time: Time) {
        self.recorder.iter_mut().for_each(|recorder| recorder.report(rank, time));
        self.measurements.reported.push(time);
    }

    /// Notes that a result was checked only this closely.
    #[inline]
    pub fn note_verification(&mut self, level: Verification) {
        self.measurements.verification = self.measurements.verification.max(level);
    }

    pub fn take_measurements(&mut self) -> Measurements {
        std::mem::take(&mut self.measurements)
    }

    /// The send of the message with that name began at `time`.
    #[inline(always)]
    pub(crate) fn sent(&mut self, name: MessageName, time: Time, to: Rank, tag: i32, bytes: Bytes) {
        match self.is_detailed {
            _ if name.0 == to => {}
            true => self.sent_in_detail(name, time, to, tag, bytes),
            false => _ = self.count(time, bytes),
        }
    }

    /// False for a send after the end of the run.
    #[inline(always)]
    fn count(&mut self, time: Time, bytes: Bytes) -> bool {
        if time <= self.until {
            self.measurements.messages = self.measurements.messages.wrapping_add(1);
            self.measurements.bytes += bytes;
        }
        time <= self.until
    }

    #[cold]
    fn sent_in_detail(
        &mut self,
        name @ (from, _): MessageName,
        time: Time,
        to: Rank,
        tag: i32,
        bytes: Bytes,
    ) {
        if self.counted[from]
            && self.count(time, bytes)
            && let Some(traffic) = &mut self.measurements.traffic
        {
            let block = |rank: Rank| Rank(rank.0 - rank.0 % self.traffic_block);
            let pair = traffic.entry((block(from), block(to))).or_default();
            *pair = (pair.0 + 1, pair.1 + bytes);
        }
        if let Some(tracer) = &mut self.tracer {
            tracer.sent(name, time, (to, tag, bytes));
        }
    }

    // The timeline, the critical path and the traces.

    /// Whether the run has a recorder, as any with a timeline has.
    #[inline(always)]
    pub fn records(&self) -> bool {
        self.recorder.is_some()
    }

    #[inline(always)]
    pub(crate) fn recorder(&mut self) -> Option<&mut Recorder> {
        self.recorder.as_deref_mut()
    }

    /// The receiver was idle until the message came, and takes it in by several steps.
    pub(crate) fn awaited(&mut self, message: MessageName) {
        self.tracer.iter_mut().for_each(|tracer| tracer.awaited(message));
    }

    /// The receiver has taken `message` in at `time`. `awaited` says whether it was idle until that came.
    pub(crate) fn received(&mut self, message: &Message, time: Time, awaited: bool) {
        if let Some(tracer) = &mut self.tracer {
            tracer.received(message, time, awaited);
        }
    }

    /// A receive that is posted at `time` matches a message that came before it.
    #[inline(always)]
    pub(crate) fn claimed(&mut self, message: &Message, time: Time) {
        if let Some(tracer) = &mut self.tracer {
            tracer.claimed(message, time);
        }
    }

    #[inline(always)]
    pub(crate) fn enter_call(&mut self, rank: Rank, activity: Activity, time: Time) {
        if let Some(recorder) = &mut self.recorder {
            std::hint::cold_path();
            recorder.enter_call(rank, activity.call, time);
            if let Some(tracer) = &mut self.tracer {
                tracer.enter(rank, activity, time);
            }
        }
    }

    pub(crate) fn leave_call(&mut self, rank: Rank, time: Time) {
        if let Some(tracer) = &mut self.tracer {
            tracer.leave(rank, time);
        }
    }

    /// What the message of that name is for, which has just been sent.
    pub(crate) fn note_purpose(&mut self, name: MessageName, purpose: Purpose) {
        self.tracer.iter_mut().for_each(|tracer| tracer.note_purpose(name, purpose));
    }

    /// Those of the timeline, if one is kept.
    #[inline]
    pub fn annotations(&mut self) -> Option<&mut Annotations> {
        self.tracer.as_deref_mut().map(Tracer::annotations)
    }

    /// The timeline, if one was kept. Nobody has taken in the `leftovers`.
    pub(crate) fn take_timeline<'a>(
        &mut self,
        leftovers: impl Iterator<Item = &'a Message>,
    ) -> Option<Timeline> {
        let mut timeline = self.tracer.take()?.finish(leftovers);
        let spans = self.recorder()?.spans.take()?;
        (timeline.steps, timeline.work, timeline.lacks_later_work) =
            (spans.steps, spans.work, spans.truncated);
        timeline.steps.sort_by_key(|step| (step.start, step.rank));
        timeline.work.sort_by_key(|work| (work.start, work.rank));
        Some(timeline)
    }

    /// Keeps a trace for each of so many ranks from now on.
    pub fn keep_traces(&mut self, ranks: u32) {
        self.traces.resize(ranks as usize, Vec::new());
        self.follows_ranks = true;
    }

    #[inline(always)]
    pub(crate) fn trace(&mut self, scheduler: &Scheduler, rank: Rank, event: impl FnOnce() -> TraceEvent) {
        if self.follows_ranks {
            self.follow(scheduler, rank, event());
        }
    }

    #[cold]
    fn follow(&mut self, scheduler: &Scheduler, rank: Rank, event: TraceEvent) {
        self.traces.get_mut(rank.0 as usize).into_iter().for_each(|trace| trace.push(event));
        let (Some(recorder), time) = (&mut self.recorder, scheduler.clock(rank)) else { return };
        recorder.note_collective(rank, scheduler.activity(rank).algorithm.is_some());
        match event {
            TraceEvent::Send(..) => {}
            TraceEvent::Receive(..) => recorder.post(rank, time),
            TraceEvent::Waited(..) => recorder.waited(rank, time),
            TraceEvent::Work(_) => recorder.end_work(rank, time),
        }
    }

    pub fn take_traces(&mut self) -> Vec<Vec<TraceEvent>> {
        std::mem::take(&mut self.traces)
    }

    // Findings.

    /// Notes that `rank` has a warning of this kind. `describe` gives its text and its fix, if they are needed.
    pub fn warn(&mut self, kind: &'static str, rank: Rank, describe: impl FnOnce() -> (String, String)) {
        self.warnings.note(kind, rank, describe);
    }

    /// The same for what makes the data wrong.
    pub fn note_wrong_data(
        &mut self,
        kind: &'static str,
        rank: Rank,
        describe: impl FnOnce() -> (String, String),
    ) {
        self.wrong_data.note(kind, rank, describe);
    }

    /// How often wrong data has been noted.
    #[inline]
    pub fn wrong_data_notes(&self) -> u64 {
        self.wrong_data.notes()
    }

    pub fn take_warnings(&mut self) -> Vec<Finding> {
        self.warnings.take()
    }

    pub fn take_wrong_data(&mut self) -> Vec<Finding> {
        self.wrong_data.take()
    }

    /// The earliest failure so far.
    #[inline]
    pub fn failure(&self) -> Option<&Failure> {
        self.failure.as_ref()
    }

    /// Clocks run ahead and the nodes take turns within a round, so an earlier failure may come to light later.
    pub(crate) fn note_failure(&mut self, failure: Failure) {
        if self.failure.as_ref().is_none_or(|first| (failure.time, failure.rank) < (first.time, first.rank)) {
            self.failure = Some(failure);
        }
    }
}
