//! Passes the messages of a named barrier between the ranks.
//!
//! A rank keeps its state twice, under a phase of one bit that flips at each notify. Messages carry that bit and
//! no sequence number, so a stray one counts towards the next barrier but one. Each needs its receiver's CPU.

use std::{
    cell::{RefCell, RefMut},
    collections::BTreeMap,
    rc::Rc,
};

use collsim_kernel::{
    Awaiting, Kernel, RequestId,
    protocol::{self, Active, Agent},
};
use collsim_sim_core::{Bytes, Time};
use collsim_spec::{Finding, Rank, named_enum};

use super::name::{Claim, Merged};
use crate::comm::{CommKey, Communicator};

/// The id and the flags, and their complements.
const MESSAGE: Bytes = Bytes(16);

named_enum! {
    /// How the ranks of a named barrier hear of each other.
    #[derive(Default)]
    BarrierForm, "form of barrier" {
        /// In step k, each rank tells the one 2^k further on all that it knows.
        #[default]
        Dissemination = "dissemination",
        /// All tell the last rank, which tells all.
        Centralized = "centralized",
    }
}

#[derive(Clone, Copy)]
enum Stage {
    /// Of the dissemination.
    Step(u32),
    /// To the last rank.
    Report,
    /// From the last rank.
    Verdict,
}

/// What a rank has heard under one phase.
#[derive(Clone, Copy, Default)]
struct Inbox {
    merged: Option<Merged>,
    /// A bit for each step that has come.
    steps: u32,
    has_verdict: bool,
}

/// What the last rank has heard under one phase.
#[derive(Clone, Copy, Default)]
struct Tally {
    merged: Option<Merged>,
    reports: u32,
}

fn merge(into: &mut Option<Merged>, news: Merged) -> Merged {
    *into.insert(into.map_or(news, |known| known.with(news)))
}

#[derive(Default)]
pub(super) struct Participant {
    form: BarrierForm,
    pub next_form: BarrierForm,
    /// Whether a fault has made it leave out the notify, and so the wait that goes with it.
    pub skipping: bool,
    /// Whether a fault has changed the id of the notify, and so of the wait.
    pub renamed: bool,
    /// Its notify, until the wait.
    pub open: Option<Claim>,
    /// Counts its notifies. Only the lowest bit, the phase, is the protocol's.
    pub notifies: u64,
    /// The step that it has sent and not yet received.
    step: u32,
    inboxes: [Inbox; 2],
    pub waiter: Option<RequestId>,
}

impl Participant {
    fn phase(&self) -> usize {
        (self.notifies % 2) as usize
    }
}

/// The named barriers of one communicator.
pub(super) struct Barrier {
    communicator: Rc<Communicator>,
    participants: Vec<RefCell<Participant>>,
    tallies: RefCell<[Tally; 2]>,
}

impl Barrier {
    pub(super) fn new(communicator: Rc<Communicator>) -> Self {
        let participants = (0..communicator.group.size()).map(|_| RefCell::default()).collect();
        Self { communicator, participants, tallies: RefCell::default() }
    }

    pub(super) fn participant(&self, position: u32) -> RefMut<'_, Participant> {
        self.participants[position as usize].borrow_mut()
    }

    pub(super) fn size(&self) -> u32 {
        self.communicator.group.size()
    }

    fn steps(&self) -> u32 {
        self.size().next_power_of_two().ilog2()
    }

    fn rank(&self, position: u32) -> Rank {
        self.communicator.group.member(position % self.size()).expect("the position is in the group")
    }

    /// Flips the phase of `me`, and sends its first message.
    pub(super) fn notify(self: &Rc<Self>, kernel: &mut Kernel, me: u32, claim: Claim) {
        let mut participant = self.participant(me);
        (participant.open, participant.notifies, participant.step) = (Some(claim), claim.number, 0);
        participant.form = participant.next_form;
        let (phase, form) = (participant.phase(), participant.form);
        let merged = merge(&mut participant.inboxes[phase].merged, Merged::Agreed(claim));
        drop(participant);
        match form {
            BarrierForm::Centralized => {
                self.send(kernel, [me, self.size() - 1], phase, Stage::Report, merged)
            }
            BarrierForm::Dissemination if self.steps() > 0 => {
                self.send(kernel, [me, me + 1], phase, Stage::Step(0), merged);
                self.advance(kernel, me);
            }
            BarrierForm::Dissemination => {}
        }
    }

    /// If the barrier of `me` is complete: closes it, and gives its own claim and what all came to.
    pub(super) fn close(&self, me: u32) -> Option<(Claim, Merged)> {
        let mut participant = self.participant(me);
        let phase = participant.phase();
        let is_complete = match participant.form {
            BarrierForm::Dissemination => participant.step == self.steps(),
            BarrierForm::Centralized => participant.inboxes[phase].has_verdict,
        };
        let claim = participant.open.take_if(|_| is_complete)?;
        Some((claim, std::mem::take(&mut participant.inboxes[phase]).merged?))
    }

    fn send(
        self: &Rc<Self>,
        kernel: &mut Kernel,
        [from, to]: [u32; 2],
        phase: usize,
        stage: Stage,
        news: Merged,
    ) {
        let tag = match stage {
            Stage::Step(step) => step as i32,
            Stage::Report => 0,
            Stage::Verdict => 1,
        };
        let (barrier, receiver, cpu) = (self.clone(), to % self.size(), Agent::Cpu);
        let (from, to) = (self.rank(from), self.rank(to));
        let active = Active {
            from,
            to,
            tag,
            purpose: collsim_kernel::Purpose::Message,
            bytes: MESSAGE,
            sent_by: cpu,
            handled_by: cpu,
            counted: true,
            is_emulated: false,
            not_before: Time::ZERO,
        };
        protocol::send_active(kernel, active, move |kernel, arrival| {
            barrier.receive(
                kernel,
                receiver,
                phase,
                stage,
                if arrival.corrupted { news.corrupted() } else { news },
            );
        });
    }

    fn receive(self: &Rc<Self>, kernel: &mut Kernel, me: u32, phase: usize, stage: Stage, news: Merged) {
        let mut participant = self.participant(me);
        let inbox = &mut participant.inboxes[phase];
        match stage {
            Stage::Step(step) => inbox.steps |= 1 << step,
            Stage::Verdict => inbox.has_verdict = true,
            Stage::Report => return self.count_report(kernel, phase, news),
        }
        merge(&mut inbox.merged, news);
        if let Some(request) = participant.waiter.take() {
            protocol::complete(kernel, request);
        }
        drop(participant);
        self.advance(kernel, me);
    }

    fn count_report(self: &Rc<Self>, kernel: &mut Kernel, phase: usize, news: Merged) {
        let tally = &mut self.tallies.borrow_mut()[phase];
        let verdict = merge(&mut tally.merged, news);
        tally.reports += 1;
        if tally.reports == self.size() {
            *tally = Tally::default();
            for to in 0..self.size() {
                self.send(kernel, [self.size() - 1, to], phase, Stage::Verdict, verdict);
            }
        }
    }

    /// Sends each step of the dissemination whose predecessor has come.
    fn advance(self: &Rc<Self>, kernel: &mut Kernel, me: u32) {
        let mut participant = self.participant(me);
        let phase = participant.phase();
        let Inbox { merged: Some(merged), steps, .. } = participant.inboxes[phase] else { return };
        let disseminates = participant.open.is_some() && participant.form == BarrierForm::Dissemination;
        while disseminates && steps & (1 << participant.step) != 0 {
            participant.step += 1;
            let step = participant.step;
            if step < self.steps() {
                self.send(kernel, [me, me + (1 << step)], phase, Stage::Step(step), merged);
            }
        }
    }

    pub(super) fn describe(&self, me: u32) -> Awaiting {
        let Participant { form, notifies: number, step, .. } = *self.participant(me);
        let last = self.size() - 1;
        let has_notified = |&position: &u32| self.participant(position).notifies >= number;
        let (awaited, what) = match form {
            BarrierForm::Dissemination => {
                let peer = (me + self.size() - (1 << step) % self.size()) % self.size();
                (
                    vec![peer],
                    if has_notified(&peer) {
                        format!("to send step {step} of")
                    } else {
                        "to notify".to_owned()
                    },
                )
            }
            BarrierForm::Centralized => {
                let heard_by = if me == last { 0..=last } else { last..=last };
                match heard_by.filter(|position| !has_notified(position)).collect::<Vec<_>>() {
                    silent if silent.is_empty() => (vec![last], "to announce the end of".to_owned()),
                    silent => (silent, "to notify".to_owned()),
                }
            }
        };
        let mut heard =
            if form == BarrierForm::Centralized && me == last { 0..=last } else { awaited[0]..=awaited[0] };
        let cause = heard.find_map(|peer| self.form_mismatch(me, peer));
        let ranks = awaited.into_iter().map(|position| self.rank(position).0).collect();
        Awaiting { ranks, what: format!("{what} named barrier number {number}"), cause, any: false }
    }

    /// What is wrong if `peer` has notified the barrier of `me` in another form.
    fn form_mismatch(&self, me: u32, peer: u32) -> Option<Finding> {
        let state = |position| {
            let participant = self.participant(position);
            (participant.notifies, participant.form)
        };
        let ((number, form), theirs) = (state(me), state(peer));
        (theirs.0 == number && theirs.1 != form).then(|| {
            let (me, peer) = (self.rank(me), self.rank(peer));
            let text = format!(
                "the ranks disagree on the form of named barrier number {number}: rank {peer} uses {}, and rank {me} {form}",
                theirs.1
            );
            Finding::new("algorithm_mismatch", [me.0, peer.0].into_iter().collect(), text)
                .fix("choose the same form on all ranks")
        })
    }
}

#[derive(Default)]
pub(crate) struct Barriers(pub(super) RefCell<BTreeMap<CommKey, Rc<Barrier>>>);
