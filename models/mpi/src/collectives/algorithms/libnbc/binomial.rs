//! The schedules along binomial trees. A reduction goes up a tree in which a parent lacks its child's lowest set bit,
//! and a broadcast goes down one in which it lacks the highest. An allreduce is the one and then the other, and a
//! reduce_scatter ends with a message from rank 0 to each rank.

use collsim_payloads::Span;
use collsim_sim_core::Bytes;
use collsim_spec::Collective;

use super::swapped;
use crate::{
    About, Algorithm, Call, Comm, Cost, Plan, Steps,
    collectives::algorithms::shared::{Area, ceil_log2, doublings, top},
};

#[derive(Clone, Copy)]
pub(super) struct Binomial(pub(super) Collective);

impl Algorithm for Binomial {
    fn about(&self) -> About {
        match self.0 {
            Collective::Bcast => About::new("down a binomial tree, to all children at once")
                .messages("P - 1")
                .cost("log2 F α + ceil(log2 P) nβ"),
            Collective::Reduce => About::new("up a binomial tree, one child in each round")
                .messages("P - 1, and one more if order matters and the root is not 0")
                .cost("log2 F α + ceil(log2 P) n(β + γ)"),
            Collective::Allreduce => About::new("up a binomial tree to rank 0, then down another")
                .messages("2(P - 1)")
                .cost("2 log2 F α + ceil(log2 P) n(2β + γ)"),
            _ => About::new("all blocks up a binomial tree to rank 0, which sends each rank its own")
                .messages("2(P - 1)")
                .cost("(log2 F + 1) α + ceil(log2 P) Pn(β + γ) + (P - 1) nβ"),
        }
    }

    fn messages(&self, plan: &Plan) -> u64 {
        let edges = u64::from(plan.ranks() - 1);
        match self.0 {
            Collective::Bcast => edges,
            Collective::Reduce => edges + u64::from(top(plan) != plan.root),
            _ => 2 * edges,
        }
    }

    fn cost(&self, plan: &Plan) -> Option<Cost> {
        let (ranks, size, total) = (plan.ranks(), plan.size(), plan.layout.total());
        let down = |size: Bytes| Cost::latencies(ranks.ilog2()) + Cost::transfer(size) * ceil_log2(ranks);
        let up = |size: Bytes| down(size) + Cost::reduction(size) * ceil_log2(ranks);
        Some(match self.0 {
            Collective::Bcast => down(size),
            Collective::Reduce => up(size) + Cost::message(size) * u32::from(top(plan) != plan.root),
            Collective::Allreduce => up(size) + down(size),
            _ => up(total) + Cost::message(total - plan.layout.size(0)) * u32::from(ranks > 1),
        })
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        match self.0 {
            Collective::Bcast => Box::pin(descend(&call.comm, call.recv, call.root)),
            Collective::Reduce => Box::pin(reduce(call)),
            Collective::Allreduce => Box::pin(allreduce(call)),
            _ => Box::pin(reduce_scatter(call)),
        }
    }
}

async fn descend(comm: &Comm, vector: Span, root: u32) {
    let place = swapped(comm.rank(), root);
    if place > 0 {
        comm.recv(vector, swapped(place - (1 << place.ilog2()), root)).await;
    }
    let children = doublings(comm.size() - place).filter(|&step| step > place);
    comm.wait_all(children.map(|step| comm.isend(vector, swapped(place + step, root)))).await;
}

/// Reduces the ranks' vectors into `result` at `top`. Each sum is made in the buffer that its operand arrived in, so
/// `result` and a spare buffer take turns, in such a way that the last sum needs no copy.
async fn ascend(call: &Call, top: u32, result: Span) {
    let (comm, place) = (&call.comm, swapped(call.comm.rank(), top));
    let spare = comm.scratch(call.send.len());
    let (mut mine, mut turns) = (call.send, [result, *spare]);
    if ceil_log2(comm.size()).is_multiple_of(2) {
        turns.reverse();
    }
    if turns[0] == mine {
        comm.copy(mine, turns[1]).await;
        mine = turns[1];
    }
    for step in doublings(comm.size()) {
        if place & step != 0 {
            return comm.wait_all([comm.isend(mine, swapped(place - step, top))]).await;
        }
        if place + step < comm.size() {
            comm.recv(turns[0], swapped(place + step, top)).await;
            comm.reduce(mine, turns[0]).await;
            mine = turns[0];
            turns.reverse();
        }
    }
    comm.copy(mine, result).await;
}

async fn reduce(call: &Call) {
    let (comm, top) = (&call.comm, top(call));
    let result = Area::given_or_scratch(comm, call.is_root(), call.recv, call.size());
    ascend(call, top, *result).await;
    if top != call.root && comm.rank() == top {
        comm.wait(comm.isend(*result, call.root)).await;
    } else if top != call.root && call.is_root() {
        comm.recv(call.recv, top).await;
    }
}

async fn allreduce(call: &Call) {
    ascend(call, 0, call.recv).await;
    descend(&call.comm, call.recv, 0).await;
}

async fn reduce_scatter(call: &Call) {
    let comm = &call.comm;
    let sum = comm.scratch(call.send.len());
    ascend(call, 0, *sum).await;
    if comm.rank() > 0 {
        return comm.wait_all([comm.irecv(call.recv, 0)]).await;
    }
    let sends: Vec<_> =
        (1..comm.size()).map(|rank| comm.isend(sum.block(&call.layout, rank), rank)).collect();
    comm.copy(sum.block(&call.layout, 0), call.recv).await;
    comm.wait_all(sends).await;
}
