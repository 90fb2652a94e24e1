//! The calls and messages of a run, with their times.

use collsim_sim_core::{Bytes, Lookup, Time};
use collsim_spec::Rank;

use super::annotations::{Annotations, Purpose};
use super::spans::{StepSpan, WorkSpan};
use crate::{
    message::{Message, MessageName, RequestId},
    scheduler::Activity,
};

const MOST_CALLS: usize = 2_000_000;
const MOST_MESSAGES: usize = 2_000_000;

/// One rank in one call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CallSpan {
    /// Who made it.
    pub rank: Rank,
    /// Such as `MPI_Barrier`, or `compute`.
    pub call: &'static str,
    /// The line of the rank program, if there is one.
    pub line: Option<u32>,
    /// Which of the [listings](Annotations::listings) that line is in.
    pub file: u32,
    /// The kind of a cause or a warning that is about this call.
    pub finding: Option<&'static str>,
    /// When it began.
    pub start: Time,
    /// When it returned, if it did.
    pub end: Option<Time>,
}

impl CallSpan {
    /// One that has not returned.
    pub fn begun(rank: Rank, call: &'static str, line: Option<u32>, start: Time) -> Self {
        Self { rank, call, line, file: 0, finding: None, start, end: None }
    }
}

/// One message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MessageSpan {
    /// The sender.
    pub from: Rank,
    /// The receiver.
    pub to: Rank,
    /// Its tag. Those of the libraries' collectives are negative.
    pub tag: i32,
    /// What it is for.
    pub purpose: Purpose,
    /// Its size.
    pub bytes: Bytes,
    /// When the send began.
    pub sent: Time,
    /// When the receiver had taken it in, if it ever did.
    pub received: Option<Time>,
    /// If it was never received: when it had reached the receiver whole, if it did.
    pub arrived: Option<Time>,
    /// Whether a NIC or shared memory took it in, whatever the receiver was doing.
    pub by_hardware: bool,
    /// Whether the receiver was idle until it came.
    pub awaited: bool,
    /// When its receive was posted, if the sender had to wait for that.
    pub cleared: Option<Time>,
}

impl MessageSpan {
    pub fn on_its_way(from: Rank, to: Rank, tag: i32, bytes: Bytes, sent: Time) -> Self {
        let (received, arrived, cleared) = (None, None, None);
        Self {
            from,
            to,
            tag,
            purpose: Purpose::Message,
            bytes,
            sent,
            received,
            arrived,
            by_hardware: false,
            awaited: false,
            cleared,
        }
    }
}

/// The calls and messages of a run, each in the order of their starts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Timeline {
    /// The calls that the programs made.
    pub calls: Vec<CallSpan>,
    /// The messages between different ranks.
    pub messages: Vec<MessageSpan>,
    /// The steps of the blocking collectives among those calls.
    pub steps: Vec<StepSpan>,
    /// The copies and reductions.
    pub work: Vec<WorkSpan>,
    /// Whether the run went on after two million steps, or as many copies and reductions.
    pub lacks_later_work: bool,
    /// For each rank up to the last that did anything: when it last entered or left a call, sent or received.
    pub last_active: Vec<Time>,
    /// Whether the run went on after two million of either.
    pub truncated: bool,
    /// The epochs of windows, and the program's text.
    pub annotations: Annotations,
}

impl Timeline {
    /// Leaves out what lies after `end`. A rank's clock may run past the time at which its run is stopped.
    pub fn cut_at(&mut self, end: Time) {
        self.annotations.cut_at(end);
        self.cut_each(|_| end);
    }

    /// The same with an end for each rank, such as the time of its crash.
    pub(crate) fn cut_each(&mut self, end: impl Fn(Rank) -> Time) {
        let cut = |time: &mut Option<Time>, rank| *time = time.filter(|&time| time <= end(rank));
        self.calls.retain(|call| call.start <= end(call.rank));
        self.calls.iter_mut().for_each(|call| cut(&mut call.end, call.rank));
        self.steps.retain(|step| step.start <= end(step.rank));
        self.steps.iter_mut().for_each(|step| step.end = step.end.min(end(step.rank)));
        self.work.retain(|work| work.start <= end(work.rank));
        self.work.iter_mut().for_each(|work| work.end = work.end.min(end(work.rank)));
        self.messages.retain(|message| message.sent <= end(message.from));
        for MessageSpan { to, received, arrived, cleared, .. } in &mut self.messages {
            [received, arrived, cleared].into_iter().for_each(|time| cut(time, *to));
        }
        (0..).zip(&mut self.last_active).for_each(|(rank, time)| *time = end(Rank(rank)).min(*time));
    }
}

#[derive(Default)]
pub(super) struct Tracer {
    timeline: Timeline,
    open_calls: Lookup<Rank, usize>,
    open_messages: Lookup<MessageName, usize>,
}

impl Tracer {
    fn note_activity(&mut self, rank: Rank, time: Time) {
        let (times, index) = (&mut self.timeline.last_active, rank.0 as usize);
        times.resize(times.len().max(index + 1), Time::ZERO);
        times[index] = times[index].max(time);
    }

    #[cold]
    pub(super) fn enter(&mut self, rank: Rank, Activity { call, line, .. }: Activity, time: Time) {
        self.leave(rank, time);
        if self.timeline.calls.len() == MOST_CALLS {
            self.timeline.truncated = true;
            return;
        }
        self.open_calls.insert(rank, self.timeline.calls.len());
        let line = Some(line).filter(|&line| line > 0);
        self.timeline.calls.push(CallSpan::begun(rank, call, line, time));
    }

    #[cold]
    pub(super) fn leave(&mut self, rank: Rank, time: Time) {
        self.note_activity(rank, time);
        if let Some(index) = self.open_calls.remove(&rank) {
            self.timeline.calls[index].end = Some(time);
        }
    }

    #[cold]
    pub(super) fn sent(
        &mut self,
        name @ (from, _): MessageName,
        time: Time,
        (to, tag, bytes): (Rank, i32, Bytes),
    ) {
        self.note_activity(from, time);
        if self.timeline.messages.len() == MOST_MESSAGES {
            self.timeline.truncated = true;
            return;
        }
        self.open_messages.insert(name, self.timeline.messages.len());
        self.timeline.messages.push(MessageSpan::on_its_way(from, to, tag, bytes, time));
    }

    pub(super) fn annotations(&mut self) -> &mut Annotations {
        &mut self.timeline.annotations
    }

    pub(super) fn note_purpose(&mut self, name: MessageName, purpose: Purpose) {
        if let Some(&index) = self.open_messages.get(&name) {
            self.timeline.messages[index].purpose = purpose;
        }
    }

    #[cold]
    pub(super) fn claimed(&mut self, message: &Message, time: Time) {
        if let Some(&index) = self.open_messages.get(&message.name()) {
            self.timeline.messages[index].cleared =
                (message.packet.answer_to != RequestId::NONE).then_some(time);
        }
    }

    #[cold]
    pub(super) fn awaited(&mut self, name: MessageName) {
        if let Some(&index) = self.open_messages.get(&name) {
            self.timeline.messages[index].awaited = true;
        }
    }

    #[cold]
    pub(super) fn received(&mut self, message: &Message, time: Time, awaited: bool) {
        self.note_activity(message.packet.to, time);
        if let Some(index) = self.open_messages.remove(&message.name()) {
            let span = &mut self.timeline.messages[index];
            (span.received, span.awaited, span.by_hardware) =
                (Some(time), span.awaited || awaited, message.is_for_hardware());
        }
    }

    /// Notes when the `leftovers` came, which nobody has taken, and puts all in order.
    pub(super) fn finish<'a>(self, leftovers: impl Iterator<Item = &'a Message>) -> Timeline {
        let mut timeline = self.timeline;
        for message in leftovers.filter(|message| message.ready != Time::NEVER) {
            if let Some(&index) = self.open_messages.get(&message.name()) {
                timeline.messages[index].arrived = Some(message.ready);
            }
        }
        timeline.calls.sort_by_key(|call| (call.start, call.rank));
        timeline.messages.sort_by_key(|message| (message.sent, message.from));
        timeline
    }
}
