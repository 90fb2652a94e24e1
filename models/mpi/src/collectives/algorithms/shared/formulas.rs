//! Holds the counts of messages and the costs that several algorithms share.

use collsim_sim_core::Bytes;

use crate::{Cost, Problem};

/// Where the root deals with every rank itself: a message for each block that is not empty, apart from its own.
pub(crate) fn flat_messages(problem: &Problem) -> u64 {
    u64::from(problem.layout.filled()) - u64::from(problem.layout.size(problem.root) > Bytes::ZERO)
}

/// The blocks of the others cross the root's link, and their latencies overlap.
pub(crate) fn flat_cost(problem: &Problem) -> Cost {
    Cost::latencies(u32::from(flat_messages(problem) > 0))
        + Cost::transfer(problem.layout.total() - problem.layout.size(problem.root))
}

/// The messages between all pairs if empty blocks are left out, and every rank has the counts of `problem`.
pub(crate) fn filled_pairs(problem: &Problem) -> u64 {
    u64::from(problem.layout.filled()) * u64::from(problem.ranks() - 1)
}

/// What crosses the link of a rank that gets or gives all blocks: all but one.
pub(crate) fn others_blocks(problem: &Problem) -> Cost {
    Cost::transfer(problem.layout.total() - problem.size())
}
