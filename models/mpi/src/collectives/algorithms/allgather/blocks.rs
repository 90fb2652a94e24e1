//! Counts the bytes that a rank must receive in an allgather, for the cost formulas.

use crate::{Cost, Plan};

/// What a rank must take in at the least: all blocks but one.
pub(super) fn others_blocks(plan: &Plan) -> Cost {
    Cost::transfer(plan.layout.total() - plan.size())
}
