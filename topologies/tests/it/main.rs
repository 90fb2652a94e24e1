//! Tests the crate through its public interface.

mod failures;
mod generated;
mod imports;
mod mutations;
mod placement;
mod tables;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use collsim_sim_core::InputError;
use collsim_topologies::{Device, HostId, LinkId, Needs, Routing, Topology, TopologySpec};

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

fn fixture_text(name: &str) -> String {
    collsim_input::read_text(&fixture(name)).unwrap()
}

fn try_generate(spec: &str, hosts: u32, routing: Option<Routing>) -> Result<Topology, InputError> {
    let mut needs = Needs::default();
    (needs.hosts, needs.routing) = (hosts, routing);
    Topology::build(&spec.parse()?, &needs)
}

fn generate(spec: &str, hosts: u32) -> Topology {
    try_generate(spec, hosts, None).unwrap()
}

/// Loads a topology from a file called `cluster`, with tables from one called `tables`.
fn load(text: impl AsRef<[u8]>, tables: Option<&str>) -> Result<Topology, InputError> {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, content: &[u8]| {
        std::fs::write(folder.path().join(name), content).unwrap();
        folder.path().join(name)
    };
    let mut needs = Needs::default();
    needs.routes = tables.map(|tables| write("tables", tables.as_bytes()));
    Topology::build(&TopologySpec::File(write("cluster", text.as_ref())), &needs)
}

fn pairs(topology: &Topology) -> impl Iterator<Item = (HostId, HostId)> + use<> {
    let hosts = topology.hosts();
    (0..hosts).flat_map(move |from| {
        (0..hosts).filter(move |&to| to != from).map(move |to| (HostId(from), HostId(to)))
    })
}

fn route(topology: &Topology, from: HostId, to: HostId) -> Vec<LinkId> {
    let mut path = Vec::new();
    topology.route(from, to, &mut path).unwrap();
    path
}

fn link_names(topology: &Topology, from: &str, to: &str) -> Vec<String> {
    let [from, to] = [from, to].map(|name| topology.find_host(name).unwrap());
    route(topology, from, to).into_iter().map(|link| topology.link_name(link)).collect()
}

/// The links from `from` to each device that it reaches over `links`, found by plain relaxation.
fn distances(topology: &Topology, links: &[LinkId], from: HostId) -> BTreeMap<Device, usize> {
    let mut distances = BTreeMap::from([(Device::Host(from), 0)]);
    for steps in 0..topology.switches() as usize + 1 {
        for (start, end) in links.iter().map(|&link| topology.link_ends(link)) {
            if distances.get(&start) == Some(&steps) {
                distances.entry(end).or_insert(steps + 1);
            }
        }
    }
    distances
}

fn assert_joins(topology: &Topology, path: &[LinkId], from: HostId, to: HostId) {
    let end = path.iter().fold(Device::Host(from), |at, &link| {
        assert_eq!(topology.link_ends(link).0, at);
        topology.link_ends(link).1
    });
    assert_eq!(end, Device::Host(to));
}

#[track_caller]
fn assert_refused<T>(result: Result<T, InputError>, words: &[&str]) {
    let Err(error) = result else { panic!("accepted, though {words:?} was expected") };
    assert!(words.iter().all(|word| error.to_string().contains(word)), "{words:?} not in: {error}");
}
