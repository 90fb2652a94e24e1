//! Defines `Topology`: hosts, switches and cables, with the routes between the hosts.

use collsim_sim_core::{InputError, Rate, random::Stream};

use crate::{
    Device, HostId, LinkId, Routing, SwitchId,
    generate::{Dragonfly, Grid, Tree},
    graph::{End, Graph},
    names::Names,
    wiring::{Towards, Wiring},
};

/// Hosts, switches and cables, with the routes between the hosts.
///
/// A generated topology can have hundreds of millions of links, so keep state only for those in use.
#[derive(Clone, Debug)]
pub struct Topology {
    pub(crate) shape: Shape,
    pub(crate) names: Names,
    /// Of every link of a generated shape, where a file gives one.
    pub(crate) rate: Option<Rate>,
    pub(crate) routing: Routing,
    pub(crate) hash: Stream,
    pub(crate) description: String,
    pub(crate) assumptions: Vec<String>,
}

#[derive(Clone, Debug)]
pub(crate) enum Shape {
    Tree(Tree),
    Grid(Grid),
    Dragonfly(Dragonfly),
    Graph(Box<Graph>),
}

impl Shape {
    pub(crate) fn wiring(&self) -> &dyn Wiring {
        match self {
            Self::Tree(tree) => tree,
            Self::Grid(grid) => grid,
            Self::Dragonfly(dragonfly) => dragonfly,
            Self::Graph(graph) => graph.as_ref(),
        }
    }

    /// The prefix and count of each run of numbered switches.
    pub(crate) fn switch_kinds(&self) -> Vec<(String, u32)> {
        match self {
            Self::Tree(tree) => tree.switch_kinds(),
            Self::Grid(grid) => vec![("switch".to_owned(), grid.switches())],
            Self::Dragonfly(dragonfly) => vec![("router".to_owned(), dragonfly.switches())],
            Self::Graph(_) => Vec::new(),
        }
    }

    pub(crate) fn own_routing(&self) -> Routing {
        match self {
            Self::Tree(_) => Routing::DModK,
            Self::Grid(_) => Routing::DimensionOrder,
            Self::Dragonfly(_) => Routing::Minimal,
            Self::Graph(_) => Routing::MinHop,
        }
    }
}

impl Topology {
    /// With numbered names and the shape's own routing.
    pub(crate) fn of_shape(shape: Shape, description: String) -> Self {
        Self {
            names: Names::numbered(shape.switch_kinds()),
            rate: None,
            routing: shape.own_routing(),
            hash: Stream::new(0, "ecmp"),
            description,
            assumptions: Vec::new(),
            shape,
        }
    }

    /// The number of hosts.
    pub fn hosts(&self) -> u32 {
        self.wiring().hosts()
    }

    /// The number of switches.
    pub fn switches(&self) -> u32 {
        self.wiring().switches()
    }

    /// The number of links, which is twice that of the cables.
    pub fn link_count(&self) -> u32 {
        2 * self.wiring().cables()
    }

    /// The data rate of a link, or `None` if it is the fabric's.
    pub fn link_rate(&self, link: LinkId) -> Option<Rate> {
        self.wiring().link_rate(link).or(self.rate)
    }

    /// Where a link starts and where it ends.
    pub fn link_ends(&self, link: LinkId) -> (Device, Device) {
        self.wiring().link_ends(link)
    }

    /// A name that no other link has, such as `leaf0 -> spine1`, or with ports `leaf0[25] -> spine1[3]`.
    pub fn link_name(&self, link: LinkId) -> String {
        if let Some((start, end)) =
            self.graph().map(|graph| graph.plugs(link)).filter(|(start, _)| start.port.is_some())
        {
            return format!("{} -> {}", self.plug_name(start), self.plug_name(end));
        }
        let (from, to) = self.link_ends(link);
        let name = format!("{} -> {}", self.device_name(from), self.device_name(to));
        match self.links_between(from, to).as_slice() {
            [_] => name,
            parallel => format!("{name} (cable {})", parallel.partition_point(|&other| other < link)),
        }
    }

    /// A name that no other device has, and that [`find_device`](Self::find_device) takes.
    pub fn device_name(&self, device: Device) -> String {
        self.names.of(device)
    }

    /// A switch's name as its file gives it, which other switches may share.
    pub fn switch_description(&self, switch: SwitchId) -> String {
        self.graph().map_or_else(
            || self.device_name(Device::Switch(switch)),
            |graph| graph.description_of(switch.0).to_owned(),
        )
    }

    /// The cabled ports of a host, which [`route_on_rail`](Self::route_on_rail) chooses from. Only imported
    /// hosts have other than one.
    pub fn rails(&self, host: HostId) -> u32 {
        self.wiring().rails(host)
    }

    /// The host or switch that a user means by `name`.
    pub fn find_device(&self, name: &str) -> Result<Device, InputError> {
        self.names.find(name, self.hosts())
    }

    /// The host that a user means by `name`.
    pub fn find_host(&self, name: &str) -> Result<HostId, InputError> {
        match self.find_device(name)? {
            Device::Host(host) => Ok(host),
            Device::Switch(_) => Err(InputError::new(format!("`{name}` is a switch"))
                .fix(format!("name a host, such as `{}`", self.device_name(Device::host(0))))),
        }
    }

    /// The links from `from` to `to`, ascending. [`LinkId::reverse`] gives those of the other direction.
    pub fn links_between(&self, from: Device, to: Device) -> Vec<LinkId> {
        let mut links = match to {
            Device::Host(_) => self.wiring().links_in(to),
            Device::Switch(_) => self.wiring().links_out(from, Towards::Switches),
        };
        links.retain(|link| self.link_ends(*link) == (from, to));
        links.sort_unstable();
        links.into_vec()
    }

    /// The links into and out of a device, ascending.
    pub fn links_of(&self, device: Device) -> Vec<LinkId> {
        let mut links = self.wiring().links_out(device, Towards::AllDevices).into_vec();
        links.extend(self.wiring().links_in(device));
        links.sort_unstable();
        links.dedup();
        links
    }

    /// One line on the shape and the routing, which says so if the radix grew.
    pub fn description(&self) -> String {
        match self.routing {
            Routing::Tables => format!("{}; routed by its own tables", self.description),
            routing => format!("{}; {routing} routing", self.description),
        }
    }

    /// What the input left open, and what was taken for it.
    pub fn assumptions(&self) -> &[String] {
        &self.assumptions
    }

    pub(crate) fn assume(&mut self, assumption: &str) {
        if !self.assumptions.iter().any(|known| known == assumption) {
            self.assumptions.push(assumption.to_owned());
        }
    }

    /// The port of a host matters only if it has several.
    fn plug_name(&self, end: &End) -> String {
        let (device, port) = (self.device_name(end.device), end.port.unwrap_or(0));
        match (end.device, &end.nic) {
            (Device::Host(host), _) if self.rails(host) == 1 => device,
            (_, Some(nic)) if !nic.name.is_empty() => format!("{device} {}[{port}]", nic.name),
            _ => format!("{device}[{port}]"),
        }
    }

    pub(crate) fn graph(&self) -> Option<&Graph> {
        if let Shape::Graph(graph) = &self.shape { Some(graph) } else { None }
    }

    pub(crate) fn wiring(&self) -> &dyn Wiring {
        self.shape.wiring()
    }
}
