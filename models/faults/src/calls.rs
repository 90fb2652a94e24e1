//! Faults that change what a rank passes to a call, or how the library serves it.

use collsim_sim_core::{Bytes, RangeSet, Time};
use collsim_spec::Rank;

use super::{
    Injector, Spec,
    rule::{Rule, WHOLE_RUN, within},
};

/// A call as faults select it.
#[derive(Clone, Copy, Debug)]
pub struct Caller {
    pub rank: Rank,
    pub time: Time,
    /// Such as `MPI_Bcast`.
    pub call: &'static str,
    /// Whether the call asks once for each of its messages. The first answer then holds for all.
    pub has_parts: bool,
}

impl Caller {
    pub fn new(rank: Rank, time: Time, call: &'static str) -> Self {
        Self { rank, time, call, has_parts: call == "MPI_Sendrecv" }
    }
}

impl Spec {
    /// The call or the algorithm that it selects by name, if it does.
    pub(super) fn wanted_name(&self) -> Option<&str> {
        match self {
            Self::SkipCall { call, .. }
            | Self::WrongTag { call, .. }
            | Self::WrongRoot { call, .. }
            | Self::WrongCount { call, .. }
            | Self::WrongCommunicator { call, .. }
            | Self::WrongEpochGroup { call, .. } => call.as_deref(),
            Self::IgnoreInPlace { algorithm, .. } => Some(algorithm.as_deref().unwrap_or("hypercube")),
            _ => None,
        }
    }
}

impl Rule {
    fn selects(&self, name: &str) -> bool {
        self.spec().wanted_name().is_none_or(|wanted| self.seen_names.matches(wanted, name))
    }

    /// Counts the call if the fault selects it, and says whether it strikes.
    fn strikes_call(&self, Caller { rank, time, call, has_parts }: Caller) -> bool {
        use Spec::*;
        let (SkipCall { ranks, number, .. }
        | WrongBarrierId { ranks, number, .. }
        | WrongTag { ranks, number, .. }
        | WrongRoot { ranks, number, .. }
        | WrongCount { ranks, number, .. }
        | WrongCommunicator { ranks, number, .. }
        | WrongEpochGroup { ranks, number, .. }) = self.spec()
        else {
            return false;
        };
        let skips_once = matches!(self.spec(), SkipCall { number: None, probability: None, .. });
        let first = skips_once.then(|| RangeSet::from_iter([1]));
        let decide = || self.strikes(rank, time, number.as_ref().or(first.as_ref()));
        ranks.contains(rank.0)
            && self.selects(call)
            && if has_parts {
                *self.current_calls.borrow_mut().entry(rank).or_insert_with(decide)
            } else {
                decide()
            }
    }
}

impl Injector {
    /// The program of `rank` enters another call.
    #[cold]
    pub fn note_call(&self, rank: Rank) {
        for rule in &self.rules {
            rule.current_calls.borrow_mut().remove(&rank);
        }
    }

    /// The value that the first fault which strikes this call gives it. All count the call, so that none shifts
    /// the numbers of another.
    fn replacement<'a, T>(&'a self, caller: Caller, value_of: impl Fn(&'a Spec) -> Option<T>) -> Option<T> {
        let values =
            self.rules().filter_map(|(rule, spec)| value_of(spec).filter(|_| rule.strikes_call(caller)));
        values.reduce(|first, _| first)
    }

    fn is_struck(&self, caller: Caller, is_of_kind: impl Fn(&Spec) -> bool) -> bool {
        self.replacement(caller, |spec| is_of_kind(spec).then_some(())).is_some()
    }

    /// Whether the rank leaves the call out. One that is not collective must be named.
    pub fn skips(&self, caller: Caller, is_collective: bool) -> bool {
        self.is_struck(
            caller,
            |spec| matches!(spec, Spec::SkipCall { call, .. } if is_collective || call.is_some()),
        )
    }

    pub fn changes_communicator(&self, caller: Caller) -> bool {
        self.is_struck(caller, |spec| matches!(spec, Spec::WrongCommunicator { .. }))
    }

    pub fn tag(&self, caller: Caller) -> Option<i32> {
        self.replacement(caller, |spec| match spec {
            Spec::WrongTag { tag, .. } => Some(*tag),
            _ => None,
        })
    }

    pub fn changes_roots(&self) -> bool {
        self.rules().any(|(_, spec)| matches!(spec, Spec::WrongRoot { .. }))
    }

    pub fn root(&self, caller: Caller) -> Option<u32> {
        self.replacement(caller, |spec| match spec {
            Spec::WrongRoot { root, .. } => Some(*root),
            _ => None,
        })
    }

    pub fn size(&self, caller: Caller) -> Option<Bytes> {
        self.replacement(caller, |spec| match spec {
            Spec::WrongCount { size, .. } => Some(*size),
            _ => None,
        })
    }

    pub fn barrier_id(&self, caller: Caller) -> Option<i64> {
        self.replacement(caller, |spec| match spec {
            Spec::WrongBarrierId { id, .. } => Some(*id),
            _ => None,
        })
    }

    pub fn epoch_group(&self, caller: Caller) -> Option<&RangeSet> {
        self.replacement(caller, |spec| match spec {
            Spec::WrongEpochGroup { group, .. } => Some(group),
            _ => None,
        })
    }

    /// The faults that make the rank choose its algorithms otherwise than the job does, by their indices.
    /// `concerns` says whether one bears on the call at hand.
    pub fn overrides(
        &self,
        Caller { rank, time, .. }: Caller,
        concerns: impl Fn(&Spec) -> bool,
    ) -> Vec<usize> {
        let strikes = |rule: &Rule| {
            let (set, member) = match rule.spec() {
                Spec::UseAlgorithm { ranks, .. } => (ranks, rank.0),
                Spec::UseLibrary { nodes, .. } => (nodes, self.node_of(rank)),
                _ => return false,
            };
            set.contains(member) && concerns(rule.spec()) && rule.hits(time, member.into())
        };
        self.rules.iter().enumerate().filter(|(_, rule)| strikes(rule)).map(|(index, _)| index).collect()
    }

    /// Whether the algorithm of that name takes `MPI_IN_PLACE` for an address.
    pub fn ignores_in_place(&self, caller: Caller, name: &str) -> bool {
        self.rules().any(|(rule, spec)| {
            matches!(spec, Spec::IgnoreInPlace { .. })
                && rule.selects(name)
                && rule.strikes(caller.rank, caller.time, None)
        })
    }

    /// What `count` becomes in the library's integers, if that is something else.
    pub fn wrapped(&self, caller: Caller, count: u64) -> Option<i32> {
        let narrows = |(rule, spec): (&Rule, &Spec)| {
            matches!(spec, Spec::Int32Counts { .. }) && rule.hits(caller.time, WHOLE_RUN)
        };
        (count > i32::MAX as u64 && self.rules().any(narrows)).then_some(count as i32)
    }

    /// Whether the library is one whose `MPI_Win_post` tests a result that it never set.
    pub fn has_stale_post_defect(&self) -> bool {
        self.rules().any(|(_, spec)| matches!(spec, Spec::StalePostResult { .. }))
    }

    /// Whether what lies in that result's place on the stack is not zero.
    pub fn stale_post_result(&self, Caller { rank, time, .. }: Caller) -> bool {
        self.rules().any(|(rule, spec)| {
            let Spec::StalePostResult { ranks, value, .. } = spec else { return false };
            within(ranks, rank.0) && rule.hits(time, rank.0.into()) && *value != Some(0)
        })
    }
}
