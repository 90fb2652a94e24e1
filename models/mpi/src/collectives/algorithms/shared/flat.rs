//! The formulas of algorithms in which the root deals with every rank itself.

use collsim_sim_core::Bytes;

use crate::{Cost, Problem};

/// A message for each block that is not empty, apart from the root's.
pub(crate) fn flat_messages(problem: &Problem) -> u64 {
    u64::from(problem.layout.filled()) - u64::from(problem.layout.size(problem.root) > Bytes::ZERO)
}

/// The blocks of the others cross the root's link, and their latencies overlap.
pub(crate) fn flat_cost(problem: &Problem) -> Cost {
    Cost::latencies(u32::from(flat_messages(problem) > 0))
        + Cost::transfer(problem.layout.total() - problem.layout.size(problem.root))
}
