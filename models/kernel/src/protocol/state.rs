//! The messages in flight, and what each rank's library has still to do for them.

use std::{collections::VecDeque, num::NonZeroU16, ops::Range};

use collsim_network::PayloadTransfer;
use collsim_sim_core::{Lookup, Slab, Time};
use collsim_spec::{Library, LibraryProfile, Rank, Table, fabric::Software};

use super::peers::{PeerSets, Peers};
use crate::{
    fifo::{Fifo, Pool},
    message::{Message, MessageId, MessageName, RequestId, TaskId},
};

/// A step of a protocol that needs a rank's CPU.
#[derive(Clone, Copy, Debug)]
pub(super) enum Work {
    /// Take in a matched message whose payload is there.
    Receive(MessageId),
    /// Answer the request of a matched rendezvous.
    ClearToSend(MessageId),
    /// Write the payload of a rendezvous to a socket.
    SendPayload(RequestId),
    /// Pass over so many entries of a queue, on the way to a match.
    Search(u32),
    /// Run the handler of an active message.
    Handle(MessageId),
    /// Go on with a nonblocking collective.
    Resume(TaskId),
}

/// Where a rank stands in a [burst](super::flow_control).
#[derive(Clone, Copy, Default)]
pub(super) struct Burst {
    pub last_peer: u32,
    /// The changes of peer since it received, or asked for an acknowledgement.
    pub peers: u16,
    /// The acknowledgements that it waits for. With two, all its initiators are taken.
    pub awaited: u8,
}

impl Burst {
    #[inline(always)]
    pub(super) fn end(&mut self) {
        self.peers = 0;
    }
}

/// One rank's end of its connections.
pub(super) struct Endpoint {
    /// What waits for its CPU.
    pub work: Fifo,
    pub peers: Peers,
    pub burst: Burst,
    /// Whether an event will let it go on with its work.
    pub progress_due: bool,
    /// `MPI_ERRORS_RETURN`.
    pub errors_return: bool,
}

pub struct Protocol {
    library: Library,
    pub(super) profile: LibraryProfile,
    pub(super) endpoints: Table<Rank, Endpoint>,
    pub(super) peer_sets: PeerSets,
    pub(super) software: Software,
    /// Half the number of peers that a rank can have messages under way to, if that is limited.
    pub(super) half_window: Option<NonZeroU16>,
    /// The messages that wait for an initiator, each with the time from which it could leave.
    pub(super) held: Lookup<Rank, VecDeque<(Time, MessageId)>>,
    pub(super) work: Pool<Work>,
    pub(super) messages: Slab<Message>,
    /// The messages whose payload the network has yet to deliver.
    pub(super) awaiting_payload: Lookup<MessageName, MessageId>,
    /// For envelopes on their way whose payload is held up: when it is in, if that is known. Where it can, the record of
    /// the message says so instead.
    pub(super) late: Lookup<MessageName, Option<Time>>,
    /// For the network model, at the end of the lookahead round.
    pub(super) transfers: Vec<PayloadTransfer>,
    /// All sends so far, counted in the result or not.
    pub(super) sends: u64,
    pub(super) most_sends: u64,
    pub(super) most_open: usize,
    pub(super) is_unbuffered: bool,
    pub(super) program_sends: bool,
}

impl Protocol {
    pub(crate) fn new(
        (ranks, job_size): (Range<u32>, u32),
        library: Library,
        (software, is_connected): (Software, bool),
        most_sends: u64,
        most_open: usize,
    ) -> Self {
        let endpoint = |_| Endpoint {
            work: Fifo::EMPTY,
            peers: Peers::default(),
            burst: Burst::default(),
            progress_due: false,
            errors_return: false,
        };
        Self {
            library,
            profile: library.profile(),
            messages: Slab::with_capacity(2 * ranks.len()),
            endpoints: Table::new(ranks, endpoint),
            peer_sets: PeerSets::new(job_size),
            software,
            half_window: NonZeroU16::new(software.initiators.div_ceil(2)).filter(|_| !is_connected),
            held: Lookup::default(),
            work: Pool::default(),
            awaiting_payload: Lookup::default(),
            late: Lookup::default(),
            transfers: Vec::new(),
            sends: 0,
            most_sends,
            most_open,
            is_unbuffered: false,
            program_sends: false,
        }
    }

    pub fn library(&self) -> Library {
        self.library
    }

    /// All sends so far, counted in the result or not.
    pub fn sends(&self) -> u64 {
        self.sends
    }

    /// Whether a program has sent a message of its own.
    pub fn program_sends(&self) -> bool {
        self.program_sends
    }

    /// From now on the programs' sends wait for their receives.
    pub fn stop_buffering(&mut self) {
        self.is_unbuffered = true;
    }

    #[inline]
    pub fn is_unbuffered(&self) -> bool {
        self.is_unbuffered
    }

    /// Whether `rank` has asked for `MPI_ERRORS_RETURN`.
    pub fn errors_return(&self, rank: Rank) -> bool {
        self.endpoints[rank].errors_return
    }

    pub fn set_errors_return(&mut self, rank: Rank, wanted: bool) {
        self.endpoints[rank].errors_return = wanted;
    }

    /// The payloads that have set out since they were last forgotten.
    #[inline]
    pub fn transfers(&self) -> &[PayloadTransfer] {
        &self.transfers
    }

    #[inline]
    pub fn forget_transfers(&mut self) {
        self.transfers.clear();
    }

    /// The number of messages that are on their way, or wait at their receivers.
    #[inline]
    pub fn open_messages(&self) -> usize {
        self.messages.len()
    }

    pub(crate) fn peak_messages(&self) -> usize {
        self.messages.peak()
    }

    #[inline(always)]
    pub(crate) fn message(&self, id: MessageId) -> &Message {
        &self.messages[id.0]
    }

    #[inline(always)]
    pub(crate) fn prefetch_message(&self, id: MessageId) {
        self.messages.prefetch(id.0);
    }

    #[inline(always)]
    pub(crate) fn prefetch_endpoint(&self, rank: Rank) {
        self.endpoints.prefetch(rank);
    }

    #[inline(always)]
    pub(crate) fn prefetch_peer(&self, rank: Rank, peer: Rank) {
        self.peer_sets.prefetch(&self.endpoints[rank].peers, peer);
    }

    pub(crate) fn messages(&self) -> impl Iterator<Item = &Message> {
        self.messages.iter().map(|(_, message)| message)
    }
}
