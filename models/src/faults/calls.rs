//! Faults that change what a rank passes to a call.

use collsim_sim_core::{Bytes, RangeSet, Time};

use super::{
    Injector, Spec,
    rule::{Rule, within},
};
use crate::Rank;

/// A call as faults select it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Caller {
    pub rank: Rank,
    pub time: Time,
    /// Such as `MPI_Bcast`.
    pub call: &'static str,
}

impl Caller {
    fn is_struck(
        self,
        rule: &Rule,
        ranks: &RangeSet,
        call: &Option<String>,
        number: &Option<RangeSet>,
    ) -> bool {
        let bare = |name: &'_ str| name.to_lowercase().trim_start_matches("mpi_").to_owned();
        ranks.contains(self.rank.0)
            && call.as_ref().is_none_or(|call| bare(call) == bare(self.call))
            && rule.strikes(self.rank, self.time, number.as_ref())
    }
}

impl Injector {
    /// The value that the first fault which strikes this call gives it.
    fn replacement<'a, T>(&'a self, caller: Caller, value_of: impl Fn(&'a Spec) -> Option<T>) -> Option<T> {
        use Spec::*;
        self.rules().find_map(|(rule, spec)| {
            let value = value_of(spec)?;
            let is_struck = match spec {
                WrongTag { ranks, call, number, .. }
                | WrongRoot { ranks, call, number, .. }
                | WrongCount { ranks, call, number, .. }
                | WrongCommunicator { ranks, call, number, .. }
                | WrongEpochGroup { ranks, call, number, .. } => caller.is_struck(rule, ranks, call, number),
                WrongBarrierId { ranks, number, .. } => caller.is_struck(rule, ranks, &None, number),
                _ => false,
            };
            is_struck.then_some(value)
        })
    }

    /// Whether the rank leaves the call out. One that is not collective must be named.
    pub(crate) fn skips(&self, caller: Caller, is_collective: bool) -> bool {
        self.rules().any(|(rule, spec)| {
            let Spec::SkipCall { ranks, call, number, probability, .. } = spec else { return false };
            let number = number.clone().or_else(|| probability.is_none().then(|| RangeSet::from_iter([1])));
            (is_collective || call.is_some()) && caller.is_struck(rule, ranks, call, &number)
        })
    }

    pub(crate) fn tag(&self, caller: Caller) -> Option<i32> {
        self.replacement(caller, |spec| if let Spec::WrongTag { tag, .. } = spec { Some(*tag) } else { None })
    }

    pub(crate) fn root(&self, caller: Caller) -> Option<u32> {
        self.replacement(
            caller,
            |spec| if let Spec::WrongRoot { root, .. } = spec { Some(*root) } else { None },
        )
    }

    pub(crate) fn size(&self, caller: Caller) -> Option<Bytes> {
        self.replacement(
            caller,
            |spec| if let Spec::WrongCount { size, .. } = spec { Some(*size) } else { None },
        )
    }

    pub(crate) fn changes_communicator(&self, caller: Caller) -> bool {
        self.replacement(caller, |spec| matches!(spec, Spec::WrongCommunicator { .. }).then_some(()))
            .is_some()
    }

    pub(crate) fn barrier_id(&self, caller: Caller) -> Option<i64> {
        self.replacement(
            caller,
            |spec| if let Spec::WrongBarrierId { id, .. } = spec { Some(*id) } else { None },
        )
    }

    pub(crate) fn epoch_group(&self, caller: Caller) -> Option<&RangeSet> {
        self.replacement(caller, |spec| {
            if let Spec::WrongEpochGroup { group, .. } = spec { Some(group) } else { None }
        })
    }

    /// The faults that make the rank choose its algorithms otherwise than the job does, by their indices.
    /// `concerns` says whether one bears on the call at hand.
    pub(crate) fn dissents(&self, caller: Caller, concerns: impl Fn(&Spec) -> bool) -> Vec<usize> {
        let node = self.node_of(caller.rank);
        let applies = |rule: &Rule| match rule.spec() {
            Spec::UseAlgorithm { ranks, .. } => {
                ranks.contains(caller.rank.0) && rule.picks(caller.rank.0.into())
            }
            Spec::UseLibrary { nodes, .. } => nodes.contains(node) && rule.picks(node.into()),
            _ => false,
        };
        let strikes =
            |rule: &Rule| applies(rule) && rule.is_on(caller.time) && concerns(rule.spec()) && rule.fire();
        self.rules.iter().enumerate().filter(|(_, rule)| strikes(rule)).map(|(index, _)| index).collect()
    }

    /// Whether the algorithm of that name takes `MPI_IN_PLACE` for an address.
    pub(crate) fn ignores_in_place(&self, caller: Caller, name: &str) -> bool {
        self.rules().any(|(rule, spec)| {
            matches!(spec, Spec::IgnoreInPlace { algorithm, .. } if algorithm.as_deref().unwrap_or("hypercube") == name)
                && rule.strikes(caller.rank, caller.time, None)
        })
    }

    /// What `count` becomes in the library's integers, if that is something else.
    pub(crate) fn wrapped(&self, caller: Caller, count: u64) -> Option<i32> {
        let narrows = |(rule, spec): (&Rule, &Spec)| {
            matches!(spec, Spec::Int32Counts { .. })
                && rule.is_on(caller.time)
                && rule.picks(0)
                && rule.fire()
        };
        (count > i32::MAX as u64 && self.rules().any(narrows)).then_some(count as i32)
    }

    /// Whether the library is one whose `MPI_Win_post` tests a result that it never set.
    pub(crate) fn has_stale_post_defect(&self) -> bool {
        self.rules().any(|(_, spec)| matches!(spec, Spec::StalePostResult { .. }))
    }

    /// Whether what lies in that result's place on the stack is not zero.
    pub(crate) fn stale_post_result(&self, caller: Caller) -> bool {
        self.rules().any(|(rule, spec)| {
            let Spec::StalePostResult { ranks, value, .. } = spec else { return false };
            within(ranks, caller.rank.0)
                && rule.is_on(caller.time)
                && rule.picks(caller.rank.0.into())
                && rule.fire()
                && *value != Some(0)
        })
    }
}
