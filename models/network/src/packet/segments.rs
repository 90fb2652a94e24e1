//! Cuts the payloads of a connection into packets.

use std::collections::{BTreeSet, VecDeque};

use collsim_sim_core::{Bytes, Pace};

use crate::model::Transfer;

struct Payload {
    id: u32,
    /// The first segment of the next payload.
    end: u64,
    /// The payload of its last segment.
    rest: u64,
    pace: Pace,
}

/// A segment that is to be sent.
#[derive(Clone, Copy)]
pub(super) struct Segment {
    pub number: u64,
    pub payload: u64,
    pub pace: Pace,
}

/// The data of one connection, cut into numbered segments: which are to be sent, and which have arrived.
#[derive(Default)]
pub(super) struct Segments {
    transfers: VecDeque<Payload>,
    /// The first segment that was never sent.
    fresh: u64,
    lost: BTreeSet<u64>,
    /// The first segment that has not arrived, and those after it that have.
    expected: u64,
    early: BTreeSet<u64>,
}

impl Segments {
    pub(super) fn is_empty(&self) -> bool {
        self.transfers.is_empty()
    }

    /// An empty payload still takes a packet.
    pub(super) fn append(&mut self, transfer: &Transfer, mtu: Bytes) {
        let count = transfer.bytes.0.div_ceil(mtu.0).max(1);
        let end = self.transfers.back().map_or(self.fresh, |last| last.end).saturating_add(count);
        let (rest, pace) = (transfer.bytes.0 - (count - 1) * mtu.0, transfer.rate_limit.pace());
        self.transfers.push_back(Payload { id: transfer.id, end, rest, pace });
    }

    #[inline]
    pub(super) fn has_unsent(&self) -> bool {
        !self.lost.is_empty() || self.transfers.back().is_some_and(|last| self.fresh < last.end)
    }

    /// Takes the next segment to send, of which there must be one. Lost ones go first.
    #[inline]
    pub(super) fn take(&mut self, mtu: Bytes) -> Segment {
        let number = self.lost.pop_first().unwrap_or_else(|| {
            self.fresh += 1;
            self.fresh - 1
        });
        let payload = &self.transfers[self.transfers.partition_point(|payload| payload.end <= number)];
        Segment {
            number,
            payload: if number + 1 == payload.end { payload.rest } else { mtu.0 },
            pace: payload.pace,
        }
    }

    /// Has a segment sent again, unless a copy of it has arrived.
    pub(super) fn lose(&mut self, number: u64) {
        if number >= self.expected && !self.early.contains(&number) {
            self.lost.insert(number);
        }
    }

    #[inline]
    pub(super) fn receive(&mut self, number: u64) {
        if !self.lost.is_empty() {
            self.lost.remove(&number);
        }
        if number > self.expected {
            self.early.insert(number);
        } else if number == self.expected {
            self.expected += 1;
            while self.early.first() == Some(&self.expected) {
                self.early.pop_first();
                self.expected += 1;
            }
        }
    }

    /// Takes the first payload if all of it has arrived.
    #[inline]
    pub(super) fn complete(&mut self) -> Option<u32> {
        self.transfers.pop_front_if(|payload| payload.end <= self.expected).map(|payload| payload.id)
    }
}
