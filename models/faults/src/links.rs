//! Tells the network model how the faults of cables change its links.

use collsim_network::LinkChange;
use collsim_sim_core::Time;
use collsim_topologies::{Cluster, LinkId, LinkMask, Trip};

use super::{
    Injector, Spec,
    rule::{Rule, WHOLE_RUN},
};

impl Injector {
    /// The links that the subnet manager routes round at `time`.
    pub(super) fn avoided(&self, time: Time) -> LinkMask {
        self.avoided_links(time).collect()
    }

    fn avoided_links(&self, time: Time) -> impl Iterator<Item = LinkId> {
        self.rules()
            .filter(move |(rule, _)| is_avoided(rule, time))
            .flat_map(|(rule, _)| rule.links.iter().copied())
    }

    /// Those of them that have a way round. The transfers of a host that is cut off keep their route, where they meet
    /// [`Self::delivery`].
    fn bypassed(&self, time: Time) -> LinkMask {
        let Cluster { topology, ranks, .. } = &*self.cluster;
        let (mut dead, mut path): (Vec<_>, _) = (self.avoided_links(time).collect(), Vec::new());
        let mut mask: LinkMask = dead.iter().copied().collect();
        for node in 1..ranks.nodes() {
            let trip = Trip { from: ranks.host_of(0), to: ranks.host_of(node), rail: 0 };
            if topology.route_trip(trip, &mask, &mut path).is_err()
                && topology.route_on_rail(trip.from, trip.to, 0, &mut path).is_ok()
            {
                dead.retain(|link| !path.contains(link) && !path.contains(&link.reverse()));
                mask = dead.iter().copied().collect();
            }
        }
        mask
    }

    /// Under adaptive routing, only the links that were `loaded` by the `end` show whether a slow one has struck.
    pub fn note_loads(&self, loaded: impl FnOnce() -> Vec<LinkId>, end: Time) {
        if !self.cluster.topology.is_adaptive() {
            return;
        }
        let loaded = loaded();
        for (rule, spec) in self.rules() {
            let is_slow =
                matches!(spec, Spec::SlowLink { .. }) && rule.when.at < end && rule.picks(WHOLE_RUN);
            if is_slow && loaded.iter().any(|&link| rule.has_link(link)) {
                rule.fire();
            }
        }
    }

    /// What is left of the rate of `link` at `time`.
    pub fn share_of(&self, link: LinkId, time: Time) -> f64 {
        let share = |(rule, spec): (&Rule, &Spec)| match spec {
            Spec::SlowLink { factor, .. } if rule.holds(time, WHOLE_RUN) && rule.has_link(link) => {
                1.0 / factor
            }
            _ => 1.0,
        };
        self.rules().map(share).product()
    }

    /// Slow links and new routes, in time order. A dead link is no change: its transfers meet [`Self::delivery`].
    pub fn link_changes(&self) -> Vec<(Time, LinkChange)> {
        let mut changes = Vec::new();
        for (rule, spec) in self.rules() {
            let ends = [rerouted(rule).unwrap_or(rule.when.at), rule.when.until];
            for time in ends.into_iter().filter(|&time| time != Time::NEVER) {
                if matches!(spec, Spec::SlowLink { .. }) {
                    let change = |&link| (time, LinkChange::Share(link, self.share_of(link, time)));
                    changes.extend(rule.links.iter().map(change));
                } else if rerouted(rule).is_some() {
                    changes.push((time, LinkChange::Avoid(self.bypassed(time))));
                }
            }
        }
        changes.sort_by_key(|change| change.0);
        changes
    }
}

pub(super) fn is_avoided(rule: &Rule, time: Time) -> bool {
    rerouted(rule).is_some_and(|from| from <= time) && rule.holds(time, WHOLE_RUN)
}

/// When the subnet manager has found a way round the rule's links, if it looks for one.
pub(super) fn rerouted(rule: &Rule) -> Option<Time> {
    let (Spec::LinkDown { reroute_after, .. } | Spec::SwitchDown { reroute_after, .. }) = rule.spec() else {
        return None;
    };
    Some(rule.when.at + (*reroute_after)?)
}
