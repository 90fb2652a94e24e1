//! `collsim topology` shows what a fabric looks like, and which way a message takes through it.

use std::{path::PathBuf, process::ExitCode};

use collsim_experiments::write_whole;
use collsim_models::Fabric;
use collsim_sim_core::{InputError, Rate};
use collsim_topologies::{Device, LinkId, MAX_HOSTS, Needs, Summary, Topology, TopologySpec};
use serde_json::{Value, json};

use super::Context;
use crate::{
    failure::Failure,
    files, output,
    render::{self, count},
};

/// The size of a generated topology when nothing asks for another.
const DEFAULT_HOSTS: u32 = 64;

const EXAMPLES: &str = "\
Examples:
  collsim topology show 'FatTree(hosts_per_leaf: 16, uplinks: 4)' --hosts 256
  collsim topology route 'Torus(dims: [4, 4])' 0 10";

const SHOW_EXAMPLES: &str = "\
Examples:
  collsim topology show 'FatTree(hosts_per_leaf: 16, uplinks: 4)' --hosts 256
  collsim examples
  collsim topology show examples/cluster/ibnetdiscover.txt --dot cluster.dot";

const ROUTE_EXAMPLES: &str = "\
Examples:
  collsim examples
  collsim topology route examples/cluster/ibnetdiscover.txt node01 node21 \\
      --routes examples/cluster/routes.txt";

/// Inspect a topology: generated, or read from a cluster's own files
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Counts, rates, diameter, oversubscription, slow cables and broken routes
    #[command(after_help = SHOW_EXAMPLES)]
    Show {
        #[command(flatten)]
        subject: Subject,
        /// Also write the graph for Graphviz
        #[arg(long, value_name = "FILE")]
        dot: Option<PathBuf>,
        /// Also write the cables as a topology file to edit
        #[arg(long, value_name = "FILE")]
        ron: Option<PathBuf>,
    },
    /// The links and switches from one host to another
    #[command(after_help = ROUTE_EXAMPLES)]
    Route {
        #[command(flatten)]
        subject: Subject,
        /// The sending host, by name, GUID or number
        from: String,
        /// The receiving host
        to: String,
        /// Which port to use at hosts that have several, from 0
        #[arg(long, value_name = "N", default_value_t = 0)]
        rail: u32,
    },
}

#[derive(clap::Args)]
struct Subject {
    /// Star, FatTree(hosts_per_leaf: 16, uplinks: 4), Torus, Mesh, Dragonfly, Hypercube, or a cluster's file
    topology: String,
    /// The cluster's forwarding tables
    #[arg(long, value_name = "FILE|DIR")]
    routes: Option<PathBuf>,
    /// d-mod-k, dimension-order, minimal, min-hop, ecmp or adaptive [default: the topology's own]
    #[arg(long, value_name = "NAME")]
    routing: Option<String>,
    /// Size a generated topology as for a job on this many hosts [default: 64]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_HOSTS)))]
    hosts: Option<u32>,
    /// Gives the switch radix, and the rate of cables that state none
    #[arg(long, value_name = "NAME|FILE", default_value = "edr")]
    fabric: String,
    /// The seed of the ecmp hash
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

struct Loaded {
    topology: Topology,
    fabric_rate: Rate,
    inputs: Vec<PathBuf>,
}

impl Subject {
    /// A generated topology grows to hold the hosts in `named`.
    fn load(&self, named: &[&str]) -> Result<Loaded, InputError> {
        let (spec, fabric) = (self.topology.parse::<TopologySpec>()?, Fabric::load(&self.fabric)?);
        let mut needs = Needs::default();
        let numbers = named.iter().filter_map(|name| name.trim_start_matches("host").parse::<u32>().ok());
        let to_hold = numbers.filter(|&number| number < MAX_HOSTS).map(|number| number + 1);
        needs.hosts = self.hosts.unwrap_or(to_hold.fold(DEFAULT_HOSTS, u32::max));
        needs.switch_radix = fabric.link.switch_radix;
        needs.seed = self.seed;
        needs.routing = self.routing.as_deref().map(str::parse).transpose()?;
        needs.routes = self.routes.clone();
        let topology = Topology::build(&spec, &needs)?;
        if let Some(asked) = self.hosts.filter(|&asked| asked != topology.hosts()) {
            let hosts = count(topology.hosts(), "host");
            output::warn(format_args!("--hosts is {asked}, and this topology's own sizes give {hosts}"));
        }
        let inputs = [spec.files(), needs.files(), vec![self.fabric.as_str().into()]].concat();
        Ok(Loaded { topology, fabric_rate: fabric.link.rate, inputs })
    }
}

pub(super) fn run(args: Args, context: &Context) -> Result<ExitCode, Failure> {
    match args.action {
        Action::Show { subject, dot, ron } => {
            let loaded = subject.load(&[])?;
            loaded.export(dot.as_ref(), ron.as_ref())?;
            let summary = loaded.topology.summary();
            context.print(&output::Versioned::new(loaded.summary_json(&summary)), || {
                render::topology::summary(&loaded.topology, &summary, loaded.fabric_rate)
            })
        }
        Action::Route { subject, from, to, rail } => {
            let loaded = subject.load(&[&from, &to])?;
            let path = loaded.route(&from, &to, rail)?;
            context.print(&output::Versioned::new(loaded.route_json(&path)), || {
                render::topology::route(&loaded.topology, &path, loaded.fabric_rate)
            })
        }
    }
}

impl Loaded {
    fn export(&self, dot: Option<&PathBuf>, ron: Option<&PathBuf>) -> Result<(), Failure> {
        let outputs = files::of_kind(files::FileKind::Graphviz, dot)
            .chain(files::of_kind(files::FileKind::Topology, ron));
        files::admit_outputs(outputs, &self.inputs)?;
        let mut exports = Vec::new();
        exports.extend(dot.map(|path| self.topology.to_dot().map(|text| (path, text))).transpose()?);
        exports.extend(ron.map(|path| self.topology.to_ron_graph().map(|text| (path, text))).transpose()?);
        for (path, text) in exports {
            write_whole(path, text.as_bytes())?;
            files::announce(&[path]);
        }
        Ok(())
    }

    fn summary_json(&self, summary: &Summary) -> Value {
        let topology = &self.topology;
        let rates = summary.rates.iter().map(|&(rate, links)| {
            json!({"bytes_per_second": rate.unwrap_or(self.fabric_rate).bytes_per_sec(), "from_fabric": rate.is_none(), "links": links})
        });
        let slow = summary.slow_links.iter().map(|slow| {
            json!({"link": topology.link_name(slow.link), "bytes_per_second": slow.rate.bytes_per_sec(), "usual_bytes_per_second": slow.usual.bytes_per_sec()})
        });
        let broken = summary.broken_routes.iter().map(|(fault, routes)| {
            json!({"kind": fault.kind, "switch": topology.device_name(fault.at), "routes": routes, "text": fault.to_string()})
        });
        json!({
            "description": topology.description(),
            "hosts": topology.hosts(),
            "switches": topology.switches(),
            "links": summary.cables,
            "links_left_out": summary.cables_left_out,
            "parts": summary.parts,
            "routing": topology.routing().to_string(),
            "rates": rates.collect::<Value>(),
            "diameter": summary.diameter,
            "oversubscription": summary.oversubscription.as_ref().map(|narrowest| narrowest.ratio),
            "oversubscription_place": summary.oversubscription.as_ref().map(|narrowest| &narrowest.place),
            "slow_links": slow.collect::<Value>(),
            "broken_routes": broken.collect::<Value>(),
            "assumptions": topology.assumptions(),
        })
    }

    fn route(&self, from: &str, to: &str, rail: u32) -> Result<Vec<LinkId>, InputError> {
        let (from, to) = (self.topology.find_host(from)?, self.topology.find_host(to)?);
        let rails = self.topology.rails(from).max(self.topology.rails(to)).max(1);
        if rail >= rails {
            return Err(InputError::new(format!(
                "there is no rail {rail}: these hosts have at most {}",
                count(rails, "port")
            ))
            .fix(format!("give a rail below {rails}")));
        }
        let mut path = Vec::new();
        self.topology
            .route_on_rail(from, to, rail, &mut path)
            .map_err(|fault| InputError::new(fault.to_string()))?;
        Ok(path)
    }

    fn switches_of(&self, path: &[LinkId]) -> Vec<String> {
        let description = |&link: &LinkId| match self.topology.link_ends(link).1 {
            Device::Switch(switch) => Some(self.topology.switch_description(switch)),
            Device::Host(_) => None,
        };
        path.iter().filter_map(description).collect()
    }

    fn route_json(&self, path: &[LinkId]) -> Value {
        let links = path.iter().map(|&link| {
            let rate = self.topology.link_rate(link).unwrap_or(self.fabric_rate);
            json!({"link": self.topology.link_name(link), "bytes_per_second": rate.bytes_per_sec()})
        });
        json!({
            "switches": self.switches_of(path),
            "links": links.collect::<Value>(),
            "routing": self.topology.routing().to_string(),
            "assumptions": self.topology.assumptions(),
        })
    }
}
