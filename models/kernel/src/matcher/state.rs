//! The open requests of all ranks, and the two queues of each.

use std::{collections::BTreeSet, ops::Range};

use collsim_payloads::{BufferId, Span};
use collsim_sim_core::{Lookup, Slab};
use collsim_spec::{Rank, Table};

use super::{
    index::Found,
    queues::{Queue, Queues},
    request::{Awaiting, Request, RequestKind, Stage},
};
use crate::message::{Envelope, MaybeTask, MessageId, RequestId, TaskId};

struct Ends {
    posted: Queue,
    unexpected: Queue,
}

pub struct Matcher {
    requests: Slab<Request>,
    opened: u32,
    /// Asked only if the job hangs.
    descriptions: Lookup<RequestId, Box<dyn Fn() -> Awaiting>>,
    /// The ranks for which one of their awaited requests is enough.
    waits_for_any: Lookup<Rank, ()>,
    ends: Table<Rank, Ends>,
    posted: Queues,
    unexpected: Queues,
    /// The ids of the messages that `MPI_Mprobe` has taken out of their queues, until they are received.
    set_aside: BTreeSet<u32>,
}

/// What the end of a request means for its rank.
pub(crate) enum Ending {
    /// This task was blocked on it, and can go on.
    Wakes(TaskId),
    /// Nobody waits for it yet.
    Unawaited,
    /// Its task still waits for another.
    NotEnough,
}

impl Matcher {
    /// It tells how many entries of the same source a search has passed only if it `counts_sources`.
    pub(crate) fn new(ranks: Range<u32>, counts_sources: bool) -> Self {
        Self {
            requests: Slab::with_capacity(2 * ranks.len()),
            opened: 0,
            descriptions: Lookup::default(),
            waits_for_any: Lookup::default(),
            ends: Table::new(ranks, |_| Ends { posted: Queue::EMPTY, unexpected: Queue::EMPTY }),
            posted: Queues::new(counts_sources),
            unexpected: Queues::new(counts_sources),
            set_aside: BTreeSet::new(),
        }
    }

    #[inline(always)]
    pub fn open_requests(&self) -> usize {
        self.requests.len()
    }

    pub(crate) fn peak_requests(&self) -> usize {
        self.requests.peak()
    }

    #[inline(always)]
    pub(crate) fn open(
        &mut self,
        owner: Rank,
        kind: RequestKind,
        envelope: Envelope,
        span: Span,
        stage: Stage,
    ) -> RequestId {
        self.opened = self.opened.wrapping_add(1);
        let (serial, waiter, beside) = (self.opened, MaybeTask::NONE, RequestId::NONE);
        RequestId(self.requests.insert(Request {
            owner,
            kind,
            serial,
            waiter,
            beside,
            envelope,
            span,
            stage,
        }))
    }

    pub(crate) fn describe_with(&mut self, id: RequestId, describe: Box<dyn Fn() -> Awaiting>) {
        self.descriptions.insert(id, describe);
    }

    pub(crate) fn description(&self, id: RequestId) -> Option<Awaiting> {
        self.descriptions.get(&id).map(|describe| describe())
    }

    #[inline(always)]
    pub(crate) fn request(&self, id: RequestId) -> &Request {
        &self.requests[id.0]
    }

    #[inline(always)]
    pub(crate) fn owner_of(&self, id: RequestId) -> Option<Rank> {
        self.requests.get(id.0).map(|request| request.owner)
    }

    /// The buffer of `id`, if that is an open request for which a task waits.
    #[inline(always)]
    pub(crate) fn awaited_buffer(&self, id: RequestId) -> Option<BufferId> {
        self.requests
            .get(id.0)
            .filter(|request| request.waiter != MaybeTask::NONE)
            .map(|request| request.span.buffer)
    }

    #[inline(always)]
    pub(crate) fn prefetch_request(&self, id: RequestId) {
        self.requests.prefetch(id.0);
    }

    #[inline(always)]
    pub(crate) fn prefetch_queues(&self, rank: Rank) {
        self.ends.prefetch(rank);
    }

    /// The receive of `rank` that a message will probably match, if that is quick to tell.
    #[inline(always)]
    pub(crate) fn likely_match(&self, rank: Rank, envelope: Envelope) -> RequestId {
        self.posted.guess(rank, &self.ends[rank].posted, envelope).map_or(RequestId::NONE, RequestId)
    }

    pub(crate) fn requests(&self) -> impl Iterator<Item = (RequestId, &Request)> {
        self.requests.iter().map(|(id, request)| (RequestId(id), request))
    }

    #[inline(always)]
    pub(crate) fn note_match(&mut self, id: RequestId, message: MessageId) {
        self.requests[id.0].stage = Stage::Matched(message);
    }

    /// Lets a receive that has not been posted take only the messages of `source`.
    pub(crate) fn narrow(&mut self, id: RequestId, source: Rank) {
        self.requests[id.0].envelope.source = source;
    }

    /// Gives a request its last stage, and tells its owner and what follows for that rank.
    #[inline(always)]
    pub(crate) fn end(&mut self, id: RequestId, stage: Stage) -> (Rank, Ending) {
        let request = &mut self.requests[id.0];
        request.stage = stage;
        let (owner, beside) = (request.owner, request.beside);
        let ending = match request.waiter.take() {
            Some(task) if self.is_complete(beside) => Ending::Wakes(task),
            Some(_) => Ending::NotEnough,
            None => Ending::Unawaited,
        };
        (owner, ending)
    }

    #[inline(always)]
    pub fn is_complete(&self, id: RequestId) -> bool {
        id == RequestId::NONE || self.requests[id.0].stage.has_ended()
    }

    /// Has `waiter` woken when the request ends.
    #[inline(always)]
    pub fn set_waiter(&mut self, id: RequestId, waiter: Option<TaskId>) {
        self.requests[id.0].waiter = waiter.map_or(MaybeTask::NONE, MaybeTask::of);
    }

    /// Whether the request has ended. If not, `waiter` is woken once it has, and `beside` too.
    #[inline(always)]
    pub(crate) fn poll(&mut self, id: RequestId, beside: RequestId, waiter: MaybeTask) -> bool {
        let Some(request) = self.requests.get_mut(id.0).filter(|request| !request.stage.has_ended()) else {
            return true;
        };
        (request.waiter, request.beside) = (waiter, beside);
        false
    }

    pub(crate) fn set_waits_for_any(&mut self, rank: Rank, does: bool) {
        match does {
            true => self.waits_for_any.insert(rank, ()),
            false => self.waits_for_any.remove(&rank),
        };
    }

    pub(crate) fn waits_for_any(&self, rank: Rank) -> bool {
        self.waits_for_any.get(&rank).is_some()
    }

    /// Takes out a request that has been waited for.
    #[inline(always)]
    pub(crate) fn close(&mut self, id: RequestId) -> Request {
        let request = self.requests.remove(id.0);
        if request.kind == RequestKind::Other {
            self.forget_description(id);
        }
        request
    }

    #[cold]
    fn forget_description(&mut self, id: RequestId) {
        self.descriptions.remove(&id);
    }

    /// Takes the oldest unexpected message that the new receive `id` matches. If there is none, it posts the receive.
    #[inline(always)]
    pub(crate) fn match_or_post(&mut self, rank: Rank, id: RequestId, wanted: Envelope) -> Option<Found> {
        let ends = &mut self.ends[rank];
        let found = self.unexpected.take(rank, &mut ends.unexpected, wanted);
        if found.is_none() {
            self.posted.push(&mut ends.posted, wanted, id.0);
        }
        found
    }

    /// Keeps the oldest unexpected message of `rank` that fits from all receives, until it is taken up.
    pub(crate) fn set_aside(&mut self, rank: Rank, wanted: Envelope) -> Option<Found> {
        let found = self.unexpected.take(rank, &mut self.ends[rank].unexpected, wanted)?;
        self.set_aside.insert(found.id);
        Some(found)
    }

    pub(crate) fn take_up(&mut self, found: Found) {
        self.set_aside.remove(&found.id);
    }

    pub(crate) fn all_set_aside(&self) -> impl Iterator<Item = MessageId> {
        self.set_aside.iter().copied().map(MessageId)
    }

    /// Takes the receive `id` out of its queue. False if it is not posted.
    #[cold]
    pub(crate) fn withdraw(&mut self, id: RequestId) -> bool {
        let rank = self.requests[id.0].owner;
        let queue = &mut self.ends[rank].posted;
        let posted: Vec<_> = self.posted.iter(rank, *queue).collect();
        // A queue gives up only its oldest entry that fits, so it is emptied in order and filled again.
        posted.iter().for_each(|entry| _ = self.posted.take(rank, queue, entry.0));
        let others = posted.iter().filter(|entry| entry.1 != id.0);
        others.clone().for_each(|entry| self.posted.push(queue, entry.0, entry.1));
        others.count() < posted.len()
    }

    /// Takes the oldest posted receive of `rank` that a message matches.
    #[inline(always)]
    pub(crate) fn take_posted(&mut self, rank: Rank, envelope: Envelope) -> Option<Found> {
        self.posted.take(rank, &mut self.ends[rank].posted, envelope)
    }

    #[inline]
    pub(crate) fn keep_unexpected(&mut self, rank: Rank, envelope: Envelope, id: MessageId) {
        self.unexpected.push(&mut self.ends[rank].unexpected, envelope, id.0);
    }

    /// The messages that `rank` has got and not matched, oldest first.
    pub(crate) fn unexpected_of(&self, rank: Rank) -> impl Iterator<Item = (Envelope, MessageId)> {
        self.unexpected.iter(rank, self.ends[rank].unexpected).map(|(envelope, id)| (envelope, MessageId(id)))
    }
}
