//! One `<cluster>`: flat, a fat tree, a torus or a dragonfly.

use collsim_sim_core::{InputError, Rate, excerpt};

use crate::{
    Device, LinkId,
    generate::{Grid, Stage, Tree},
    graph::{Draft, End},
    host_list,
    import::xml::Element,
    names::Names,
    topology::Shape,
};

pub(super) struct Cluster {
    pub hosts: Vec<String>,
    /// How many the file names, with those that have no place.
    pub named: usize,
    pub rate: Rate,
    id: String,
    router: String,
    layout: Layout,
}

enum Layout {
    Flat {
        backbone: Option<Rate>,
    },
    Generated(Shape),
    /// Routers per chassis, chassis per group and groups, each with the factor on the rate of its cables.
    Dragonfly {
        tiers: [(u32, u32); 3],
        hosts_per_router: u32,
    },
}

/// Where a route to another cluster plugs in.
pub(super) struct Gateway {
    pub id: String,
    pub router: String,
    pub end: End,
}

/// A bare number is bytes per second.
pub(super) fn bandwidth(text: &str) -> Result<Rate, InputError> {
    if text.parse::<f64>().is_ok() { format!("{text}B/s").parse() } else { text.parse() }
}

impl Cluster {
    pub(super) fn read(element: &Element, assumptions: &mut Vec<String>) -> Result<Self, InputError> {
        let optional = |name| element.attribute(name).unwrap_or_default();
        let required = |name| {
            element.attribute(name).ok_or_else(|| InputError::new(format!("the <cluster> has no `{name}`")))
        };
        let (id, prefix, suffix) = (optional("id").to_owned(), optional("prefix"), optional("suffix"));
        let mut hosts = radical(required("radical")?, prefix, suffix)?;
        let named = hosts.len();
        let rate = bandwidth(required("bw")?).map_err(|error| error.at("bw"))?;
        let backbone = element.attribute("bb_bw").filter(|text| !matches!(*text, "" | "0" | "0Bps"));
        let layout = match optional("topology") {
            "" | "FLAT" => {
                Layout::Flat { backbone: backbone.map(bandwidth).transpose().map_err(|e| e.at("bb_bw"))? }
            }
            kind => Layout::shaped(kind, optional("topo_parameters"))?,
        };
        let places = match &layout {
            Layout::Flat { .. } => hosts.len(),
            Layout::Generated(shape) => shape.wiring().hosts() as usize,
            Layout::Dragonfly { tiers, hosts_per_router } => {
                product(tiers.iter().map(|tier| tier.0).chain([*hosts_per_router])) as usize
            }
        };
        if places > hosts.len() {
            return Err(InputError::new(format!(
                "`topo_parameters` makes more hosts than the {} of `radical`",
                hosts.len()
            ))
            .fix("make the two agree"));
        }
        if places < hosts.len() {
            assumptions
                .push(format!("`{id}` has room for the first {places} of its {} hosts only", hosts.len()));
            hosts.truncate(places);
        }
        assumptions.extend(layout.assumption().map(str::to_owned));
        let router = element
            .attribute("router_id")
            .map_or_else(|| format!("{prefix}{id}_router{suffix}"), str::to_owned);
        Ok(Self { hosts, named, rate, id, router, layout })
    }

    /// The shape, if it can be routed by arithmetic as SimGrid routes it.
    pub(super) fn generated(&self) -> Option<&Shape> {
        if let Layout::Generated(shape) = &self.layout { Some(shape) } else { None }
    }

    pub(super) fn add_to(mut self, draft: &mut Draft) -> Result<Gateway, InputError> {
        let names = std::mem::take(&mut self.hosts).into_iter();
        let hosts: Vec<_> = names.map(|name| draft.declare_host(name)).collect::<Result<_, _>>()?;
        let end = match &self.layout {
            Layout::Flat { backbone } => self.add_flat(draft, &hosts, *backbone)?,
            Layout::Generated(shape) => self.add_generated(draft, &hosts, shape)?,
            Layout::Dragonfly { tiers, hosts_per_router } => {
                self.add_dragonfly(draft, &hosts, tiers, *hosts_per_router)?
            }
        };
        Ok(Gateway { id: self.id, router: self.router, end })
    }

    /// All traffic shares the backbone, so it is a link from a switch that receives to one that sends.
    fn add_flat(
        &self,
        draft: &mut Draft,
        hosts: &[Device],
        backbone: Option<Rate>,
    ) -> Result<End, InputError> {
        let mut switch = |part: &str| draft.add_named_switch(&format!("{}-{part}", self.id));
        let end = match backbone {
            None => switch("switch")?.into(),
            Some(_) => {
                let (receiver, sender) = (switch("in")?, switch("out")?);
                draft.connect(receiver, sender, backbone)?;
                End { sender, ..receiver.into() }
            }
        };
        hosts.iter().try_for_each(|&host| draft.connect(host, end.clone(), Some(self.rate)))?;
        Ok(end)
    }

    fn add_generated(&self, draft: &mut Draft, hosts: &[Device], shape: &Shape) -> Result<End, InputError> {
        let (wiring, names) = (shape.wiring(), Names::numbered(shape.switch_kinds()));
        let add =
            |number| draft.add_named_switch(&format!("{}-{}", self.id, names.of(Device::switch(number))));
        let switches: Vec<Device> = (0..wiring.switches()).map(add).collect::<Result<_, _>>()?;
        let device = |own| match own {
            Device::Host(host) => hosts[host.0 as usize],
            Device::Switch(switch) => switches[switch.0 as usize],
        };
        for (a, b) in (0..wiring.cables()).map(|cable| wiring.link_ends(LinkId::forward(cable))) {
            draft.connect(device(a), device(b), Some(self.rate))?;
        }
        Ok(switches[0].into())
    }

    /// Routers are fully connected within a chassis, and to their like in the group's other chassis. Router
    /// `j` of group `i` is joined to router `i` of group `j`.
    fn add_dragonfly(
        &self,
        draft: &mut Draft,
        hosts: &[Device],
        tiers: &[(u32, u32); 3],
        per_router: u32,
    ) -> Result<End, InputError> {
        let [(per_chassis, within_chassis), (chassis, within_group), (groups, between_groups)] = *tiers;
        let per_group = per_chassis * chassis;
        let add = |number| draft.add_named_switch(&format!("{}-router{number}", self.id));
        let routers: Vec<Device> = (0..groups * per_group).map(add).collect::<Result<_, _>>()?;
        for (index, &host) in hosts.iter().enumerate() {
            draft.connect(host, routers[index / per_router as usize], Some(self.rate))?;
        }
        let mut join = |a: u32, b: u32, factor: u32| {
            draft.connect(routers[a as usize], routers[b as usize], Some(self.rate.scaled(factor.into())))
        };
        for router in 0..groups * per_group {
            let (group, place) = (router / per_group, router % per_group);
            (1..per_chassis - place % per_chassis)
                .try_for_each(|step| join(router, router + step, within_chassis))?;
            (1..chassis - place / per_chassis)
                .try_for_each(|step| join(router, router + step * per_chassis, within_group))?;
            if group < place && place < groups {
                join(router, place * per_group + group, between_groups)?;
            }
        }
        Ok(routers[0].into())
    }
}

impl Layout {
    fn shaped(kind: &str, parameters: &str) -> Result<Self, InputError> {
        let positive = |text: &str| text.trim().parse::<u32>().ok().filter(|&number| number > 0);
        let lists: Option<Vec<Vec<u32>>> =
            parameters.split(';').map(|list| list.split(',').map(positive).collect()).collect();
        let lists: Vec<&[u32]> = lists.iter().flatten().map(Vec::as_slice).collect();
        let expected = match (kind, lists.as_slice()) {
            ("TORUS", [dims]) => return Ok(Self::Generated(Shape::Grid(Grid::new(dims, 1, true)?))),
            ("FAT_TREE", [[levels @ ..=16], children, parents, parallel])
                if [children, parents, parallel].iter().all(|list| list.len() == *levels as usize) =>
            {
                let stage = |level: usize| Stage {
                    children: children[level],
                    parents: parents[level],
                    parallel: parallel[level],
                };
                let stages: Vec<_> = (0..children.len()).map(stage).collect();
                return Ok(Self::Generated(Shape::Tree(Tree::new(
                    product(children.iter().copied()),
                    &stages,
                )?)));
            }
            ("DRAGONFLY", &[&[groups, blue], &[chassis, black], &[routers, green], &[hosts_per_router]])
                if groups <= routers.saturating_mul(chassis) =>
            {
                return Ok(Self::Dragonfly {
                    tiers: [(routers, green), (chassis, black), (groups, blue)],
                    hosts_per_router,
                });
            }
            ("TORUS", _) => "the size of each dimension, as in 3,2,2",
            ("FAT_TREE", _) => {
                "levels;children;parents;parallel cables, with a number for each level, as in 2;4,4;1,2;1,2"
            }
            ("DRAGONFLY", _) => {
                "groups,k;chassis,k;routers,k;hosts, with no more groups than a group has routers"
            }
            _ => {
                return Err(InputError::unknown(
                    "topology",
                    kind,
                    ["FLAT", "FAT_TREE", "TORUS", "DRAGONFLY"],
                ));
            }
        };
        Err(InputError::new(format!("`{}` are not the topo_parameters of a {kind}", excerpt(parameters)))
            .fix(format!("give {expected}")))
    }

    fn assumption(&self) -> Option<&'static str> {
        match self {
            Self::Flat { backbone: Some(_) } => {
                Some("the backbone is one link that all traffic shares, between two switches")
            }
            Self::Generated(Shape::Grid(_)) => {
                Some("each host of the torus gets a switch, and a cable to it at the same rate")
            }
            _ => None,
        }
    }
}

fn product(factors: impl Iterator<Item = u32>) -> u32 {
    factors.fold(1, u32::saturating_mul)
}

/// The host names of `0-3,7`. SimGrid reads the numbers as integers, so leading zeros are lost.
fn radical(ranges: &str, prefix: &str, suffix: &str) -> Result<Vec<String>, InputError> {
    let numbers = host_list::expand(&format!("[{ranges}]")).map_err(|error| error.at("radical"))?;
    if prefix.len() + suffix.len() > host_list::MAX_NAME {
        return Err(InputError::new(format!("the host names have over {} characters", host_list::MAX_NAME)));
    }
    let mut seen = collsim_sim_core::Lookup::default();
    let name = |digits: &String| match digits.parse::<u64>() {
        Ok(number) if seen.insert(number, ()).is_none() => Ok(format!("{prefix}{number}{suffix}")),
        _ => Err(InputError::new(format!("`radical` holds {digits} twice, or it is no number"))),
    };
    numbers.iter().map(name).collect()
}
