//! The plain values that describe a message on each part of its way.

use collsim_payloads::{PackedPayload, Span};
use collsim_sim_core::{Bytes, Time};
use collsim_spec::{Rank, fabric::Distance};

/// A task of the run. The ranks' programs come first, in rank order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TaskId(pub u32);

/// A task or none, in four bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct MaybeTask(u32);

impl MaybeTask {
    pub(crate) const NONE: Self = Self(u32::MAX);

    #[inline(always)]
    pub(crate) fn of(task: TaskId) -> Self {
        Self(task.0)
    }

    #[inline(always)]
    pub(crate) fn get(self) -> Option<TaskId> {
        (self != Self::NONE).then_some(TaskId(self.0))
    }

    #[inline(always)]
    pub(crate) fn take(&mut self) -> Option<TaskId> {
        std::mem::replace(self, Self::NONE).get()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RequestId(pub(crate) u32);

impl RequestId {
    /// No request. An eager send has none, since it is over when it returns.
    pub const NONE: Self = Self(u32::MAX);
}

/// Names the record of a message, in the partition where that is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct MessageId(pub u32);

/// What tells a message from all others: its sender, and the sender's number for it.
pub(crate) type MessageName = (Rank, u32);

/// What a message is matched by. In a receive, source and tag may be wildcards.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Envelope {
    pub source: Rank,
    pub context: u32,
    pub tag: i32,
}

impl Envelope {
    pub const ANY_SOURCE: Rank = Rank(u32::MAX);
    pub const ANY_TAG: i32 = -1;
    /// The context of active messages, which is that of no communicator.
    pub const ACTIVE: u32 = u32::MAX;

    #[inline]
    pub fn has_wildcard(self) -> bool {
        self.source == Self::ANY_SOURCE || self.tag == Self::ANY_TAG
    }

    /// Whether the two fit, whichever of them is the receive.
    #[inline(always)]
    pub fn fits(self, other: Self) -> bool {
        self == other
            || self.context == other.context
                && (self.source == other.source || self.source.max(other.source) == Self::ANY_SOURCE)
                && (self.tag == other.tag || self.tag == Self::ANY_TAG || other.tag == Self::ANY_TAG)
    }
}

/// When a send may end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SendMode {
    /// `MPI_Isend`.
    Nonblocking,
    /// `MPI_Send`, which UCX lets go eagerly up to a larger size.
    Blocking,
    /// Only once it has been received.
    Synchronous,
}

/// The arguments of a send.
#[derive(Clone, Copy, Debug)]
pub struct Outgoing {
    pub from: Rank,
    pub to: Rank,
    pub context: u32,
    pub tag: i32,
    pub span: Span,
    pub mode: SendMode,
    /// Whether a derived datatype describes the data.
    pub has_datatype: bool,
    /// Whether the program makes it, and no collective.
    pub by_program: bool,
}

/// A message on its way: the envelope, and with it the description of the data.
#[derive(Clone, Copy)]
pub(crate) struct Packet {
    pub to: Rank,
    pub context: u32,
    pub tag: i32,
    /// The send that waits for an answer, if any. An active message has its [`ActiveHeader`] here.
    pub answer_to: RequestId,
    pub bytes: Bytes,
    pub payload: PackedPayload,
}

impl Packet {
    #[inline(always)]
    pub(crate) fn active_header(&self) -> Option<ActiveHeader> {
        (self.context == Envelope::ACTIVE).then_some(ActiveHeader(self.answer_to.0))
    }
}

/// The handler of an active message and two flags, in the four bytes that a packet has for them.
#[derive(Clone, Copy)]
pub(crate) struct ActiveHeader(u32);

impl ActiveHeader {
    const FOR_CPU: u32 = 1 << 31;
    const COUNTED: u32 = 1 << 30;

    pub(crate) fn new(handler: u32, is_for_cpu: bool, is_counted: bool) -> Self {
        Self(handler | (Self::FOR_CPU * u32::from(is_for_cpu)) | (Self::COUNTED * u32::from(is_counted)))
    }

    pub(crate) fn handler(self) -> u32 {
        self.0 & !(Self::FOR_CPU | Self::COUNTED)
    }

    /// Whether the receiver's CPU must handle it, and not its NIC.
    pub(crate) fn is_for_cpu(self) -> bool {
        self.0 & Self::FOR_CPU != 0
    }

    /// Whether it counts as a message, as a NIC's own acknowledgement does not.
    pub(crate) fn is_counted(self) -> bool {
        self.0 & Self::COUNTED != 0
    }

    pub(crate) fn packed(self) -> RequestId {
        RequestId(self.0)
    }
}

/// The one record of a message, from its send until its receive has been waited for.
#[derive(Clone, Copy)]
pub(crate) struct Message {
    pub packet: Packet,
    pub source: Rank,
    /// The sender's number for it.
    pub number: u32,
    /// When its last byte is in, or `NEVER` while that is open. Until it has arrived, what the network has said of that.
    pub ready: Time,
    /// The receive that it has matched, if any.
    pub matched: RequestId,
    pub route: Route,
    /// Whether its sender waits to hear that the NIC at the other end has taken it in.
    pub is_acknowledged: bool,
}

impl Message {
    /// One that is on its way.
    #[inline(always)]
    pub(crate) fn new((source, number): MessageName, packet: Packet, route: Route) -> Self {
        Self {
            packet,
            source,
            number,
            ready: Time::NEVER,
            matched: RequestId::NONE,
            route,
            is_acknowledged: false,
        }
    }

    #[inline(always)]
    pub(crate) fn name(&self) -> MessageName {
        (self.source, self.number)
    }

    #[inline(always)]
    pub(crate) fn envelope(&self) -> Envelope {
        Envelope { source: self.source, context: self.packet.context, tag: self.packet.tag }
    }

    /// Whether a NIC or shared memory takes it in, whatever the receiver is doing.
    pub(crate) fn is_for_hardware(&self) -> bool {
        self.packet.active_header().is_some_and(|header| !header.is_for_cpu())
    }
}

/// Which way a message goes, and by which protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Route {
    /// How far apart its ranks are, if they share a node.
    pub distance: Option<Distance>,
    pub eager: bool,
    pub copying: Copying,
}

impl Route {
    /// That of a message which every kind of send lets go eagerly.
    #[inline(always)]
    pub(crate) const fn short(distance: Option<Distance>) -> Self {
        Self { distance, eager: true, copying: Copying::ByStep }
    }

    #[inline(always)]
    pub(crate) fn within_node(self) -> bool {
        self.distance.is_some()
    }
}

/// Who moves the bytes of a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Copying {
    /// Whoever the fabric's step for its size says.
    ByStep,
    /// Both CPUs, piece by piece: it is too long for one buffer, and is eager or packed.
    InPieces,
    /// The receiver alone, out of the memory of a sender on its node.
    Once,
    /// A driver that emulates RDMA.
    Emulated,
    /// Both CPUs beside the wire, as in a rendezvous without RDMA: it is a long active message.
    Streamed,
}

/// How a receive ended. That of another request says nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Status {
    /// The sender.
    pub source: Rank,
    /// The tag of the message.
    pub tag: i32,
    /// The size of the message.
    pub bytes: Bytes,
    /// Whether the message was longer than the receive, and the rank has asked for errors to be returned.
    pub truncated: bool,
}
