//! A node-aware allgather (Träff, 2006): each node's leader collects its blocks, the leaders run Bruck's
//! allgather, and each broadcasts the result on its node. A block enters each node once.

use collsim_spec::Collective;

use crate::{
    About, Algorithm, Call, Comm, Cost, Plan, Steps,
    collectives::algorithms::shared::{
        Area, Inner, Nodes, ahead, behind, ceil_log2, members, others_blocks, wrapped,
    },
};

const ON_NODE: Inner = Inner::Named("binomial");

#[derive(Clone, Copy)]
pub(super) struct TwoLevel;

impl Algorithm for TwoLevel {
    fn about(&self) -> About {
        About::new("a gather on each node, Bruck among their leaders, and a binomial bcast on each node")
            .messages("2(P - N) + N ceil(log2 N)")
            .cost("(1 + ceil(log2 N)) α + (P - 1) nβ, and the bcast of Pn")
    }

    fn messages(&self, plan: &Plan) -> u64 {
        2 * u64::from(plan.ranks() - plan.nodes) + u64::from(plan.nodes) * u64::from(ceil_log2(plan.nodes))
    }

    fn cost(&self, plan: &Plan) -> Option<Cost> {
        let latencies = u32::from(plan.ranks() > plan.nodes) + ceil_log2(plan.nodes);
        let bcast = Nodes::new(plan, ON_NODE).within(Collective::Bcast, plan.layout.total());
        Some(Cost::latencies(latencies) + others_blocks(plan) + bcast.cost?)
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        let comm = &call.comm;
        Box::pin(async move {
            match comm.among_leaders() {
                Some(leaders) => Box::pin(lead(call, leaders)).await,
                None => drop(comm.send(call.send, comm.member_at(comm.place_of(comm.rank()).0, 0)).await),
            }
            ON_NODE.bcast(call, &comm.on_my_node(), call.recv, 0).await;
        })
    }
}

async fn lead(call: &Call, leaders: Comm) {
    collect_node(call, &leaders).await;
    super::bruck::rounds(&leaders, |first, count| blocks_of_nodes(call, first, count)).await;
}

/// Gives a leader the blocks of its node.
pub(super) async fn collect_node(call: &Call, leaders: &Comm) {
    let comm = &call.comm;
    let others = members(comm, leaders.rank()).skip(1);
    let arrivals = comm.wait_all(others.map(|rank| comm.irecv(call.recv_block(rank), rank)));
    comm.copy(call.send, call.recv_block(comm.rank())).await;
    arrivals.await;
}

/// The blocks of the ranks on `count` nodes from `first` on, going on with node 0 after the last.
pub(super) fn blocks_of_nodes(call: &Call, first: u32, count: u32) -> Area {
    let (comm, nodes) = (&call.comm, call.comm.nodes());
    if comm.nodes_are_consecutive() {
        let (start, end) = (comm.member_at(first, 0), comm.member_at(ahead(first, count, nodes), 0));
        return wrapped(comm, call.recv, &call.layout, start, behind(end, start, comm.size()));
    }
    // Any order will do that both ends agree on, and in rank order a cyclic placement has few pieces.
    let mut ranks: Vec<_> = (0..count).flat_map(|step| members(comm, ahead(first, step, nodes))).collect();
    ranks.sort_unstable();
    let stretches = ranks.chunk_by(|a, b| a + 1 == *b).map(|ranks| ranks[0]..ranks[0] + ranks.len() as u32);
    Area::Own(comm.view(stretches.map(|ranks| call.recv.blocks(&call.layout, ranks))))
}
