//! Holds the arguments of a collective call that selection rules and cost formulas may depend on.

use collsim_payloads::Layout;
use collsim_sim_core::Bytes;
use collsim_spec::Collective;

/// The arguments of a collective call: all that a selection rule or a cost formula may depend on.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Problem {
    /// The operation.
    pub collective: Collective,
    /// One block for each rank: what it gives or gets, what is sent to it in an alltoall(v), or the whole
    /// vector in a bcast, reduce, allreduce or scan.
    pub layout: Layout,
    /// The root, or 0 if the collective has none.
    pub root: u32,
    /// The number of nodes that the ranks are on.
    pub nodes: u32,
    /// The size of one element. Algorithms cut data only between elements.
    pub element: Bytes,
    /// Whether the operands of a reduction may be taken in any order.
    pub commutative: bool,
    /// Whether the call passes `MPI_IN_PLACE`.
    pub in_place: bool,
    /// Whether only the root of a scatter passes a send count and type. MPI ignores those of the other ranks.
    pub root_only: bool,
    /// Whether the root passes a whole block as one element of a derived datatype, and the other ranks pass
    /// elements of [`Self::element`]. MPI asks only that the signatures agree.
    pub mixed_datatypes: bool,
    /// Whether it is the nonblocking form, which the rules for the blocking one do not reach.
    pub(crate) nonblocking: bool,
    /// Whether it is the step between the nodes of another collective.
    pub(crate) among_leaders: bool,
    /// Whether it is any step of another collective.
    pub(crate) is_step: bool,
    /// Whether the nodes are known to hold unequal numbers of ranks.
    pub(crate) uneven_nodes: bool,
    /// Whether the library has already decided not to split it by node.
    pub(crate) stays_flat: bool,
}

impl Problem {
    /// The most that the blocks of one call may add up to.
    pub const MOST_DATA: Bytes = Bytes(1 << 50);

    /// A call with root 0 and one rank a node. Reductions are commutative and act on 8-byte elements; the
    /// others move single bytes.
    pub fn new(collective: Collective, layout: Layout) -> Self {
        let element = Bytes(if collective.reduces() { 8 } else { 1 });
        Self {
            collective,
            nodes: layout.blocks(),
            layout,
            root: 0,
            element,
            commutative: true,
            in_place: false,
            root_only: false,
            mixed_datatypes: false,
            nonblocking: false,
            among_leaders: false,
            is_step: false,
            uneven_nodes: false,
            stays_flat: false,
        }
    }

    /// The arguments that `rank` passes in this call, by which alone it chooses an algorithm.
    #[inline(always)]
    pub(crate) fn passed_by(&self, rank: u32) -> Self {
        let is_root = rank == self.root;
        Self {
            element: if is_root && self.mixed_datatypes {
                self.size().max(self.element)
            } else {
                self.element
            },
            in_place: self.in_place && (is_root || self.collective != Collective::Gather),
            root_only: self.root_only && !is_root,
            ..self.clone()
        }
    }

    pub(crate) fn barrier(ranks: u32) -> Self {
        Self::new(Collective::Barrier, Layout::even(ranks, Bytes::ZERO))
    }

    /// The same call on that many `nodes`, of which the fullest holds `most` ranks.
    pub fn on_nodes(&self, nodes: u32, most: u32) -> Self {
        Self {
            nodes,
            uneven_nodes: u64::from(nodes) * u64::from(most) != u64::from(self.ranks()),
            ..self.clone()
        }
    }

    /// Whether all nodes hold as many ranks.
    pub fn nodes_are_even(&self) -> bool {
        !self.uneven_nodes && self.ranks().is_multiple_of(self.nodes)
    }

    /// The size of the communicator.
    pub fn ranks(&self) -> u32 {
        self.layout.blocks()
    }

    /// One rank's block, or the whole vector of a bcast, reduce, allreduce or scan. For uneven blocks it is their
    /// mean, rounded down. The OSU benchmarks count the same, except in a reduce_scatter, where they add up all blocks.
    #[inline]
    pub fn size(&self) -> Bytes {
        self.layout.mean()
    }

    /// The number of elements in [`Self::size`].
    pub fn count(&self) -> u64 {
        self.size().0 / self.element.0
    }
}
