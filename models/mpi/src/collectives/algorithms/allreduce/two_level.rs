//! The node-aware allreduce, as in MPICH: a reduce on each node, an allreduce among the nodes' leaders, and a
//! broadcast on each node. One vector a node crosses the network.

use collsim_payloads::Layout;
use collsim_sim_core::Bytes;
use collsim_spec::Collective;

use crate::{
    Call, Comm, Estimate, Plan, Steps,
    collectives::algorithms::shared::{Inner, Nodes, Parts, then},
};

/// Where recursive doubling gives way to Rabenseifner's algorithm (Thakur, Rabenseifner and Gropp, 2005).
const SHORT: Bytes = Bytes::kib(2);

/// Who chooses the algorithms of the parts.
#[derive(Clone, Copy)]
pub(super) enum TwoLevel {
    Textbook,
    /// The same choice for all parts.
    By(Inner),
    /// The algorithm of the reduce and bcast on a node, and that of the allreduce among the leaders.
    Named {
        within: &'static str,
        between: &'static str,
    },
}

impl TwoLevel {
    fn within(self) -> Inner {
        match self {
            Self::Textbook => Inner::Named("binomial"),
            Self::By(inner) => inner,
            Self::Named { within, .. } => Inner::Named(within),
        }
    }

    fn between(self, size: Bytes) -> Inner {
        match self {
            Self::Textbook => Inner::Named(if size <= SHORT { "recursive_doubling" } else { "rabenseifner" }),
            Self::By(inner) => inner,
            Self::Named { between, .. } => Inner::Named(between),
        }
    }
}

impl Parts for TwoLevel {
    fn summary(&self) -> &'static str {
        "a reduce on each node, an allreduce among their leaders, and a bcast on each node"
    }

    fn estimate(&self, plan: &Plan) -> Estimate {
        let (size, nodes) = (plan.size(), Nodes::new(plan, self.within()));
        let between = Nodes::new(plan, self.between(size)).between(Collective::Allreduce, size);
        then([nodes.within(Collective::Reduce, size), between, nodes.within(Collective::Bcast, size)])
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        let allreduce = move |leaders: Comm| {
            let layout = Layout::even(leaders.size(), call.size());
            let mut inner = call.inner(&leaders, Collective::Allreduce, layout, call.recv, call.recv);
            inner.problem.in_place = true;
            self.between(call.size()).run(inner)
        };
        Box::pin(async move {
            let node = call.comm.on_my_node();
            self.within().reduce(call, &node, call.send, call.recv, 0).await;
            if let Some(among_leaders) = call.comm.among_leaders().map(allreduce) {
                among_leaders.await;
            }
            self.within().bcast(call, &node, call.recv, 0).await;
        })
    }
}
