//! A fabric of any shape, held as a list of cables and routed by tables.

mod draft;
mod min_hop;
mod survey;
mod tables;

use std::{collections::BTreeMap, ops::Range, sync::OnceLock};

use collsim_sim_core::{InputError, Lookup, Rate};
pub(crate) use draft::{Cable, Draft, End, Nic, Switch};
use petgraph::unionfind::UnionFind;

use crate::{
    Device, HostId, LinkId, RouteFaultKind,
    names::Names,
    survey::Survey,
    wiring::{Links, Towards, Trip, Wiring},
};

/// Bounds the forwarding tables, which have an entry for each host port at each switch.
const MAX_TABLE_ENTRIES: usize = 1 << 28;

/// A cabled port of a host: what a route starts and ends at.
#[derive(Clone, Copy, Debug)]
struct HostPort {
    host: HostId,
    uplink: LinkId,
    /// The switches that its traffic enters and leaves by; `None` if it is cabled to a host.
    switches: Option<(u32, u32)>,
    /// Ports reach each other if they have the same part.
    part: u32,
}

/// A link between switches, with the switch at its other end.
#[derive(Clone, Copy, Debug)]
struct Trunk {
    link: LinkId,
    peer: u32,
}

#[derive(Clone, Debug, Default)]
struct SwitchLinks {
    /// In the order of the ports.
    trunks_out: Vec<Trunk>,
    trunks_in: Vec<Trunk>,
    /// The host ports that this switch delivers to, in the order of its own ports.
    host_ports: Vec<u32>,
}

#[derive(Clone, Debug)]
pub(crate) struct Graph {
    switches: Vec<Switch>,
    cables: Vec<Cable>,
    pub cables_left_out: u32,
    /// Of each link, apart from `cables` so that routing touches little memory.
    ends: Vec<(Device, Device)>,
    links: Vec<SwitchLinks>,
    /// Host by host, and rail by rail.
    ports: Vec<HostPort>,
    /// Into `ports` for each host, with the total last.
    first_port: Vec<u32>,
    min_hop: MinHop,
    tables: Option<Tables>,
}

impl Graph {
    /// Also hands back the draft's names and assumptions.
    pub(crate) fn new(draft: Draft) -> Result<(Self, Names, Vec<String>), InputError> {
        let Draft { names, hosts, switches, cables, cables_left_out, assumptions } = draft;
        let directions = |Cable { ends: [a, b], .. }: &Cable| [(a.sender, b.device), (b.sender, a.device)];
        let mut graph = Self {
            ends: cables.iter().flat_map(directions).collect(),
            links: vec![SwitchLinks::default(); switches.len()],
            switches,
            cables,
            cables_left_out,
            ports: Vec::new(),
            first_port: Vec::new(),
            min_hop: MinHop::default(),
            tables: None,
        };
        graph.index_links(hosts);
        let most_trunks = graph.links.iter().map(|links| links.trunks_out.len()).max().unwrap_or(0);
        draft::check_limit(most_trunks, u16::MAX.into(), "cables from one switch to others")?;
        draft::check_limit(graph.ports.len() * graph.switches.len(), MAX_TABLE_ENTRIES, "table entries")?;
        graph.min_hop = MinHop::new(&graph);
        Ok((graph, names, assumptions))
    }

    fn index_links(&mut self, hosts: u32) {
        let mut all: Vec<_> = (0..2 * self.cables()).map(LinkId).collect();
        all.sort_by_key(|&link| {
            let end = self.plugs(link).0;
            (end.sender, end.nic.as_ref().map(|nic| nic.order), end.port)
        });
        let mut parts = UnionFind::new(self.switches.len());
        let mut port_of = Lookup::default();
        for link in all {
            match (self.link_ends(link), self.link_ends(link.reverse()).0) {
                ((Device::Host(host), entry), exit) => {
                    let switches = entry.switch_number().zip(exit.switch_number());
                    port_of.insert(link, self.ports.len() as u32);
                    self.ports.push(HostPort { host, uplink: link, switches, part: 0 });
                }
                ((Device::Switch(from), Device::Host(_)), _) => {
                    self.links[from.0 as usize].host_ports.extend(port_of.get(&link.reverse()));
                }
                ((Device::Switch(from), Device::Switch(to)), _) => {
                    self.links[from.0 as usize].trunks_out.push(Trunk { link, peer: to.0 });
                    self.links[to.0 as usize].trunks_in.push(Trunk { link, peer: from.0 });
                    parts.union(from.0, to.0);
                }
            }
        }
        for port in &mut self.ports {
            let own_cable = self.switches.len() as u32 + port.uplink.cable();
            port.part = port.switches.map_or(own_cable, |(entry, _)| parts.find_mut(entry));
        }
        self.first_port =
            (0..=hosts).map(|host| self.ports.partition_point(|p| p.host.0 < host) as u32).collect();
    }

    /// The plugs at the start and at the end of a link.
    pub(crate) fn plugs(&self, link: LinkId) -> (&End, &End) {
        let [first, second] = &self.cables[link.cable() as usize].ends;
        link.orient(first, second)
    }

    pub(crate) fn description_of(&self, switch: u32) -> &str {
        &self.switches[switch as usize].description
    }

    /// Whether this is an InfiniBand fabric with routes to choose.
    pub(crate) fn could_have_tables(&self) -> bool {
        let has_lid =
            |port: &HostPort| self.plugs(port.uplink).0.nic.as_ref().is_some_and(|nic| nic.lid.is_some());
        self.switches.len() > 1 && self.ports.iter().any(has_lid)
    }

    #[inline]
    fn ports_of(&self, host: HostId) -> Range<usize> {
        self.first_port[host.0 as usize] as usize..self.first_port[host.0 as usize + 1] as usize
    }

    /// The ports that a trip uses: those of its rail, or else the next that reach each other.
    #[inline]
    fn ports_for(&self, trip: Trip) -> Option<(usize, usize)> {
        let (from, to) = (self.ports_of(trip.from), self.ports_of(trip.to));
        let both_cabled = !from.is_empty() && !to.is_empty();
        if trip.rail == 0 && both_cabled && self.ports[from.start].part == self.ports[to.start].part {
            return Some((from.start, to.start));
        }
        self.search_ports(trip)
    }

    #[cold]
    fn search_ports(&self, trip: Trip) -> Option<(usize, usize)> {
        let from_rail = |host| {
            let ports = self.ports_of(host);
            let skipped = trip.rail as usize % ports.len().max(1);
            (ports.start + skipped..ports.end).chain(ports.start..ports.start + skipped)
        };
        from_rail(trip.from).find_map(|source| {
            let part = self.ports[source].part;
            from_rail(trip.to).find(|&target| self.ports[target].part == part).map(|target| (source, target))
        })
    }

    pub(crate) fn switch_hops(&self, trip: Trip) -> u32 {
        let hops = || {
            let (source, target) = self.ports_for(trip)?;
            let ((entry, _), (_, exit)) = self.ports[source].switches.zip(self.ports[target].switches)?;
            let by_tables = self.tables.as_ref().and_then(|tables| tables.switch_hops(entry, target));
            Some(by_tables.unwrap_or_else(|| u32::from(self.distances_to(exit)[entry as usize]) + 1))
        };
        hops().unwrap_or(0)
    }

    /// Two of `hosts` that cannot reach each other.
    pub(crate) fn separated(&self, hosts: impl Iterator<Item = HostId>) -> Option<(HostId, HostId)> {
        let mut seen = Lookup::default();
        let mut unlike: Vec<HostId> = Vec::new();
        for to in hosts {
            let parts: Vec<u32> = self.ports[self.ports_of(to)].iter().map(|port| port.part).collect();
            if parts.is_empty() || seen.insert(parts, ()).is_none() {
                if let Some(&from) =
                    unlike.iter().find(|&&from| self.ports_for(Trip { from, to, rail: 0 }).is_none())
                {
                    return Some((from, to));
                }
                unlike.push(to);
            }
        }
        None
    }

    /// The static choice of a switch for a host port.
    fn forward(&self, switch: u32, target: usize) -> Result<LinkId, RouteFaultKind> {
        match &self.tables {
            Some(tables) => tables.forward(self, switch, target),
            None => self.min_hop_link(switch, target).ok_or(RouteFaultKind::Unreachable),
        }
    }
}

impl Wiring for Graph {
    fn hosts(&self) -> u32 {
        self.first_port.len() as u32 - 1
    }

    fn switches(&self) -> u32 {
        self.switches.len() as u32
    }

    fn cables(&self) -> u32 {
        self.cables.len() as u32
    }

    fn link_ends(&self, link: LinkId) -> (Device, Device) {
        self.ends[link.0 as usize]
    }

    fn links_out(&self, device: Device, towards: Towards) -> Links {
        let all = towards == Towards::AllDevices;
        match device {
            Device::Host(host) => {
                let ports = self.ports[self.ports_of(host)].iter();
                ports.filter(|port| all || port.switches.is_some()).map(|port| port.uplink).collect()
            }
            Device::Switch(switch) => {
                let links = &self.links[switch.0 as usize];
                let ports = if all { links.host_ports.as_slice() } else { &[] };
                let down = ports.iter().map(|&port| self.ports[port as usize].uplink.reverse());
                down.chain(links.trunks_out.iter().map(|trunk| trunk.link)).collect()
            }
        }
    }

    fn links_in(&self, device: Device) -> Links {
        match device {
            Device::Host(host) => {
                self.ports[self.ports_of(host)].iter().map(|port| port.uplink.reverse()).collect()
            }
            Device::Switch(switch) => {
                let ports = self
                    .ports
                    .iter()
                    .filter(|port| port.switches.is_some_and(|(entry, _)| entry == switch.0));
                let trunks = self.links[switch.0 as usize].trunks_in.iter();
                ports.map(|port| port.uplink).chain(trunks.map(|trunk| trunk.link)).collect()
            }
        }
    }

    fn link_rate(&self, link: LinkId) -> Option<Rate> {
        self.cables[link.cable() as usize].rate
    }

    fn rails(&self, host: HostId) -> u32 {
        self.ports_of(host).len() as u32
    }

    /// Real tables leave no choice.
    fn candidates(&self, at: Device, trip: Trip) -> Links {
        let Ok(first) = self.next(at, trip) else { return Links::new() };
        let exit = self.ports_for(trip).and_then(|(_, target)| self.ports[target].switches);
        let mut links = Links::from_slice(&[first]);
        if let (Device::Switch(switch), Some((_, exit)), None) = (at, exit, &self.tables) {
            let trunks = &self.links[switch.0 as usize].trunks_out;
            links.extend(
                self.trunks_towards(switch.0, exit).map(|index| trunks[index].link).filter(|&l| l != first),
            );
        }
        links
    }

    fn next(&self, at: Device, trip: Trip) -> Result<LinkId, RouteFaultKind> {
        let (source, target) = self.ports_for(trip).ok_or(RouteFaultKind::Unreachable)?;
        match at {
            Device::Host(_) => Ok(self.ports[source].uplink),
            Device::Switch(switch) => self.forward(switch.0, target),
        }
    }

    fn survey(&self, names: &Names) -> Survey {
        Survey { diameter: self.diameter(), oversubscription: self.oversubscription(names) }
    }
}

#[derive(Clone, Debug, Default)]
struct MinHop {
    /// The switches with hosts, in the order in which those get their routes.
    order: Vec<u32>,
    /// For each switch, the trunks from every switch to it.
    distances: Vec<OnceLock<Box<[u16]>>>,
    /// For each switch, the index of the trunk towards every host port.
    choices: Vec<OnceLock<Box<[u16]>>>,
}

#[derive(Clone, Debug)]
struct Tables {
    /// For each switch, the port of every LID.
    entries: Vec<Vec<u8>>,
    /// For each switch, the link of every port.
    links: Vec<Vec<Option<LinkId>>>,
    /// Of each host port.
    lids: Vec<u16>,
    /// Switches crossed, by host port and then by first switch; 0 where the route is broken or very long.
    hops: Vec<u8>,
    broken: BTreeMap<Break, (Trip, u64)>,
}

/// What goes wrong, and at which switch.
type Break = (RouteFaultKind, u32);
