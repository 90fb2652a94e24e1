//! Open MPI's gather by invitation: the root tells one rank after another to send, and goes on when the first
//! segment has come. The rest follows as a second message, even if it is empty.

use collsim_payloads::Span;
use collsim_spec::Parameters;

use crate::{
    About, Algorithm, Call, Cost, Plan, Steps,
    collectives::algorithms::shared::{SEGMENTED, Segments},
};

#[derive(Clone, Copy)]
pub(super) struct LinearSync;

impl Algorithm for LinearSync {
    fn about(&self) -> About {
        About::new("the root invites the ranks to send, one at a time")
            .messages("3(P - 1)")
            .cost("(P - 1)(2α + nβ)")
    }

    fn defaults(&self) -> Parameters {
        SEGMENTED
    }

    fn messages(&self, plan: &Plan) -> u64 {
        3 * u64::from(plan.ranks() - 1)
    }

    fn cost(&self, plan: &Plan) -> Option<Cost> {
        Some((Cost::latencies(1) + Cost::message(plan.size())) * (plan.ranks() - 1))
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        let (comm, first) = (&call.comm, Segments::of(call, call.parameters()).piece());
        Box::pin(async move {
            if !call.is_root() {
                comm.recv(Span::EMPTY, call.root).await;
                comm.send(call.send.take(first), call.root).await;
                comm.send(call.send.skip(first), call.root).await;
                return;
            }
            let mut rests = Vec::new();
            for rank in (0..comm.size()).filter(|&rank| rank != call.root) {
                let head = comm.irecv(call.recv_block(rank).take(first), rank);
                comm.send(Span::EMPTY, rank).await;
                rests.push(comm.irecv(call.recv_block(rank).skip(first), rank));
                comm.wait(head).await;
            }
            comm.copy(call.send, call.recv_block(call.root)).await;
            comm.wait_all(rests).await;
        })
    }
}
