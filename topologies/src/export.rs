//! Writes a topology as text for other tools, or for the user to edit.

use std::collections::BTreeMap;

use collsim_input::to_ron;
use collsim_sim_core::{InputError, Rate};
use petgraph::{
    dot::{Config, Dot},
    graph::{NodeIndex, UnGraph},
};

use crate::{Device, LinkId, Topology};

const MAX_EXPORTED_CABLES: u32 = 1 << 20;

/// Cables with the same ends and rate, and how many there are.
type Bundles = BTreeMap<(Device, Device, Option<Rate>), u32>;

impl Topology {
    /// For Graphviz. Switches are boxes; parallel cables are one edge, labelled with their number and rate.
    pub fn to_dot(&self) -> Result<String, InputError> {
        let bundles = self.bundles()?;
        let mut graph = UnGraph::<String, String>::default();
        for device in (0..self.hosts()).map(Device::host).chain((0..self.switches()).map(Device::switch)) {
            graph.add_node(self.device_name(device));
        }
        let node = |device| match device {
            Device::Host(host) => NodeIndex::from(host.0),
            Device::Switch(switch) => NodeIndex::from(self.hosts() + switch.0),
        };
        for ((a, b, rate), count) in bundles {
            let words = [(count > 1).then(|| format!("{count} x")), rate.map(Rate::in_bits)];
            graph.add_edge(node(a), node(b), words.into_iter().flatten().collect::<Vec<_>>().join(" "));
        }
        let shape = |_, (index, _): (NodeIndex, _)| {
            if index.index() < self.hosts() as usize { String::new() } else { "shape = box ".to_owned() }
        };
        let no_options: [Config; 0] = [];
        Ok(Dot::with_attr_getters(&graph, &no_options, &|_, _| String::new(), &shape).to_string())
    }

    /// A `Graph(...)` that reads back as the same cables, without ports or forwarding tables.
    pub fn to_ron_graph(&self) -> Result<String, InputError> {
        let bundles = self.bundles()?;
        let two_way = |link: LinkId| self.link_ends(link).0 == self.link_ends(link.reverse()).1;
        if !(0..self.link_count()).map(LinkId).all(two_way) {
            return Err(InputError::new("a RON graph cannot hold SimGrid's shared backbone")
                .fix("edit the platform file"));
        }
        // Brackets and commas would read back as host lists.
        let name =
            |device| to_ron(&self.device_name(device).replace('[', "(").replace(']', ")").replace(',', ";"));
        let list = |count, device: fn(u32) -> Device| -> String {
            (0..count).map(|number| format!("        {},\n", name(device(number)))).collect()
        };
        let (hosts, switches) = (list(self.hosts(), Device::host), list(self.switches(), Device::switch));
        let cable = |((a, b, rate), count): ((_, _, Option<Rate>), u32)| {
            let count = if count > 1 { format!(", count: {count}") } else { String::new() };
            let rate = rate.map_or(String::new(), |rate| format!(", rate: {}", to_ron(&rate)));
            format!("        (from: {}, to: {}{count}{rate}),\n", name(a), name(b))
        };
        let cables: String = bundles.into_iter().map(cable).collect();
        Ok(format!(
            "Graph(\n    hosts: [\n{hosts}    ],\n    switches: [\n{switches}    ],\n    cables: [\n{cables}    ],\n)\n"
        ))
    }

    fn bundles(&self) -> Result<Bundles, InputError> {
        if self.wiring().cables() > MAX_EXPORTED_CABLES {
            return Err(InputError::new(format!(
                "a topology of over {MAX_EXPORTED_CABLES} cables cannot be exported"
            )));
        }
        let mut bundles = Bundles::new();
        for link in (0..self.wiring().cables()).map(LinkId::forward) {
            let (a, b) = self.link_ends(link);
            *bundles.entry((a.min(b), a.max(b), self.link_rate(link))).or_default() += 1;
        }
        Ok(bundles)
    }
}
