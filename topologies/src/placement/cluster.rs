//! Places a job on a topology.

use collsim_input::read_text;
use collsim_sim_core::{InputError, Lookup, random::Stream};

use crate::{
    Device, HostId, MAX_HOSTS, MapBy, Needs, Placement, RankMap, Topology, TopologySpec,
    import::{Form, Hostfile},
    names::host_number,
    source::Source,
    words::counted,
};

const MAX_RANKS: u32 = 1 << 30;

/// A topology with a job placed on it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Cluster {
    /// The fabric. Its assumptions include those of the placement.
    pub topology: Topology,
    /// Where each rank runs.
    pub ranks: RankMap,
    /// How the ranks of a node take its cores.
    pub map_by: MapBy,
    /// The class of each node; empty if there are none.
    pub(super) classes: Vec<Option<u8>>,
}

impl Cluster {
    /// Sizes the topology to the job, or to `needs.hosts` if that is more, and places the ranks. A job that
    /// does not fit, or that spans parts of the fabric with no cable between them, is refused.
    pub fn build(
        spec: &TopologySpec,
        needs: &Needs,
        placement: &Placement,
        ranks: u32,
        ranks_per_node: Option<u32>,
    ) -> Result<Self, InputError> {
        if !(1..=MAX_RANKS).contains(&ranks) {
            return Err(InputError::new(format!("a job of {ranks} ranks cannot be placed")));
        }
        if ranks_per_node == Some(0) {
            return Err(InputError::new("a node cannot have 0 ranks").fix("give 1 or more ranks per node"));
        }
        let source = Source::read(spec)?;
        let listed = match placement {
            Placement::Hostfile(path) => {
                Some(Hostfile::parse(&read_text(path)?, &path.display().to_string())?)
            }
            Placement::Hosts(list) => Some(Hostfile::from_list(list)?),
            Placement::Block => source.hostfile().cloned(),
            _ => None,
        };
        let is_rankfile =
            |listed: &Hostfile| listed.form == Form::Exact && !matches!(placement, Placement::Hosts(_));
        if needs.map_by == Some(MapBy::Node) && listed.as_ref().is_some_and(is_rankfile) {
            let error = InputError::new(
                "the rankfile gives each rank its host, so the ranks cannot be mapped by node",
            );
            return Err(error.fix("leave --map-by node out, or give a hostfile"));
        }
        let cluster = match listed {
            Some(listed) if is_rankfile(&listed) => {
                let cluster = Self::on_listed_hosts(source, needs, listed, ranks, None)?;
                let most = cluster.ranks.max_ranks_per_node();
                if let Some(given) = ranks_per_node.filter(|&given| given.min(ranks) != most) {
                    let cause = format!(
                        "the rankfile puts up to {} on a node, and not {given}",
                        counted(most, "rank")
                    );
                    return Err(InputError::new(cause).fix("leave --ranks-per-node out, or give a hostfile"));
                }
                cluster
            }
            Some(listed) => Self::on_listed_hosts(source, needs, listed, ranks, ranks_per_node)?,
            None => Self::by_rule(source, needs, placement, ranks, ranks_per_node.unwrap_or(1))?,
        };
        cluster.check_connected()?;
        Ok(cluster)
    }

    /// How many ports the ranks of each node use, which take those of their host in turn. It is empty unless the topology is a graph.
    fn ports_by_node(&self) -> impl Iterator<Item = u32> {
        let nodes = if self.topology.graph().is_some() { self.ranks.nodes() } else { 0 };
        (0..nodes).map(|node| self.topology.rails(self.ranks.host_of(node)).min(self.ranks.ranks_on(node)))
    }

    /// Whether the ranks of some node use several ports.
    pub fn has_rails(&self) -> bool {
        self.ports_by_node().any(|ports| ports > 1)
    }

    /// The ports that a usual node uses. It is the median, so that one odd host changes nothing for the others.
    pub fn ports_in_use(&self) -> u32 {
        let mut ports: Vec<_> = self.ports_by_node().collect();
        ports.sort_unstable();
        ports.get(ports.len() / 2).map_or(1, |&usual| usual.max(1))
    }

    /// The port by which `sender`, on the host `from`, reaches `to`.
    pub fn rail(&self, sender: u32, from: HostId, to: HostId) -> u32 {
        self.ranks.slot_of(sender) % self.topology.rails(from).max(self.topology.rails(to)).max(1)
    }

    fn check_connected(&self) -> Result<(), InputError> {
        let hosts = (0..self.ranks.nodes()).map(|node| self.ranks.host_of(node));
        let Some((a, b)) = self.topology.graph().and_then(|graph| graph.separated(hosts)) else {
            return Ok(());
        };
        let [a, b] = [a, b].map(|host| self.topology.device_name(Device::Host(host)));
        Err(InputError::new(format!(
            "the job spans parts of the fabric that no cable joins: `{a}` cannot reach `{b}`"
        ))
        .fix("place it within one part, with a hostfile or a host list"))
    }

    fn by_rule(
        source: Source,
        needs: &Needs,
        rule: &Placement,
        ranks: u32,
        per_node: u32,
    ) -> Result<Self, InputError> {
        let cyclic = *rule == Placement::Cyclic || needs.map_by == Some(MapBy::Node);
        let mut map = if cyclic { RankMap::cyclic(ranks, per_node) } else { RankMap::block(ranks, per_node) };
        let mut topology = source.build(&Needs { hosts: needs.hosts.max(map.nodes()), ..needs.clone() })?;
        if map.nodes() > topology.hosts() {
            return Err(too_few_hosts(ranks, map.nodes(), topology.hosts(), "the topology"));
        }
        if cyclic && map.is_block() {
            topology.assume(match map.max_ranks_per_node() {
                1 => "cyclic placement changes nothing with one rank a node",
                _ => "on one node, cyclic placement can change only which cores the ranks have",
            });
        }
        if *rule == Placement::Random && topology.switches() == 1 {
            topology.assume("random placement changes nothing on one switch");
        }
        if *rule == Placement::Random {
            let hosts = draw_hosts(map.nodes(), topology.hosts(), needs.seed);
            map = map.on_hosts(hosts);
        }
        Ok(Self {
            topology,
            ranks: map,
            map_by: needs.map_by.unwrap_or(if cyclic { MapBy::Node } else { MapBy::Core }),
            classes: Vec::new(),
        })
    }

    fn on_listed_hosts(
        source: Source,
        needs: &Needs,
        mut listed: Hostfile,
        ranks: u32,
        ranks_per_node: Option<u32>,
    ) -> Result<Self, InputError> {
        if ranks_per_node.is_none() {
            needs.read_as_launcher(&mut listed, ranks);
        }
        let (mut map, map_by) = (fill(&mut listed, ranks, ranks_per_node)?, needs.map_by.unwrap_or_default());
        if map_by == MapBy::Node {
            map = deal(&listed, ranks, ranks_per_node);
        }
        let names = &listed.names[..map.nodes() as usize];
        let numbers: Option<Vec<u32>> =
            names.iter().map(|name| host_number(name).filter(|&n| n < MAX_HOSTS)).collect();
        let hosts = numbers.iter().flatten().max().map_or(map.nodes(), |last| last + 1);
        let mut topology = source.build(&Needs { hosts: needs.hosts.max(hosts), ..needs.clone() })?;
        if !topology.names.has_host_names() && numbers.is_none() {
            if map.nodes() > topology.hosts() {
                return Err(too_few_hosts(ranks, map.nodes(), topology.hosts(), "the topology"));
            }
            for name in names {
                // Another spelling of a host finds that host below.
                if !topology.names.has_other_spelling(name) {
                    topology.names.push_host(name.clone());
                }
            }
            topology.assume("the listed hosts take the generated topology's places in their order");
        }
        let mut taken = Lookup::default();
        let find = |name| {
            let host = topology.find_host(name).map_err(|error| error.at("placement"))?;
            match taken.insert(host, name) {
                Some(other) => Err(InputError::new(format!("`{other}` and `{name}` are the same host"))
                    .at("placement")
                    .fix("spell each host in one way")),
                None => Ok(host),
            }
        };
        let hosts = names.iter().map(String::as_str).map(find).collect::<Result<_, _>>()?;
        listed.assumptions.iter().for_each(|assumption| topology.assume(assumption));
        let (fewest, most) = (map.min_ranks_per_node(), map.max_ranks_per_node());
        if ranks_per_node.is_none() && fewest < most {
            topology.assume(&format!(
                "the ranks fill the listed slots, {fewest} to {most} a node; where one number stands for all nodes, it is the most"
            ));
        }
        Ok(Self { topology, ranks: map.on_hosts(hosts), map_by, classes: Vec::new() })
    }
}

/// Fills the slots of the listed hosts, or puts `ranks_per_node` on each.
fn fill(listed: &mut Hostfile, ranks: u32, ranks_per_node: Option<u32>) -> Result<RankMap, InputError> {
    let hosts = listed.names.len() as u32;
    let Some(per_node) = ranks_per_node else {
        if u64::from(ranks) > listed.slots() {
            let (slots, hosts_named) = (counted(listed.slots(), "slot"), counted(hosts, "host"));
            return Err(InputError::new(format!(
                "{ranks} ranks do not fit the {slots} of the {hosts_named} listed"
            ))
            .fix(format!("list more hosts or slots, or give --ranks-per-node {}", ranks.div_ceil(hosts))));
        }
        if listed.bare.len() == listed.names.len() {
            let text = "a bare name in the hostfile has one slot, where Open MPI gives it one for each core; --ranks-per-node or --node sets the number";
            listed.assumptions.push(text.to_owned());
        }
        return Ok(RankMap::from_runs(ranks, &listed.runs));
    };
    let map = RankMap::block(ranks, per_node);
    if map.nodes() > hosts {
        return Err(too_few_hosts(ranks, map.nodes(), hosts, "the list of hosts"));
    }
    if listed.slots() > hosts.into() && listed.runs.iter().any(|&(_, slots)| slots != per_node) {
        listed.assumptions = vec![format!("{} a node replace the listed slots", counted(per_node, "rank"))];
    }
    Ok(map)
}

/// Gives each listed host that has room left a rank in turn. There must be room for all.
fn deal(listed: &Hostfile, ranks: u32, ranks_per_node: Option<u32>) -> RankMap {
    let mut room: Vec<_> =
        (0..).zip(listed.totals().into_iter().map(|slots| ranks_per_node.unwrap_or(slots))).collect();
    let (mut runs, mut round) = (Vec::new(), 0);
    while runs.len() < ranks as usize {
        room.retain(|&(_, slots)| slots > round);
        runs.extend(room.iter().map(|&(node, _)| (node, 1)));
        round += 1;
    }
    RankMap::from_runs(ranks, &runs)
}

fn too_few_hosts(ranks: u32, needed: u32, hosts: u32, holder: &str) -> InputError {
    InputError::new(format!("{ranks} ranks need {needed} hosts, and {holder} has {hosts}"))
        .fix(format!("run fewer ranks, or give --ranks-per-node {}", ranks.div_ceil(hosts.max(1))))
}

/// The start of a Fisher-Yates shuffle of all hosts, which stores only the places that it has changed.
fn draw_hosts(nodes: u32, hosts: u32, seed: u64) -> Vec<HostId> {
    let stream = Stream::new(seed, "placement");
    let mut moved = Lookup::default();
    let draw = |node: u32| {
        let place = node + stream.below((hosts - node).into(), node.into(), 0) as u32;
        let first = moved.get(&node).copied().unwrap_or(node);
        HostId(moved.insert(place, first).unwrap_or(place))
    };
    (0..nodes).map(draw).collect()
}
