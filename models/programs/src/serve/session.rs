//! Holds the state of one rank's calls.

use std::{cell::RefCell, collections::BTreeMap, rc::Rc};

use collsim_mpi::{
    Buffer, Comm, Rank, Request, Status,
    front_end::{Envelope, Probed, RequestId, Streak},
    rma::{Started, Window},
};
use collsim_protocol::{Done, Reply};
use collsim_sim_core::{Bytes, Time};

use super::{
    ending::Ending,
    peer::{Peer, Targets},
    spin::{Fetch, Spin},
};
use crate::{
    communicators::Communicators,
    profile::Visit,
    recording::Step,
    run::Run,
    sites::Site,
    working_set::{InUse, WorkingSet},
};

pub(crate) struct Session {
    pub(super) run: Rc<Run>,
    pub(super) world: Comm,
    /// A reduction that calls back holds it too.
    pub(super) peer: Rc<RefCell<Peer>>,
    pub(super) communicators: Communicators,
    pub(super) working_set: WorkingSet,
    pub(super) open: BTreeMap<u32, Open>,
    /// The open requests that nobody will wait for.
    pub(super) forgotten: Vec<u32>,
    /// The messages that `MPI_Mprobe` has found and no `MPI_Mrecv` has taken yet, by their numbers.
    pub(super) claims: BTreeMap<u32, Claim>,
    pub(super) windows: BTreeMap<u32, Window>,
    /// The buffers of the gets that have no request, until a call completes them.
    pub(super) fetching: Vec<InUse>,
    /// Those of all ranks.
    pub(super) targets: Targets,
    pub(super) errors_return: bool,
    /// The answer to the batch at hand, as far as it has come.
    pub(super) reply: Reply,
    /// The call that the rank is in, or made last.
    pub(super) site: Site,
    /// That call for the profile, until the next begins.
    pub(super) visit: Option<Visit>,
    pub(super) streak: Option<Box<Streak<Subject>>>,
    pub(super) spin: Option<Spin>,
    /// The time that the process may spend on repeating its polls.
    pub(super) leave: Time,
}

/// What a poll asks about.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Subject {
    /// All of these requests, or any.
    Requests {
        numbers: Vec<u32>,
        any: bool,
    },
    Message(Envelope),
    /// The end of the exposure epoch of this window.
    Exposure(u32),
    /// An integer in a window.
    Integer(Fetch),
    /// The memory of this window, which the program reads by itself.
    Memory(u32),
}

/// A request that the program has not waited for.
pub(super) struct Open {
    /// Where it was begun.
    pub site: Site,
    pub bytes: Bytes,
    pub state: State,
    pub memory: Option<InUse>,
}

pub(super) enum State {
    Running(Request, Purpose),
    /// It has been closed in the simulation, and the process does not know yet.
    Ended(Result<Done, Ending>),
    /// The process knows how it has ended.
    Told,
}

pub(super) enum Purpose {
    /// It brings no data.
    Send,
    Receive(Receive),
    /// It was a receive.
    Cancelled,
    /// The buffer of the result, and how much of it the process gets.
    Collective(Buffer, Bytes),
    Access(Window, Started),
}

pub(super) struct Receive {
    pub comm: Comm,
    pub buffer: Buffer,
    pub signature: u32,
    /// Its place in the recording.
    pub step: usize,
    pub posted: Time,
}

pub(super) struct Claim {
    /// That of the probe.
    pub site: Site,
    pub comm: Comm,
    pub message: Probed,
    pub status: Status,
}

impl Open {
    /// What names it in the simulation, for as long as it is open there.
    pub(super) fn id(&self) -> RequestId {
        if let State::Running(request, _) = &self.state { request.id() } else { RequestId::NONE }
    }
}

impl Session {
    /// The time that the program has got to. In a polling loop that may lie behind the rank's clock.
    pub(super) fn clock(&self) -> Time {
        self.streak.as_ref().map_or_else(|| self.world.now(), |streak| streak.settled_clock())
    }

    /// `rank 2 in MPI_Bcast (ring.c:7)`.
    pub(super) fn describe(&self, rank: Rank, site: Site) -> String {
        format!("rank {rank} in {}{}", site.function, self.run.sites.aside(site.number))
    }

    /// Warns of something in the call at hand.
    pub(super) fn warn(&self, kind: &'static str, text: &str, fix: &str) {
        let here = || self.describe(self.world.world_rank(), self.site);
        self.world.warn(kind, || (format!("{}: {text}", here()), fix.into()));
    }

    pub(super) fn record(&self, step: Step) -> usize {
        self.run.recording.borrow_mut().add(self.world.world_rank(), step)
    }

    pub(super) fn count_bytes(&mut self, bytes: Bytes) {
        self.visit.iter_mut().for_each(|visit| visit.bytes = visit.bytes.max(bytes));
    }
}
