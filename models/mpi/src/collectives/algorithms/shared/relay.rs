//! Recursive doubling on any rank count without folding, as MPICH introduced it. In a round, groups of
//! `distance` places pair up. Where the upper group is cut short, the places of the lower one that had a partner
//! pass what they got to those that had none, by recursive halving.

use collsim_payloads::Span;

use super::doublings;
use crate::{Comm, Cost, Request};

pub(crate) enum Relay {
    To(u32),
    From(u32),
}

impl Relay {
    pub(crate) fn start(self, comm: &Comm, data: Span, rank_at: impl Fn(u32) -> u32) -> Request {
        match self {
            Self::To(place) => comm.isend(data, rank_at(place)),
            Self::From(place) => comm.irecv(data, rank_at(place)),
        }
    }
}

/// What `place` does after the exchange at `distance`.
pub(crate) fn relays(place: u32, distance: u32, size: u32) -> impl Iterator<Item = Relay> {
    let served = size.saturating_sub((place & !(distance - 1)) + distance);
    let cut_short = place & distance == 0 && served < distance;
    doublings(if cut_short { distance } else { 1 }).rev().filter_map(move |half| {
        let lower = place & (half - 1);
        let relay = if place & half == 0 { Relay::To(place ^ half) } else { Relay::From(place ^ half) };
        (lower < served && served <= lower + half).then_some(relay)
    })
}

/// The places that have a partner at `distance`.
pub(crate) fn exchanges(distance: u32, size: u32) -> u32 {
    size - size % (2 * distance) + 2 * served(distance, size)
}

/// The places that had a partner in the group that is cut short at `distance`, if there is one.
fn served(distance: u32, size: u32) -> u32 {
    (size % (2 * distance)).saturating_sub(distance)
}

/// The messages of each step of relaying after the exchange at `distance`.
fn relay_steps(distance: u32, size: u32) -> impl Iterator<Item = u32> {
    let served = served(distance, size);
    let senders = move |half: u32| half.min(served).saturating_sub(served.saturating_sub(half));
    doublings(distance)
        .map(move |half| distance / (2 * half) * senders(half))
        .filter(|&messages| messages > 0)
}

/// The exchanges and relays of all rounds.
pub(crate) fn doubling_messages(size: u32) -> u64 {
    let round = |distance| exchanges(distance, size) + relay_steps(distance, size).sum::<u32>();
    doublings(size).map(round).map(u64::from).sum()
}

/// The cost of all rounds, where `message` is that of what a group of so many places sends.
pub(crate) fn doubling_cost(size: u32, message: impl Fn(u32) -> Cost) -> Cost {
    let relaying = |distance| message(served(distance, size)) * relay_steps(distance, size).count() as u32;
    doublings(size).map(|distance| message(distance) + relaying(distance)).sum()
}
