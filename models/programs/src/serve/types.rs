//! Finds out whether the two sides of a message or a collective agree on its types.

use std::collections::{BTreeMap, btree_map::Entry};

use collsim_mpi::{Collective, Comm, Rank};
use collsim_protocol::{Operator, Signature};
use collsim_sim_core::{Bytes, Lookup, Time};

use crate::{communicators::CallId, sites::Site};

/// Where a message was sent and with which signature. Its number travels as the label of the data.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Origin {
    pub site: u32,
    pub signature: u32,
    /// For a ready send, when it began.
    pub ready_at: Option<Time>,
}

pub(super) struct Mismatch<'a>(collsim_protocol::Mismatch<'a>);

impl Mismatch<'_> {
    /// The text and the fix of the warning.
    pub(super) fn words(&self, one_side: &str, other_side: &str) -> (String, String) {
        let collsim_protocol::Mismatch { offset, sent, received } = self.0;
        let from = if offset > 0 { format!(" from byte {offset} on") } else { String::new() };
        let text = format!("{one_side} as {sent}{from}, and {other_side} as {received}");
        (text, "pass the same basic types on both sides; MPI converts none".into())
    }
}

/// What one rank passes to a collective, as far as the simulation does not compare it.
#[derive(Clone, Copy)]
pub(super) struct Share {
    pub rank: Rank,
    pub site: Site,
    pub collective: Collective,
    /// A signature, and how many of its bytes every other rank must agree with.
    pub data: Option<(u32, Bytes)>,
    /// In a reduction: its predefined operation, if it is one.
    pub operator: Option<Operator>,
}

/// The signatures and origins of all ranks, and the collectives that some have entered.
#[derive(Default)]
pub(crate) struct Types {
    numbers: Lookup<Signature, u32>,
    signatures: Vec<Signature>,
    labels: Lookup<Origin, u64>,
    origins: Vec<Origin>,
    /// By communicator and number: the share that the others are compared with, and how many have come.
    open: BTreeMap<CallId, (Share, u32)>,
}

impl Types {
    pub(super) fn add(&mut self, signature: Signature) -> u32 {
        *self.numbers.entry(signature).or_insert_with_key(|signature| {
            self.signatures.push(signature.clone());
            self.signatures.len() as u32 - 1
        })
    }

    /// Labels count from 1.
    pub(super) fn label(&mut self, origin: Origin) -> u64 {
        *self.labels.entry(origin).or_insert_with(|| {
            self.origins.push(origin);
            self.origins.len() as u64
        })
    }

    pub(super) fn origin(&self, label: u64) -> Option<Origin> {
        self.origins.get(label.checked_sub(1)? as usize).copied()
    }

    pub(super) fn compare(&self, sent: u32, received: u32, bytes: Bytes) -> Option<Mismatch<'_>> {
        let signature = |number: u32| self.signatures.get(number as usize).filter(|_| sent != received);
        signature(sent)?.mismatch(signature(received)?, bytes.0).map(Mismatch)
    }

    /// A rank enters the collective with that `number` on `comm`. Gives the share of an earlier one in the same call.
    pub(super) fn enter(&mut self, comm: &Comm, number: u64, share: Share) -> Option<Share> {
        let mut entry = match self.open.entry(CallId::new(comm, number)) {
            Entry::Occupied(entry) => entry,
            Entry::Vacant(entry) => entry.insert_entry((share, 0)),
        };
        let (first, entered) = entry.get_mut();
        let earlier = *first;
        *entered += 1;
        if first.data.is_none() {
            *first = share;
        }
        if *entered == comm.size() {
            entry.remove();
        }
        Some(earlier).filter(|earlier| earlier.rank != share.rank && earlier.collective == share.collective)
    }
}
