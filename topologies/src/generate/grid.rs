//! Torus, mesh and hypercube: a grid of switches, routed in dimension order.
//!
//! Rings are kept free of credit loops by a dateline (Dally and Seitz, 1987): a packet moves to lane 1 on
//! the cable that closes a ring, and back to lane 0 when it turns into the next dimension.

use collsim_sim_core::InputError;
use serde::{Deserialize, Serialize};

use super::{MAX_PORTS, check_field, check_size};
use crate::{
    Device, HostId, LinkId, MAX_HOSTS,
    divisor::Divisor,
    names::Names,
    survey::{Oversubscription, Survey},
    wiring::{Links, Towards, Trip, Wiring},
    words::counted,
};

const MAX_DIMENSIONS: u32 = MAX_HOSTS.ilog2();

/// The sizes of a torus or a mesh. Without `dims` it is as near a cube as holds the job.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GridSpec {
    #[serde(skip_serializing_if = "Option::is_none")]
    dims: Option<Vec<u32>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    dimensions: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hosts_per_switch: Option<u32>,
}

impl GridSpec {
    pub(crate) fn build(&self, hosts: u32, rings: bool) -> Result<(Grid, String), InputError> {
        check_field("dimensions", self.dimensions, MAX_DIMENSIONS)?;
        check_field("hosts_per_switch", self.hosts_per_switch, MAX_PORTS)?;
        let hosts_per_switch = self.hosts_per_switch.unwrap_or(1);
        let dims = match (&self.dims, self.dimensions) {
            (Some(dims), Some(count)) if dims.len() != count as usize => {
                return Err(InputError::new(format!(
                    "`dimensions` is {count}, and `dims` lists {}",
                    dims.len()
                ))
                .fix("give only one of them"));
            }
            (Some(dims), _) => dims.clone(),
            (None, count) => near_cube(hosts.div_ceil(hosts_per_switch), count.unwrap_or(3)),
        };
        let grid = Grid::new(&dims, hosts_per_switch, rings)?;
        let shape: Vec<_> = dims.iter().map(u32::to_string).collect();
        let kind = if rings { "torus" } else { "mesh" };
        Ok((grid, format!("{} {kind} with {} a switch", shape.join("x"), counted(hosts_per_switch, "host"))))
    }
}

/// Sides that differ by at most one, whose product is at least `switches`.
fn near_cube(switches: u32, dimensions: u32) -> Vec<u32> {
    let mut dims = vec![1; dimensions as usize];
    for side in (0..dims.len()).cycle() {
        if dims.iter().product::<u32>() >= switches {
            break;
        }
        dims[side] += 1;
    }
    dims
}

/// The sizes of a hypercube. Without `dimensions` it is the smallest that holds the job.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HypercubeSpec {
    #[serde(skip_serializing_if = "Option::is_none")]
    dimensions: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hosts_per_switch: Option<u32>,
}

impl HypercubeSpec {
    pub(crate) fn build(&self, hosts: u32) -> Result<(Grid, String), InputError> {
        check_field("dimensions", self.dimensions, MAX_DIMENSIONS)?;
        check_field("hosts_per_switch", self.hosts_per_switch, MAX_PORTS)?;
        let hosts_per_switch = self.hosts_per_switch.unwrap_or(1);
        let dimensions =
            self.dimensions.unwrap_or(hosts.div_ceil(hosts_per_switch).next_power_of_two().ilog2().max(1));
        let grid = Grid::new(&vec![2; dimensions as usize], hosts_per_switch, false)?;
        let (dimensions, hosts) = (counted(dimensions, "dimension"), counted(hosts_per_switch, "host"));
        Ok((grid, format!("hypercube of {dimensions} with {hosts} a switch")))
    }
}

#[derive(Clone, Debug)]
struct Axis {
    size: Divisor,
    /// The difference between the numbers of neighbours.
    stride: Divisor,
    cables_per_row: Divisor,
    first_cable: u32,
}

impl Axis {
    #[inline]
    fn coordinate(&self, switch: u32) -> u32 {
        self.size.remainder(self.stride.quotient(switch))
    }

    /// The link from `coordinate` to the next one, in the row of `switch`.
    fn link_from(&self, switch: u32, coordinate: u32) -> LinkId {
        let (rest, low) = self.stride.split(switch);
        let along = self.size.quotient(rest) * self.cables_per_row.get() + coordinate;
        LinkId::forward(self.first_cable + along * self.stride.get() + low)
    }

    fn ahead(&self, switch: u32) -> LinkId {
        self.link_from(switch, self.coordinate(switch))
    }

    fn back(&self, switch: u32) -> LinkId {
        self.link_from(switch, self.coordinate(switch).checked_sub(1).unwrap_or(self.size.get() - 1))
            .reverse()
    }

    /// The switch that a cable starts from.
    fn origin(&self, link: LinkId) -> u32 {
        let (along, low) = self.stride.split(link.cable() - self.first_cable);
        let (row, coordinate) = self.cables_per_row.split(along);
        (row * self.size.get() + coordinate) * self.stride.get() + low
    }

    fn closes_ring(&self, link: LinkId) -> bool {
        self.coordinate(self.origin(link)) == self.size.get() - 1
    }
}

/// Cable `n` is that of host `n`; the cables of each axis follow.
#[derive(Clone, Debug)]
pub(crate) struct Grid {
    axes: Vec<Axis>,
    hosts_per_switch: Divisor,
    switches: u32,
    cables: u32,
    rings: bool,
}

impl Grid {
    pub(crate) fn new(dims: &[u32], hosts_per_switch: u32, rings: bool) -> Result<Self, InputError> {
        if dims.is_empty() || dims.contains(&0) {
            return Err(InputError::new("`dims` is empty or holds a 0").fix("give sizes such as [4, 4, 8]"));
        }
        let hosts =
            dims.iter().fold(hosts_per_switch.into(), |hosts: u64, &size| hosts.saturating_mul(size.into()));
        check_size(hosts, 0)?;
        let switches = hosts as u32 / hosts_per_switch;
        let (mut axes, mut stride, mut cables) = (Vec::new(), 1, hosts as u32);
        for &size in dims.iter().filter(|&&size| size > 1) {
            let per_row = if rings { size } else { size - 1 };
            axes.push(Axis {
                size: Divisor::new(size),
                stride: Divisor::new(stride),
                cables_per_row: Divisor::new(per_row),
                first_cable: cables,
            });
            stride *= size;
            cables += switches / size * per_row;
        }
        check_size(hosts, cables.into())?;
        Ok(Self { axes, hosts_per_switch: Divisor::new(hosts_per_switch), switches, cables, rings })
    }

    #[inline]
    pub(crate) fn switch_hops(&self, from: HostId, to: HostId) -> u32 {
        let (from, to) = (self.hosts_per_switch.quotient(from.0), self.hosts_per_switch.quotient(to.0));
        let steps = |axis: &Axis| {
            let direct = axis.coordinate(from).abs_diff(axis.coordinate(to));
            if self.rings { direct.min(axis.size.get() - direct) } else { direct }
        };
        1 + self.axes.iter().map(steps).sum::<u32>()
    }

    /// `None` for the cable of a host.
    fn axis_of(&self, link: LinkId) -> Option<usize> {
        self.axes.partition_point(|axis| axis.first_cable <= link.cable()).checked_sub(1)
    }
}

impl Wiring for Grid {
    fn hosts(&self) -> u32 {
        self.switches * self.hosts_per_switch.get()
    }

    fn switches(&self) -> u32 {
        self.switches
    }

    fn cables(&self) -> u32 {
        self.cables
    }

    fn link_ends(&self, link: LinkId) -> (Device, Device) {
        let Some(axis) = self.axis_of(link).map(|axis| &self.axes[axis]) else {
            let host = link.cable();
            return link.orient(Device::host(host), Device::switch(self.hosts_per_switch.quotient(host)));
        };
        let (origin, stride) = (axis.origin(link), axis.stride.get());
        let next = origin + stride - if axis.closes_ring(link) { axis.size.get() * stride } else { 0 };
        link.orient(Device::switch(origin), Device::switch(next))
    }

    fn links_out(&self, device: Device, towards: Towards) -> Links {
        let mut links = Links::new();
        match device {
            Device::Host(host) => links.push(LinkId::forward(host.0)),
            Device::Switch(switch) => {
                if towards == Towards::AllDevices {
                    links.extend(super::host_downlinks(switch, self.hosts_per_switch));
                }
                for axis in &self.axes {
                    let here = axis.coordinate(switch.0);
                    links.extend((self.rings || here + 1 < axis.size.get()).then(|| axis.ahead(switch.0)));
                    links.extend((self.rings || here > 0).then(|| axis.back(switch.0)));
                }
            }
        }
        links
    }

    fn candidates(&self, at: Device, trip: Trip) -> Links {
        let Device::Switch(switch) = at else { return self.links_out(at, Towards::Switches) };
        let target = self.hosts_per_switch.quotient(trip.to.0);
        let mut links = Links::new();
        if switch.0 == target {
            links.push(LinkId::forward(trip.to.0).reverse());
        }
        for axis in &self.axes {
            let (here, there, size) = (axis.coordinate(switch.0), axis.coordinate(target), axis.size.get());
            let round = 2 * axis.size.remainder(there + size - here);
            if self.rings && round == size {
                // Half way round: neighbours go opposite ways, which loads both directions alike.
                let both = [axis.ahead(switch.0), axis.back(switch.0)];
                links.extend([both[here as usize % 2], both[1 - here as usize % 2]]);
            } else if here != there {
                let ahead = if self.rings { round < size } else { here < there };
                links.push(if ahead { axis.ahead(switch.0) } else { axis.back(switch.0) });
            }
        }
        links
    }

    fn survey(&self, _names: &Names) -> Survey {
        let sizes = self.axes.iter().map(|axis| axis.size.get());
        let across: u32 = sizes.clone().map(|size| if self.rings { size / 2 } else { size - 1 }).sum();
        // The narrowest cut halves the longest axis.
        let oversubscription = sizes.max().map(|size| Oversubscription {
            ratio: f64::from(size / 2 * self.hosts_per_switch.get()) / if self.rings { 2.0 } else { 1.0 },
            place: "across the bisection".to_owned(),
        });
        Survey { diameter: across + 2, oversubscription }
    }

    fn virtual_lanes(&self) -> u8 {
        1 + u8::from(self.rings)
    }

    fn virtual_lane(&self, path: &[LinkId]) -> u8 {
        let Some(axis) = path.last().and_then(|&link| self.axis_of(link)).filter(|_| self.rings) else {
            return 0;
        };
        let mut this_ring = path.iter().rev().take_while(|&&link| self.axis_of(link) == Some(axis));
        this_ring.any(|&link| self.axes[axis].closes_ring(link)).into()
    }
}
