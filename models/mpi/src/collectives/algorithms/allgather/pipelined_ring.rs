//! MPICH's ring for uneven blocks (Träff, Ripke, Siebert, Balaji, Thakur and Gropp, 2008): blocks go round in
//! pieces, so that a large one is on many links at once. Empty blocks are not sent.

use collsim_payloads::Span;
use collsim_sim_core::Bytes;
use collsim_spec::Parameters;

use crate::{
    About, Algorithm, Call, Cost, Plan, Problem, Steps,
    collectives::algorithms::shared::{
        MPICH_RING_PIECE, Segments, behind, exchange_unless_empty, others_blocks,
    },
};

#[derive(Clone, Copy)]
pub(super) struct PipelinedRing {
    /// Whether a piece is at least as large as the smallest block, as in the nonblocking form.
    pub(super) keeps_smallest_whole: bool,
}

impl PipelinedRing {
    fn piece(self, Problem { layout, element, .. }: &Problem, parameters: Parameters) -> Bytes {
        let wanted = parameters.segment.unwrap_or_default();
        let piece = Segments::at_most_of(layout.largest(), wanted, *element).piece().max(Bytes(1));
        let blocks = if !self.keeps_smallest_whole {
            0
        } else if layout.is_even() {
            1
        } else {
            layout.blocks()
        };
        piece.max((0..blocks).map(|block| layout.size(block)).min().unwrap_or_default())
    }

    /// The pieces of all blocks.
    fn pieces(self, plan: &Plan) -> u64 {
        let piece = self.piece(plan, plan.parameters);
        (0..plan.ranks()).map(|block| plan.layout.size(block).0.div_ceil(piece.0)).sum()
    }
}

impl Algorithm for PipelinedRing {
    fn about(&self) -> About {
        About::new("passes the blocks round a ring in pieces, and leaves out empty ones")
            .messages("(P - 1) S, for S pieces in all")
            .cost("(P - 1) S / P (α + mβ) for equal blocks in pieces of m")
    }

    fn defaults(&self) -> Parameters {
        Parameters { segment: Some(MPICH_RING_PIECE), ..Parameters::default() }
    }

    fn messages(&self, plan: &Plan) -> u64 {
        self.pieces(plan).saturating_mul(u64::from(plan.ranks() - 1))
    }

    fn cost(&self, plan: &Plan) -> Option<Cost> {
        let share = f64::from(plan.ranks() - 1) / f64::from(plan.ranks());
        let streaming = Cost::latencies(self.pieces(plan) as f64 * share) + others_blocks(plan);
        // Uneven blocks leave the ring unevenly filled, and the last piece has all of it to go.
        let draining = Cost::message(self.piece(plan, plan.parameters)) * plan.ranks().saturating_sub(2);
        Some(if plan.layout.is_even() { streaming } else { streaming + draining })
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        let (comm, piece) = (&call.comm, self.piece(call, call.parameters()));
        Box::pin(async move {
            comm.copy(call.send, call.recv_block(comm.rank())).await;
            let mut outgoing = Stream::new(call, comm.rank(), comm.ahead(1));
            let mut incoming = Stream::new(call, comm.behind(1), comm.rank());
            while outgoing.left > Bytes::ZERO || incoming.left > Bytes::ZERO {
                let idle = outgoing.idle_steps(call).min(incoming.idle_steps(call));
                let (send, recv) = (outgoing.next(call, idle, piece), incoming.next(call, idle, piece));
                exchange_unless_empty(comm, send, comm.ahead(1), recv, comm.behind(1)).await;
            }
        })
    }
}

/// The pieces that cross one link. Each takes a step, and so does each empty block.
struct Stream {
    block: u32,
    done: Bytes,
    left: Bytes,
}

impl Stream {
    /// All blocks but `omitted`, backwards from `first`.
    fn new(call: &Call, first: u32, omitted: u32) -> Self {
        Self { block: first, done: Bytes::ZERO, left: call.layout.total() - call.layout.size(omitted) }
    }

    /// The steps before it has data again.
    fn idle_steps(&self, Call { problem: Problem { layout, .. }, .. }: &Call) -> u32 {
        if self.left == Bytes::ZERO {
            return u32::MAX;
        }
        if layout.size(self.block) > Bytes::ZERO {
            return 0;
        }
        let end = Some(layout.offset(self.block)).filter(|&end| end > Bytes::ZERO).unwrap_or(layout.total());
        behind(self.block, layout.block_at(end - Bytes(1)), layout.blocks())
    }

    /// The piece of the step that follows `idle` ones.
    fn next(&mut self, call: &Call, idle: u32, piece: Bytes) -> Span {
        if self.left == Bytes::ZERO {
            return Span::EMPTY;
        }
        self.block = behind(self.block, idle, call.ranks());
        let rest = call.recv_block(self.block).skip(self.done);
        let piece = rest.take(piece);
        (self.done, self.left) = (self.done + piece.len(), self.left - piece.len());
        if piece.len() == rest.len() {
            (self.block, self.done) = (behind(self.block, 1, call.ranks()), Bytes::ZERO);
        }
        piece
    }
}
