//! Open MPI's direct alltoall with a window: so many receives and so many sends are open, and whichever ends is
//! replaced by the next of its kind. Without a limit it is the direct alltoall.

use collsim_spec::Parameters;

use super::{
    blocks::{copy_own_block, cost_with},
    linear::Linear,
};
use crate::{About, Algorithm, Call, Cost, Plan, Steps, collectives::algorithms::shared::all_pairs};

pub(super) struct LinearSync;

fn window(ranks: u32, parameters: Parameters) -> u32 {
    parameters.requests.filter(|&limit| limit > 0 && limit < ranks).unwrap_or(ranks - 1)
}

#[derive(Clone, Copy)]
enum Kind {
    Receive,
    Send,
}

impl Algorithm for LinearSync {
    fn about(&self) -> About {
        About::new("keeps a window of receives and of sends open")
            .messages("P(P - 1)")
            .cost("ceil((P - 1) / requests) α + (P - 1) nβ")
    }

    fn defaults(&self) -> Parameters {
        Parameters { requests: Some(0), ..Parameters::default() }
    }

    fn messages(&self, plan: &Plan) -> u64 {
        all_pairs(plan.ranks())
    }

    fn cost(&self, plan: &Plan) -> Option<Cost> {
        cost_with(plan, (plan.ranks() - 1).div_ceil(window(plan.ranks(), plan.parameters).max(1)))
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        let (comm, window) = (&call.comm, window(call.ranks(), call.parameters()));
        if window == comm.size() - 1 {
            return Linear::Staggered.run(call);
        }
        let start = move |kind, step| match kind {
            Kind::Receive => comm.irecv(call.recv_block(comm.ahead(step)), comm.ahead(step)),
            Kind::Send => comm.isend(call.send_block(comm.behind(step)), comm.behind(step)),
        };
        Box::pin(async move {
            copy_own_block(call, call.send).await;
            let first = [Kind::Receive, Kind::Send]
                .into_iter()
                .flat_map(|kind| (1..=window).map(move |step| (kind, step)));
            let (mut kinds, mut open): (Vec<_>, Vec<_>) =
                first.map(|(kind, step)| (kind, start(kind, step))).unzip();
            let mut begun = [window; 2];
            while let Some((index, _)) = comm.wait_any(&mut open).await {
                let kind = kinds.remove(index);
                if begun[kind as usize] < comm.size() - 1 {
                    begun[kind as usize] += 1;
                    open.insert(index, start(kind, begun[kind as usize]));
                    kinds.insert(index, kind);
                }
            }
        })
    }
}
