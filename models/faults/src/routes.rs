//! Finds the outage, if any, that blocks the route of a message.

use collsim_sim_core::Time;
use collsim_spec::Rank;
use collsim_topologies::{LinkId, RouteFault, Trip};

use super::{
    Injector, Spec,
    catalogue::Mode,
    links::{is_avoided, rerouted},
    rule::{Rule, WHOLE_RUN, pair, within},
};

pub(super) struct Outage {
    pub since: Time,
    /// When it may be gone.
    pub until: Time,
    pub mode: Mode,
    pub reason: String,
}

impl Injector {
    /// Whether anything stops what `from` sends to `to` between `start` and `end`.
    pub fn interrupts(&self, from: Rank, to: Rank, start: Time, end: Time) -> bool {
        self.outage(from, to, start, end).is_some()
    }

    /// How many more switches than usual a message passes at `time`, on its way round dead links.
    pub fn detour(&self, from: Rank, to: Rank, time: Time) -> u64 {
        if !self.rules().any(|(rule, _)| is_avoided(rule, time)) {
            return 0;
        }
        let [host, peer_host] = [from, to].map(|rank| self.cluster.ranks.host_of(self.node_of(rank)));
        let switches = self.path(from, to, time).map_or(0, |path| path.len().saturating_sub(1) as u64);
        switches.saturating_sub(self.cluster.topology.switch_hops(host, peer_host).into())
    }

    /// The first outage between `start` and `end`.
    pub(super) fn outage(&self, from: Rank, to: Rank, start: Time, end: Time) -> Option<Outage> {
        let path = match self.path(from, to, start) {
            Ok(path) => path,
            Err(gap) => {
                let reason = gap.to_string();
                return Some(Outage { since: start, until: Time::NEVER, mode: Mode::Transport, reason });
            }
        };
        let outage_of = |(rule, spec): (&Rule, &Spec)| {
            let (since, until) = outage(rule, start).filter(|&(since, _)| since <= end)?;
            let crossed = path.iter().copied().find(|&link| rule.has_link(link) && rule.picks(WHOLE_RUN));
            // A slow link stops nothing, but this is where it shows that a transfer has crossed it.
            if matches!(spec, Spec::SlowLink { .. }) && self.links_limit && start < end && crossed.is_some() {
                rule.fire();
            }
            // A payload takes its time, and breaks off with its sender. Nobody is left there to retry.
            let is_cut = start < end && self.crashes(rule, from);
            let cut = is_cut.then(|| (Some(Mode::Silent), format!("rank {from} has crashed")));
            let (mode, reason) = cut.or_else(|| self.blockage(rule, from, to, crossed))?;
            rule.fire();
            let until = until.min(rerouted(rule).filter(|&time| time > start).unwrap_or(Time::NEVER));
            Some(Outage { since, until, mode: mode.unwrap_or_default(), reason })
        };
        self.rules().filter_map(outage_of).min_by_key(|outage| outage.since)
    }

    /// The links that a message takes at `time`, if any fault cares; or the flaw of the forwarding tables.
    fn path(&self, from: Rank, to: Rank, time: Time) -> Result<Vec<LinkId>, RouteFault> {
        let (node, peer_node, mut path) = (self.node_of(from), self.node_of(to), Vec::new());
        if !self.follows_routes || node == peer_node {
            return Ok(path);
        }
        let (host, peer_host) = (self.cluster.ranks.host_of(node), self.cluster.ranks.host_of(peer_node));
        let (topology, avoided) = (&self.cluster.topology, self.avoided(time));
        let trip = Trip { from: host, to: peer_host, rail: self.cluster.rail(from.0, host, peer_host) };
        match topology.route_trip(trip, &avoided, &mut path) {
            Ok(()) if avoided.is_empty() => {}
            Ok(()) => self.note_detour(trip, time),
            Err(flaw) if avoided.is_empty() => return Err(flaw),
            // No way leads round, so the old route is tried, and names the dead link.
            Err(_) => drop(topology.route_on_rail(host, peer_host, trip.rail, &mut path)),
        }
        Ok(path)
    }

    /// A fault has struck if a message goes round its links.
    fn note_detour(&self, Trip { from, to, rail }: Trip, time: Time) {
        let mut usual = Vec::new();
        self.cluster.topology.route_on_rail(from, to, rail, &mut usual).ok();
        for (rule, _) in self.rules().filter(|(rule, _)| is_avoided(rule, time)) {
            if usual.iter().any(|&link| rule.has_link(link)) {
                rule.fire();
            }
        }
    }

    /// How and why a fault that is in force stops a message, if it does. `crossed` is a link of its own on the path.
    fn blockage(
        &self,
        rule: &Rule,
        from: Rank,
        to: Rank,
        crossed: Option<LinkId>,
    ) -> Option<(Option<Mode>, String)> {
        let (node, peer_node) = (self.node_of(from), self.node_of(to));
        let drops = |senders, receivers, from, to| {
            within(senders, from) && within(receivers, to) && rule.picks(pair(from, to))
        };
        let link = || crossed.map(|link| self.cluster.topology.link_name(link));
        Some(match rule.spec() {
            Spec::DropRoute { from: senders, to: receivers, mode, .. }
                if drops(senders, receivers, from.0, to.0) =>
            {
                (*mode, format!("the route from rank {from} to rank {to} is dropped"))
            }
            Spec::DropNodeRoute { from: senders, to: receivers, mode, .. }
                if node != peer_node && drops(senders, receivers, node, peer_node) =>
            {
                (*mode, format!("the route from node {node} to node {peer_node} is dropped"))
            }
            Spec::LinkDown { mode, .. } | Spec::LinkFlap { mode, .. } => {
                (*mode, format!("the link {} is down", link()?))
            }
            Spec::SwitchDown { switch, mode, .. } => {
                (*mode, format!("the link {} is down with switch {switch}", link()?))
            }
            Spec::CrashRank { mode, .. } | Spec::CrashNode { mode, .. } if self.crashes(rule, to) => {
                // Shared memory takes a message for the dead as for the living.
                let mode = if node == peer_node { Some(Mode::Silent) } else { *mode };
                (mode, format!("rank {to} has crashed"))
            }
            _ => return None,
        })
    }
}

/// The first stretch of time from `start` on in which the rule is in force.
fn outage(rule: &Rule, start: Time) -> Option<(Time, Time)> {
    let (mut since, mut until) = (start.max(rule.when.at), rule.when.until);
    if let Spec::LinkFlap { every, down, .. } = *rule.spec() {
        let phase = Time::from_ps((since - rule.when.at).as_ps() % every.as_ps());
        let period = if phase < down { since - phase } else { since - phase + every };
        (since, until) = (since.max(period), until.min(period + down));
    }
    (since < until).then_some((since, until))
}
