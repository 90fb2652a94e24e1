//! Why a run hangs, and what may make a completed one fail another time.

mod source;
mod wait_graph;

use std::collections::BTreeMap;

use collsim_sim_core::RangeSet;
use serde::Serialize;
pub(crate) use source::Source;
pub use wait_graph::{WaitEdge, WaitGraph, WaitNode};

use crate::{Outcome, Rank, mpi::Runtime, transport::Envelope};

/// Ranks that are stuck in the same way.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Blocked {
    /// Who is stuck.
    pub ranks: RangeSet,
    /// The call that their program made.
    pub call: &'static str,
    /// Whom they wait for.
    pub waits_for: RangeSet,
}

/// Nothing can move and some rank has not finished: fills in who is blocked, and why.
pub(crate) fn explain_hang(runtime: &Runtime, outcome: &mut Outcome) {
    let world = runtime.world.borrow();
    let mut groups = BTreeMap::<_, (Vec<u32>, Vec<u32>)>::new();
    for (rank, _) in world.ranks.iter().filter(|(_, state)| !state.has_finished()) {
        groups.entry(world.activities[rank].call).or_default().0.push(rank.0);
    }
    for (_, request) in world.requests.iter().filter(|(_, request)| request.waiter.is_some()) {
        let peer: Rank = request.envelope.source;
        if let Some(group) =
            groups.get_mut(world.activities[request.owner].call).filter(|_| peer != Envelope::ANY_SOURCE)
        {
            group.1.push(peer.0);
        }
    }
    let blocked = |(call, (ranks, peers))| Blocked {
        ranks: RangeSet::from_iter(ranks),
        call,
        waits_for: RangeSet::from_iter(peers),
    };
    outcome.blocked = groups.into_iter().map(blocked).collect();
}

/// Every rank has finished: adds warnings for what went well only by luck.
pub(crate) fn find_latent_bugs(_runtime: &Runtime, _outcome: &mut Outcome) {}
