//! Routing by the forwarding tables of a real fabric, and the search for the routes that they break.

use std::collections::BTreeMap;

use collsim_sim_core::InputError;

use super::{Break, Graph, Tables};
use crate::{
    Device, LinkId, RouteFaultKind,
    import::{NO_ENTRY, TableDump},
    wiring::{Trip, Wiring},
    words::counted,
};

/// What becomes of a packet at a switch.
#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Unknown,
    BeingFollowed,
    Arrives { hops: u16 },
    Lost(Break),
}

impl Tables {
    pub(super) fn forward(
        &self,
        graph: &Graph,
        switch: u32,
        target: usize,
    ) -> Result<LinkId, RouteFaultKind> {
        let entry = self.entries[switch as usize].get(usize::from(self.lids[target]));
        let port = entry.filter(|&&port| port != NO_ENTRY).ok_or(RouteFaultKind::MissingEntry)?;
        let link = self.links[switch as usize].get(usize::from(*port)).copied().flatten();
        let goes_on = |&link: &LinkId| {
            link == graph.ports[target].uplink.reverse()
                || matches!(graph.link_ends(link).1, Device::Switch(_))
        };
        link.filter(goes_on).ok_or(RouteFaultKind::WrongPort)
    }

    pub(super) fn switch_hops(&self, entry: u32, target: usize) -> Option<u32> {
        Some(self.hops[target * self.entries.len() + entry as usize].into()).filter(|&hops| hops > 0)
    }

    /// Follows every route to one host port, crossing each switch once.
    fn fates(&self, graph: &Graph, target: usize) -> Vec<Fate> {
        let mut fates = vec![Fate::Unknown; self.entries.len()];
        let mut crossed = Vec::new();
        for mut switch in 0..self.entries.len() as u32 {
            let mut fate = loop {
                match fates[switch as usize] {
                    Fate::Unknown => fates[switch as usize] = Fate::BeingFollowed,
                    Fate::BeingFollowed => break Fate::Lost((RouteFaultKind::Loop, switch)),
                    known => break known,
                }
                crossed.push(switch);
                match self.forward(graph, switch, target).map(|link| graph.link_ends(link).1) {
                    Ok(Device::Switch(next)) => switch = next.0,
                    Ok(Device::Host(_)) => break Fate::Arrives { hops: 0 },
                    Err(kind) => break Fate::Lost((kind, switch)),
                }
            };
            while let Some(switch) = crossed.pop() {
                if let Fate::Arrives { hops } = &mut fate {
                    *hops += 1;
                }
                fates[switch as usize] = fate;
            }
        }
        fates
    }

    fn follow_all(&mut self, graph: &Graph) {
        for (target, port) in graph.ports.iter().enumerate() {
            let rail = (target - graph.ports_of(port.host).start) as u32;
            for (switch, fate) in self.fates(graph, target).into_iter().enumerate() {
                self.hops.push(if let Fate::Arrives { hops } = fate {
                    hops.try_into().unwrap_or(0)
                } else {
                    0
                });
                let Fate::Lost(cause) = fate else { continue };
                for &source in &graph.links[switch].host_ports {
                    let trip = Trip { from: graph.ports[source as usize].host, to: port.host, rail };
                    if trip.from != trip.to && graph.ports_for(trip) == Some((source as usize, target)) {
                        self.broken.entry(cause).or_insert((trip, 0)).1 += 1;
                    }
                }
            }
        }
    }
}

impl Graph {
    /// Routes by `dump` from now on, and returns what had to be assumed.
    pub(crate) fn use_tables(&mut self, mut dump: TableDump) -> Result<Vec<String>, InputError> {
        let tables_read = dump.switches.len();
        let entries: Vec<_> =
            self.switches.iter().map(|switch| dump.switches.remove(&switch.guid?)).collect();
        if dump.switches.len() == tables_read {
            return Err(InputError::new("none of these tables is for a switch of the topology")
                .fix("give the ibnetdiscover output of the same fabric as the topology"));
        }
        let mut notes = std::mem::take(&mut dump.assumptions);
        if let Some(guid) = dump.switches.keys().next() {
            let tables = counted(dump.switches.len() as u64, "table");
            notes
                .push(format!("left out {tables} of switches that the topology lacks, such as {guid:#018x}"));
        }
        if let Some(first) = entries.iter().position(Option::is_none) {
            let switches = counted(entries.iter().filter(|table| table.is_none()).count() as u64, "switch");
            let example = &self.switches[first].description;
            notes.push(format!(
                "no table was given for {switches}, such as {example}: nothing is forwarded there"
            ));
        }
        let mut tables = Tables {
            entries: entries.into_iter().map(Option::unwrap_or_default).collect(),
            links: (0..self.switches()).map(|switch| self.links_by_port(switch)).collect(),
            lids: self.lids(&dump, &mut notes),
            hops: Vec::with_capacity(self.ports.len() * self.switches.len()),
            broken: BTreeMap::new(),
        };
        tables.follow_all(self);
        self.tables = Some(tables);
        Ok(notes)
    }

    /// For each cause of broken routes, one such trip and how many there are.
    pub(crate) fn broken_trips(&self) -> impl Iterator<Item = (Trip, u64)> {
        self.tables.iter().flat_map(|tables| tables.broken.values().copied())
    }

    fn links_by_port(&self, switch: u32) -> Vec<Option<LinkId>> {
        let mut by_port = vec![None; NO_ENTRY.into()];
        for link in self.links_out(Device::switch(switch), crate::wiring::Towards::AllDevices) {
            if let Some(slot) = self.plugs(link).0.port.and_then(|port| by_port.get_mut(port as usize)) {
                *slot = Some(link);
            }
        }
        by_port
    }

    /// LIDs can change between two dumps, so the tables' own word on a port GUID comes first.
    fn lids(&self, dump: &TableDump, notes: &mut Vec<String>) -> Vec<u16> {
        let mut changed = 0u32;
        let lid_of = |port: &super::HostPort| {
            let Some(nic) = &self.plugs(port.uplink).0.nic else { return 0 };
            let in_tables = nic.port_guid.and_then(|guid| dump.lids.get(&guid).copied());
            changed += u32::from(in_tables.zip(nic.lid).is_some_and(|(a, b)| a != b));
            in_tables.or(nic.lid).unwrap_or(0)
        };
        let lids = self.ports.iter().map(lid_of).collect();
        if changed > 0 {
            let ports = counted(changed, "port");
            notes.push(format!(
                "the tables and the topology differ on the LID of {ports}; the tables' LIDs are used"
            ));
        }
        lids
    }
}
