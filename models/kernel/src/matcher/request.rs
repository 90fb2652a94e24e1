//! An operation that has begun and has not been waited for.

use collsim_payloads::Span;
use collsim_sim_core::RangeSet;
use collsim_spec::{Finding, Rank};

use crate::message::{Envelope, MaybeTask, MessageId, RequestId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RequestKind {
    Receive,
    /// Above the eager limit.
    RendezvousSend,
    SynchronousSend,
    /// Anything else that a rank can wait for. An [`Awaiting`] describes it.
    Other,
}

/// It fills one cache line.
#[repr(align(64))]
pub(crate) struct Request {
    pub owner: Rank,
    pub kind: RequestKind,
    /// Orders the requests of a rank as they were opened, which their ids do not.
    pub serial: u32,
    /// The task that is blocked on it.
    pub waiter: MaybeTask,
    /// Another request that the same task must see end before it can go on.
    pub beside: RequestId,
    /// For a send, `source` holds the destination.
    pub envelope: Envelope,
    pub span: Span,
    pub stage: Stage,
}

#[derive(Clone, Copy)]
pub(crate) enum Stage {
    Open,
    /// A send waits for an answer to the message with this number.
    Sent(u32),
    /// A receive has matched a message that it cannot take in yet.
    Matched(MessageId),
    /// It has taken that message in.
    Received(MessageId),
    /// A request that is no receive has ended.
    Done,
}

impl Stage {
    #[inline(always)]
    pub(crate) fn has_ended(&self) -> bool {
        matches!(self, Self::Received(_) | Self::Done)
    }
}

/// What a request that is neither a send nor a receive waits for.
#[derive(Clone, Debug, Default)]
pub struct Awaiting {
    /// The ranks that must act.
    pub ranks: RangeSet,
    /// Whether one of them is enough.
    pub any: bool,
    /// What they must do, such as "to call MPI_Win_post".
    pub what: String,
    /// What is wrong, if the protocol itself can tell.
    pub cause: Option<Finding>,
}
