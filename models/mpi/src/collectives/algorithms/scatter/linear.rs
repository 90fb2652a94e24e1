//! The flat scatter, as in Open MPI and MPICH: the root sends each rank its block, in rank order. Empty blocks
//! are left out.

use collsim_spec::Parameters;

use crate::{
    About, Algorithm, Call, Cost, Plan, Steps,
    collectives::algorithms::shared::{flat_cost, flat_messages},
};

/// How the root sends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Linear {
    Blocking,
    Nonblocking,
    /// Without blocking, but for the ranks that are multiples of `requests`, if that is 2 or more.
    Throttled,
}

impl Algorithm for Linear {
    fn about(&self) -> About {
        let summary = match self {
            Self::Blocking => "the root sends to every rank in turn",
            Self::Nonblocking | Self::Throttled => "the root starts a send to every rank, then waits",
        };
        About::new(summary).messages("P - 1, less the empty blocks").cost("α + (P - 1) nβ")
    }

    fn defaults(&self) -> Parameters {
        Parameters { requests: (*self == Self::Throttled).then_some(0), ..Parameters::default() }
    }

    fn messages(&self, plan: &Plan) -> u64 {
        flat_messages(plan)
    }

    fn cost(&self, plan: &Plan) -> Option<Cost> {
        Some(flat_cost(plan))
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        let (comm, period) = (&call.comm, call.parameters().requests.filter(|&period| period > 1));
        Box::pin(async move {
            if !call.is_root() {
                if !call.recv.is_empty() {
                    comm.recv(call.recv, call.root).await;
                }
                return;
            }
            let mut open = Vec::new();
            for rank in (0..comm.size()).filter(|&rank| !call.send_block(rank).is_empty()) {
                if rank == call.root {
                    comm.copy(call.send_block(rank), call.recv).await;
                } else if *self == Self::Blocking || period.is_some_and(|period| rank.is_multiple_of(period))
                {
                    comm.send(call.send_block(rank), rank).await;
                } else {
                    open.push(comm.isend(call.send_block(rank), rank));
                }
            }
            comm.wait_all(open).await;
        })
    }
}
