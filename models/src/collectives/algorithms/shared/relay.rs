//! Recursive doubling on any rank count without folding, as MPICH introduced it. In a round, groups of
//! `distance` places pair up. Where the upper group is cut short, the places of the lower one that had a partner
//! pass what they got to those that had none, by recursive halving.

use super::{ceil_log2, doublings};
use crate::{Comm, Cost, Request, Span};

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

/// What `place` does after the exchange at `distance`. As in the libraries, some places get the data twice.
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
    let rest = size % (2 * distance);
    size - rest + 2 * rest.saturating_sub(distance)
}

/// The exchanges and relays of all rounds.
pub(crate) fn doubling_messages(size: u32) -> u64 {
    let round = |distance: u32| {
        let served = (size % (2 * distance)).saturating_sub(distance);
        let relayed =
            |half: u32| distance / (2 * half) * half.min(served).saturating_sub(served.saturating_sub(half));
        u64::from(exchanges(distance, size)) + doublings(distance).map(relayed).map(u64::from).sum::<u64>()
    };
    doublings(size).map(round).sum()
}

/// The cost of all rounds, where `message` is that of what a group of so many places sends.
pub(crate) fn doubling_cost(size: u32, message: impl Fn(u32) -> Cost) -> Cost {
    let last = size.next_power_of_two() / 2;
    let relay_hops = if last == 0 { 0 } else { ceil_log2(last.div_ceil(size - last)) };
    doublings(size).map(&message).sum::<Cost>() + message(size - last) * relay_hops
}
