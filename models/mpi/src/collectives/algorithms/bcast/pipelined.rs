//! A broadcast in segments down any tree, as in Open MPI (Pješivac-Grbović et al., 2007). A rank posts the
//! receive for the next segment, waits for this one, and sends it to all its children at once.

use collsim_payloads::Span;
use collsim_sim_core::Bytes;
use collsim_spec::Parameters;

use crate::{
    About, Algorithm, Call, Comm, Cost, Plan, Request, Steps,
    collectives::algorithms::shared::{Segments, Shape, Tree},
};

/// The number in its shape is the default of a parameter, except that a single chain has none.
#[derive(Clone, Copy)]
pub(super) struct Pipelined(pub(super) Shape);

impl Algorithm for Pipelined {
    fn about(&self) -> About {
        About::new(self.0.summary())
            .messages("(P - 1) S, for S segments")
            .cost("depth α + (transfers + (S - 1) width) mβ, for segments of m")
    }

    fn defaults(&self) -> Parameters {
        self.0.default_parameters()
    }

    fn messages(&self, plan: &Plan) -> u64 {
        Segments::of(plan, plan.parameters).count().saturating_mul(u64::from(plan.ranks() - 1))
    }

    fn cost(&self, plan: &Plan) -> Option<Cost> {
        let tree = Tree::new(self.0.tuned(plan.parameters), plan.ranks(), plan.root);
        let segments = Segments::of(plan, plan.parameters);
        Some(Cost::latencies(tree.depth()) + Cost::transfer(tree.serial_bytes(segments)))
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        let (comm, segments) = (&call.comm, Segments::of(call, call.parameters()));
        let tree = Tree::new(self.0.tuned(call.parameters()), comm.size(), call.root);
        Box::pin(async move {
            let mut inflow = Inflow::new(comm, call.recv, segments, tree.parent(comm.rank()));
            while let Some((segment, arriving)) = inflow.next(comm) {
                if let Some(request) = arriving {
                    comm.wait(request).await;
                }
                comm.wait_all(tree.children(comm.rank()).map(|child| comm.isend(segment, child))).await;
            }
        })
    }
}

/// The segments of a vector as they come from a parent, with a receive posted ahead.
pub(super) struct Inflow {
    rest: Span,
    piece: Bytes,
    parent: Option<u32>,
    arriving: Option<Request>,
}

impl Inflow {
    /// Without a parent, all segments are there at once.
    pub(super) fn new(comm: &Comm, vector: Span, segments: Segments, parent: Option<u32>) -> Self {
        let mut this = Self { rest: vector, piece: segments.piece(), parent, arriving: None };
        this.post(comm);
        this
    }

    /// Posts the next receive, and gives the one before.
    fn post(&mut self, comm: &Comm) -> Option<Request> {
        let parent = self.parent.filter(|_| !self.rest.is_empty());
        std::mem::replace(
            &mut self.arriving,
            parent.map(|parent| comm.irecv(self.rest.take(self.piece), parent)),
        )
    }

    /// The next segment, and the receive that has to end before it is there.
    pub(super) fn next(&mut self, comm: &Comm) -> Option<(Span, Option<Request>)> {
        let segment = self.rest.take(self.piece);
        self.rest = self.rest.skip(self.piece);
        (!segment.is_empty()).then(|| (segment, self.post(comm)))
    }
}
