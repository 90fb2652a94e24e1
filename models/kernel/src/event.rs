//! What can happen at a node.

use crate::message::{MessageId, RequestId, TaskId};

/// The key of an event names its time, its node, and the rank that caused it.
#[derive(Clone, Copy)]
pub(crate) enum Event {
    /// A packet reaches the NIC that its sender shares with other ranks.
    Departure(MessageId),
    /// A packet reaches the node of its receiver.
    Arrival(MessageId),
    /// The network has delivered the payload of the message that the key names.
    Payload,
    /// The last byte of a message that has arrived is in.
    Landed(MessageId),
    /// A NIC has acknowledged a message of the key's rank.
    Acknowledged,
    /// The receiver of a rendezvous is ready for the payload.
    ClearToSend(RequestId),
    /// The receiver's NIC has room for the RDMA read of a payload.
    Read(MessageId),
    Complete(RequestId),
    /// The key's rank posts a receive that was held back.
    Post(RequestId),
    /// The key's rank has caught up with its own clock, and goes on with its messages.
    Progress,
    Resume(TaskId),
    /// The key's rank is to look again at what it polls for.
    Notice,
    /// A fault crashes the key's rank.
    Crash,
    /// The key's rank gets the error that a fault has stored under this number.
    Error(u32),
}
