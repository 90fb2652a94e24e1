//! Lets a list, and not the timing, decide whose message each wildcard receive or probe takes.
//!
//! A receive from any source is held back until nothing else can move, and so is any later one that could take the same
//! messages. It then takes one that has really arrived, so every steered run is one that MPI allows. It may also pass over
//! all that have, and wait for a sender that only another choice sets going. Holding receives back is the method of
//! Vakkalanka, Gopalakrishnan and Kirby, "Dynamic verification of MPI programs with reductions in presence of split
//! operations and relaxed orderings" (CAV 2008).

use collsim_payloads::Span;
use collsim_spec::Rank;

pub use super::choices::{Choice, Matching, Pick, Steering};
use super::{arrival, requests};
use crate::{
    kernel::Kernel,
    matcher::{RequestKind, Stage},
    message::{Envelope, RequestId, Status},
};

/// `MPI_Irecv`, if the receive must be held back.
pub fn hold(kernel: &mut Kernel, rank: Rank, wanted: Envelope, span: Span) -> Option<RequestId> {
    if !kernel.steering.as_ref()?.holds_back(rank, wanted) || kernel.scheduler.is_halted(rank) {
        return None;
    }
    let id = requests::open(kernel, rank, RequestKind::Receive, (wanted, span), Stage::Open);
    kernel.steering.as_mut()?.hold(rank, id, wanted, kernel.scheduler.activity(rank));
    Some(id)
}

/// The message that a probe finds, in a run with or without steering.
pub fn probe(kernel: &mut Kernel, rank: Rank, mut wanted: Envelope) -> Option<Status> {
    if let Kernel { steering: Some(steering), matcher, protocol, scheduler, .. } = kernel {
        wanted.source = steering.probe((matcher, protocol), rank, wanted, scheduler.activity(rank))?;
    }
    arrival::probe(kernel, rank, wanted)
}

/// `MPI_Cancel`: ends a receive that has matched nothing, held back or not. False for any other request.
pub fn cancel(kernel: &mut Kernel, id: RequestId) -> bool {
    let Kernel { matcher, steering, .. } = kernel;
    let is_cancelled = id != RequestId::NONE
        && (matcher.withdraw(id) || steering.as_mut().is_some_and(|steering| steering.withdraw(matcher, id)));
    if is_cancelled {
        requests::complete(kernel, id);
    }
    is_cancelled
}

/// Is asked after each lookahead round, and may schedule a match. True if it has.
pub fn steer(Kernel { steering, matcher, protocol, scheduler, .. }: &mut Kernel, is_at_rest: bool) -> bool {
    steering.as_mut().is_some_and(|steering| steering.release_one((matcher, protocol), scheduler, is_at_rest))
}

/// Posts a receive whose sender has been chosen.
#[cold]
pub(crate) fn post(kernel: &mut Kernel, rank: Rank, id: RequestId) {
    kernel.steering.iter_mut().for_each(|steering| steering.forget(rank, id));
    kernel.scheduler.idle_until(rank, kernel.scheduler.now());
    arrival::post(kernel, rank, id, kernel.matcher.request(id).envelope);
    // A probe may now see a message that this receive could have taken.
    requests::notice(kernel, rank);
}
