//! Faults of cables: which links they name, and what the network model must be told of them.

use collsim_network::LinkChange;
use collsim_sim_core::{InputError, Time};
use collsim_spec::refuse;
use collsim_topologies::{Device, LinkId, LinkMask, Topology};

use super::{
    Injector, Spec,
    rule::{Rule, WHOLE_RUN},
};

impl Injector {
    /// The links that the subnet manager routes round at `time`.
    pub(super) fn avoided(&self, time: Time) -> LinkMask {
        let mut mask = LinkMask::new();
        for (rule, _) in self.rules() {
            if rerouted(rule).is_some_and(|from| from <= time) && rule.holds(time, WHOLE_RUN) {
                rule.links.iter().for_each(|&link| mask.insert(link));
            }
        }
        mask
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

    /// Slow links and new routes, in time order. A dead link is no change: its transfers meet [`Self::passage`].
    pub fn link_changes(&self) -> Vec<(Time, LinkChange)> {
        let mut changes = Vec::new();
        for (rule, spec) in self.rules() {
            let ends = [rerouted(rule).unwrap_or(rule.when.at), rule.when.until];
            for time in ends.into_iter().filter(|&time| time != Time::NEVER) {
                if matches!(spec, Spec::SlowLink { .. }) {
                    let change = |&link| (time, LinkChange::Share(link, self.share_of(link, time)));
                    changes.extend(rule.links.iter().map(change));
                } else if rerouted(rule).is_some() {
                    changes.push((time, LinkChange::Avoid(self.avoided(time))));
                }
            }
        }
        changes.sort_by_key(|change| change.0);
        changes
    }
}

/// When the subnet manager has found a way round the rule's links, if it looks for one.
pub(super) fn rerouted(rule: &Rule) -> Option<Time> {
    let (Spec::LinkDown { reroute_after, .. } | Spec::SwitchDown { reroute_after, .. }) = rule.spec() else {
        return None;
    };
    Some(rule.when.at + (*reroute_after)?)
}

/// Both directions of the cables that a fault names, sorted.
pub(super) fn links_of(spec: &Spec, topology: &Topology) -> Result<Vec<LinkId>, InputError> {
    let (from, to, cable) = match spec {
        Spec::LinkDown { from, to, cable, .. }
        | Spec::LinkFlap { from, to, cable, .. }
        | Spec::SlowLink { from, to, cable, .. } => (from, to.as_ref(), *cable),
        Spec::SwitchDown { switch, .. } => (switch, None, None),
        _ => return Ok(Vec::new()),
    };
    let device = topology.find_device(from)?;
    if matches!((spec, device), (Spec::SwitchDown { .. }, Device::Host(_))) {
        return refuse("switch", format!("{from} is a host"), "use LinkDown or CrashNode");
    }
    let mut cables = match to {
        Some(to) => topology.links_between(device, topology.find_device(to)?),
        None => topology
            .links_of(device)
            .into_iter()
            .filter(|&link| topology.link_ends(link).0 == device)
            .collect(),
    };
    if cables.is_empty() {
        let error =
            InputError::new(format!("no cable joins {from} and {}", to.map_or("anything", String::as_str)));
        return Err(error.fix("`collsim topology route` gives the devices along a path"));
    }
    if let Some(cable) = cable {
        let missing = InputError::new(format!("there is no cable {cable}"))
            .at("cable")
            .fix(format!("give 0 to {}", cables.len() - 1));
        cables = vec![*cables.get(cable as usize).ok_or(missing)?];
    }
    let mut links: Vec<_> = cables.into_iter().flat_map(|link| [link, link.reverse()]).collect();
    links.sort_unstable();
    Ok(links)
}
