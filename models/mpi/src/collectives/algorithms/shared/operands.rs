//! Combines partial results so that the operands of a reduction stay in rank order. `MPI_Reduce_local` leaves its
//! result in the right operand, so what comes from a higher rank ends up holding the result, and each library has its
//! way of getting it back.

use std::ops::Range;

use collsim_payloads::Span;
use collsim_sim_core::Bytes;

use super::{Role, part};
use crate::{Call, Comm, Problem};

/// The rank at which a binomial reduction ends. If order matters it is rank 0, which passes the result to the root.
pub(crate) fn top(problem: &Problem) -> u32 {
    if problem.commutative { problem.root } else { 0 }
}

/// What is done when data has come from a higher rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ResultPlacement {
    /// The two buffers change roles.
    Swap,
    /// They change roles unless the operation is commutative.
    SwapIfOrdered,
    /// The result is copied back unless the operation is commutative.
    CopyIfOrdered,
}

/// A rank's partial result, and the buffer that it receives into.
pub(crate) struct Operands {
    pub(crate) mine: Span,
    pub(crate) inbox: Span,
}

impl Operands {
    /// Folds an excluded rank's vector into that of its participating rank, the rank after it. False for an excluded rank.
    pub(crate) async fn fold_in(&self, comm: &Comm, role: Role) -> bool {
        match role {
            Role::Excluded(participant) => drop(comm.send(self.mine, participant).await),
            Role::Participating(excluded) => {
                comm.recv(self.inbox, excluded).await;
                comm.reduce(self.inbox, self.mine).await;
            }
            Role::Single => {}
        }
        !matches!(role, Role::Excluded(_))
    }

    /// Reduces all of the inbox into the partial result.
    pub(crate) fn absorb_all(
        &mut self,
        call: &Call,
        placement: ResultPlacement,
        peer: u32,
    ) -> impl Future<Output = ()> {
        self.absorb(call, placement, peer, Bytes::ZERO..self.mine.len())
    }

    /// Reduces those `bytes` of the inbox, which stand for `peer`, into the partial result. The other bytes of
    /// the result are lost if the buffers change roles.
    pub(crate) async fn absorb(
        &mut self,
        call: &Call,
        placement: ResultPlacement,
        peer: u32,
        bytes: Range<Bytes>,
    ) {
        let (mine, arrived) = (part(self.mine, bytes.clone()), part(self.inbox, bytes));
        if peer < call.comm.rank() || (call.commutative && placement != ResultPlacement::Swap) {
            return call.comm.reduce(arrived, mine).await;
        }
        call.comm.reduce(mine, arrived).await;
        if placement == ResultPlacement::CopyIfOrdered {
            call.comm.copy(arrived, mine).await;
        } else {
            std::mem::swap(&mut self.mine, &mut self.inbox);
        }
    }
}
