//! The faults and the noise of a run, and what they remember.

use std::{collections::BTreeSet, ops::Range};

use collsim_faults::{Cores, Injector};
use collsim_sim_core::{Bytes, Lookup, Slab, Time, random::Stream};
use collsim_spec::{ErrorClass, Finding, Rank, fabric::Stalls};

use crate::message::MessageName;

/// An error that a rank will get.
pub(super) struct Error {
    pub class: ErrorClass,
    pub text: String,
    pub cause: Finding,
}

pub struct Faults {
    pub(super) injector: Option<Box<Injector>>,
    cores: Option<Box<Cores>>,
    is_work_plain: bool,
    is_recorded: bool,
    stalls: Option<(Stalls, Stream)>,
    /// The destination of each rank's last send, and what the rank called it.
    pub(super) peer_names: Lookup<Rank, (Rank, u32)>,
    /// The answers to gets that come from a rank which will crash.
    pub(super) doomed_answers: BTreeSet<MessageName>,
    pub(super) errors: Slab<Error>,
}

impl Faults {
    pub(crate) fn new(
        injector: Option<Injector>,
        cores: Option<Cores>,
        stalls: Stalls,
        seed: u64,
        is_recorded: bool,
    ) -> Self {
        Self {
            is_work_plain: cores.is_none() && !is_recorded,
            is_recorded,
            injector: injector.map(Box::new),
            cores: cores.map(Box::new),
            stalls: stalls.are_possible().then(|| (stalls, Stream::new(seed, "stalls"))),
            peer_names: Lookup::default(),
            doomed_answers: BTreeSet::new(),
            errors: Slab::default(),
        }
    }

    /// The rules, if the run has any for its messages and calls.
    #[inline(always)]
    pub fn injector(&self) -> Option<&Injector> {
        self.injector.as_deref()
    }

    /// Whether a rank's packets may leave in another order than it sent them.
    #[inline(always)]
    pub(crate) fn may_reorder(&self) -> bool {
        self.injector().is_some_and(|injector| injector.reorders)
    }

    /// Whether the work of `rank` in that `time` takes just as long, and nobody records it. In most runs one test serves
    /// for both.
    #[inline(always)]
    pub(crate) fn is_work_plain(&self, rank: Rank, time: Range<Time>) -> bool {
        self.is_work_plain
            || !self.is_recorded && self.cores.as_ref().is_some_and(|cores| cores.is_quiet(rank, time))
    }

    /// When `rank` is done with `work` that it begins at `start`.
    #[inline(always)]
    pub(crate) fn on_work(&mut self, rank: Rank, start: Time, work: Time) -> Time {
        match &mut self.cores {
            Some(cores) => cores.finish(rank, start, work),
            None => start + work,
        }
    }

    /// The stall that a message between nodes meets.
    #[inline(always)]
    pub(crate) fn stall(&self, (sender, number): MessageName, bytes: Bytes) -> Time {
        match &self.stalls {
            Some((stalls, draws)) => stalls.delay(*draws, sender.0, number, bytes),
            None => Time::ZERO,
        }
    }
}
