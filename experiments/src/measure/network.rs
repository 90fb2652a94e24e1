//! Concludes from a job's results what kind of network the cluster has, and how it is cabled.

use std::path::Path;

use collsim_sim_core::Rate;
use collsim_topologies::{Cluster, Needs, Placement, TopologySpec};

use super::job::{ROUTES, SLURM_TOPOLOGY, TOPOLOGIES};
use crate::{cluster_job::Adapter, refusal::reason};

/// A node may seem this much faster than its links, by the noise of the measurement.
const TOLERANCE: f64 = 1.04;

/// What the adapters say of the link.
pub(super) struct Link {
    pub preset: &'static str,
    pub rate: Option<Rate>,
    pub rails: Option<u32>,
}

impl Link {
    /// `node_rate` is the bytes a second that a node sent, and `pair_rate` those of one pair.
    pub(super) fn of(adapters: &[&Adapter], node_rate: Option<f64>, pair_rate: f64) -> Self {
        let is_ethernet = |adapter: &Adapter| adapter.link_layer == "Ethernet";
        let kind = |adapter: &&Adapter| (!is_ethernet(adapter), adapter.gbit_per_s as u64);
        let Some(best) = adapters.iter().copied().filter(|one| one.gbit_per_s >= 1.0).max_by_key(kind) else {
            let rate = node_rate.filter(|&rate| rate > TOLERANCE * pair_rate && rate > 1e5);
            return Self {
                preset: "tcp",
                rate: rate.map(|rate| Rate::from_gbit_per_sec(rate * 8e-9)),
                rails: None,
            };
        };
        let preset = match best.gbit_per_s {
            _ if best.name.starts_with("hfi") => "opa",
            _ if is_ethernet(best) => "roce",
            400.0.. => "ndr",
            200.0.. => "hdr",
            _ => "edr",
        };
        // Before EDR, a port gives its signalling rate, so the curves have to tell.
        let rate =
            (is_ethernet(best) || best.gbit_per_s >= 100.0).then(|| Rate::from_gbit_per_sec(best.gbit_per_s));
        let ports = adapters.iter().filter(|other| kind(other) == kind(&best)).count() as f64;
        let filled = |(sent, rate): (f64, Rate)| (sent / (TOLERANCE * rate.bytes_per_sec() as f64)).ceil();
        let rails = node_rate.zip(rate).map(|both| filled(both).clamp(1.0, ports) as u32);
        Self { preset, rate, rails }
    }
}

/// The best description of the fabric that the job has brought back and that has its hosts.
#[derive(Default)]
pub(super) struct Cabling {
    /// The file, within the job's folder.
    pub file: Option<String>,
    /// The lines of a scenario that name it.
    pub settings: String,
    pub remarks: Vec<String>,
}

impl Cabling {
    pub(super) fn find(folder: &Path, hosts: &[&str]) -> Self {
        let mut found = Self::default();
        let placement = Placement::Hosts(hosts.join(","));
        let routes = folder.join("results").join(ROUTES);
        for (name, _) in TOPOLOGIES {
            let (file, mut needs) = (format!("results/{name}"), Needs::default());
            let spec = TopologySpec::File(folder.join(&file));
            if !folder.join(&file).metadata().is_ok_and(|about| about.len() > 0) {
                continue;
            }
            let build = |needs: &Needs| Cluster::build(&spec, needs, &placement, hosts.len() as u32, Some(1));
            if let Err(error) = build(&needs) {
                found.remarks.push(format!("{file} is not used: {}", reason(&error)));
                continue;
            }
            found.settings = if name == SLURM_TOPOLOGY {
                found.remarks.push(
                    "Slurm does not count cables: put the tree's oversubscription into the scenario".into(),
                );
                format!("    topology: Slurm(file: {file:?}, oversubscription: 1.0),\n")
            } else {
                format!("    topology: {file:?},\n")
            };
            if name != SLURM_TOPOLOGY && routes.is_file() {
                needs.routes = Some(routes);
                match build(&needs) {
                    Ok(_) => found.settings += &format!("    routes: \"results/{ROUTES}\",\n"),
                    Err(error) => {
                        found.remarks.push(format!("results/{ROUTES} is not used: {}", reason(&error)))
                    }
                }
            }
            return Self { file: Some(file), ..found };
        }
        found
    }
}
