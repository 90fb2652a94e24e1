//! Decides which single messages a fault strikes, and how.

use collsim_sim_core::{Bytes, Time};
use collsim_spec::Rank;

use super::{Injector, Spec, rule::within};

/// A message as faults select it.
#[derive(Clone, Copy, Debug)]
pub struct Outgoing {
    pub from: Rank,
    pub to: Rank,
    pub tag: i32,
    pub bytes: Bytes,
    pub time: Time,
    pub may_double: bool,
    pub has_payload: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Impairments {
    pub lost: bool,
    pub corrupted: bool,
    pub delay: Time,
    /// How long after it a copy leaves.
    pub copy_after: Option<Time>,
}

impl Injector {
    pub fn impairments(&self, message: Outgoing) -> Impairments {
        use Spec::*;
        let mut impairments = Impairments::default();
        for (rule, spec) in self.rules() {
            let (LoseMessage { from, to, tag, number, larger_than, .. }
            | DelayMessage { from, to, tag, number, larger_than, .. }
            | DuplicateMessage { from, to, tag, number, larger_than, .. }
            | CorruptMessage { from, to, tag, number, larger_than, .. }) = spec
            else {
                continue;
            };
            let is_open_to_it = match spec {
                DuplicateMessage { .. } => message.may_double,
                CorruptMessage { .. } => message.has_payload,
                _ => true,
            };
            let is_selected = within(from, message.from.0)
                && within(to, message.to.0)
                && tag.is_none_or(|tag| tag == message.tag)
                && larger_than.is_none_or(|size| message.bytes > size);
            if is_open_to_it && is_selected && rule.strikes(message.from, message.time, number.as_ref()) {
                match spec {
                    LoseMessage { .. } => impairments.lost = true,
                    DelayMessage { by, .. } => impairments.delay += *by,
                    DuplicateMessage { after, .. } => {
                        impairments.copy_after = Some(after.unwrap_or_default())
                    }
                    _ => impairments.corrupted = true,
                }
            }
        }
        impairments
    }

    /// The random delay on the wire of the sender's message of that number.
    pub fn jitter(&self, from: Rank, counter: u32) -> Time {
        self.delays.jitter(from, counter)
    }

    /// When a message that was sent at `sent` and is ready at `ready` leaves: not before an earlier one of its
    /// pair, since MPI's messages never overtake.
    pub fn departure(&mut self, pair: (Rank, Rank), sent: Time, ready: Time, now: Time) -> Time {
        let leaves = self.departures.get(&pair).map_or(ready, |&earlier| earlier.max(ready));
        if leaves > sent {
            self.departures.insert(pair, leaves);
        }
        if self.departures.len() > 2 * self.departures_kept + 1024 {
            let window = self.lookahead;
            self.departures.retain(|&leaves| leaves + window >= now);
            self.departures_kept = self.departures.len();
        }
        leaves
    }
}
