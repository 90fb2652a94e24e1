//! What several algorithms have in common.

mod area;
mod cut;
mod exchange;
mod fold;
mod formulas;
mod gadget;
mod halving;
mod inner;
mod names;
mod operands;
mod radix;
mod radix_tree;
mod relay;
mod restriction;
mod ring;
mod ring_passes;
mod subtree;
mod tree;

pub(super) use area::{Area, exchange_unless_empty, part, wrapped, wrapped_size};
pub(super) use cut::{MPICH_RING_PIECE, SEGMENTED, Segments, Shares};
pub(super) use exchange::Exchange;
pub(super) use fold::{Fold, Role, Survivor};
pub(super) use formulas::{filled_pairs, flat_cost, flat_messages, others_blocks};
pub(super) use gadget::{
    GADGET_PARAMETERS, Trade, limited_cost, limited_messages, size_limit, xor_partners, xor_rounds,
};
pub(super) use halving::{Halving, Split};
pub(super) use inner::{Composed, Inner, Nodes, Parts, bcast_step, members, part_of, reduce_step, then};
pub(super) use names::Names;
pub(super) use operands::{Operands, ResultPlacement, top};
pub(super) use radix::{RADIX_TWO, bruck_messages, multiples, powers, radix_for};
pub(super) use radix_tree::{Chunks, RadixTree};
pub(super) use relay::{doubling_cost, doubling_messages, exchanges, relays};
pub use restriction::Restriction;
pub(super) use ring::{ahead, all_pairs, behind, ceil_log2, doublings};
pub(super) use ring_passes::{circulate, reduce_round_ring, ring_inbox_blocks};
pub(super) use subtree::Subtree;
pub(super) use tree::{Shape, Tree};

/// Whose way is taken where two libraries have one algorithm, but differ in its details.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Family {
    OpenMpi,
    Mpich,
}
