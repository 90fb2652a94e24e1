//! The blocking receive that the [short cut](super::express) keeps with its rank, in place of a request.
//!
//! The general way never sees one. Before it opens a request for the rank or looks at its receives, it makes that one a
//! request like any other.

use std::{hint::cold_path, task::Poll};

use super::{Envelope, RequestId, RequestKind, Status, TaskId, World, rank::RankState};
use crate::{Rank, Span, ids::Node};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stage {
    Vacant,
    Posted,
    /// This task is blocked on it.
    Awaited(TaskId),
    /// The data is in the buffer, and the span has the size of the message.
    Received,
    /// It has become this request, which its future is yet to learn.
    Moved(RequestId),
}

pub(super) struct Parked {
    pub stage: Stage,
    pub envelope: Envelope,
    pub span: Span,
}

impl Parked {
    pub(super) const VACANT: Self = Self {
        stage: Stage::Vacant,
        envelope: Envelope { source: Rank(0), context: 0, tag: 0 },
        span: Span::EMPTY,
    };

    #[inline(always)]
    pub(super) fn is_open(&self) -> bool {
        matches!(self.stage, Stage::Posted | Stage::Awaited(_))
    }
}

impl RankState {
    /// Whether it can park a receive from a rank on `source_node`.
    #[inline(always)]
    pub(super) fn can_park(&self, source_node: Node) -> bool {
        self.parked.stage == Stage::Vacant
            && self.posted.is_empty()
            && self.unexpected.is_empty()
            && self.node != source_node
    }
}

impl World {
    /// Hands the parked receive of `rank` to the general way, if it has an open one.
    #[inline(always)]
    pub(super) fn unpark(&mut self, rank: Rank) {
        if self.ranks[rank].parked.is_open() {
            self.make_request(rank);
        }
    }

    /// The same for all ranks, so that a diagnosis finds what each waits for.
    pub(crate) fn unpark_all(&mut self, have_programs_ended: bool) {
        if !(have_programs_ended && self.side_tasks.is_empty()) {
            self.own_ranks.clone().for_each(|rank| self.unpark(Rank(rank)));
        }
    }

    /// Its memory has been booked, and the rank has no other receive.
    #[inline(never)]
    fn make_request(&mut self, rank: Rank) {
        let Parked { stage, envelope, span } = self.ranks[rank].parked;
        let id = self.store_request(rank, RequestKind::Receive, envelope, span, None);
        if let Stage::Awaited(task) = stage {
            self.requests[id.0].waiter = Some(task);
        }
        let state = &mut self.ranks[rank];
        self.posted.push(&mut state.posted, envelope, id.0);
        state.parked.stage = Stage::Moved(id);
    }

    /// For the owner of a parked receive that has not been received: the request that it goes on with.
    #[inline(never)]
    pub(crate) fn reclaim(&mut self, rank: Rank) -> RequestId {
        self.unpark(rank);
        let Stage::Moved(id) = std::mem::replace(&mut self.ranks[rank].parked.stage, Stage::Vacant) else {
            unreachable!("only the owner of a parked receive asks for it")
        };
        id
    }

    /// [`Self::poll_request`] for a parked receive. `None` if it must be [reclaimed](Self::reclaim).
    #[inline(always)]
    pub(crate) fn poll_parked(&mut self, rank: Rank) -> Option<Poll<Status>> {
        let state = &mut self.ranks[rank];
        if state.parked.stage == Stage::Received {
            state.parked.stage = Stage::Vacant;
            let Parked { envelope: Envelope { source, tag, .. }, span, .. } = state.parked;
            return Some(Poll::Ready(Status { source, tag, bytes: span.len(), truncated: false }));
        }
        if let (Stage::Posted, true, Some(task)) = (state.parked.stage, state.is_free(), self.running) {
            state.parked.stage = Stage::Awaited(task);
            return Some(Poll::Pending);
        }
        cold_path();
        None
    }
}
