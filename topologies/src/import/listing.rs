//! What InfiniBand and Omni-Path dumps have in common: nodes with GUIDs, and cables between numbered ports.
//! This is where NICs become hosts.

use std::collections::BTreeMap;

use collsim_sim_core::{InputError, Lookup, Rate};

use crate::{
    Device,
    graph::{Draft, End, Nic, Switch},
    words::{counted, natural_order},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Switch,
    Nic,
    Router,
}

#[derive(Debug)]
pub(super) struct Node {
    /// As `ibnetdiscover` writes it: `S-` or `H-`, and the GUID.
    pub id: String,
    pub guid: Option<u64>,
    pub kind: Kind,
    pub description: String,
}

impl Node {
    pub(super) fn with_guid(kind: Kind, guid: u64, description: &str) -> Self {
        let id = format!("{}-{guid:016x}", if kind == Kind::Switch { 'S' } else { 'H' });
        Self { id, guid: Some(guid), kind, description: description.trim().to_owned() }
    }

    fn is_host(&self) -> bool {
        self.kind == Kind::Nic && !self.description.contains("Aggregation Node")
    }

    /// The first word of the description, unless that is the factory's text.
    fn host_name(&self) -> Option<&str> {
        let text = &self.description;
        let stock = text.contains("Mellanox Technologies")
            || text.starts_with("localhost")
            || text.starts_with("QLogic");
        text.split_whitespace().next().filter(|_| !stock)
    }
}

/// A node's index and a port number.
pub(super) type Port = (usize, u32);

#[derive(Debug)]
pub(super) struct Listed {
    pub ends: [Port; 2],
    pub rate: Option<Rate>,
    pub line: usize,
    pub from_both_ends: bool,
}

#[derive(Debug, Default)]
pub(super) struct Listing {
    pub nodes: Vec<Node>,
    pub cables: Vec<Listed>,
    pub assumptions: Vec<String>,
    index: Lookup<String, usize>,
    cable_at: Lookup<Port, usize>,
    /// Port GUID and LID.
    addresses: Lookup<Port, (Option<u64>, Option<u16>)>,
    disputed_rates: Vec<usize>,
}

impl Listing {
    pub(super) fn find(&self, id: &str) -> Option<usize> {
        self.index.get(id).copied()
    }

    /// Adds a node, unless it is known.
    pub(super) fn add(&mut self, node: Node) -> usize {
        let index = *self.index.entry(node.id.clone()).or_insert(self.nodes.len());
        if index == self.nodes.len() {
            self.nodes.push(node);
        }
        index
    }

    /// LID 0 is a port that was given none.
    pub(super) fn address(&mut self, port: Port, guid: Option<u64>, lid: Option<u16>) {
        let known = self.addresses.entry(port).or_default();
        *known = (known.0.or(guid), known.1.or(lid.filter(|&lid| lid != 0)));
    }

    /// A cable may be listed again, also from its other end, but a port has one peer.
    pub(super) fn connect(
        &mut self,
        ends: [Port; 2],
        rate: Option<Rate>,
        line: usize,
    ) -> Result<(), InputError> {
        if ends[0] == ends[1] {
            return Err(InputError::new(format!("{} is cabled to itself", self.port_name(ends[0]))));
        }
        let Some((taken, &index)) = ends.iter().find_map(|port| Some((*port, self.cable_at.get(port)?)))
        else {
            for port in ends {
                self.cable_at.insert(port, self.cables.len());
            }
            self.cables.push(Listed { ends, rate, line, from_both_ends: false });
            return Ok(());
        };
        let known = &mut self.cables[index];
        if !ends.iter().all(|port| known.ends.contains(port)) {
            let (earlier, peer) = (known.line, |ends: [Port; 2]| ends[usize::from(ends[0] == taken)]);
            let [port, here, there] = [taken, peer(ends), peer(known.ends)].map(|port| self.port_name(port));
            return Err(InputError::new(format!(
                "{port} is cabled to {here} here, but to {there} on line {earlier}"
            ))
            .fix("dump the fabric again, while no cable is being moved"));
        }
        known.from_both_ends |= ends != known.ends;
        if rate.zip(known.rate).is_some_and(|(a, b)| a != b) {
            self.disputed_rates.push(line);
        }
        known.rate = rate.into_iter().chain(known.rate).min();
        Ok(())
    }

    pub(super) fn port_name(&self, (node, port): Port) -> String {
        format!("port {port} of {} ({})", self.nodes[node].id, self.nodes[node].description)
    }

    pub(super) fn into_draft(mut self, origin: &str) -> Result<Draft, InputError> {
        self.note_assumptions();
        let mut draft = Draft { assumptions: std::mem::take(&mut self.assumptions), ..Draft::default() };
        let mut devices = vec![None; self.nodes.len()];
        let switches = self.sorted(|node| node.kind == Kind::Switch);
        let nics = self.nics_in_order(&switches);
        self.add_hosts(&nics, &mut draft, &mut devices);
        self.add_switches(&switches, &mut draft, &mut devices).map_err(|error| error.at(origin))?;
        for (node, device) in
            self.nodes.iter().zip(&devices).filter_map(|(node, device)| Some((node, device.as_ref()?.0)))
        {
            let guids =
                node.guid.into_iter().flat_map(|guid| [format!("{guid:#018x}"), format!("{guid:#x}")]);
            guids
                .chain([node.id.clone(), node.description.clone()])
                .for_each(|alias| draft.names.alias(&alias, device));
        }
        for cable in &self.cables {
            match cable.ends.map(|port| Some(self.end(port, devices[port.0]?))) {
                [Some(a), Some(b)] => draft.connect(a, b, cable.rate).map_err(|error| error.at(origin))?,
                _ => draft.cables_left_out += 1,
            }
        }
        Ok(draft)
    }

    fn sorted(&self, wanted: impl Fn(&Node) -> bool) -> Vec<usize> {
        let mut chosen: Vec<usize> =
            (0..self.nodes.len()).filter(|&node| wanted(&self.nodes[node])).collect();
        chosen.sort_by(|&a, &b| {
            let (a, b) = (&self.nodes[a], &self.nodes[b]);
            natural_order(&a.description, &b.description).then(a.id.cmp(&b.id))
        });
        chosen
    }

    /// Named NICs by name, then the others by the switch port that they hang on.
    fn nics_in_order(&self, switches: &[usize]) -> Vec<usize> {
        let mut rank = vec![usize::MAX; self.nodes.len()];
        switches.iter().enumerate().for_each(|(place, &switch)| rank[switch] = place);
        let mut hangs_on = vec![(usize::MAX, 0); self.nodes.len()];
        for (own, peer) in self
            .cables
            .iter()
            .flat_map(|cable| [(cable.ends[0], cable.ends[1]), (cable.ends[1], cable.ends[0])])
        {
            hangs_on[own.0] = hangs_on[own.0].min((rank[peer.0], peer.1));
        }
        let mut nics = self.sorted(Node::is_host);
        nics.sort_by_key(|&node| self.nodes[node].host_name().is_none().then_some(hangs_on[node]));
        nics
    }

    /// Gives each NIC its host and its place among that host's NICs.
    fn add_hosts(&self, nics: &[usize], draft: &mut Draft, devices: &mut [Option<(Device, u32)>]) {
        let mut hosts = Lookup::default();
        for &nic in nics {
            let node = &self.nodes[nic];
            let name = node.host_name().unwrap_or(&node.id);
            let (host, order, description) =
                hosts.entry(name).or_insert_with(|| (draft.add_host(name.to_owned()), 0, &node.description));
            // `ibnetdiscover -p` lists each port of a NIC as a node.
            *order += u32::from(*description != &node.description);
            *description = &node.description;
            devices[nic] = Some((*host, *order));
        }
    }

    fn add_switches(
        &self,
        switches: &[usize],
        draft: &mut Draft,
        devices: &mut [Option<(Device, u32)>],
    ) -> Result<(), InputError> {
        for alike in switches.chunk_by(|&a, &b| self.nodes[a].description == self.nodes[b].description) {
            for &switch in alike {
                let Node { id, guid, description, .. } = &self.nodes[switch];
                let description = if description.is_empty() { id } else { description }.clone();
                let name = if alike.len() > 1 && description != *id {
                    format!("{description} ({id})")
                } else {
                    description.clone()
                };
                devices[switch] = Some((draft.add_switch(name, Switch { description, guid: *guid })?, 0));
            }
        }
        Ok(())
    }

    fn end(&self, port: Port, (device, order): (Device, u32)) -> End {
        let node = &self.nodes[port.0];
        let nic = node.is_host().then(|| {
            let (port_guid, lid) = self.addresses.get(&port).copied().unwrap_or_default();
            let name = node.host_name().map_or("", |host| node.description[host.len()..].trim()).to_owned();
            Box::new(Nic { order, name, port_guid, lid })
        });
        End { port: Some(port.1), nic, ..device.into() }
    }

    fn note_assumptions(&mut self) {
        let mut note = |count: usize, noun: &str, text: &str| {
            self.assumptions
                .extend((count > 0).then(|| text.replacen("{}", &counted(count as u64, noun), 1)));
        };
        let nodes = |wanted: fn(&Node) -> bool| self.nodes.iter().filter(|node| wanted(node)).count();
        note(
            nodes(|node| node.kind == Kind::Nic && !node.is_host()),
            "SHARP aggregation node",
            "left out {}",
        );
        note(nodes(|node| node.kind == Kind::Router), "router", "left out {} to other subnets");
        let unnamed = nodes(|node| node.is_host() && node.host_name().is_none());
        note(unnamed, "NIC", "{} without a host name: each is a host of its own, called H-<GUID>");
        let unrated = self.cables.iter().filter(|cable| cable.rate.is_none()).count();
        note(unrated, "cable", "{} of unknown rate: the fabric's rate is used");
        if let Some(line) = self.disputed_rates.first() {
            let text =
                format!("{{}} with a different rate at each end, as on line {line}: the lower is used");
            note(self.disputed_rates.len(), "cable", &text);
        }
        let mut twins = BTreeMap::<_, usize>::new();
        for &(node, port) in self.cables.iter().flat_map(|cable| &cable.ends) {
            let node = &self.nodes[node];
            if node.is_host() && node.host_name().is_some() {
                *twins.entry((&node.description, port)).or_default() += 1;
            }
        }
        if let Some(((description, _), count)) =
            twins.into_iter().filter(|&(_, count)| count > 1).max_by_key(|&(_, count)| count)
        {
            note(count, "NIC", &format!("{{}} are all called `{description}`: they are taken as one host"));
        }
    }
}
