//! Decides when a fault stops a rank.

use collsim_sim_core::Time;
use collsim_spec::Rank;

use super::{Injector, Spec, rule::Rule};

impl Injector {
    pub(super) fn crashes(&self, rule: &Rule, rank: Rank) -> bool {
        match rule.spec() {
            Spec::CrashRank { ranks, .. } => ranks.contains(rank.0) && rule.picks(rank.0.into()),
            Spec::CrashNode { nodes, .. } => {
                nodes.contains(self.node_of(rank)) && rule.picks(self.node_of(rank).into())
            }
            _ => false,
        }
    }

    /// When `rank` crashes, if it does.
    pub fn crash_time(&self, rank: Rank) -> Option<Time> {
        self.rules().filter(|(rule, _)| self.crashes(rule, rank)).map(|(rule, _)| rule.when.at).min()
    }

    /// Notes that `rank` has crashed before its end.
    pub fn note_crash(&self, rank: Rank) {
        self.rules().filter(|(rule, _)| self.crashes(rule, rank)).for_each(|(rule, _)| _ = rule.fire());
    }
}
