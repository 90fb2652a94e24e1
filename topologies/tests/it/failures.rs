//! Tests the routes around dead links.

use std::collections::BTreeSet;

use collsim_sim_core::random::Stream;
use collsim_topologies::{LinkMask, RouteFaultKind, Trip};

use super::*;

/// Follows the last of the offered links at each step.
fn arrives_hop_by_hop(topology: &Topology, from: HostId, to: HostId, dead: &LinkMask) -> bool {
    let (mut at, mut choices) = (Device::Host(from), Vec::new());
    for _ in 0..topology.link_count() {
        topology.next_links(at, Trip { from, to, rail: 0 }, dead, &mut choices);
        let Some(&link) = choices.last() else { return at == Device::Host(to) };
        assert!(!choices.iter().any(|&link| dead.contains(link)));
        at = topology.link_ends(link).1;
    }
    panic!("the choices go round in a circle");
}

#[test]
fn a_route_survives_exactly_when_a_path_does() {
    let with_tables =
        load(fixture_text("fattree32/ibnetdiscover.txt"), Some(&fixture_text("fattree32/dump_fts.txt")));
    let generated =
        [("FatTree(radix: 4)", 16), ("Torus(dims: [4, 3])", 1), ("Hypercube", 8), ("Dragonfly", 6)];
    let imported = [with_tables.unwrap(), load(fixture_text("graph.ron"), None).unwrap()];
    for topology in generated.map(|(spec, hosts)| generate(spec, hosts)).into_iter().chain(imported) {
        for seed in 0..6 {
            let dies =
                |link: &LinkId| Stream::new(seed, "failures").chance(0.06 * seed as f64, link.0.into(), 0);
            let (dead, live): (Vec<_>, Vec<_>) = (0..topology.link_count()).map(LinkId).partition(dies);
            let dead: LinkMask = dead.into_iter().collect();
            let reached: Vec<_> =
                (0..topology.hosts()).map(|host| distances(&topology, &live, HostId(host))).collect();
            for (from, to) in pairs(&topology) {
                let connected = reached[from.0 as usize].contains_key(&Device::Host(to));
                let mut path = Vec::new();
                let outcome = topology.route_avoiding(from, to, &dead, &mut path).map_err(|fault| fault.kind);
                assert_eq!(outcome, if connected { Ok(()) } else { Err(RouteFaultKind::Unreachable) });
                assert_eq!(arrives_hop_by_hop(&topology, from, to, &dead), connected);
                if connected {
                    assert_joins(&topology, &path, from, to);
                    assert!(path.iter().all(|&link| !dead.contains(link)));
                    let before = route(&topology, from, to);
                    assert!(path == before || before.iter().any(|&link| dead.contains(link)));
                }
            }
        }
    }
}

#[test]
fn displaced_routes_spread_over_the_other_uplinks() {
    let tree = generate("FatTree(hosts_per_leaf: 4, uplinks: 4)", 128);
    let dead = LinkMask::from_iter([route(&tree, HostId(0), HostId(4))[1]]);
    let uplink = |to| {
        let mut path = Vec::new();
        tree.route_avoiding(HostId(0), HostId(to), &dead, &mut path).unwrap();
        path[1]
    };
    assert_eq!((4..128).step_by(4).map(uplink).collect::<BTreeSet<_>>().len(), 3);
}

#[test]
fn a_host_with_two_ports_falls_back_on_the_second() {
    let fabric = load(fixture_text("quirks-plain.txt"), None).unwrap();
    let [from, to] = ["dual", "gpu1"].map(|name| fabric.find_host(name).unwrap());
    let mut path = route(&fabric, from, to);
    fabric.route_avoiding(from, to, &LinkMask::from_iter([path[0]]), &mut path).unwrap();
    assert!(fabric.link_name(path[0]).starts_with("dual HCA-1[2] -> "));
    assert_joins(&fabric, &path, from, to);
}
