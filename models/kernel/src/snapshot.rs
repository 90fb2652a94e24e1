//! The state of a run that has stopped, as plain values for its diagnosis.

use collsim_faults::Loss;
use collsim_sim_core::{Bytes, Time};
use collsim_spec::{Finding, Rank};

use crate::{
    kernel::Kernel,
    matcher::{Awaiting, RequestKind, Stage},
    message::{Envelope, Message, MessageId, RequestId},
    nodes::Nodes,
    observer::FailureKind,
    scheduler::Activity,
};

/// It can only be read, so an explanation changes nothing.
#[derive(Clone, Copy)]
pub struct Snapshot<'a>(&'a Kernel);

#[derive(Clone, Copy, Debug)]
pub struct RankState {
    pub clock: Time,
    pub has_finished: bool,
    /// It has failed, or a fault has stopped it.
    pub halted: bool,
    pub activity: Activity,
    /// The receives that it has ended in its current call.
    pub received: u32,
    /// Whether one of the requests that it waits for is enough.
    pub waits_for_any: bool,
}

/// A request that has not been waited for.
#[derive(Clone, Copy, Debug)]
pub struct RequestState {
    pub id: RequestId,
    pub owner: Rank,
    pub kind: RequestKind,
    /// For a send, `source` holds the destination.
    pub envelope: Envelope,
    pub bytes: Bytes,
    pub has_ended: bool,
    /// Whether the program of its rank is blocked on it, itself or through a nonblocking collective.
    pub holds_up_program: bool,
    /// For a send that has not ended: the sender's number for its message.
    pub number: Option<u32>,
    /// For a receive: the envelope and the size of the message that it has matched.
    pub matched: Option<(Envelope, Bytes)>,
}

/// A message that has arrived and that nothing has matched.
#[derive(Clone, Copy, Debug)]
pub struct MessageState {
    pub envelope: Envelope,
    pub receiver: Rank,
    pub bytes: Bytes,
    /// The sender's number for it.
    pub number: u32,
    /// Whether its sender waits for an answer.
    pub holds_up_sender: bool,
}

impl<'a> Snapshot<'a> {
    pub fn of(kernel: &'a Kernel) -> Self {
        Self(kernel)
    }

    /// The number of ranks in the job.
    pub fn size(self) -> u32 {
        self.0.nodes.job_size()
    }

    pub fn ranks(self) -> impl Iterator<Item = Rank> + use<> {
        self.0.scheduler.ranks()
    }

    #[inline]
    pub fn rank(self, rank: Rank) -> RankState {
        let scheduler = &self.0.scheduler;
        RankState {
            clock: scheduler.clock(rank),
            has_finished: scheduler.finish_time(rank).is_some(),
            halted: scheduler.is_halted(rank),
            activity: scheduler.activity(rank),
            received: scheduler.received(rank).count(),
            waits_for_any: self.0.matcher.waits_for_any(rank),
        }
    }

    /// What has ended the job early, if anything has.
    pub fn failure(self) -> Option<FailureKind> {
        self.0.observer.failure().map(|failure| failure.kind)
    }

    /// The requests that pass `test`, by rank, and for each rank as they were opened.
    pub fn requests(self, test: impl Fn(&RequestState) -> bool) -> Vec<RequestState> {
        let found = self.0.matcher.requests().filter(|&(id, _)| test(&self.request(id)));
        let mut found: Vec<_> = found.map(|(id, request)| (request.owner, request.serial, id.0)).collect();
        found.sort_unstable();
        found.into_iter().map(|(.., id)| self.request(RequestId(id))).collect()
    }

    fn request(self, id: RequestId) -> RequestState {
        let Kernel { matcher, scheduler, protocol, .. } = self.0;
        let request = matcher.request(id);
        let is_awaited = |task| {
            scheduler.side_task(task).is_none_or(|(_, outer)| matcher.request(outer).waiter.get().is_some())
        };
        RequestState {
            id,
            owner: request.owner,
            kind: request.kind,
            envelope: request.envelope,
            bytes: request.span.len(),
            has_ended: request.stage.has_ended(),
            holds_up_program: request.waiter.get().is_some_and(is_awaited),
            number: if let Stage::Sent(number) = request.stage { Some(number) } else { None },
            matched: match request.stage {
                Stage::Matched(id) | Stage::Received(id) => {
                    Some((protocol.message(id).envelope(), protocol.message(id).packet.bytes))
                }
                _ => None,
            },
        }
    }

    /// What a request that is neither a send nor a receive waits for.
    pub fn awaiting(self, id: RequestId) -> Option<Awaiting> {
        self.0.matcher.description(id)
    }

    /// The messages that `rank` has got and not matched, oldest first.
    pub fn unexpected_of(self, rank: Rank) -> impl Iterator<Item = MessageState> {
        self.0.matcher.unexpected_of(rank).map(move |(_, id)| self.message(id))
    }

    /// The same for all ranks in turn.
    pub fn unexpected(self) -> impl Iterator<Item = MessageState> {
        let any = self.0.protocol.open_messages() > 0;
        self.ranks().take_while(move |_| any).flat_map(move |rank| self.unexpected_of(rank))
    }

    /// The messages that `MPI_Mprobe` has found, and no `MPI_Mrecv` has begun to receive.
    pub fn set_aside(self) -> impl Iterator<Item = MessageState> {
        self.0.matcher.all_set_aside().map(move |id| self.message(id))
    }

    fn message(self, id: MessageId) -> MessageState {
        let message @ &Message { packet, number, .. } = self.0.protocol.message(id);
        let (envelope, holds_up_sender) = (message.envelope(), packet.answer_to != RequestId::NONE);
        MessageState { envelope, receiver: packet.to, bytes: packet.bytes, number, holds_up_sender }
    }

    /// The ranks' places, and their transport.
    pub fn nodes(self) -> &'a Nodes {
        &self.0.nodes
    }

    /// The messages that faults have kept from their receivers.
    pub fn losses(self) -> &'a [Loss] {
        self.0.faults.injector().map_or(&[], |injector| &injector.losses)
    }

    /// Why a fault has stopped `rank` for good, if one has.
    pub fn stoppage(self, rank: Rank) -> Option<&'a Finding> {
        self.0.faults.injector()?.stoppages.get(&rank)
    }
}
