//! The first phase of Rabenseifner's reduce and allreduce: a reduce-scatter that halves the vector and doubles
//! the distance. Operands stay in rank order.

use std::ops::Range;

use collsim_payloads::{Operand, Span};
use collsim_sim_core::Bytes;

use super::{Fold, Role, Shares, part};
use crate::{Call, Comm, Cost, Problem};

/// How the vector is cut, and with that how the ranks beyond a power of two are folded in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Split {
    /// Open MPI halves what is left, and the two ranks of a pair share their work.
    Halves,
    /// MPICH deals the elements out evenly.
    EvenShares,
    /// Its nonblocking collectives give the last share all that is left over.
    RestLast,
}

#[derive(Clone, Copy)]
pub(crate) struct Halving {
    pub(crate) fold: Fold,
    split: Split,
}

impl Halving {
    pub(crate) fn new(fold: Fold, split: Split) -> Self {
        Self { fold, split }
    }

    /// The bytes of the vector that `newrank` answers for after that many `rounds`.
    pub(crate) fn window(self, problem: &Problem, newrank: u32, rounds: u32) -> Range<Bytes> {
        rounds.checked_sub(1).map_or(Bytes::ZERO..problem.element * problem.count(), |last| {
            self.halves(problem, newrank, last).0
        })
    }

    /// The half of its window that `newrank` keeps in `round`, and the half that its partner keeps.
    #[inline]
    pub(crate) fn halves(self, problem: &Problem, newrank: u32, round: u32) -> (Range<Bytes>, Range<Bytes>) {
        let (count, core) = (problem.count(), self.fold.core);
        let whole = if self.split == Split::Halves { count } else { core.into() };
        // A round keeps the upper half, which is the longer one, if the newrank has its bit. After k rounds, what is left
        // is thus `(whole + newrank % 2^k) / 2^k` long.
        let (mut start, mut before, mut later) = (0_u64, whole, newrank & !(u32::MAX << round));
        while later != 0 {
            start = start.wrapping_add(before >> later.trailing_zeros() >> 1);
            before = before.wrapping_add((later & later.wrapping_neg()).into());
            later &= later - 1;
        }
        let length = before >> round;
        let places = [start, start + length / 2, start + length];
        let [start, middle, end] = match self.split {
            Split::Halves => places,
            Split::RestLast => places.map(|place| Shares::with_rest_last(count, core, place..place).start),
            Split::EvenShares => places.map(|place| Shares::new(count, core.into()).start(place)),
        }
        .map(|place| problem.element * place);
        if newrank >> round & 1 == 0 { (start..middle, middle..end) } else { (middle..end, start..middle) }
    }

    /// Leaves each newrank's last window of `vector` reduced over all ranks.
    pub(crate) async fn run(self, call: &Call, vector: Span, inbox: Span) {
        let (comm, newrank) = (&call.comm, self.fold.newrank_of(call.comm.rank()));
        match (self.fold.role(comm.rank()), self.split) {
            (Role::Single, _) => {}
            (Role::Excluded(participant), Split::EvenShares | Split::RestLast) => {
                comm.send(vector, participant).await;
                return;
            }
            (Role::Participating(excluded), Split::EvenShares | Split::RestLast) => {
                comm.recv(inbox, excluded).await;
                absorb(comm, inbox, vector, excluded).await;
            }
            // The pair shares the work: each reduces half of the vector.
            (Role::Excluded(participant), Split::Halves) => {
                self.trade(call, vector, inbox, 1, 0, participant).await;
                comm.send(part(vector, self.window(call, 1, 1)), participant).await;
                return;
            }
            (Role::Participating(excluded), Split::Halves) => {
                self.trade(call, vector, inbox, 0, 0, excluded).await;
                comm.recv(part(vector, self.window(call, 1, 1)), excluded).await;
            }
        }
        for round in 0..self.fold.rounds() {
            self.trade(call, vector, inbox, newrank, round, self.fold.rank_at(newrank ^ (1 << round))).await;
        }
    }

    /// Gives `peer` the half that `newrank` drops in `round`, and reduces the half that it keeps.
    #[inline(always)]
    fn trade(
        self,
        call: &Call,
        vector: Span,
        inbox: Span,
        newrank: u32,
        round: u32,
        peer: u32,
    ) -> impl Future<Output = ()> {
        let (kept, given) = self.halves(call, newrank, round);
        let (kept, given) = (part(vector, kept), part(vector, given));
        let arriving = inbox.take(kept.len());
        let exchange = call.comm.sendrecv(given, peer, arriving, peer);
        async move {
            exchange.await;
            absorb(&call.comm, arriving, kept, peer).await;
        }
    }

    pub(crate) fn messages(self) -> u64 {
        let per_pair = if self.split == Split::Halves { 3 } else { 1 };
        per_pair * u64::from(self.fold.pairs) + self.fold.butterfly_messages()
    }

    pub(crate) fn cost(self, size: Bytes) -> Cost {
        let folding = match self.split {
            _ if self.fold.pairs == 0 => Cost::default(),
            Split::Halves => Cost::message(size / 2) * 2 + Cost::reduction(size / 2),
            Split::EvenShares | Split::RestLast => Cost::message(size) + Cost::reduction(size),
        };
        folding + self.return_cost(size) + Cost::reduction(size - size / self.fold.core.into())
    }

    /// The cost of putting the windows together again, which is that of moving them apart.
    pub(crate) fn return_cost(self, size: Bytes) -> Cost {
        Cost::latencies(self.fold.rounds()) + Cost::transfer(size - size / self.fold.core.into())
    }
}

fn absorb(comm: &Comm, arrived: Span, mine: Span, peer: u32) -> impl Future<Output = ()> {
    comm.combine(arrived, mine, if peer < comm.rank() { Operand::Left } else { Operand::Right })
}
