//! Models the one-slot mailbox of MPICH's Nemesis channel, on cores that may reorder stores.
//!
//! The sender writes a sequence number, a length and the payload, and then sets a flag. The receiver takes the
//! message once it sees the flag and the number that it expects. Without a true release, each of the three
//! stores may become visible after the flag.

use collsim_payloads::{Content, Payload};
use collsim_sim_core::{Bytes, Time};
use collsim_spec::Rank;

use super::{
    Injector, Spec,
    cores::core_count,
    rule::{Rule, pair, within},
};
use crate::injector::Mailbox;

/// Assumed: how long a store may stay behind.
const LAG: Time = Time::from_ns(100);
/// Assumed: how often one does, unless the fault says.
const PROBABILITY: f64 = 0.01;

/// What the receiver finds.
pub enum MailboxRead {
    /// What was sent, this much later.
    Intact(Time),
    /// The zeroes of a mailbox that was never used: not even a header.
    NoHeader,
    /// The new message, but with the length or the payload of the last.
    Stale(Bytes, Payload),
}

impl Injector {
    /// Passes an eager message between two ranks of a node. It leaves at `time`, and is taken `transit` later.
    pub fn through_mailbox(
        &mut self,
        (from, to): (Rank, Rank),
        time: Time,
        transit: Time,
        length: Bytes,
        payload: &Payload,
    ) -> MailboxRead {
        let node = self.node_of(from);
        let weak = self.rules.iter().find_map(|rule| match rule.spec() {
            Spec::WeakMemory { nodes, release, .. } if within(nodes, node) => {
                Some((rule, release.unwrap_or(false)))
            }
            _ => None,
        });
        let Some((rule, release)) = weak else { return MailboxRead::Intact(Time::ZERO) };
        // A core sees its own stores in order.
        let cores = core_count(&self.rules, node).map(Rule::spec);
        let has_one_core = matches!(cores, Some(Spec::CoreCount { cores: 1, .. }));
        let may_reorder = !release && !has_one_core;
        let unused = || Mailbox {
            uses: 0,
            length: Bytes::ZERO,
            payload: Payload::Uniform(Content::UNWRITTEN),
            full_until: Time::ZERO,
        };
        let mailbox = self.mailboxes.entry((from, to)).or_insert_with(unused);
        if time < mailbox.full_until {
            // The message takes the queue, which has no such defect.
            return MailboxRead::Intact(Time::ZERO);
        }
        let new =
            Mailbox { uses: mailbox.uses + 1, length, payload: payload.clone(), full_until: time + transit };
        let old = std::mem::replace(mailbox, new);
        let probability = rule.when.probability.unwrap_or(PROBABILITY);
        let lags = |store: u64| {
            rule.is_on(time)
                && rule.draws.chance(probability, pair(from.0, to.0), 3 * old.uses + store)
                && rule.fire()
        };
        match [0, 1, 2].map(|store| lags(store) && may_reorder) {
            [_, false, false] if old.uses == 0 => MailboxRead::Intact(Time::ZERO),
            [false, false, false] => MailboxRead::Intact(Time::ZERO),
            // The old number makes the receiver look again, and by then all is there. Zeroes pass as the first.
            [true, ..] if old.uses > 0 => MailboxRead::Intact(LAG),
            [_, true, _] if old.uses == 0 => MailboxRead::NoHeader,
            [_, old_length, old_payload] => {
                let found = if old_length { old.length } else { length };
                let is_same = match (&old.payload, payload) {
                    (Payload::WithBytes(old), Payload::WithBytes(new)) => old.1 == new.1,
                    _ => length == Bytes::ZERO,
                };
                if found == length && (is_same || !old_payload) {
                    return MailboxRead::Intact(Time::ZERO);
                }
                MailboxRead::Stale(found, if old_payload { old.payload } else { payload.clone() })
            }
        }
    }
}
