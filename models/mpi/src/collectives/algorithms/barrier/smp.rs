//! MPICH's node-aware barrier: a barrier on each node, one among the nodes' leaders, and a broadcast of one byte
//! on each node to release it. It does so on a single node too.

use collsim_payloads::{Layout, Span};
use collsim_sim_core::Bytes;
use collsim_spec::Collective;

use crate::{
    Call, Comm, Estimate, Plan, Steps,
    collectives::algorithms::shared::{Inner, Nodes, Parts, then},
};

const RELEASE: Bytes = Bytes(1);

/// Who chooses the barriers of both levels.
pub(super) struct Smp(pub(super) Inner);

impl Parts for Smp {
    fn summary(&self) -> &'static str {
        "a barrier on each node, one among their leaders, and a bcast on each node"
    }

    fn estimate(&self, plan: &Plan) -> Estimate {
        let nodes = Nodes::new(plan, self.0);
        then([
            nodes.within(Collective::Barrier, Bytes::ZERO),
            nodes.between(Collective::Barrier, Bytes::ZERO),
            Nodes::new(plan, Inner::Native).within(Collective::Bcast, RELEASE),
        ])
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        let barrier = move |comm: Comm| {
            let layout = Layout::even(comm.size(), Bytes::ZERO);
            self.0.run(call.inner(&comm, Collective::Barrier, layout, call.send, call.recv))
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
