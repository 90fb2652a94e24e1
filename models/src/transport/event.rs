use collsim_sim_core::{Bytes, Time};

use super::{Envelope, RequestId, TaskId};
use crate::{Rank, data::Cargo};

/// What can happen at a node. The key of the event names the rank that caused it.
#[derive(Clone, Copy)]
pub(crate) enum Event {
    /// At the sender's node it reaches the shared adapter; at the receiver's it arrives.
    Packet(Packet),
    /// The network model has delivered the body of the message that the key names.
    Body,
    /// The last byte of a message that has arrived is through the adapter.
    Landed(u32),
    /// The receiver of a rendezvous is ready for the bytes.
    ClearToSend(RequestId),
    Complete(RequestId),
    /// The key's rank has caught up with its own clock, and goes on with its messages.
    Progress,
    Resume(TaskId),
    /// A handler is due.
    Timer(u32),
}

/// A message on its way: the envelope, and with it the description of the data.
#[derive(Clone, Copy)]
pub(crate) struct Packet {
    pub to: Rank,
    pub context: u32,
    pub tag: i32,
    /// The send that waits for an answer, if any. For an active message, its handler.
    pub answer_to: RequestId,
    pub bytes: Bytes,
    pub cargo: Cargo,
}

/// A message at its receiver.
#[derive(Clone, Copy)]
pub(crate) struct Message {
    pub envelope: Envelope,
    pub receiver: Rank,
    pub bytes: Bytes,
    pub cargo: Cargo,
    /// The send that waits for an answer, if any. For an active message, its handler.
    pub answer_to: RequestId,
    /// The receive that it has matched, if any.
    pub matched: RequestId,
    /// When its last byte is in, or `NEVER` while that is open.
    pub ready: Time,
    /// The sender's number for it.
    pub counter: u32,
    pub route: Route,
}

impl Message {
    /// What tells it from all others.
    #[inline(always)]
    pub(super) fn name(self) -> (Rank, u32) {
        (self.envelope.source, self.counter)
    }
}

/// Which way a message goes, and by which protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Route {
    pub within_node: bool,
    pub eager: bool,
}
