//! The pairwise exchange (Thakur, Rabenseifner and Gropp, 2005): P - 1 blocking exchanges, in each of which every
//! rank sends to one rank and receives from one. Empty blocks are sent too, except in the alltoallv of Open MPI 5.

use collsim_spec::Library;

use super::blocks::{alltoallv_skips_empty_blocks, copy_own_block, cost_with, outgoing};
use crate::{
    About, Algorithm, Call, Cost, Plan, Steps,
    collectives::algorithms::shared::{all_pairs, filled_pairs},
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Pairwise {
    /// If P is a power of two, step k pairs a rank with its rank XOR k. Otherwise it sends k ahead.
    xor: bool,
    own_block_last: bool,
}

impl Pairwise {
    pub(super) const XOR: Self = Self { xor: true, own_block_last: false };
    pub(super) const SHIFT: Self = Self { xor: false, own_block_last: false };
    pub(super) const SHIFT_OWN_LAST: Self = Self { xor: false, own_block_last: true };

    fn skips_empty(self, library: Library) -> bool {
        self == Self::SHIFT && alltoallv_skips_empty_blocks(library)
    }
}

impl Algorithm for Pairwise {
    fn about(&self) -> About {
        let summary = match self.xor {
            true => "trades with rank XOR k in step k, or sends k ahead if P > F",
            false => "sends to the rank k ahead in step k",
        };
        let messages = match *self == Self::SHIFT {
            true => "P(P - 1), in Open MPI 5 less the empty blocks",
            false => "P(P - 1)",
        };
        About::new(summary).messages(messages).cost("(P - 1)(α + n_max β)")
    }

    fn messages(&self, plan: &Plan) -> u64 {
        if self.skips_empty(plan.planner.library()) { filled_pairs(plan) } else { all_pairs(plan.ranks()) }
    }

    fn cost(&self, plan: &Plan) -> Option<Cost> {
        cost_with(plan, plan.ranks() - 1)
    }

    fn run<'a>(&'a self, call: &'a Call) -> Steps<'a> {
        let (comm, xor) = (&call.comm, self.xor && call.ranks().is_power_of_two());
        let skips_empty = self.skips_empty(comm.library());
        Box::pin(async move {
            let blocks = outgoing(call).await;
            if !self.own_block_last {
                copy_own_block(call, *blocks).await;
            }
            for step in 1..comm.size() {
                let (to, from) = if xor {
                    (comm.rank() ^ step, comm.rank() ^ step)
                } else {
                    (comm.ahead(step), comm.behind(step))
                };
                let (send, recv) = (blocks.block(&call.layout, to), call.recv_block(from));
                match (skips_empty && send.is_empty(), skips_empty && recv.is_empty()) {
                    (false, false) => drop(comm.sendrecv(send, to, recv, from).await),
                    (false, true) => drop(comm.send(send, to).await),
                    (true, false) => drop(comm.recv(recv, from).await),
                    (true, true) => {}
                }
            }
            if self.own_block_last {
                copy_own_block(call, *blocks).await;
            }
        })
    }
}
