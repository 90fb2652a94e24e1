//! MPICH's node-aware barrier: a barrier on each node, one among the nodes' leaders, and a broadcast of one byte
//! on each node to release it.

use collsim_sim_core::Bytes;

use crate::{
    About, Algorithm, Call, Collective, Comm, Cost, Estimate, Layout, Plan, Span, Steps,
    collectives::algorithms::shared::{Inner, Nodes, then},
};

const RELEASE: Bytes = Bytes(1);

pub(super) struct Smp;

fn estimate(plan: &Plan) -> Estimate {
    let nodes = Nodes::new(plan, Inner::Native);
    then([
        nodes.within(Collective::Barrier, Bytes::ZERO),
        nodes.between(Collective::Barrier, Bytes::ZERO),
        nodes.within(Collective::Bcast, RELEASE),
    ])
}

impl Algorithm for Smp {
    fn about(&self) -> About {
        About::new("a barrier on each node, one among their leaders, and a bcast on each node")
            .messages("those of its parts")
            .cost("the sum of its parts")
    }

    fn messages(&self, plan: &Plan) -> u64 {
        estimate(plan).messages
    }

    fn cost(&self, plan: &Plan) -> Option<Cost> {
        estimate(plan).cost
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        let barrier = move |comm: Comm| {
            let layout = Layout::even(comm.size(), Bytes::ZERO);
            Inner::Native.run(call.inner(&comm, Collective::Barrier, layout, call.send, call.recv))
        };
        Box::pin(async move {
            barrier(call.comm.on_my_node()).await;
            if let Some(among_leaders) = call.comm.among_leaders().map(barrier) {
                among_leaders.await;
            }
            Inner::Native.bcast(call, &call.comm.on_my_node(), Span::untracked(RELEASE), 0).await;
        })
    }
}
