//! The dragonfly of Kim, Dally, Scott and Abts (2008), with minimal routing.
//!
//! Every two groups are joined by the same number of cables. A group numbers its global ports by cable and
//! then by the distance to the other group, and hands them to its routers in blocks. A packet moves to
//! lane 1 on its global link, which rules out credit loops.

use std::ops::Range;

use collsim_sim_core::InputError;
use serde::{Deserialize, Serialize};

use super::{check_field, check_size, host_downlinks};
use crate::{
    Device, HostId, LinkId, MAX_HOSTS,
    divisor::Divisor,
    names::Names,
    survey::{Oversubscription, Survey},
    wiring::{Links, Towards, Trip, Wiring},
    words::counted,
};

const MAX_PER_ROUTER: u32 = 4096;

/// The sizes of a dragonfly. Those left out are balanced: a group has twice as many routers as a router has
/// hosts or global links.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DragonflySpec {
    #[serde(skip_serializing_if = "Option::is_none")]
    hosts_per_router: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    routers_per_group: Option<u32>,
    /// Of each router.
    #[serde(skip_serializing_if = "Option::is_none")]
    global_links: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    groups: Option<u32>,
}

impl DragonflySpec {
    pub(crate) fn build(&self, needed: u32) -> Result<(Dragonfly, String), InputError> {
        check_field("hosts_per_router", self.hosts_per_router, MAX_PER_ROUTER)?;
        check_field("routers_per_group", self.routers_per_group, MAX_PER_ROUTER)?;
        check_field("global_links", self.global_links, MAX_PER_ROUTER)?;
        check_field("groups", self.groups, MAX_HOSTS)?;
        let sizes = |scale: u32| {
            let hosts = self.hosts_per_router.unwrap_or(scale);
            let routers = self.routers_per_group.unwrap_or(2 * scale);
            let groups = self.groups.unwrap_or(needed.div_ceil(hosts * routers));
            [hosts, routers, self.global_links.unwrap_or(scale), groups].map(u64::from)
        };
        let least =
            self.hosts_per_router.or(self.global_links).or(self.routers_per_group.map(|n| n.div_ceil(2)));
        let fits = |&[hosts, routers, global, groups]: &[u64; 4]| {
            groups <= routers * global + 1 && hosts * routers * groups >= needed.into()
        };
        let first = least.unwrap_or(1);
        let [hosts, routers, global, groups] =
            (first..=MAX_PER_ROUTER).map(sizes).find(fits).unwrap_or(sizes(first));
        if groups > routers * global + 1 {
            return Err(InputError::new(format!(
                "{groups} groups cannot all be joined by the {} of a group",
                counted(routers * global, "global link")
            ))
            .fix("raise `global_links` or `routers_per_group`, or leave them out"));
        }
        let between_groups = routers * global / (groups - 1).max(1);
        let all_hosts = hosts * routers * groups;
        check_size(all_hosts, 0)?;
        let first_global = all_hosts + groups * pairs(routers);
        let cables = first_global + pairs(groups) * between_groups;
        check_size(all_hosts, cables)?;
        let description = format!(
            "dragonfly: {} of {} with {} and {} each",
            counted(groups, "group"),
            counted(routers, "router"),
            counted(hosts, "host"),
            counted(global, "global link")
        );
        let dragonfly = Dragonfly {
            hosts_per_router: Divisor::new(hosts as u32),
            routers: Divisor::new(routers as u32),
            global_links: Divisor::new(global as u32),
            groups: groups as u32,
            other_groups: Divisor::new((groups as u32 - 1).max(1)),
            between_groups: Divisor::new(between_groups as u32),
            first_global: first_global as u32,
            cables: cables as u32,
        };
        Ok((dragonfly, description))
    }
}

fn pairs(count: u64) -> u64 {
    count * count.saturating_sub(1) / 2
}

/// The number of an unordered pair, and back.
fn pair_index(a: u32, b: u32) -> u32 {
    pairs(a.max(b).into()) as u32 + a.min(b)
}

fn pair_at(index: u32) -> (u32, u32) {
    let high = (8 * u64::from(index) + 1).isqrt().div_ceil(2);
    (index - pairs(high) as u32, high as u32)
}

/// Cables are those of the hosts, then the local ones group by group, then the global ones.
#[derive(Clone, Debug)]
pub(crate) struct Dragonfly {
    hosts_per_router: Divisor,
    /// In a group.
    routers: Divisor,
    global_links: Divisor,
    groups: u32,
    other_groups: Divisor,
    /// Cables between two groups.
    between_groups: Divisor,
    first_global: u32,
    cables: u32,
}

impl Dragonfly {
    pub(crate) fn switch_hops(&self, from: HostId, to: HostId) -> u32 {
        let ((group, router), (target_group, target)) = (self.place_of(from), self.place_of(to));
        if group == target_group {
            return 1 + u32::from(router != target);
        }
        let (_, cable) = self.exits(group, router, target_group, to);
        let leaves_at = self.gateway(group, target_group, cable);
        2 + u32::from(leaves_at != router) + u32::from(self.gateway(target_group, group, cable) != target)
    }

    /// Group and router.
    fn place_of(&self, host: HostId) -> (u32, u32) {
        self.routers.split(self.hosts_per_router.quotient(host.0))
    }

    fn offset(&self, group: u32, other: u32) -> u32 {
        if other > group { other - group - 1 } else { other + self.groups - group - 1 }
    }

    /// The router of `group` that holds one of the cables to `other`.
    fn gateway(&self, group: u32, other: u32, cable: u32) -> u32 {
        self.global_links.quotient(cable * self.other_groups.get() + self.offset(group, other))
    }

    /// The cables to `other` that a router may use, which are its own if it has any, and its static choice.
    fn exits(&self, group: u32, router: u32, other: u32, to: HostId) -> (Range<u32>, u32) {
        let first_of = |router: u32| {
            let port = (router * self.global_links.get()).saturating_sub(self.offset(group, other));
            self.other_groups.quotient(port + self.other_groups.get() - 1).min(self.between_groups.get())
        };
        let own = first_of(router)..first_of(router + 1);
        if own.is_empty() {
            return (0..self.between_groups.get(), self.between_groups.remainder(to.0));
        }
        let choice = own.start + to.0 % (own.end - own.start);
        (own, choice)
    }

    fn local_link(&self, group: u32, from: u32, to: u32) -> LinkId {
        let first = self.hosts() + group * pairs(self.routers.get().into()) as u32;
        let link = LinkId::forward(first + pair_index(from, to));
        if from < to { link } else { link.reverse() }
    }

    fn global_link(&self, from: u32, to: u32, cable: u32) -> LinkId {
        let link =
            LinkId::forward(self.first_global + pair_index(from, to) * self.between_groups.get() + cable);
        if from < to { link } else { link.reverse() }
    }
}

impl Wiring for Dragonfly {
    fn hosts(&self) -> u32 {
        self.switches() * self.hosts_per_router.get()
    }

    fn switches(&self) -> u32 {
        self.groups * self.routers.get()
    }

    fn cables(&self) -> u32 {
        self.cables
    }

    fn link_ends(&self, link: LinkId) -> (Device, Device) {
        let router = |group: u32, router: u32| Device::switch(group * self.routers.get() + router);
        if let Some(index) = link.cable().checked_sub(self.first_global) {
            let (pair, cable) = self.between_groups.split(index);
            let (low, high) = pair_at(pair);
            link.orient(
                router(low, self.gateway(low, high, cable)),
                router(high, self.gateway(high, low, cable)),
            )
        } else if let Some(index) = link.cable().checked_sub(self.hosts()) {
            let per_group = pairs(self.routers.get().into()) as u32;
            let (low, high) = pair_at(index % per_group);
            link.orient(router(index / per_group, low), router(index / per_group, high))
        } else {
            link.orient(
                Device::host(link.cable()),
                Device::switch(self.hosts_per_router.quotient(link.cable())),
            )
        }
    }

    fn links_out(&self, device: Device, towards: Towards) -> Links {
        let switch = match device {
            Device::Host(host) => return Links::from_slice(&[LinkId::forward(host.0)]),
            Device::Switch(switch) => switch,
        };
        let (group, router) = self.routers.split(switch.0);
        let mut links = Links::new();
        if towards == Towards::AllDevices {
            links.extend(host_downlinks(switch, self.hosts_per_router));
        }
        let neighbours = (0..self.routers.get()).filter(|&other| other != router);
        links.extend(neighbours.map(|other| self.local_link(group, router, other)));
        let in_use = self.between_groups.get() * (self.groups - 1);
        for port in router * self.global_links.get()..in_use.min((router + 1) * self.global_links.get()) {
            let (cable, offset) = self.other_groups.split(port);
            links.push(self.global_link(group, (group + 1 + offset) % self.groups, cable));
        }
        links
    }

    fn candidates(&self, at: Device, trip: Trip) -> Links {
        let Device::Switch(switch) = at else { return self.links_out(at, Towards::Switches) };
        let ((group, router), (target_group, target)) =
            (self.routers.split(switch.0), self.place_of(trip.to));
        if group == target_group {
            let down = LinkId::forward(trip.to.0).reverse();
            return Links::from_slice(&[if router == target {
                down
            } else {
                self.local_link(group, router, target)
            }]);
        }
        let (cables, first) = self.exits(group, router, target_group, trip.to);
        let mut links = Links::new();
        for cable in (first..cables.end).chain(cables.start..first) {
            let link = match self.gateway(group, target_group, cable) {
                gateway if gateway == router => self.global_link(group, target_group, cable),
                gateway => self.local_link(group, router, gateway),
            };
            if links.first() != Some(&link) && links.last() != Some(&link) {
                links.push(link);
            }
        }
        links
    }

    fn survey(&self, _names: &Names) -> Survey {
        // No formula covers every wiring. Groups are alike, so a long route shows among the first pairs.
        const MOST_PAIRS: usize = 1 << 22;
        let per_router = self.hosts_per_router.get();
        let routes_to = |to| {
            (0..self.routers.get())
                .map(move |router| self.switch_hops(HostId(router * per_router), HostId(to)))
        };
        let most_hops = (0..self.hosts()).rev().flat_map(routes_to).take(MOST_PAIRS).max().unwrap_or(1);
        let global = self.between_groups.get() * (self.groups - 1);
        let oversubscription = (global > 0).then(|| Oversubscription {
            ratio: f64::from(per_router * self.routers.get()) / f64::from(global),
            place: "between groups".to_owned(),
        });
        Survey { diameter: most_hops + 1, oversubscription }
    }

    fn virtual_lanes(&self) -> u8 {
        2
    }

    fn virtual_lane(&self, path: &[LinkId]) -> u8 {
        path.iter().any(|link| link.cable() >= self.first_global).into()
    }
}
