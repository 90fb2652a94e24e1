//! Keeps the calls of a run without their data, so that they can be repeated without the program.

use collsim_mpi::{Comm, Layout, Problem, Rank, Request, Span};
use collsim_sim_core::{Bytes, Time};

use crate::working_set::Region;

/// A longer run is not kept. It would take a hundred megabytes, and be too long to be checked.
const MOST_STEPS: usize = 2_000_000;

/// What a rank has done. Communicators and requests have the numbers that its process gave them.
#[derive(Clone)]
pub(crate) enum Step {
    Enter {
        site: u32,
        function: &'static str,
    },
    Send {
        route: Route,
        start: Start,
        region: Region,
        request: u32,
    },
    /// Where the program left the source or the tag open, `route` has what came, and it is `by_chance`.
    Receive {
        route: Route,
        region: Region,
        request: u32,
        by_chance: bool,
    },
    /// A probe that has found this message. `MPI_Mprobe` sets it aside under the number `claim`.
    Probe {
        route: Route,
        claim: Option<u32>,
        by_chance: bool,
    },
    ReceiveClaimed {
        claim: u32,
        region: Region,
        request: u32,
    },
    /// It is `by_chance` if the program only tested, or would have taken other requests as well.
    Wait {
        requests: Box<[u32]>,
        by_chance: bool,
    },
    Collective {
        comm: u32,
        call: Box<(Problem, Option<Layout>)>,
        request: u32,
        is_hidden: bool,
    },
    Create {
        new: u32,
        how: Creation,
    },
    Free {
        comm: u32,
    },
    ReduceLocal {
        from: Region,
        into: Region,
    },
    /// Into the buffer of `MPI_Bsend` or `MPI_Sendrecv_replace`.
    Copy(Bytes),
    Compute(Time),
    /// A receive that was cancelled.
    Nothing,
}

#[derive(Clone, Copy)]
pub(crate) struct Route {
    pub comm: u32,
    pub peer: u32,
    pub tag: i32,
}

/// How a send is started.
#[derive(Clone, Copy)]
pub(crate) struct Start {
    pub kind: SendKind,
    /// Whether its datatype has gaps, so that the library must pack it.
    pub is_scattered: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum SendKind {
    Blocking,
    Nonblocking,
    Synchronous,
}

impl Start {
    pub(crate) fn send(self, comm: &Comm, span: Span, to: u32) -> Request {
        let view = self.is_scattered.then(|| comm.view([span]));
        let span = view.as_deref().map_or(span, |view| *view);
        match self.kind {
            SendKind::Blocking => comm.begin_send(span, to),
            SendKind::Nonblocking => comm.isend(span, to),
            SendKind::Synchronous => comm.issend(span, to),
        }
    }
}

/// How a communicator is made.
#[derive(Clone)]
pub(crate) enum Creation {
    Split { comm: u32, colour: Option<u32>, key: i32 },
    Duplicate { comm: u32, request: u32 },
    Join { members: Box<[Rank]>, agree: bool },
}

#[derive(Default)]
pub(crate) struct Recording {
    ranks: Vec<Vec<Step>>,
    size: usize,
    /// Whether the program has made a window, whose calls are not kept.
    pub omits_windows: bool,
}

impl Recording {
    /// Gives the place of the step among those of its rank.
    pub(crate) fn add(&mut self, rank: Rank, step: Step) -> usize {
        let uneven = |layout: &Layout| if layout.is_even() { 0 } else { layout.blocks() as usize };
        let words = match &step {
            Step::Wait { requests, .. } => requests.len() / 2,
            Step::Collective { call, .. } => 12 + call.1.as_ref().map_or(0, |layout| 2 * uneven(layout)),
            Step::Create { how: Creation::Join { members, .. }, .. } => members.len() / 2,
            _ => 0,
        };
        self.size += 1 + words / 5;
        if self.has_overflowed() {
            self.ranks = Vec::new();
            return 0;
        }
        let rank = rank.0 as usize;
        self.ranks.resize_with(self.ranks.len().max(rank + 1), Vec::new);
        self.ranks[rank].push(step);
        self.ranks[rank].len() - 1
    }

    pub(crate) fn step_mut(&mut self, rank: Rank, place: usize) -> Option<&mut Step> {
        self.ranks.get_mut(rank.0 as usize)?.get_mut(place)
    }

    pub(crate) fn has_overflowed(&self) -> bool {
        self.size > MOST_STEPS
    }

    /// The steps of each rank, if all were kept.
    pub(crate) fn finish(self) -> Option<Vec<Vec<Step>>> {
        (!self.has_overflowed()).then_some(self.ranks)
    }
}
