//! Open MPI's split binary tree (Pješivac-Grbović et al., 2007): the first half of the vector goes down the left
//! subtree and the second down the right, and then each rank trades halves with one of the other side.

use collsim_sim_core::Bytes;
use collsim_spec::Parameters;

use super::pipelined::Inflow;
use crate::{
    About, Algorithm, Call, Cost, Plan, Problem, Steps,
    collectives::algorithms::shared::{SEGMENTED, Segments, Shape, Tree, behind, ceil_log2, part},
};

pub(super) struct SplitBinaryTree;

/// The segments of the two halves. An odd element goes with the first.
fn halves(problem: &Problem, parameters: Parameters) -> [Segments; 2] {
    let (second, wanted) = (problem.element * (problem.count() / 2), parameters.segment.unwrap_or_default());
    [problem.size() - second, second].map(|half| Segments::at_most_of(half, wanted, problem.element))
}

impl Algorithm for SplitBinaryTree {
    fn about(&self) -> About {
        About::new("half the vector down each side of a binary tree, then an exchange")
            .restrictions("at least two elements, and a segment of at most half the vector")
            .messages("(P - 1)(S + 1), for S segments in a half")
            .cost("ceil(log2 P) α, the transfers of the binary tree for n/2, and n/2 β")
    }

    fn defaults(&self) -> Parameters {
        SEGMENTED
    }

    fn unmet_restriction(&self, plan: &Plan) -> Option<&'static str> {
        let second = halves(plan, plan.parameters)[1].total();
        if second == Bytes::ZERO {
            return Some("there are fewer than two elements");
        }
        (plan.parameters.segment > Some(second)).then_some("a segment is larger than half the vector")
    }

    fn messages(&self, plan: &Plan) -> u64 {
        let ([left, right], ranks) = (halves(plan, plan.parameters), u64::from(plan.ranks()));
        let down = left
            .count()
            .saturating_mul(ranks / 2)
            .saturating_add(right.count().saturating_mul((ranks - 1) / 2));
        down.saturating_add(ranks - 1)
    }

    fn cost(&self, plan: &Plan) -> Option<Cost> {
        let (tree, [half, _]) =
            (Tree::new(Shape::Binary, plan.ranks(), plan.root), halves(plan, plan.parameters));
        let exchange = Cost::transfer(half.total()) * (plan.ranks() - 1).min(1);
        Some(Cost::latencies(ceil_log2(plan.ranks())) + Cost::transfer(tree.serial_bytes(half)) + exchange)
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        if call.is_root() { Box::pin(feed(call)) } else { Box::pin(forward(call)) }
    }
}

async fn feed(call: &Call) {
    let (comm, cuts) = (&call.comm, halves(call, call.parameters()));
    let halves = [call.send.take(cuts[0].total()), call.send.skip(cuts[0].total())];
    for index in 0..cuts[0].count() {
        for side in 0..(comm.size() - 1).min(2) {
            let segment = part(halves[side as usize], cuts[side as usize].at(index));
            if !segment.is_empty() {
                comm.send(segment, comm.ahead(1 + side)).await;
            }
        }
    }
    if comm.size().is_multiple_of(2) {
        comm.send(halves[1], comm.behind(1)).await;
    }
}

async fn forward(call: &Call) {
    let (comm, tree) = (&call.comm, Tree::new(Shape::Binary, call.comm.size(), call.root));
    let [left, right] = halves(call, call.parameters());
    let (first, second) = (call.recv.take(left.total()), call.recv.skip(left.total()));
    let (segments, mine, other, peer) = match behind(comm.rank(), call.root, comm.size()) % 2 {
        1 => (left, first, second, comm.ahead(1)),
        _ => (right, second, first, comm.behind(1)),
    };
    let parent = tree.parent(comm.rank());
    if let (Some(parent), None) = (parent, tree.children(comm.rank()).next()) {
        for index in 0..segments.count() {
            comm.recv(part(mine, segments.at(index)), parent).await;
        }
    } else {
        let mut inflow = Inflow::new(comm, mine, segments, parent);
        while let Some((segment, arriving)) = inflow.next(comm) {
            if let Some(request) = arriving {
                // Open MPI does not look at the result of this wait.
                comm.wait_unchecked(request).await;
            }
            for child in tree.children(comm.rank()) {
                comm.send(segment, child).await;
            }
        }
    }
    if peer == call.root {
        comm.recv(other, peer).await;
    } else {
        comm.sendrecv(mine, peer, other, peer).await;
    }
}
